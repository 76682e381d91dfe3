"""Posts one notice to the admin's address, with the headers of Standard Webhooks.

Whoever knows a chat's address can post there. Libraries put it into their errors, so none of their text is passed on.
"""

import json
import os
import re
import ssl
from datetime import UTC, datetime
from urllib.parse import urlsplit

import aiohttp
import standardwebhooks

from archiver import __version__
from archiver.errors import UnavailableError
from archiver.model.notice import Notice

_MATTERMOST = re.compile(r".*/hooks/[a-z0-9]{26}/?")
_FAULTS = (
    (TimeoutError, "it did not answer in time"),
    (aiohttp.ClientConnectorCertificateError, "its certificate is not trusted. Name its authority in SSL_CERT_FILE"),
    (aiohttp.ClientSSLError | ssl.SSLError, "the TLS handshake failed"),
    (aiohttp.ClientProxyConnectionError | aiohttp.ClientHttpProxyError, "the proxy is away, or refuses it"),
    (aiohttp.ClientConnectorDNSError, "its name cannot be resolved"),
    (aiohttp.ServerDisconnectedError, "it closed the connection"),
)


class NotTakenError(UnavailableError):
    """The receiver has not taken a notice. `retry_after` is the pause that it asked for, in seconds."""

    def __init__(self, cause: str, retry_after: int = 0) -> None:
        super().__init__(f"The webhook did not take a notice: {cause}. Check the receiver and --webhook.")
        self.retry_after = retry_after


class Webhook:
    """The receiver. It honours the proxy and the certificate authorities that the environment names."""

    def __init__(self, address: str, key: bytes | None, timeout: float) -> None:
        self._address, self._timeout = address, aiohttp.ClientTimeout(total=timeout)
        self._signer = standardwebhooks.Webhook(key) if key else None
        # Mattermost takes `type` for the type of its post, and refuses one that it does not know.
        self._left_out = {"type"} if _MATTERMOST.fullmatch(urlsplit(address).path) else set()

    async def post(self, notice: Notice) -> None:
        """Raises `NotTakenError` unless the status is 2xx. A redirect is not followed: only the admin names a place."""
        body = json.dumps({name: value for name, value in notice.body.items() if name not in self._left_out})
        try:
            async with (
                aiohttp.ClientSession(timeout=self._timeout, trust_env=True) as session,
                session.post(
                    self._address, data=body, headers=self._headers(notice, body), allow_redirects=False
                ) as reply,
            ):
                status, pause = reply.status, reply.headers.get("Retry-After", "")
        except Exception as error:
            raise NotTakenError(_cause_of(error)) from None
        if not 200 <= status < 300:
            raise NotTakenError(f"it answered {status}", int(pause) if re.fullmatch(r"[0-9]{1,9}", pause) else 0)

    def _headers(self, notice: Notice, body: str) -> dict[str, str]:
        at = datetime.now(UTC)
        signature = {"webhook-signature": self._signer.sign(notice.id, at, body)} if self._signer else {}
        return {
            "Content-Type": "application/json",
            "User-Agent": f"experiment-archiver/{__version__}",
            "webhook-id": notice.id,
            "webhook-timestamp": str(int(at.timestamp())),
            **signature,
        }


def _cause_of(error: Exception) -> str:
    if known := next((words for kind, words in _FAULTS if isinstance(error, kind)), None):
        return known
    return os.strerror(error.errno).lower() if isinstance(error, OSError) and error.errno else type(error).__name__
