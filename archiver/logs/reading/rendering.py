"""Renders lines in the forms in which they are sent. A line may be far longer than a block, so none is held whole."""

import codecs
import json
from collections.abc import Mapping
from enum import Enum, auto
from typing import Protocol

from archiver.logs.lines import Passage
from archiver.logs.reading.losses import Loss
from archiver.model.log import PodLog
from archiver.times import format_stamp, now


class Renderer(Protocol):
    """Turns one log's passages into the bytes of a reply, with one row for each line."""

    def render(self, passage: Passage) -> bytes: ...

    def finish(self) -> bytes:
        """What ends the reply, if the last line is unfinished."""


class Form(Enum):
    """Names the forms of a log reply: the plain bytes, lines that start with their stamps, or JSON for each line."""

    TEXT = auto()
    STAMPED = auto()
    JSON = auto()

    def renderer(self, entry: PodLog, merged: bool = False, marks_attempts: bool = False) -> Renderer:
        log = entry.log
        if self is Form.JSON:
            return JsonLines({"pod": entry.pod, "uid": log.pod_uid, "container": log.container, "attempt": log.attempt})
        mark = f"#{log.attempt}" if marks_attempts and log.attempt else ""
        return TextLines(self is Form.STAMPED, f"[{entry.pod}/{log.container}{mark}] ".encode() if merged else b"")

    def notice(self, loss: Loss) -> bytes:
        """A line of the archiver's own in a merged log. No pod can forge it: a pod's prefix has a slash."""
        stamp, text = format_stamp(now()), " ".join(loss.notice.split())
        if self is Form.JSON:
            fields = {name: getattr(loss, name) for name in ("pod", "uid", "container", "attempt", "line")}
            return f"{_json({'time': stamp, **fields, 'text': text, 'unreadable': True})}\n".encode()
        return f"{f'{stamp} ' * (self is Form.STAMPED)}[archiver] {text}\n".encode()


class TextLines:
    """Renders lines as text, each after its stamp and its pod's prefix where those are wanted."""

    def __init__(self, stamped: bool, prefix: bytes = b"") -> None:
        self._stamped, self._prefix = stamped, prefix

    def render(self, passage: Passage) -> bytes:
        lines, prefix = passage.lines, self._prefix
        if not lines:
            return b""
        if not self._stamped:
            text = lines.text[:-1].replace(b"\n", b"\n" + prefix) + lines.text[-1:]
            return text if lines.continues else prefix + text
        texts = lines.each()
        stamped = [
            b"%s %s%s" % (format_stamp(stamp).encode(), prefix, text)
            for stamp, text in zip(lines.stamps, texts, strict=True)
        ]
        if lines.continues:
            stamped[0] = texts[0]
        return b"\n".join(stamped) + (b"" if lines.unfinished else b"\n")

    def finish(self) -> bytes:
        return b""


class JsonLines:
    """Renders each line as a JSON object. `text` comes last, so that a long line can be written piece by piece."""

    def __init__(self, fields: Mapping[str, object]) -> None:
        self._fields = _json(fields)[1:-1]
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._in_line = False

    def render(self, passage: Passage) -> bytes:
        lines, parts = passage.lines, []
        unfinished = len(lines.stamps) - 1 if lines.unfinished else None
        for index, (stamp, text) in enumerate(zip(lines.stamps, lines.each(), strict=True)):
            if not self._in_line:
                parts.append(
                    f'{{"time":"{format_stamp(stamp)}",{self._fields},"line":{passage.number + index},"text":"'
                )
            self._in_line = index == unfinished
            parts.append(_json(self._decoder.decode(text, final=not self._in_line))[1:-1])
            if not self._in_line:
                parts.append('"}\n')
        return "".join(parts).encode()

    def finish(self) -> bytes:
        return f"{_json(self._decoder.decode(b'', final=True))[1:]}}}\n".encode() if self._in_line else b""


# ASCII only: some readers would end a line at U+2028 or U+0085.
_json = json.JSONEncoder(separators=(",", ":")).encode
