"""Reads a whole log for a reply that must go on where a part of the log is unreadable."""

from collections.abc import Iterator

from archiver.logs.reading.fetching import Fetcher
from archiver.logs.reading.losses import Hole, Losses
from archiver.logs.reading.reader import LogReader, Selection
from archiver.logs.reading.rendering import Form
from archiver.model.log import PodLog


def text_with_zeros(fetcher: Fetcher, entry: PodLog, losses: Losses, memory: int) -> Iterator[bytes]:
    """Puts zeros in the place of what cannot be read, so that the log keeps the size which the catalog gives."""
    holes: list[Hole] = []
    position = 0
    for text in LogReader(fetcher, Selection(), memory, on_hole=holes.append).text(entry.log):
        if holes:
            losses.add(entry, hole := holes.pop())
            text = bytes(min(entry.log.size, hole.span.end) - position)
        position += len(text)
        yield text


def text_with_notice(fetcher: Fetcher, entry: PodLog, losses: Losses, memory: int) -> Iterator[bytes]:
    """Leaves out what cannot be read, and says so in a last line."""
    last = b"\n"
    for text in LogReader(fetcher, Selection(), memory, on_hole=losses.of(entry)).text(entry.log):
        if not text and entry.log.id in losses.by_log and last != b"\n":
            text = b"\n"  # the lines on the two sides of a hole are not one
        last = text[-1:] or last
        yield text
    if loss := losses.by_log.get(entry.log.id):
        yield b"\n" * (last != b"\n") + Form.TEXT.notice(loss)
