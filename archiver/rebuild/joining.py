"""Puts a log together from the blocks in its objects, and says what is then known of it. These rules are pure."""

from collections.abc import Iterable, Sequence

from archiver.model.log import Cursor, Gap, GapReason, LogState, Span
from archiver.model.record import IndexedBlock

Place = tuple[int, int]  # the bytes and the lines before it


def join(start: Place, found: Iterable[IndexedBlock]) -> list[IndexedBlock | Span]:
    """The blocks that go on from `start`, with each byte once. A span stands for text that no block has.

    A sealer that crashed leaves a second object with some of the same text, whose blocks may have other borders.
    """
    rest = sorted(found, key=lambda each: each.span.position)
    joined: list[IndexedBlock | Span] = []
    while True:
        joined += (stretch := _longest_stretch(start, rest))
        position, lines = _end(stretch[-1].span) if stretch else start
        rest = [each for each in rest if each.span.position > position and each.span.lines_before >= lines]
        if not rest:
            return joined
        following = rest[0].span
        start = following.position, following.lines_before
        stamps = sorted((stretch[-1].span.max_stamp if stretch else following.min_stamp, following.min_stamp))
        joined.append(Span(position, start[0] - position, lines, start[1] - lines, *stamps))


def gap_for(hole: Span) -> Gap:
    return Gap(hole.lines_before, hole.min_stamp, hole.max_stamp, GapReason.REBUILT, known_loss=True)


def settled(recorded: LogState, last: Span | None, cursor: Cursor) -> LogState:
    """The state of a log whose objects end with the block `last`, and not where its record says, if it has one."""
    size, lines = _end(last) if last else (0, 0)
    last_stamp = last.max_stamp if last else None
    gaps: Sequence[Gap] = [gap for gap in recorded.gaps if gap.after_line <= lines]
    if size < recorded.size:  # its end was still in the database; a log that is open may yet be read again
        gaps = [*gaps, Gap(lines, last_stamp, None, GapReason.REBUILT, known_loss=recorded.closed)]
    else:  # the gaps in the text beyond the record are forgotten, and so is whether that is the end
        gaps = [*gaps, Gap(recorded.lines, None, last_stamp, GapReason.REBUILT)]
        gaps += [Gap(lines, last_stamp, None, GapReason.END_UNSEEN)] * recorded.closed
    return LogState(size, lines, cursor, tuple(sorted(gaps, key=lambda gap: gap.after_line)), recorded.closed)


def _longest_stretch(start: Place, ordered: Sequence[IndexedBlock]) -> list[IndexedBlock]:
    reached_by: dict[Place, IndexedBlock] = {}
    for each in ordered:
        if (begins := (each.span.position, each.span.lines_before)) == start or begins in reached_by:
            reached_by.setdefault(_end(each.span), each)
    stretch, place = [], max(reached_by, default=start)
    while place != start:
        stretch.append(each := reached_by[place])
        place = each.span.position, each.span.lines_before
    return stretch[::-1]


def _end(span: Span) -> Place:
    return span.end, span.lines_before + span.line_count
