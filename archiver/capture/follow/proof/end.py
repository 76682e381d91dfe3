"""The proof of an end, for a stream whose file can no longer be opened to check it."""

import re

from archiver.capture.follow.logapi.stream import LogStream
from archiver.capture.follow.target import Target
from archiver.times import SECOND

# At the end of its file a follow asks the runtime about the container, and watches the folder. Both are gone by now.
_REMOVED = re.compile(
    rb'rpc error: code = NotFound .*container "?(?P<container>[0-9a-f]{64})'
    rb'|failed to watch directory "(?P<path>[^"]*)": no such'
)
_FINAL_STATUS_DELAY = 10
_CLOCK_SKEW = SECOND


def ended_at_end_of_file(stream: LogStream) -> bool:
    """For a stream that had been silent, so that nothing can have been on its way."""
    return stream.clean or (stream.failure is None and bool(stream.error and _REMOVED.match(stream.error)))


def names_removal(target: Target, stream: LogStream) -> bool:
    found = _REMOVED.match(stream.error or b"")
    if not found or stream.failure:
        return False
    if found["container"]:
        return (target.attempt.container_id or "").endswith(found["container"].decode())
    return target.pod.uid.encode() in found["path"]


def ended_after_exit(target: Target, stream: LogStream) -> bool:
    finished_at = target.attempt.finished_at
    return stream.clean and finished_at is not None and finished_at <= (stream.ended_at or 0) + _CLOCK_SKEW


async def reached_end(target: Target, stream: LogStream) -> bool:
    """A kubelet that crashes, or cuts a request at its time limit, ends the stream just as cleanly."""
    if names_removal(target, stream):
        return True
    if not stream.clean:
        return False
    await target.pod.changed.until(lambda: target.exited or target.pod.deleted_at, _FINAL_STATUS_DELAY)
    return ended_after_exit(target, stream) and stream.pace.caught_up and target.pulse.steady_since(stream.pace.heard)
