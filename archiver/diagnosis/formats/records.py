"""Opens the records of structured logs, in which a whole traceback is one escaped field of one line."""

import json
from collections.abc import Iterator

from archiver.diagnosis.formats.lines import TRACEBACK

_LEVELS = ("level", "levelname", "severity", "log.level")
# The fields that hold a record's words, in the order of reading. They are those of python-json-logger, structlog,
# loguru, zap, Logstash, the Elastic Common Schema and OpenTelemetry.
_WORDS = (
    *("message", "msg", "event", "text", "log", "error", "err", "error.message", "exception", "exc_info", "exc_text"),
    *("traceback", "stack", "stack_trace", "stacktrace", "error.stack_trace", "exception.stacktrace", "extraInfo"),
    "py_callstack",
)
_CLASSES, _VALUES = ("exc_type", "type", "exception_class", "class"), ("exc_value", "value", "message")
_DEEPEST, _MOST_LINES = 3, 300


def record_lines(text: str) -> list[str] | None:
    """The lines inside a record, with its level before the first. None if the text is no record."""
    if (record := _parsed(text)) and (words := "\n".join(_words(record, 0))):
        level = next((str(record[key]) for key in _LEVELS if isinstance(record.get(key), str)), "")
        parted = "\n" if words.startswith(TRACEBACK) else " "
        # JSON can hold half of a surrogate pair, which no encoding takes.
        return _lines(f"{level.upper()}{parted}{words}".lstrip().encode(errors="replace").decode())
    if f"{TRACEBACK}:\\n" in text:  # logfmt, the repr of a string, or a record that was cut
        return _lines(text.replace("\\n", "\n").replace('\\"', '"'))
    return None


def _lines(text: str) -> list[str]:
    lines = text.rstrip().split("\n")
    return lines if len(lines) <= _MOST_LINES else [*lines[:10], *lines[10 - _MOST_LINES :]]


def _parsed(text: str) -> dict[str, object] | None:
    if not text.startswith("{") or not text.rstrip().endswith("}"):
        return None
    try:
        record: dict[str, object] = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return record


def _words(value: object, depth: int) -> Iterator[str]:
    if isinstance(value, str) and value.strip():
        yield value.rstrip("\n")
    elif isinstance(value, list) and depth < _DEEPEST:
        for each in value:
            yield from _words(each, depth + 1)
    elif isinstance(value, dict) and depth < _DEEPEST:
        name, said = (next((value[key] for key in keys if key in value), None) for keys in (_CLASSES, _VALUES))
        is_exception = depth > 0 and isinstance(name, str) and isinstance(said, str)
        for key in _WORDS:
            if not (is_exception and key in _VALUES):
                yield from _words(value.get(key), depth + 1)
        if is_exception:
            yield f"{name}: {said}"
