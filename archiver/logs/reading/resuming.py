"""Tags each row of a reply with its place, so that a reader whose connection is cut can go on from there.

docs/api.md has the format, and `client/following.py` is its reader.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from archiver.logs.lines import Passage
from archiver.logs.reading.reader import Selection
from archiver.logs.reading.rendering import Renderer
from archiver.model.log import Completeness, Log

Places = Mapping[int, int]  # by a log's id, the last whole line that the reader has

NOTICE_TAG, END_ROW = b"! ", b". \n"


class TaggedLines:
    """Puts `LOG:LINE ` before each row that another renderer gives."""

    def __init__(self, renderer: Renderer, log: Log) -> None:
        self._renderer, self._log_id = renderer, log.id
        self.in_line = False

    def render(self, passage: Passage) -> bytes:
        if not (text := self._renderer.render(passage)):
            return b""
        rows = text.removesuffix(b"\n").split(b"\n")
        tagged = [b"%d:%d %s" % (self._log_id, number, row) for number, row in enumerate(rows, passage.number)]
        if self.in_line:
            tagged[0] = rows[0]
        self.in_line = not text.endswith(b"\n")
        return b"\n".join(tagged) + b"\n" * (not self.in_line)

    def finish(self) -> bytes:
        return self._renderer.finish()


def places_row(logs: Iterable[Log]) -> bytes:
    """Says where each log stands after a tail, since the reader has seen no line of some of them."""
    whole = {log.id: log.lines - (log.unfinished and log.completeness == Completeness.CAPTURING) for log in logs}
    return b"= %s\n" % b" ".join(b"%d:%d" % place for place in whole.items())


def going_on(selection: Selection, log: Log, places: Places | None) -> Selection:
    """The selection for a reader that has some of the log. A search steps back, to find the context of a last match."""
    if not places or log.id not in places:
        return selection
    step_back = selection.grep.after if selection.grep else 0
    return replace(selection, from_line=max(selection.from_line, places[log.id] + 1 - step_back))
