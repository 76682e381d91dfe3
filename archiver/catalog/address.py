"""Reads a PostgreSQL address as libpq does: a URL, perhaps with several hosts, or `key=value` pairs."""

import re
from urllib.parse import parse_qsl, quote, unquote

from archiver.errors import SettingsError

_DEFAULTS = {
    "application_name": "experiment-archiver",
    "client_encoding": "UTF8",
    "connect_timeout": "5",
    # A link that dies silently must fail in seconds, not in the kernel's quarter of an hour.
    "tcp_user_timeout": "15000",
    "keepalives_idle": "5",
    "keepalives_interval": "3",
    "keepalives_count": "3",
}
# A password may hold any character but `@` as it is. An `@` in the query, as in `?user=a@b`, ends no password.
_URL = re.compile(
    r"postgres(?:ql(?:\+psycopg)?)?://(?:(?![^@]*/[^@]*\?\w+=)(?P<user>[^:/]*)(?::(?P<password>[^@]*))?@)?"
    r"(?P<place>[^?]*)(?:\?(?P<query>.*))?",
    re.DOTALL,
)
_HOST_AND_PORT = re.compile(r"([^:/]*):(\d+)")
_REMEDY = "Give postgresql://USER:PASSWORD@HOST:PORT/NAME, or libpq's host=HOST dbname=NAME."


def connection_parameters(address: str) -> dict[str, str]:
    """No message repeats the address, since it may hold a password."""
    from psycopg import ProgrammingError, conninfo  # slow to import

    url = _URL.fullmatch(address)
    if url and "@" in url["place"]:
        raise SettingsError("The password in --database holds an '@'. Write it as %40.")
    try:
        given = conninfo.conninfo_to_dict(conninfo.make_conninfo(_for_libpq(url), **_query(url)) if url else address)
    except ProgrammingError:
        raise SettingsError(f"--database is not an address, or has a parameter that libpq lacks. {_REMEDY}") from None
    parameters = _DEFAULTS | {name: str(value) for name, value in given.items()}
    if "," in parameters.get("host", "") + parameters.get("hostaddr", ""):
        # Otherwise the first host that answers is taken, though it may be a standby.
        parameters.setdefault("target_session_attrs", "read-write")
    return parameters


def location_of(parameters: dict[str, str]) -> str:
    """The address for messages, without the role and the password."""
    hosts, ports = parameters.get("host", "").split(","), parameters.get("port", "").split(",")
    ports = ports if len(ports) == len(hosts) else ports[:1] * len(hosts)
    places = (
        (f"[{host}]" if ":" in host else host) + (port and f":{port}") for host, port in zip(hosts, ports, strict=True)
    )
    return f"postgresql://{','.join(places)}/{parameters.get('dbname', '')}"


def _for_libpq(url: re.Match[str]) -> str:
    who = ":".join(quote(unquote(url[part]), safe="") for part in ("user", "password") if url[part] is not None)
    return f"postgresql://{who}{'@' * bool(who)}{url['place']}"


def _query(url: re.Match[str]) -> dict[str, str]:
    """Several hosts may also be given as SQLAlchemy has them: `?host=a:5432&host=b:5433`."""
    pairs = parse_qsl(url["query"] or "")
    query, hosts = dict(pairs), [value for name, value in pairs if name == "host"]
    if len(hosts) > 1 or any(map(_HOST_AND_PORT.fullmatch, hosts)):
        split = [found.groups() if (found := _HOST_AND_PORT.fullmatch(host)) else (host, "") for host in hosts]
        query["host"] = ",".join(host for host, _ in split)
        query.setdefault("port", ",".join(port for _, port in split))
    return query
