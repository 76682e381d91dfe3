"""Tells whether a value that stands where a secret might is one, or only a switch, a path or a reference."""

import re

from archiver.masking.names import Secrecy
from archiver.masking.spans import MASK, Span

_SWITCHES = frozenset({"", "true", "false", "none", "null", "nil", "yes", "no", "on", "off", "0", "1", "~", "-", MASK})
_VARIABLE = (
    r"\$[A-Z_][A-Z0-9_]*+|\$\d|\$(?=[a-z_]{0,40}(?:pass|token|key|secret|pw|auth|cred|user))[a-z_]++"
    r"|\$\{(?:[\w.]++(?::?-|:?\?[^{}]*+)?|(?:oc\.)?env:\w++)\}|\$?\{\{[^{}]*+\}\}|\{[a-z_.]++\}|%s"
    # The output of a command, unless the command only repeats what is written there.
    r"|\$\((?!(?:echo|printf) ++(?:-n ++)?+(?![\"']?\$))[^()]*+\)|`[a-z]++ [^`]*+`"
)
_REFERENCE = re.compile(rf"(?:(?:\\?(?:{_VARIABLE})|{re.escape(MASK)})[:,/]?)++")
_PATH = re.compile(r"(?:~|\.\.?|\$\w++|\$[({]\w++[)}])?(?:/[\w.-]++)++/?")
_FILE_NAME = re.compile(r"[\w./-]+\.(?:json|pem|key|ya?ml|txt|crt)")
_SCHEME = re.compile(r"(?i:bearer|basic|token|api-?key|key|digest|negotiate|oauth|bot|splunk|ssws) ++(?=\S)")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_RUN = re.compile(r"[A-Za-z0-9]{8,}")
_PIECE = re.compile(r"[0-9]+|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def looks_random(value: str) -> bool:
    """Whether some stretch changes between digits, capitals and small letters more often than words do."""
    for run in _RUN.findall(value):
        pieces = len(_PIECE.findall(run))
        if pieces >= 5 and (len(run) < 3.5 * pieces or (len(run) >= 20 and not run.isalpha())):
            return True
    return bool(_UUID.search(value))


def is_switch(value: str) -> bool:
    return value.lower() in _SWITCHES


def is_reference(value: str) -> bool:
    """Whether the value only says where the secret comes from, or is masked already."""
    return bool(_REFERENCE.fullmatch(value))


def after_scheme(text: str, start: int, end: int) -> int:
    """Where the credentials begin in a value such as `Bearer ...`."""
    scheme = _SCHEME.match(text, start, end)
    return scheme.end() if scheme else start


def secret_in(text: str, span: Span, secrecy: Secrecy) -> Span | None:
    """The part of a value to mask, given what its name or place says of it."""
    start, end = after_scheme(text, *span), span[1]
    value = text[start:end].strip()
    if secrecy is Secrecy.NONE or is_switch(value) or is_reference(value):
        return None
    is_path = _PATH.fullmatch(value) or _FILE_NAME.fullmatch(value)
    if secrecy is Secrecy.DOUBTFUL or (secrecy is Secrecy.LIKELY and is_path):
        return (start, end) if looks_random(value) else None
    return start, end
