"""Takes secrets out of a manifest before it reaches any disk."""

import re
from functools import lru_cache
from typing import Any

from archiver.records import Json

MASK = "[redacted]"

_SECRET_WORDS = {"key", "token", "secret", "password", "credential"}
# Plurals that never count things, as `max-tokens` does, and words that are often run together.
_SECRET_WORDS |= {"secrets", "passwords", "credentials", "passwd", "passphrase", "apikey", "pgpassword"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_DROPPED = ("kubectl.kubernetes.io/last-applied-configuration", "ARGO_TEMPLATE")
_PACKED = (*_DROPPED, "compressedNodes")  # copies of the manifest that cannot be looked into
_REFERENCES = ("key", "secretName", "topologyKey")
_URL_PASSWORD = re.compile(r"(://[^\s/:]*+:)[^\s/]+(?=@)")
# `name=`, `"name": ` and `--name `, as they stand in a script, a command line or JSON.
_NAMED = re.compile(r"""(?<![\w.-])(?:([\w.-]++)(?:\\?["'])?[ \t]*+[=:][ \t]*+|(--?[\w.-]++)[ \t]++(?!--))""")
_VALUE = re.compile(r"""\\"(?:[^\\]|\\(?!"))*+\\"|"(?:[^"\\]|\\.)*+"|'[^']*+'|(?:Bearer +)?["']?[^\s"']++""")
_FLAG = re.compile(r"--?[\w.-]+")
_ASSIGNMENT = re.compile(r"([\w.-]+)=.*", re.DOTALL)


def redact(manifest: Json) -> Json:
    kept = {name: value for name, value in manifest["metadata"].items() if name != "managedFields"}
    redacted: Json = _redact({**manifest, "metadata": kept})
    return redacted


def redact_any(manifest: Json) -> Json:
    """For a kind whose shape is not known: any string may be a script, and any map or list may hold variables."""
    kept = {name: value for name, value in manifest["metadata"].items() if name != "managedFields"}
    redacted: Json = _redact_any({**manifest, "metadata": kept})
    return redacted


def _redact_any(value: Any, name: str = "") -> Any:
    if isinstance(value, str):
        return _masked("" if name in _REFERENCES else name, value)
    if isinstance(value, list):
        previous = ["", *(each if isinstance(each, str) else "" for each in value)]
        return [
            _argument(each, flag) if isinstance(each, str) else _redact_any(each)
            for flag, each in zip(previous, value, strict=False)
        ]
    if not isinstance(value, dict):
        return value
    label = next((value[field] for field in ("name", "key") if isinstance(value.get(field), str)), "")
    kept = {
        field: each
        for field, each in value.items()
        if field not in _PACKED and not (field == "value" and label in _DROPPED)
    }
    return {field: _redact_any(each, label if field in ("value", "default") else field) for field, each in kept.items()}


def plain(text: str) -> str:
    """PostgreSQL cannot store NUL in text."""
    return text.replace("\0", "\ufffd")


@lru_cache(maxsize=4096)
def _is_secret(name: str) -> bool:
    return any(word.lower() in _SECRET_WORDS for word in _WORD.findall(name))


def _redact(value: Any, field: str = "") -> Any:
    if isinstance(value, str):
        return _without_passwords(value)
    if isinstance(value, dict):
        if field == "annotations":
            return {name: _masked(name, text) for name, text in value.items() if name not in _DROPPED}
        return {name: _redact(each, name) for name, each in value.items()}
    if not isinstance(value, list):
        return value
    if field in ("env", "httpHeaders"):
        return [_variable(entry) for entry in value if entry.get("name") not in _DROPPED]
    if field in ("command", "args"):
        return [_argument(text, previous) for previous, text in zip(["", *value], value, strict=False)]
    containers = [_redact(each) for each in value]
    if field.lower().endswith("containers"):
        for container in containers:  # the flag may end the command, with its value first among the arguments
            if container.get("command") and container.get("args"):
                container["args"][0] = _argument(container["args"][0], container["command"][-1])
    return containers


def _without_passwords(text: str) -> str:
    return _URL_PASSWORD.sub(rf"\1{MASK}", plain(text)) if "://" in text else plain(text)


def _variable(entry: Json) -> Json:
    if not entry.get("value"):
        return entry
    name = "token" if entry["name"].lower() == "authorization" else entry["name"]
    return {**entry, "value": _masked(name, entry["value"])}


def _argument(text: str, previous: str) -> str:
    if _FLAG.fullmatch(previous) and _is_secret(previous) and not text.startswith("--"):
        return MASK
    if (match := _ASSIGNMENT.fullmatch(text)) and _is_secret(match[1]):
        return f"{match[1]}={MASK}"
    return _masked("", text)


def _masked(name: str, text: str) -> str:
    if _is_secret(name):
        return MASK
    text = _without_passwords(text)
    parts, done = [], 0
    for named in _NAMED.finditer(text):
        if named.start() >= done and _is_secret(named[1] or named[2]) and (value := _VALUE.match(text, named.end())):
            parts += [text[done : named.end()], MASK]
            done = value.end()
    return "".join(parts) + text[done:]
