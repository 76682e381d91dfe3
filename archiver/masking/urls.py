"""Finds the credentials in URLs and in the addresses of databases. Those in a query are found by their names."""

import re
from collections.abc import Iterator

from archiver.masking.names import Secrecy
from archiver.masking.spans import Span
from archiver.masking.values import is_reference, looks_random, secret_in

# Up to the next URL or the end of a quoted item. A password may hold any other character.
_URL = re.compile(r"""://((?:[^\s:"']|:(?!//)|["'](?![\s,:;)\]}]))*+)""")
_HOST = re.compile(r"(?!sha\d{3}:)[\w\[$({/?%-]|$")
_PORT = re.compile(r"(?:\d{1,5}|\$[({]?\w+[)}]?)[/?#,]")
_PLAIN_USER = re.compile(r"[a-zA-Z][a-z._-]{0,15}|oauth2|[\w.-]+%40[\w.-]+")
_NO_SCHEME = re.compile(r"(?<![\w./:-])[\w.-]++:(?!//)([^\s@:\"']++)@(?!sha\d)(tcp\(|unix\(|[a-z])")
_ORACLE = re.compile(r"(?:jdbc:oracle:\w++:|sqlplus )\w++/([^\s@/]++)@")
_WEBHOOK = re.compile(
    r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks|office\.com/webhook(?:b2)?"
    r"|hooks\.zapier\.com/hooks/catch|hc-ping\.com|/bot/v2/hook|/with/key|(?P<any>/(?:web)?hooks?))/(?P<path>[\w/@-]++)"
)


def find(text: str) -> Iterator[Span]:
    if "@" in text:
        for url in _URL.finditer(text):
            scheme = text[max(0, url.start() - 8) : url.start()].lower()
            yield from filter(None, _credentials(text, scheme, *url.span(1)))
        for address in _NO_SCHEME.finditer(text):
            secrecy = Secrecy.CERTAIN if address[2].endswith("(") else Secrecy.DOUBTFUL
            yield from filter(None, [secret_in(text, address.span(1), secrecy)])
        yield from (each.span(1) for each in _ORACLE.finditer(text) if not is_reference(each[1]))
    if "/" in text:
        for hook in _WEBHOOK.finditer(text):
            if not hook["any"] or looks_random(hook["path"]):
                yield hook.span("path")


def _credentials(text: str, scheme: str, start: int, end: int) -> Iterator[Span | None]:
    url = text[start:end]
    is_web = scheme.endswith(("http", "https"))
    at = _end_of_credentials(url, is_web)
    if at < 0:
        return
    user, colon, password = url[:at].partition(":")
    if password and not is_reference(password):
        yield start + len(user) + 1, start + at
    # In Azure's storage URLs a container stands in the user's place.
    if not scheme.endswith(("abfs", "abfss", "wasb", "wasbs")):
        stands_alone = password in ("", "x-oauth-basic") and (is_web or scheme.endswith(("redis", "rediss", "nats")))
        is_token = stands_alone and (bool(colon) or not _PLAIN_USER.fullmatch(user))
        yield secret_in(text, (start, start + len(user)), Secrecy.CERTAIN if is_token else Secrecy.DOUBTFUL)


def _end_of_credentials(url: str, is_web: bool) -> int:
    """The place of the `@` before the host, or -1."""
    authority = url.partition("/")[0]
    at = authority.rfind("@")
    if at >= 0 and (":" in authority[:at] or "?" not in authority[:at]):
        return at if _HOST.match(url, at + 1) else -1
    # A slash in the password is not allowed, and common all the same.
    user, colon, rest = url.partition(":")
    password = rest.partition("@")[0]
    if not colon or "/" in user or "[" in user[:1] or password == rest:
        return -1
    at = len(user) + 1 + len(password)
    is_port = _PORT.match(password) and (is_web or "=" in password or not looks_random(password))
    return at if not is_port and _HOST.match(url, at + 1) else -1
