"""Picks the error that a log ends on.

A process also prints errors that it survives, and errors that follow the first.
"""

import signal
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace

from archiver.diagnosis.rules import messages
from archiver.diagnosis.rules.messages import OF_PEERS, Kind
from archiver.diagnosis.rules.tracebacks import ErrorFinder, Line, Sign, Weight
from archiver.times import MINUTE, SECOND

__all__ = ["MOST_LINES", "Line", "LogEnd", "Sign", "read_signs"]

OWN = (Kind.RAISED, Kind.GPU_MEMORY)
MOST_LINES = 5000
_LONGEST_LINE = 4000
_MOST_SIGNS = 500
_SAME_WRITE = SECOND // 20
_FLUSH = SECOND // 2  # a dying process still writes out what its stdout had buffered
_QUIET = 30 * SECOND


@dataclass(frozen=True)
class LogEnd:
    """Sums up the end of one log for the rules: the error that it ends on, if any, and its last lines."""

    sign: Sign | None = None
    kill: Sign | None = None  # a child's death, reported after an error about peers
    survived: Sign | None = None  # its last error of its own, if it went on after that
    last: Sequence[Line] = ()
    last_stamp: int | None = None


def read_signs(rows: Sequence[tuple[int, int, bytes]]) -> LogEnd:
    """Each row is a cleaned line with its number and its stamp."""
    lines = [Line(number, stamp, _decoded(text)) for number, stamp, text in rows[-MOST_LINES:]]
    found = ErrorFinder(lines)
    signs = [sign for sign in found.signs[-_MOST_SIGNS:] if sign.kind is not Kind.RELAYED]
    aftermath = _Aftermath(found.ordinary, signs)
    standing = [sign for sign in signs if not aftermath.shows_survival(sign)]
    sign = _deciding(standing)
    if sign and sign.signal:  # a launcher gives the number first, and the name in its summary
        name = messages.signal_name(sign.signal)
        sign = replace(sign, detail=[line for line in _after(lines, sign.line.number) if name in line.text][-1:])
    kills = (each for each in standing if each.signal and each.signal not in (signal.SIGABRT, signal.SIGTERM))
    return LogEnd(
        sign=sign,
        kill=next(kills, None) if sign and sign.kind in OF_PEERS else None,
        survived=next(
            (each for each in reversed(signs) if each.kind in OWN and each.weight is not Weight.MENTION), None
        ),
        last=[line for line in lines if line.text.strip()][-3:],
        last_stamp=lines[-1].stamp if lines else None,
    )


def _decoded(text: bytes) -> str:
    half = _LONGEST_LINE // 2
    return (text if len(text) <= _LONGEST_LINE else b"%b ... %b" % (text[:half], text[-half:])).decode(errors="replace")


def _deciding(standing: Sequence[Sign]) -> Sign | None:
    weighty = [
        sign
        for sign in standing
        if sign.kind is not Kind.ASIDE and (sign.weight is not Weight.MENTION or sign.kind in OF_PEERS)
    ]
    aside = next((sign for sign in standing if sign.kind is Kind.ASIDE), None)
    if not weighty:
        return aside or next(reversed(standing), None)
    first = weighty[0]
    if aside and first.kind in (Kind.STOPPED, Kind.NETWORK) and aside.line.number < first.line.number:
        return aside
    if first.kind in OF_PEERS:
        # Ranks that share a log race to print. And a warning about a peer gives way to what ended the process.
        own = (sign for sign in weighty if sign.kind in OWN and sign.weight is Weight.FATAL)
        rivals = (sign for sign in own if sign.writer != first.writer and sign.writer)
        fatal = (sign for sign in weighty if sign.weight is Weight.FATAL and sign.kind is not Kind.KILLED)
        late = (sign for sign in fatal if sign.kind in OF_PEERS or sign.began - first.began > _QUIET)
        return next(rivals, None) or (first.weight is Weight.MENTION and next(late, None)) or first
    if first.weight is Weight.CAUGHT:
        return next((sign for sign in weighty if sign.weight is Weight.FATAL and sign.kind in OWN), first)
    return first


class _Aftermath:
    """What a log printed after each of its errors."""

    def __init__(self, ordinary: Sequence[Line], signs: Sequence[Sign]) -> None:
        first = signs[0].line.number if signs else None
        self._ordinary = [line for line in ordinary if first is not None and line.number > first]
        self._progress = [line for line in self._ordinary if messages.is_progress(line.text)]
        self._fatal = [sign for sign in signs if sign.weight is Weight.FATAL]

    def shows_survival(self, sign: Sign) -> bool:
        number, stamp = sign.line.number, sign.line.stamp
        progress, ordinary = (_after(lines, number) for lines in (self._progress, self._ordinary))
        later = [each for each in self._fatal if each.line.number > number]
        if sign.weight is Weight.FATAL:
            again = next((each for each in later if each.writer == sign.writer and each.kind is not Kind.KILLED), None)
            return bool(progress) and (
                progress[-1].stamp - progress[0].stamp > _FLUSH
                or (again is not None and progress[0].number < again.line.number and again.began - stamp > _SAME_WRITE)
            )
        if (progress and progress[-1].stamp - stamp > _SAME_WRITE) or len(progress) > 2:
            return True
        if later and sign.kind not in OF_PEERS:
            between = [line for line in ordinary if line.number < later[0].line.number]
            return later[0].began - stamp > _QUIET or (bool(between) and between[-1].stamp - stamp > _FLUSH)
        return bool(ordinary) and ordinary[-1].stamp - stamp > (20 if sign.kind in OF_PEERS else 1) * MINUTE


def _after(lines: Sequence[Line], number: int) -> Sequence[Line]:
    return lines[bisect_right(lines, number, key=lambda line: line.number) :]
