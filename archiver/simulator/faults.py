"""What can go wrong, on request."""

import contextlib
import time
from collections.abc import Iterator
from datetime import timedelta

from archiver.runtime.retry import Signal
from archiver.simulator.loop import LoopThread, on_loop
from archiver.simulator.server import Credentials, Kind, Listener, Streams
from archiver.simulator.store import Store


class Faults:
    """The switches with which a test makes the simulated API server or kubelet misbehave."""

    def __init__(
        self, loop: LoopThread, store: Store, streams: Streams, listener: Listener, credentials: Credentials
    ) -> None:
        self._loop = loop
        self._store = store
        self._streams = streams
        self._listener = listener
        self._credentials = credentials
        # A follow sends what the file holds, and then the kubelet's error.
        self.inotify_exhausted = False
        # As kubelets before about 1.29.1: a follow stays on the rotated file.
        self.silent_at_rotation = False
        # Seconds from a container's exit to the end of its follows. A real kubelet takes up to one.
        self.exit_noticed_after = 0.0
        # Parameters of a log request that are passed over, as by some virtual kubelets.
        self.ignored_log_parameters: set[str] = set()
        # The chart does not let a watcher read a kubelet's statistics unless it is asked to.
        self.allows_node_stats = False
        # The next reads that set no limit of their own end cleanly after so many bytes, as when the kubelet crashes.
        self.cuts_after: list[int] = []
        # New log requests get 500. Open ones go on unless they are cut.
        self.kubelet_down = False
        # Bytes of the node's file a second, for each stream.
        self.read_rate: float | None = None
        # The node's time zone, for the records that are written from now on.
        self.zone_offset = timedelta()
        # How many more requests get 429, and those that were repeated before their Retry-After had passed.
        self.throttles_left = 0
        self.too_soon: list[str] = []
        self._retry_after = 0
        self._not_before: dict[str, float] = {}
        self._forbidden: set[tuple[str, str]] = set()
        self._paused: tuple[Kind, ...] = ()
        self._resumed = Signal()

    @on_loop
    def cut(self, clean: bool = False, logs: bool = True, watches: bool = True) -> None:
        """Ends the open streams. A clean end looks to the client just like the end of the log."""
        self._streams.cut(clean, logs, watches)

    @on_loop
    def hang(self, logs: bool = True, watches: bool = True) -> None:
        """The streams that are open now send nothing more, not even their end."""
        self._streams.silence(logs, watches)

    @contextlib.contextmanager
    def down(self) -> Iterator[None]:
        self._loop.run(self._listener.suspend())
        try:
            yield
        finally:
            self._loop.run(self._listener.resume())

    @contextlib.contextmanager
    def paused_logs(self, follows_only: bool = False) -> Iterator[None]:
        """Log requests open their file and get their headers, but read nothing, so that they fall behind."""
        self._pause(("follow",) if follows_only else ("follow", "read"))
        try:
            yield
        finally:
            self._pause(())

    @on_loop
    def compact(self) -> None:
        """Every resourceVersion and continue token given out so far expires. Open watches go on."""
        self._store.compact()

    @on_loop
    def throttle(self, count: int, retry_after: int) -> None:
        self.throttles_left = count
        self._retry_after = retry_after

    @on_loop
    def rotate_token(self, lifetime: int = 3600) -> None:
        """`lifetime` is what the exec plugin announces, in seconds. Only the next rotation voids the token."""
        self._credentials.rotate(lifetime)

    @on_loop
    def forbid(self, verb: str, resource: str) -> None:
        """`resource` is `pods`, `pods/log`, `events` or `namespaces`."""
        self._forbidden.add((verb, resource))

    @on_loop
    def allow(self, verb: str, resource: str) -> None:
        self._forbidden.discard((verb, resource))

    def forbids(self, verb: str, resource: str) -> bool:
        return (verb, resource) in self._forbidden

    def retry_after(self, request: str) -> int | None:
        """Accounts for an arriving request, and says how long it must wait if it is to be refused."""
        if time.monotonic() < self._not_before.get(request, 0):
            self.too_soon.append(request)
        if not self.throttles_left:
            return None
        self.throttles_left -= 1
        self._not_before[request] = time.monotonic() + self._retry_after
        return self._retry_after

    async def unpaused(self, kind: Kind) -> None:
        await self._resumed.until(lambda: kind not in self._paused)

    @on_loop
    def _pause(self, kinds: tuple[Kind, ...]) -> None:
        self._paused = kinds
        self._resumed.fire()
