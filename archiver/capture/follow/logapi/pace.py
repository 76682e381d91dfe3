"""Measures how a stream's text arrives, for the rule that says whether it had caught up when it ended."""

import time

from archiver.capture.follow.proof.end import LITTLE_LAG
from archiver.capture.follow.proof.facts import Arrival, Pace
from archiver.logs.lines import Lines
from archiver.times import SECOND, now

_FULL_READ = 64 << 10  # a read gives at least so much while text is waiting
_PAUSE = 0.09  # seconds; a read that waits longer found the buffers empty


class PaceMeter:
    """Is told of each read of one stream. Its times are monotonic seconds."""

    def __init__(self) -> None:
        self.heard = time.monotonic()  # when text last arrived
        self.known_open = self.heard  # what came after this may have waited in a buffer, with the stream closed
        self.is_drained = False  # the last read took all that the buffers on the way had
        self._stamp_heard = 0.0  # when the line whose lag is known was read
        self._total = self._burst = 0
        self._lag = self._waited = self._unattended = 0.0

    @property
    def pace(self) -> Pace:
        return Pace(self._lag, self._waited, self._unattended, self._burst, self._total)

    def on_arrival(self, arrived: float) -> Arrival:
        """How the stream stood when its end arrived. Text that was read after that had arrived by then."""
        lag = self._lag - max(0, self._stamp_heard - arrived)
        pace = Pace(lag, max(0, arrived - self.heard), 0, self._burst, self._total)
        return Arrival(now() - int((time.monotonic() - arrived) * SECOND), pace)

    def waited(self, since: float) -> None:
        """Counts the time of one read, whatever came of it."""
        at = time.monotonic()
        self._waited += at - since
        self._unattended = at - self.heard - self._waited
        if at - since >= _PAUSE:
            self.known_open = since

    def received(self, size: int, lines: Lines) -> None:
        self._total += size
        self.is_drained = size < _FULL_READ
        self._burst = size + (self._burst if self._waited < _PAUSE else 0)
        if lines.begun:
            self._lag, self._stamp_heard = (now() - lines.stamps[-1]) / SECOND, time.monotonic()
        elif self._burst == size:  # a piece of a long line has no stamp, but it was waited for
            self._lag, self._stamp_heard = min(self._lag, LITTLE_LAG / 2), 0
        self.heard, self._waited = time.monotonic(), 0
