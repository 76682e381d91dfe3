"""Packs all that is archived of a run into a `.tar.gz`, which is made while it is being read."""

import pickle
import tarfile
import tempfile
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from urllib.parse import quote

from archiver.db.engine import in_groups
from archiver.db.queries import pods, runs
from archiver.db.queries.events import all_events
from archiver.db.queries.paging import Page, every
from archiver.diagnosis.rules.case import Diagnosis
from archiver.errors import ConflictError
from archiver.logs.block import BLOCK_SIZE
from archiver.logs.fetcher import Fetcher, Hole, Losses, trimmed_hole
from archiver.logs.layout import pod_folder
from archiver.logs.render import text_with_zeros
from archiver.model import Json
from archiver.model.log import PodLog
from archiver.model.pod import Pod
from archiver.model.run import Run
from archiver.runtime.threads import FETCHED_AHEAD, map_ahead
from archiver.times import SECOND, now

AsJson = Callable[[str, object], bytes]  # gives a JSON file's content, from the file's name, or an item's kind

_GZIP = 16 + zlib.MAX_WBITS
_FASTEST = 1
_IN_MEMORY = 4 << 20  # of a long list; the rest waits in a temporary file
_CHECKED_AHEAD = 256 << 20  # so much text is fetched and checked in a few seconds, for which a client can wait


class Bundle:
    """Packs the logs, manifests, Events and diagnosis of one run. Call `prepare`, and then read `chunks`."""

    def __init__(self, fetcher: Fetcher, run: Run, diagnosis: Diagnosis, losses: Losses, as_json: AsJson) -> None:
        self._fetcher = fetcher
        self._run = run
        self._diagnosis = diagnosis
        self._losses = losses
        self._as_json = as_json
        # All files must show the pods of one listing, and as objects 20,000 of them would take 100 MB.
        self._packed_pods: list[bytes] = []

    def prepare(self) -> None:
        """Lists the pods, and notes in `losses` which logs are unreadable.

        A reply's headers and a file's name are sent before the text, so a loss should be known beforehand. In a large
        run, only missing and shortened objects are found this early.
        """
        fetcher = self._fetcher
        groups = in_groups(pods.all_pods(fetcher.database, self._run))
        self._packed_pods = [zlib.compress(pickle.dumps(group), _FASTEST) for group in groups]
        entries = (PodLog(pod.name, log) for pod in self._pods() for log in pod.logs)
        is_small = sum(log.size for pod in self._pods() for log in pod.logs) <= _CHECKED_AHEAD

        def probe(entry: PodLog) -> None:
            log = entry.log
            found = fetcher.forward(log.id, 0, log.size, BLOCK_SIZE) if is_small else fetcher.probe(log.id)
            if hole := next((block for block in found if isinstance(block, Hole) and not block.is_trimmed), None):
                self._losses.add(entry, hole)

        list(map_ahead(probe, entries, FETCHED_AHEAD))

    def chunks(self, memory: int) -> Generator[bytes, None, None]:
        """Yields the bytes of the `.tar.gz`, and buffers about `memory` bytes of log text."""
        packer = zlib.compressobj(_FASTEST, wbits=_GZIP)
        yield from map(packer.compress, self._tar(memory))
        yield packer.flush()

    def _tar(self, memory: int) -> Iterator[bytes]:
        database = self._fetcher.database
        run = self._run
        losses = self._losses
        at = run.finished_at or now()

        def json_file(name: str, value: object, folder: str = "") -> Iterator[bytes]:
            data = self._as_json(name, value)
            return _member(folder + name, len(data), [data], at)

        owned_by = list(every(lambda cursor: runs.list_owners(database, run, 1000, cursor)))
        yield from json_file("experiment.json", vars(runs.with_size(database, run)) | {"owners": owned_by})
        yield from json_file("diagnosis.json", self._diagnosis)
        yield from self._list("pods.json", "pod", self._pods(), at)
        yield from self._list("events.json", "event", all_events(database, run), at)
        for pod, manifest in map_ahead(self._begin, self._pods(), FETCHED_AHEAD):
            folder = f"{pod_folder(pod.name, pod.uid)}/"
            yield from json_file("manifest.json", manifest, folder)
            for log in pod.logs:
                suffix = ".log.damaged" if log.id in losses.by_log else ".log"
                name = f"{folder}{quote(log.container, safe='')}.{log.attempt}{suffix}"
                text = text_with_zeros(self._fetcher, PodLog(pod.name, log), losses, memory)
                yield from _member(name, log.kept_size, text, log.finished_at or at)
                if log.trimmed:
                    cause = f"{trimmed_hole(log.trimmed).cause}\n".encode()
                    yield from _member(f"{name}.gap.txt", len(cause), [cause], log.finished_at or at)
        if lost := [vars(loss) | {"detail": loss.notice} for loss in losses.all()]:
            yield from json_file("unreadable.json", Page(lost, None))
        yield bytes(2 * tarfile.BLOCKSIZE)  # two empty blocks end a tar file

    def _pods(self) -> Iterator[Pod]:
        for packed in self._packed_pods:
            yield from pickle.loads(zlib.decompress(packed))

    def _begin(self, pod: Pod) -> tuple[Pod, Json]:
        """Fetches the pod's manifest, and the start of its first logs."""
        for log in pod.logs[:FETCHED_AHEAD]:
            self._fetcher.read_ahead(log)
        return pod, pods.pod_detail(self._fetcher.database, pod).manifest

    def _list(self, name: str, kind: str, items: Iterable[object], at: int) -> Iterator[bytes]:
        """A page that has all the items. They may be too many for the memory, and a file's size is sent first."""
        with tempfile.SpooledTemporaryFile(_IN_MEMORY) as file:
            file.write(b'{"items": [\n')
            for number, item in enumerate(items):
                file.write(b"," * bool(number) + self._as_json(kind, item))
                yield b""
            file.write(b'], "next_cursor": null}\n')
            size = file.tell()
            file.seek(0)
            yield from _member(name, size, iter(partial(file.read, BLOCK_SIZE // 4), b""), at)


def _member(name: str, size: int, content: Iterable[bytes], at: int) -> Iterator[bytes]:
    """One file of the tar, piece by piece. `TarFile` would write all of it before it returned."""
    info = tarfile.TarInfo(name)
    info.size = size
    info.mtime = at // SECOND
    yield info.tobuf()
    left = size
    for piece in content:
        left -= len(piece)
        yield piece
    if left:
        raise ConflictError(f"{name} was trimmed while it was being read. Download the bundle again.")
    yield bytes(-size % tarfile.BLOCKSIZE)
