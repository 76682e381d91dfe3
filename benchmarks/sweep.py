"""A run of 20,000 pods and 200,000 Events: the memory of each job and route, and times beside smaller runs."""

import contextlib
import io
import multiprocessing
import tarfile
import time
from collections import defaultdict
from statistics import median

import psutil

from archiver.controllers.snapshot import write_snapshot
from archiver.db import schema
from archiver.db.engine import Database
from archiver.db.ingest.batches import write_batch
from archiver.db.queries.runs import find_run
from archiver.model.pod import Batch
from archiver.objects import open_storage
from archiver.recovery.inventory import Report
from archiver.recovery.pairing import pair
from archiver.recovery.rebuild import rebuild
from benchmarks import meters
from benchmarks.meters import MB
from benchmarks.sweeps import EVENTS, failed_pod, logs_of_sweep, store_sweep, trial

_HUGE, _LARGE, _SMALL = 20_000, 2000, 200
_TRIES = 7


def measure(lab, figures):
    with lab.archive() as archive:
        pair(archive.database, archive.storage)
        for size in (_SMALL, _LARGE, _HUGE):
            store_sweep(archive.database, archive.storage, f"e{size}", size)
        archive.settle()
        _routes(figures, archive)
        _job(figures, "Writing its snapshot", _write, archive.url, archive.storage.location)
        with lab.testbed.new_database() as url:
            _job(figures, "Rebuilding it", _rebuild, url, archive.storage.location)
        _joining(figures, archive.database)


def _routes(figures, archive):
    api = archive.start("api")
    idle = meters.memory(api)

    def timed(size, path, **query):
        began = time.perf_counter()
        reply = api.http.get(f"/api/v1/experiments/e{size}/{path}", params=query, timeout=600).raise_for_status()
        return time.perf_counter() - began, reply

    def peak(after):
        figures.value(
            f"20,000 pods: peak memory above idle, after {after}", (meters.peak_memory(api) - idle) / MB, "MB"
        )

    found = {size: timed(size, "diagnosis") for size in (_LARGE, _HUGE)}
    assert all(reply.json()["culprit"]["pod"] == failed_pod(f"e{size}", size) for size, (_, reply) in found.items())
    figures.ratio("The diagnosis of 20,000 pods", "of 2,000", found[_HUGE][0], found[_LARGE][0], "s", 3)
    peak("the diagnosis")
    for name, path, query, count in (
        ("A page of Events", "events", {}, lambda reply: len(reply.json()["items"])),
        ("A page of pods", "pods", {}, lambda reply: len(reply.json()["items"])),
        ("The merged `tail=100`", "logs", {"tail": 100}, lambda reply: reply.content.count(b"\n")),
    ):
        huge, small = ([timed(size, path, **query) for _ in range(_TRIES)] for size in (_HUGE, _SMALL))
        assert {count(reply) for _, reply in huge + small} == {100}
        times = (1000 * median(took for took, _ in tries) for tries in (huge, small))
        figures.ratio(f"{name} of 20,000 pods", "of 200", *times, "ms", 3)
        figures.value(f"{name} of 20,000 pods, the first time", 1000 * huge[0][0], "ms")
    for name, path, logs_in in (("the merged log", "logs", _merged_logs), ("the bundle", "bundle", _bundled_logs)):
        api.kill()  # each peak is that of a new process
        api = archive.start("api")
        idle = meters.memory(api)
        took, reply = timed(_HUGE, path)
        assert logs_in(reply.content) == logs_of_sweep(f"e{_HUGE}", _HUGE)
        figures.value(f"20,000 pods: {name}", took, "s")
        peak(name)


def _merged_logs(reply):
    texts = defaultdict(bytes)
    for line in reply.splitlines(keepends=True):
        pod, _, text = line.removeprefix(b"[").partition(b"/main] ")
        texts[pod.decode()] += text
    return texts


def _bundled_logs(reply):
    with tarfile.open(fileobj=io.BytesIO(reply)) as bundle:
        texts = defaultdict(bytes)
        for file in bundle:
            if file.name.endswith(".log"):
                texts[file.name.split("/")[-2].partition("_")[0]] += bundle.extractfile(file).read()
        return texts


def _job(figures, name, work, url, location):
    """In a process of its own, so that its peak can be told."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        seconds, more_memory = pool.apply(_weighed, (work, url, location))
    figures.value(f"20,000 pods: {name}", seconds, "s")
    figures.value(f"20,000 pods: {name}, peak memory above idle", more_memory / MB, "MB")


def _weighed(work, url, location):
    with contextlib.closing(Database(url)) as database:
        schema.migrate(database)
        storage = open_storage(location)
        idle, began = psutil.Process().memory_info().rss, time.perf_counter()
        work(database, storage)
        return time.perf_counter() - began, meters.peak_of("self") - idle


def _write(database, storage):
    for size in (_SMALL, _LARGE, _HUGE):
        assert write_snapshot(database, storage, find_run(database, f"e{size}").id)


def _rebuild(database, storage):
    rebuild(database, storage, Report(lambda *_: None, print))
    with database.reading() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM events").scalar() == EVENTS * (_SMALL + _LARGE + _HUGE)


def _joining(figures, database):
    def join(size, number):
        batch, began = Batch([trial(f"e{size}", size + number)]), time.perf_counter()
        write_batch(database, "w", batch)
        return 1000 * (time.perf_counter() - began)

    huge, small = ([join(size, number) for number in range(_TRIES)] for size in (_HUGE, _SMALL))
    assert find_run(database, f"e{_HUGE}").pod_count == _HUGE + _TRIES
    figures.ratio("A pod joins 20,000", "200", median(huge), median(small), "ms", 3)
    figures.value("A pod joins 20,000 of which none is live", huge[0], "ms")
