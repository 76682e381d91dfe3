"""Other people's text on a terminal. It may set colours, and do nothing else."""

import codecs
import re
from collections.abc import Iterable, Sequence

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_COLOUR_OR_CONTROL = re.compile(
    r"(\x1b\[[0-9;:]{0,64}m)|\x1b\[[0-?]{0,64}[ -/]{0,4}[@-~]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"
)
_UNFINISHED_SEQUENCE = re.compile(r"\x1b(\[[0-?]{0,64})?\Z")


def printable(text: str) -> str:
    """One line, with each control character spelled out."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def size_in_words(size: int) -> str:
    power = min(5, max(0, size.bit_length() - 1) // 10)
    return f"{size / 1024**power:.1f} {'KMGTP'[power - 1]}iB" if power else f"{size} B"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Nothing is cut or folded, so that a name can be copied and a line can be searched for."""
    cells = [list(headings), *([printable("-" if cell is None else str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


class LogFilter:
    """Keeps colours, tabs and the carriage returns of progress bars, however the bytes are split."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._rest = ""
        self._coloured = False

    def feed(self, data: bytes) -> bytes:
        text = self._rest + self._decoder.decode(data)
        unfinished = _UNFINISHED_SEQUENCE.search(text, max(0, len(text) - 70))
        end = unfinished.start() if unfinished else len(text)
        self._rest = text[end:]
        text = _COLOUR_OR_CONTROL.sub(lambda found: found[1] or "", text[:end])
        self._coloured |= "\x1b" in text
        return text.encode()

    def finish(self) -> bytes:
        return self._decoder.decode(b"", final=True).encode() + (b"\x1b[0m" if self._coloured else b"")
