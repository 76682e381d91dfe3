"""The log endpoint, with the kubelet's ways of losing and repeating lines."""

import asyncio
import re
from collections.abc import AsyncGenerator
from contextlib import ExitStack, aclosing
from dataclasses import dataclass
from functools import lru_cache
from typing import BinaryIO, Self

from archiver.model import Json
from archiver.simulator.attempts import Attempt
from archiver.simulator.faults import Faults
from archiver.simulator.server import Kind
from archiver.simulator.statuses import STATUS_FIELDS
from archiver.simulator.store import Query, StatusError, flag, number
from archiver.times import SECOND, parse_time

_RECORD = re.compile(rb"(.{19})\.?(\d*)(\S+) \w+ ([FP]) (.*)\n")
_CHUNK = 64 * 1024


@dataclass(frozen=True)
class LogOptions:
    """The parameters of one request for a log."""

    container: str
    follow: bool
    previous: bool
    timestamps: bool
    since: int | None
    tail: int | None
    limit: int | None

    @classmethod
    def parse(cls, pod: Json, query: Query) -> Self:
        name = pod["metadata"]["name"]
        tail = number(query, "tailLines")
        limit = number(query, "limitBytes")
        invalid = f'PodLogOptions "{name}" is invalid'
        if tail is not None and tail < 0:
            raise StatusError(422, f"{invalid}: tailLines: Invalid value: {tail}: must be greater than or equal to 0")
        if limit is not None and limit < 1:
            raise StatusError(422, f"{invalid}: limitBytes: Invalid value: {limit}: must be greater than 0")
        follow, previous, timestamps = (flag(query, name) for name in ("follow", "previous", "timestamps"))
        return cls(_container(pod, query.get("container")), follow, previous, timestamps, _since(query), tail, limit)

    @property
    def kind(self) -> Kind:
        return "follow" if self.follow else "read"


def container_id(pod: Json, options: LogOptions) -> str:
    """The attempt that a request reads: it names none, so the kubelet's own status of the pod decides."""
    statuses = (status for field in STATUS_FIELDS.values() for status in pod["status"].get(field, ()))
    status = next(status for status in statuses if status["name"] == options.container)
    which = f'container "{options.container}" in pod "{pod["metadata"]["name"]}"'
    if not options.previous and "waiting" not in status["state"]:
        return str(status["containerID"])
    if last := status["lastState"].get("terminated"):
        if "containerID" not in last:
            raise StatusError(400, f"{which} is terminated")
        return str(last["containerID"])
    if options.previous:
        raise StatusError(400, f"previous terminated {which} not found")
    raise StatusError(400, f"{which} is waiting to start: {status['state']['waiting']['reason']}")


class LogReader:
    """Answers one request for a log from the node's files, as the kubelet does."""

    def __init__(self, attempt: Attempt, options: LogOptions, faults: Faults) -> None:
        self._attempt = attempt
        self._options = options
        self._faults = faults
        self._at_line_start = True

    async def chunks(self) -> AsyncGenerator[bytes, None]:
        """The 200 has been sent by now, so an error can only be more text."""
        if self._attempt.discarded:
            yield f"unable to retrieve container logs for {self._attempt.container_id}".encode()
            return
        cuts = self._faults.cuts_after
        left = self._options.limit or (cuts.pop(0) if cuts else None)
        async with aclosing(self._unlimited()) as chunks:
            async for chunk in chunks:
                yield chunk[:left]
                if left is not None and (left := left - len(chunk)) <= 0:
                    return

    async def _unlimited(self) -> AsyncGenerator[bytes, None]:
        files = self._attempt.files
        with ExitStack() as resources:
            file = resources.enter_context(files.path.open("rb"))
            if self._options.tail is not None:
                starts = [0, *(file.tell() for _ in file)]
                file.seek(starts[max(len(starts) - 1 - self._options.tail, 0)])
            while (chunk := await self._read(file)) is not None:
                yield chunk
            if not self._options.follow:
                return
            if self._faults.inotify_exhausted:
                yield b"failed to create fsnotify watcher: too many open files"
                return
            # The watch begins only at the first EOF, so a rotation before that goes unnoticed.
            with files.watched() as inotify:
                # Once the container has exited, the open file is the last, even if it is not the live one.
                while not files.closed:
                    notice = await inotify.next()
                    await self._faults.unpaused("follow")
                    # Each rotation leads to whatever file is live now: some are skipped, and others read twice.
                    if notice == "created" and not self._faults.silent_at_rotation and files.path.exists():
                        file.close()
                        file = resources.enter_context(files.path.open("rb"))
                    while (chunk := await self._read(file)) is not None:
                        yield chunk
                if delay := self._faults.exit_noticed_after:
                    await asyncio.sleep(delay)
            if self._attempt.discarded:
                missing = self._attempt.container_id.removeprefix("containerd://")
                cause = f'an error occurred when try to find container "{missing}": not found'
                yield f"rpc error: code = NotFound desc = {cause}".encode()

    async def _read(self, file: BinaryIO) -> bytes | None:
        """The text of the next few records, or None at EOF."""
        await self._faults.unpaused(self._options.kind)
        rate = self._faults.read_rate
        records = file.read(min(_CHUNK, int(rate / 20) + 1) if rate else _CHUNK) + file.readline()
        if not records:
            return None
        if rate or len(records) >= _CHUNK:
            await asyncio.sleep(len(records) / rate if rate else 0)
        return self._text(records)

    def _text(self, records: bytes) -> bytes:
        since = self._options.since
        timestamps = self._options.timestamps
        parts = []
        for seconds, fraction, zone, tag, text in _RECORD.findall(records):
            if since is None or _whole_second(seconds, zone) >= since:
                if timestamps and self._at_line_start:
                    parts.append(b"%b.%b%b " % (seconds, fraction.ljust(9, b"0"), zone))
                parts.append(text + b"\n" if tag == b"F" else text)
            # Records that are filtered out count too, so a stream can start inside a line, with no timestamp.
            self._at_line_start = tag == b"F"
        return b"".join(parts)


def _container(pod: Json, asked: str | None) -> str:
    name = pod["metadata"]["name"]
    regular = pod["spec"]["containers"]
    names = [container["name"] for group in STATUS_FIELDS for container in pod["spec"].get(group, ())]
    if not asked and len(regular) > 1:
        raise StatusError(400, f"a container name must be specified for pod {name}, choose one of: [{' '.join(names)}]")
    if asked and asked not in names:
        raise StatusError(400, f"container {asked} is not valid for pod {name}")
    return asked or str(regular[0]["name"])


def _since(query: Query) -> int | None:
    text = query.get("sinceTime")
    try:
        return parse_time(text) // SECOND if text else None
    except ValueError:
        raise StatusError(400, f'parsing time "{text}" as "2006-01-02T15:04:05Z07:00": cannot parse') from None


@lru_cache(maxsize=64)
def _whole_second(seconds: bytes, zone: bytes) -> int:
    return parse_time((seconds + zone).decode()) // SECOND
