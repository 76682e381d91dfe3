"""The commands' side of the REST API."""

import contextlib
import ipaddress
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

import httpx

from archiver.errors import ArchiverError, SettingsError, first_line

Query = Mapping[str, str | int | bool | None]


def path_of(*parts: str) -> str:
    return "".join(f"/{quote(part, safe='').replace('.', '%2E')}" for part in ("experiments", *parts))


class Rest:
    def __init__(self, server: str, token: str | None = None) -> None:
        self._server = server = server.strip().rstrip("/")
        try:
            url = httpx.URL(f"{server if '://' in server else f'http://{server}'}/api/v1")
            headers = httpx.Headers({"Authorization": f"Bearer {token.strip()}"} if token else {})
        except (httpx.InvalidURL, UnicodeError):
            raise SettingsError("--server is not an address, or --token is not ASCII. Correct it.") from None
        if url.scheme not in ("http", "https") or not url.host:
            raise SettingsError(f"--server {server!r} is not an address. Give one like http://127.0.0.1:8470.")
        # A proxy that is set for the outside world cannot reach this machine's loopback.
        self._client = httpx.Client(
            base_url=url, headers=headers, timeout=httpx.Timeout(10, read=None), trust_env=not _is_local(url.host)
        )

    def get(self, path: str, query: Query) -> Any:
        with self.stream(path, query) as reply:
            reply.read()
        try:
            return reply.json()
        except ValueError:
            raise ArchiverError(f"{self._server} does not answer as an archiver. Check --server.") from None

    def items(self, path: str, query: Query, most: int | None = None) -> list[Any]:
        items: list[Any] = []
        cursor = None
        while True:
            page = self.get(path, {**query, "limit": min(1000, most - len(items)) if most else 1000, "cursor": cursor})
            items += page["items"]
            if not (cursor := page["next_cursor"]) or len(items) == most:
                return items

    @contextlib.contextmanager
    def stream(self, path: str, query: Query, method: str = "GET") -> Iterator[httpx.Response]:
        began = False
        try:
            given = {name: value for name, value in query.items() if value is not None and value is not False}
            with self._client.stream(method, path, params=given) as reply:
                if not reply.is_success:
                    raise self._refusal(reply)
                began = True
                yield reply
        except httpx.HTTPError as error:
            if began:
                raise ArchiverError(
                    "The reply was cut short. See the server's log for the cause, and try again."
                ) from None
            raise ArchiverError(
                f"Cannot reach the archiver at {self._server}: {first_line(error)}. "
                "Start it with `archiver serve`, or give --server."
            ) from None

    def _refusal(self, reply: httpx.Response) -> ArchiverError:
        reply.read()
        try:
            detail = str(reply.json()["detail"])
        except (ValueError, LookupError, TypeError):
            detail = f"{self._server} answered {reply.status_code} {reply.reason_phrase}. Check --server."
        return SettingsError(detail) if reply.status_code == 422 else ArchiverError(detail)


def _is_local(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
