"""Finds where a followed stream has passed from its own file into a later one. The kubelet does not mark the place.

If the old file ends inside a line, the new file's first line comes glued to it, without its stamp.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from archiver.logs.lines import Lines
from archiver.times import SECOND

_OVERLAP = SECOND  # the stamps of two files overlap by milliseconds
_DISTINCTIVE = 4096
LONGEST_WAIT = 8 << 20


@dataclass(frozen=True)
class Crossing:
    """How much of some held text belongs to the old file."""

    offset: int  # the text before it is the old file's
    reached: bool = False  # the old file ends there; otherwise the rest is not decided yet
    sure: bool = True  # False only with `reached`, where the place is a best guess
    into_next: bool = True  # False if what follows the place was taken for a file after the next


def find_crossing(held: Lines, heads: Sequence[Lines], ended: bool, idle_at: int = 0) -> Crossing:
    """Finds how much of the held text belongs to the old file.

    `heads` are the starts of the later files, oldest first. With `ended`, nothing follows `held`.
    `idle_at` is a time at which the stream had nothing more to send, if one is known.
    """
    first = heads[0].stamps[0]
    if not held:
        return Crossing(0)
    if len(held.stamps) > 1 and max(held.stamps) < first - _OVERLAP:
        if not ended:
            return Crossing(held.offset(len(held.stamps) - 1))
        if not any(held.text.endswith(head.text) for head in heads):
            return Crossing(len(held.text))
    found = [replace(_find(held, head, ended, idle_at), into_next=head is heads[0]) for head in heads]
    if reached := [each for each in found if each.reached]:
        found = reached
    best = min(found, key=lambda each: each.offset)
    # It may have crossed into a file that was never seen.
    late = next((n for n, stamp in enumerate(held.stamps) if stamp > first + _OVERLAP), None)
    if late is not None and (not best.reached or held.offset(late) < best.offset):
        return Crossing(held.offset(late), reached=True, sure=False)
    if not best.reached and len(held.text) - best.offset > LONGEST_WAIT:
        return replace(best, reached=True, sure=False)
    return best


def _find(held: Lines, head: Lines, ended: bool, idle_at: int) -> Crossing:
    first_line = head.text[: head.offset(1)]
    if len(head.stamps) > 1:
        for index in _indices(held, head.stamps[1]):
            start = held.offset(index) - len(first_line)
            if start >= 0 and _fits(held, start, head):
                # Two lines alike in text and stamp, such as blank ones: the first may have come glued, or may be this.
                if held.after(start).continues and _fits(held, held.offset(index), head):
                    return Crossing(held.offset(index), reached=True, sure=False)
                return Crossing(start, reached=True)
    for index in _indices(held, head.stamps[0]):
        start = held.offset(index)
        # With equal stamps this could be the second line, after a first that came glued.
        doubtful = len(head.stamps) == 1 and not ended and held.text.endswith(first_line, 0, start)
        if not doubtful and _fits(held, start, head):
            return Crossing(start, reached=True)
    # A stream that had passed into that file would have sent its second line too.
    if ended and len(head.stamps) > 1 and head.stamps[1] < idle_at - _OVERLAP:
        return Crossing(len(held.text))
    return _find_glued(held, head, first_line, ended)


def _find_glued(held: Lines, head: Lines, first_line: bytes, ended: bool) -> Crossing:
    """Looks for the later file's first line by its text alone, where no second stamp shows its place."""
    near = next((n for n, stamp in enumerate(held.stamps) if stamp >= head.stamps[0] - _OVERLAP), len(held.stamps))
    probe = first_line[:_DISTINCTIVE]
    start = _first_possible(held, head, probe, max(0, near - 1))
    distinctive = len(probe) == _DISTINCTIVE and probe.find(probe[:256], 1) < 0
    # If another line follows, the later file's second stamp will tell.
    if distinctive and start >= held.offset(len(held.stamps) - 1) and _fits(held, start, head):
        return Crossing(start, reached=True)
    if ended:
        start = len(held.text) - len(first_line)
        if held.text.endswith(first_line) and _fits(held, start, head):
            return Crossing(start, reached=True, sure=False)  # or the old file happens to end with the same bytes
        return Crossing(len(held.text))
    if start < 0:  # the stream may stand in the middle of it
        last_line = held.offset(len(held.stamps) - 1) if held.unfinished else len(held.text)
        start = max(last_line, len(held.text) - len(probe) + 1)
    return Crossing(start)


def _first_possible(held: Lines, head: Lines, probe: bytes, index: int) -> int:
    """Finds the first place, from the line at `index` on, where the later file may begin.

    A log may have printed the same text just before. The stamps that follow it then rule that place out.
    """
    text = held.text
    counted = start = held.offset(index)
    while (start := text.find(probe, start)) >= 0:
        index, counted = index + text.count(b"\n", counted, start), start
        glued = text[start - 1] != ord("\n") if start else held.continues
        stamps = held.stamps[index : index + len(head.stamps)]
        if stamps[glued:] == head.stamps[glued : len(stamps)]:
            break
        start = (text.find(b"\n", start) + 1 or len(text)) if glued else start + 1
    return start


def _indices(held: Lines, stamp: int) -> list[int]:
    if stamp not in held.stamps:
        return []
    return [n for n, at in enumerate(held.stamps) if at == stamp and (n or not held.continues)]


def _fits(held: Lines, start: int, head: Lines) -> bool:
    """Whether the later file could begin at `start`."""
    rest = held.after(start)
    shared, known = min(len(rest.text), len(head.text)), min(len(rest.stamps), len(head.stamps))
    skip = int(rest.continues)
    return rest.text[:shared] == head.text[:shared] and rest.stamps[skip:known] == head.stamps[skip:known]
