"""Asks again while the server is away, as in a restart."""

import time
from collections.abc import Callable, Collection
from typing import TypeVar

from archiver.client.replies import ClientError

T = TypeVar("T")

# No answer, a proxy with nothing behind it, a server whose database is away, or one that all readers came back to.
AWAY = (None, 429, 502, 503, 504)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 2.0


class Patience:
    """Spaces out tries, further each time, until a deadline. With `seconds` of None there is no deadline."""

    def __init__(self, seconds: float | None) -> None:
        self._deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
        self._pause = _FIRST_PAUSE

    @property
    def left(self) -> float:
        return max(0, self._deadline - time.monotonic())

    def pause(self) -> bool:
        """Sleeps until the next try. False if the time is up."""
        if not self.left:
            return False
        time.sleep(min(self._pause, self.left))
        self._pause = min(1.5 * self._pause, _LONGEST_PAUSE)
        return True

    def insist(
        self,
        request: Callable[[], T],
        passing: Collection[int | None] = AWAY,
        on_delay: Callable[[ClientError], object] | None = None,
    ) -> T:
        """Repeats the request while it fails with a `passing` status. When the time is up, raises its last error."""
        while True:
            try:
                return request()
            except ClientError as error:
                if error.status not in passing:
                    raise
                if on_delay:
                    on_delay(error)
                if not self.pause():
                    raise
