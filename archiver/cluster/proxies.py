"""Chooses the proxy for a cluster by the rules of kubectl, which differ from Python's."""

import contextlib
import os
from ipaddress import ip_address, ip_network

from yarl import URL

from archiver.cluster.kubeconfig import Context

SOCKS = ("socks5", "socks5h")


def proxy_for(context: Context) -> URL | None:
    """The cluster's own `proxy-url`, or else that of the environment, which never applies to this machine."""
    server, given = URL(context.server), context.cluster.get("proxy-url")
    if not (given or _is_exempt(server)):
        given = _variable(f"{server.scheme}_proxy")
    if not given:
        return None
    proxy = URL(given if "://" in given else f"http://{given}")
    if proxy.scheme not in ("http", "https", *SOCKS) or not proxy.host:
        raise ValueError("its proxy is not an address that begins with http://, https:// or socks5://")
    return proxy


def _variable(name: str) -> str:
    return (os.environ.get(name.upper()) or os.environ.get(name) or "").strip()


def _is_exempt(server: URL) -> bool:
    entries = ["localhost", "127.0.0.0/8", "::1", *_variable("no_proxy").lower().split(",")]
    return any(_covers(entry, (server.host or "").lower(), server.port) for each in entries if (entry := each.strip()))


def _covers(entry: str, host: str, port: int | None) -> bool:
    """An entry is `*`, an address, a range, or a domain. With a leading dot it means only the names below it."""
    if entry == "*":
        return True
    with contextlib.suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    name, _, own_port = (
        entry.rpartition(":") if entry.rpartition(":")[2].isdecimal() and ":" in entry else (entry, "", "")
    )
    name = name.strip("[]").removeprefix("*")
    return own_port in ("", str(port)) and (host == name or host.endswith("." + name.removeprefix(".")))
