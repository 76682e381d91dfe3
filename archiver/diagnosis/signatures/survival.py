"""Tells from what a log printed after an error whether the process survived it."""

import signal
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import attrgetter

from archiver.diagnosis.formats.errors import Weight
from archiver.diagnosis.formats.lines import Line, is_progress
from archiver.diagnosis.signatures.signs import Sign
from archiver.diagnosis.signatures.table import OF_PEERS, About
from archiver.times import MINUTE, SECOND

QUIET = 30 * SECOND  # two errors with more time between them are not one failure
_SAME_WRITE = SECOND // 20
_FLUSH = SECOND // 2  # a dying process still writes out what its stdout had buffered
_NUMBER = attrgetter("number")


class Aftermath:
    """Holds what a log printed after each of its errors. Both lists must be in the order of the log."""

    def __init__(self, ordinary: Sequence[Line], signs: Sequence[Sign]) -> None:
        self._ordinary = ordinary[bisect_right(ordinary, signs[0].line.number, key=_NUMBER) :] if signs else ()
        self._progress = [line for line in self._ordinary if is_progress(line.text)]
        self._echoes = [sign for sign in signs if sign.about in (About.WRAPPER, About.CHILD)]
        self._grave = [
            sign
            for sign in signs
            if sign.weight >= Weight.CAUGHT and sign.about is not About.WRAPPER and not is_teardown(sign)
        ]

    def shows_survival(self, sign: Sign) -> bool:
        number, stamp = sign.line.number, sign.line.stamp
        progress = self._progress[bisect_right(self._progress, number, key=_NUMBER) :]
        later = [each for each in self._grave if each.line.number > number]
        if sign.weight is Weight.FATAL:
            return bool(progress) and self._went_on(sign, progress, later)
        if (progress and progress[-1].stamp - stamp > _SAME_WRITE) or len(progress) > 2:
            return not (sign.weight is Weight.CAUGHT and self._is_echoed(sign, progress))
        if sign.about is About.NODE:  # a broken device shows its harm only when a timeout has passed
            return False
        later = [each for each in later if each.weight is Weight.FATAL or each.began - stamp > QUIET]
        if later and sign.about not in OF_PEERS:
            before = bisect_left(self._ordinary, later[0].line.number, key=_NUMBER)
            return later[0].began - stamp > QUIET or (
                sign.weight is Weight.CAUGHT and before > 0 and self._ordinary[before - 1].stamp - stamp > _FLUSH
            )
        patience = (20 if sign.about in OF_PEERS else 1) * MINUTE
        return bool(self._ordinary) and self._ordinary[-1].stamp - stamp > patience

    def _went_on(self, sign: Sign, progress: Sequence[Line], later: Sequence[Sign]) -> bool:
        if progress[-1].stamp - progress[0].stamp > _FLUSH:
            return not self._is_echoed(sign, progress)
        again = next((each for each in later if each.writer == sign.writer and each.about is not About.CHILD), None)
        return bool(again and progress[0].number < again.line.number and again.began - sign.line.stamp > _SAME_WRITE)

    def _is_echoed(self, sign: Sign, progress: Sequence[Line]) -> bool:
        """Whether only the other ranks went on, for the moment that their launcher took to notice."""
        return bool(sign.writer) and any(
            echo.line.number > progress[-1].number and echo.began - sign.line.stamp < QUIET for echo in self._echoes
        )


def is_teardown(sign: Sign) -> bool:
    """Whether it reports a signal that processes get because of another failure, and so tells nothing new."""
    return sign.signal in (signal.SIGABRT, signal.SIGTERM)
