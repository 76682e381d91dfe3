"""The forms in which lines are sent. A line may be far longer than a block, so none is ever held whole."""

import codecs
import json
from collections.abc import Mapping

from archiver.logs.lines import Run
from archiver.times import format_stamp


def with_stamps(run: Run) -> bytes:
    lines = run.lines
    if not lines:
        return b""
    texts = lines.each()
    stamped = [b"%s %s" % (format_stamp(stamp).encode(), text) for stamp, text in zip(lines.stamps, texts, strict=True)]
    if lines.continues:
        stamped[0] = texts[0]
    return b"\n".join(stamped) + (b"" if lines.unfinished else b"\n")


class JsonLines:
    """One object a line, with `text` last so that it can be written as it comes."""

    def __init__(self, fields: Mapping[str, object]) -> None:
        self._fields = _json(fields)[1:-1]
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._in_line = False

    def render(self, run: Run) -> bytes:
        lines, parts = run.lines, []
        unfinished = len(lines.stamps) - 1 if lines.unfinished else None
        for index, (stamp, text) in enumerate(zip(lines.stamps, lines.each(), strict=True)):
            if not self._in_line:
                parts.append(f'{{"time":"{format_stamp(stamp)}",{self._fields},"line":{run.number + index},"text":"')
            self._in_line = index == unfinished
            parts.append(_json(self._decoder.decode(text, final=not self._in_line))[1:-1])
            if not self._in_line:
                parts.append('"}\n')
        return "".join(parts).encode()

    def finish(self) -> bytes:
        return f"{_json(self._decoder.decode(b'', final=True))[1:]}}}\n".encode() if self._in_line else b""


# ASCII only: some readers would end a line at U+2028 or U+0085.
_json = json.JSONEncoder(separators=(",", ":")).encode
