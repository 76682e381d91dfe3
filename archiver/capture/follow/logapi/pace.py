"""Whether a stream had caught up with its file when it ended. If it had not, a kubelet's crash may have cut it."""

import time

from archiver.logs.lines import Lines
from archiver.times import SECOND, now

_PAUSE = 0.09
_IDLE = 0.9  # at the end of a file the kubelet looks once a second whether the container has exited
_LITTLE = 32 << 10  # so much is sent at once
_NO_LAG = 0.25
_LITTLE_LAG = 2


class Pace:
    def __init__(self) -> None:
        self.heard = self.known_open = time.monotonic()  # what came after `known_open` may have waited in a buffer
        self._total = self._burst = 0
        self._lag = self._waited = self._unattended = 0.0

    def waited(self, since: float) -> None:
        """For one read, whatever came of it."""
        at = time.monotonic()
        self._waited += at - since
        self._unattended = at - self.heard - self._waited
        if at - since >= _PAUSE:
            self.known_open = since

    def received(self, size: int, lines: Lines) -> None:
        self._total += size
        self._burst = size + (self._burst if self._waited < _PAUSE else 0)
        if lines.begun:
            self._lag = (now() - lines.stamps[-1]) / SECOND
        elif self._burst == size:  # a piece of a long line has no stamp, but it was waited for
            self._lag = min(self._lag, _LITTLE_LAG / 2)
        self.heard, self._waited = time.monotonic(), 0

    @property
    def caught_up(self) -> bool:
        if self._unattended > _LITTLE_LAG and self._waited < _IDLE:  # the end may have come long before it was read
            return False
        trickled = self._burst < _LITTLE and (self._lag <= _LITTLE_LAG or self._total < _LITTLE)
        return self._waited >= _IDLE or self._lag <= _NO_LAG or trickled
