"""Writes a pair of archives with this version, into the folder that is given."""

import contextlib
import hashlib
import json
import secrets
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest

from archiver.capture.delivery.spool import Spool
from archiver.capture.delivery.writer import LogWriter
from archiver.catalog import Database
from archiver.catalog.ingest import claims
from archiver.catalog.query import totals
from archiver.catalog.scope import Scope
from archiver.logs.lines import Lines
from archiver.model.batch import Batch
from archiver.model.log import Source
from archiver.simulator.cluster import SimulatedCluster
from archiver.times import format_stamp, now
from tests.support.archivers import Process
from tests.support.isolation import isolate
from tests.support.testbed import Testbed
from tests.support.waiting import eventually

SPOOLED = b"this line waited in the spool\n"


class _Author:
    """Writes to containers, and keeps what each should read as."""

    def __init__(self):
        self.rows = defaultdict(list)

    def write(self, pod, run, text, container="main", back=0):
        stamp = now() - back
        run.write(text, stamp)
        self.rows[pod.uid, container, run.number] += ((stamp, line) for line in _lines(text))

    def digests(self, key):
        rows = self.rows[key]
        stamped = b"".join(f"{format_stamp(stamp)} ".encode() + line for stamp, line in rows)
        return [hashlib.sha256(text).hexdigest() for text in (b"".join(line for _, line in rows), stamped)]


def _lines(text):
    return [line + b"\n" for line in text.split(b"\n")[:-1]]


def _play(cluster, archiver, author):
    job = cluster.owner("PyTorchJob", "bert", namespace="research")
    labels = {"training.kubeflow.org/job-name": "bert", "training.kubeflow.org/replica-type": "master"}
    pod = cluster.create_pod(
        "bert-master-0", "research", labels, init_containers=["fetch"], env={"RANK": "0"}, owner=job
    )
    author.write(pod, fetch := pod.start("fetch"), b"fetched\n", "fetch")
    fetch.exit(0)
    run = pod.start()
    for step in range(40):
        author.write(pod, run, b"step %d of a log that fills several blocks\n" % step * 1000)
    author.write(pod, run, b"stamped before the line above\n", back=50_000_000)
    author.write(pod, run, b"\0\xff\x1b[31m\rnot UTF-8\n\n" + b"a line longer than a block " * 90_000 + b"\n")
    author.write(pod, run, b"ValueError: the batch is empty\n")
    run.exit(1)
    cluster.event(job, "PyTorchJobFailed", "PyTorchJob bert is failed")
    archiver.ended("bert-master-0", "bert", logs=2)
    pod.remove()

    pod = cluster.create_pod("loop", labels={"experiment-id": "loop"}, restart_policy="OnFailure")
    for attempt, code in enumerate((2, 0), 1):
        author.write(pod, run := pod.start(), b"attempt %d\n" % attempt)
        run.exit(code)
        archiver.ended("loop", "loop", logs=attempt)

    pod = cluster.create_pod("late", labels={"experiment-id": "late"})
    author.write(pod, run := pod.start(started_ago=600, report=False), b"its start may be missing\n")
    run.exit(0)
    pod = cluster.create_pod("removed", labels={"experiment-id": "removed"})
    pod.start().exit(0)
    eventually(lambda: archiver.request("/removed", "DELETE").status_code == 204)
    assert archiver.request("/bert/pin", "PUT").status_code == 204
    assert archiver.ended("late", "late")["logs"][0]["gaps"]

    pod = cluster.create_pod("live", labels={"experiment-id": "live"})
    run = pod.start()
    for line in (b"in a young block\n", b"in another\n"):
        author.write(pod, run, line)
        archiver.has(line, "live", experiment="live")


def _expected(archiver, author):
    replies, logs = {"": archiver.get("").json()}, []
    for name in (each["id"] for each in replies[""]["items"]):
        pods = archiver.pods(name)
        for path in ("", "/pods", "/events", "/owners", *(f"/pods/{pod['uid']}" for pod in pods)):
            replies[f"/{name}{path}"] = archiver.get(f"/{name}{path}").json()
        for pod in pods:
            for log in pod["logs"]:
                query = {"container": log["container"], "attempt": log["attempt"]}
                plain, stamped = author.digests((pod["uid"], *query.values()))
                logs.append(
                    {"path": f"/{name}/pods/{pod['uid']}/logs", "query": query, "plain": plain, "stamped": stamped}
                )
    assert len(logs) == len(author.rows)
    return {"logs": logs, "replies": replies}


def _spool_the_end(database, data_dir):
    (log,) = claims.open_logs(database, Scope())
    stamp = log.state.cursor.anchor.stamp + 1
    writer = LogWriter(log.key, log.epoch, Source.API, log.state, lambda *_: None)
    writer._store(Lines(SPOOLED, [stamp]))
    writer.close()
    with contextlib.closing(Spool(data_dir / "spool", 1 << 20)) as spool:
        spool.write(Batch(appends=[writer.take().encode()]))


def _record(scratch, url, target):
    with SimulatedCluster(scratch / "cluster") as cluster, contextlib.closing(Database(url)) as database:
        archiver, author = Process(scratch, "serve", ["--kubeconfig", cluster.kubeconfig, "--database", url]), _Author()
        try:
            _play(cluster, archiver.start(), author)
            eventually(lambda: totals.text_size(database, unsealed=True) == len(archiver.log("live", "live")))
            expected = _expected(archiver, author)
        finally:
            archiver.stop()
        _spool_the_end(database, archiver.data_dir)
    shutil.copytree(archiver.data_dir, target, ignore=shutil.ignore_patterns("lock"))
    (target / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


def main(target):
    testbed, name = Testbed(), f"record{secrets.token_hex(4)}"
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as monkeypatch:
        isolate(monkeypatch, scratch := Path(folder))
        _record(scratch / "sqlite", f"sqlite:///{scratch}/archive.db", target / "sqlite")
        with contextlib.closing(sqlite3.connect(scratch / "archive.db")) as connection:
            connection.execute("VACUUM INTO ?", [str(target / "sqlite" / "archive.db")])
        testbed.sql(f"CREATE DATABASE {name}")
        url = f"{testbed.env['TESTBED_POSTGRES'].rpartition('/')[0]}/{name}"
        _record(scratch / "postgres", url, target / "postgres")
        subprocess.run(["pg_dump", "--no-owner", f"--file={target}/postgres/archive.sql", url], check=True)
        testbed.sql(f"DROP DATABASE {name}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
