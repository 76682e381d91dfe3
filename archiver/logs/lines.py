"""Keeps a stretch of a log as one byte string, so that most work never touches single lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Lines:
    """Holds consecutive lines with a stamp for each.

    The first may continue earlier text, and the last may be unfinished.
    """

    text: bytes
    stamps: list[int]
    continues: bool = False

    def __bool__(self) -> bool:
        return bool(self.text)

    @property
    def begun(self) -> int:
        """How many lines begin here."""
        return len(self.stamps) - self.continues

    @property
    def unfinished(self) -> bool:
        return bool(self.text) and not self.text.endswith(b"\n")

    def each(self) -> list[bytes]:
        """The lines without their newlines."""
        return self.text.split(b"\n")[: len(self.stamps)]

    def offset(self, index: int) -> int:
        """Where the line at `index` starts, or the end of the text if there is no such line."""
        if index >= len(self.stamps):
            return len(self.text)
        if index * 2 <= len(self.stamps):
            return len(self.text) - len(self.text.split(b"\n", index)[-1])
        after = len(self.stamps) - index + (not self.unfinished)
        return len(self.text.rsplit(b"\n", after)[0]) + 1

    def before(self, offset: int) -> "Lines":
        if offset >= len(self.text):
            return self
        if offset <= 0:
            return NO_LINES
        return Lines(self.text[:offset], self.stamps[: self.text.count(b"\n", 0, offset - 1) + 1], self.continues)

    def after(self, offset: int) -> "Lines":
        if offset <= 0:
            return self
        if offset >= len(self.text):
            return NO_LINES
        stamps = self.stamps[self.text.count(b"\n", 0, offset) :]
        return Lines(self.text[offset:], stamps, self.text[offset - 1] != ord("\n"))

    def pieces(self, size: int) -> Iterator["Lines"]:
        """Parts of at most `size` bytes. Only a line that is longer than that is cut."""
        rest = self
        while len(rest.text) > size:
            end = rest.text.rfind(b"\n", 0, size) + 1 or size
            yield rest.before(end)
            rest = rest.after(end)
        if rest:
            yield rest


NO_LINES = Lines(b"", [])


def join(parts: Sequence[Lines]) -> Lines:
    parts = [part for part in parts if part]
    if len(parts) < 2:
        return parts[0] if parts else NO_LINES
    stamps = parts[0].stamps.copy()
    for part in parts[1:]:
        stamps += part.stamps[1:] if part.continues else part.stamps
    return Lines(b"".join(part.text for part in parts), stamps, parts[0].continues)


@dataclass(frozen=True)
class Passage:
    """Holds consecutive lines together with their place in the log."""

    number: int  # of the first, counted from 1
    lines: Lines

    def picked(self, stretches: Sequence[tuple[int, int]]) -> Iterator["Passage"]:
        """The lines from each start index up to its end."""
        lines = self.lines
        texts = lines.each() if stretches else []
        for start, end in stretches:
            text = b"\n".join(texts[start:end]) + (b"" if end == len(texts) and lines.unfinished else b"\n")
            yield Passage(self.number + start, Lines(text, lines.stamps[start:end], lines.continues and start == 0))
