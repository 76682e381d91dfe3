"""Observes how a stream has ended, for the rules of the proof."""

import re

from archiver.capture.follow.logapi.stream import LogStream
from archiver.capture.follow.proof.facts import Ending, StreamEnd
from archiver.capture.follow.target import Target

# At the end of its file a follow asks the runtime about the container, and watches the folder. These say both are gone.
_FILES_GONE = re.compile(
    rb'rpc error: code = NotFound .*container "?(?P<container>[0-9a-f]{64})'
    rb'|failed to watch directory "(?P<path>[^"]*)": no such'
)
_FINAL_STATUS_DELAY = 10  # seconds


def ending_of(target: Target, stream: LogStream) -> Ending:
    if stream.ended_at is None:
        return Ending.NOT_YET
    if stream.clean:
        return Ending.CLEAN
    if stream.failure or not (gone := _FILES_GONE.match(stream.error or b"")):
        return Ending.FAILED
    if gone["container"]:
        is_own = (target.attempt.container_id or "").endswith(gone["container"].decode())
    else:
        is_own = target.pod.uid.encode() in gone["path"]
    return Ending.OWN_FILES_GONE if is_own else Ending.OTHER_FILES_GONE


def stream_end(target: Target, stream: LogStream) -> StreamEnd:
    steady = target.pulse.steady_since(stream.meter.heard)
    return StreamEnd(ending_of(target, stream), stream.ended_at, stream.meter.pace, steady, arrival=stream.arrival)


async def stream_end_after_status(target: Target, stream: LogStream) -> StreamEnd:
    """A clean end is judged by the time of the exit, so the status that gives it is waited for."""
    if stream.clean:
        await target.feed.until(lambda: target.exited or target.pod.deleted_at, _FINAL_STATUS_DELAY)
    return stream_end(target, stream)
