"""Splits the kubelet's stamped output into stamps and text, and keeps the kubelet's own errors out of the text."""

import re
from operator import add

from archiver.capture.follow import bulk_parsing
from archiver.capture.follow.stamp_cache import Seconds
from archiver.logs.lines import NO_LINES, Lines, join

_STAMP = rb"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\.(\d{9})(Z|[+-]\d\d:\d\d) "
_FIRST_STAMP = re.compile(_STAMP)
_NEXT_STAMP = re.compile(rb"\n" + _STAMP)
_ERROR = re.compile(
    rb"unable to retrieve container logs for |failed to (?:create fsnotify watcher|watch directory|open log file"
    rb"|try resolving symlinks|get parse function|read log file)|rpc error: "
)
# An error comes last, with no stamp and no newline, so this much of an unfinished line may yet prove to be one.
_HELD = 2048
_LONGEST_STAMP = 36


class StampedParser:
    """Is fed one stream's bytes in any pieces, and gives whole or partial lines with their stamps."""

    def __init__(self, fragments_before: int | None = None) -> None:
        """`sinceTime` filters records, so up to the stamp `fragments_before` the rest of a long line may come alone."""
        self._fragments_before = fragments_before
        self._seconds = Seconds()
        self._rest = b""
        self._last_stamp = 0
        self._in_line = self._in_fragment = False
        self.zone_width = 0
        self.error: bytes | None = None

    @property
    def holding(self) -> bool:
        return bool(self._rest)

    @property
    def began_unstamped(self) -> bool:
        """Whether the very first line has no stamp, and is no error of a kubelet: those are short, with no newline."""
        line = self.error or b""
        return not self._last_stamp and (line.endswith(b"\n") or len(line) >= _HELD) and not _ERROR.match(line)

    def feed(self, data: bytes) -> Lines:
        if self.error is not None:
            return NO_LINES
        data = self._rest + data
        end = data.rfind(b"\n") + 1
        if len(data) - end > _HELD + _LONGEST_STAMP:
            end = len(data) - _HELD
        self._rest = data[end:]
        return self._parse(data[:end])

    def release(self) -> Lines:
        """Gives up the held end of an unfinished line, after a silence. It is kept if it looks like an error."""
        if self.error is not None or _ERROR.search(self._rest) or self._text_start() is None:
            return NO_LINES
        data, self._rest = self._rest, b""
        return self._parse(data)

    def finish(self, own_mark: bytes | None = None) -> Lines:
        """Parses the rest at a clean end. With `own_mark`, only an error that holds it is taken for the kubelet's."""
        if self.error is not None or not self._rest:
            return NO_LINES
        start, data, self._rest = self._text_start(), self._rest, b""
        errors = [found.start() for found in _ERROR.finditer(data, start or 0)]
        if start is None:
            # A replay's last fragment is no error. It is the end of a line from before the time asked for.
            if errors or not self._expects_fragments:
                self.error = data
            return NO_LINES
        if errors and (self._in_line or errors[-1] > start) and (own_mark is None or own_mark in data[errors[-1] :]):
            lines = self._parse(data[: errors[-1]])
            self.error = data[errors[-1] :]
            return lines
        return self._parse(data)

    @property
    def _expects_fragments(self) -> bool:
        return self._fragments_before is not None and self._last_stamp < self._fragments_before

    def _text_start(self) -> int | None:
        if self._in_line:
            return 0
        stamp = None if self._in_fragment else _FIRST_STAMP.match(self._rest)
        return stamp.end() if stamp and stamp.end() < len(self._rest) else None

    def _parse(self, data: bytes) -> Lines:
        if not data:
            return NO_LINES
        if lines := self._parse_in_bulk(data):
            return lines
        parts = _NEXT_STAMP.split(data if self._in_line else b"\n" + data)
        texts = parts[0::4] if self._in_line else parts[4::4]
        text = b"\n".join(texts)
        if self._in_fragment or not (self._in_line or parts[0] == b"") or text.count(b"\n", 0, -1) + 1 != len(texts):
            return self._parse_singly(data)
        try:
            seconds = map(self._seconds.__getitem__, zip(parts[1::4], parts[3::4], strict=True))
            stamps = list(map(add, seconds, map(int, parts[2::4])))
        except ValueError:
            self.error = data[:_HELD]
            return NO_LINES
        if stamps:
            self.zone_width = len(parts[3]) - 1
        lines = Lines(text, [self._last_stamp, *stamps] if self._in_line else stamps, self._in_line)
        self._last_stamp, self._in_line = lines.stamps[-1], lines.unfinished
        return lines

    def _parse_in_bulk(self, data: bytes) -> Lines | None:
        if len(data) < bulk_parsing.LEAST_SIZE or self._in_line or self._in_fragment or not data.endswith(b"\n"):
            return None
        first = _FIRST_STAMP.match(data)
        if first and (lines := bulk_parsing.split_records(data, first[3], [b" "], least_digits=9)):
            self._last_stamp, self.zone_width = lines.stamps[-1], len(first[3]) - 1
            return lines
        return None

    def _parse_singly(self, data: bytes) -> Lines:
        """Parses line by line, which is needed when some line has no stamp."""
        parsed = []
        for line in re.findall(rb"[^\n]*\n|[^\n]+", data):
            if self._in_line or (not self._in_fragment and _FIRST_STAMP.match(line)):
                parsed.append(self._parse(line))
            elif self._expects_fragments:
                self._in_fragment = not line.endswith(b"\n")
            else:
                self.error = line[:_HELD]
            if self.error is not None:
                break
        return join(parsed)
