"""An ended sweep of any size, in which one pod has failed. It is stored without a cluster."""

from dataclasses import replace

from archiver.controllers.seal import Sealer
from archiver.db.ingest.batches import write_batch
from archiver.model.pod import Attempt, Batch, Owner
from archiver.runtime.timings import Timings
from archiver.times import SECOND
from benchmarks.text import training_lines
from tests.support.controllers import due_logs
from tests.support.records import START, append_of, event_record, lines_of, new_writer, pod_record

EVENTS = 10  # of each pod
_LINES = 20  # of each log
_AT_ONCE = 200
_ERROR = b'Traceback (most recent call last):\n  File "t.py", line 1, in <module>\nValueError: bad batch\n'


def failed_pod(name, size):
    return f"{name}-{size * 2 // 3}"


def trial(name, number, **fields):
    """Its manifest has about 4 kB, as a real one does."""
    env = [{"name": f"SETTING_{n}", "value": f"/data/sweeps/{name}/{number}/part-{n}"} for n in range(60)]
    manifest = {"spec": {"containers": [{"name": "main", "image": "trainer:1", "env": env}]}}
    owner = Owner(f"job-{name}", "batch/v1", "Job", name)
    fields = {"created_at": START + number * SECOND, "node": f"node{number % 100}", **fields}
    return pod_record(f"{name}-{number}", name, "worker", number, owners=(owner,), manifest=manifest, **fields)


def logs_of_sweep(name, size, lines=_LINES):
    """Each pod's text by its name. The first line names the pod, so that no log can pass for another."""
    text, pods = b"".join(training_lines(lines - 1)), (f"{name}-{number}" for number in range(size))
    return {pod: f"trial {pod}\n".encode() + text + _ERROR * (pod == failed_pod(name, size)) for pod in pods}


def store_sweep(database, storage, name, size, lines=_LINES):
    """A last pod keeps the run open until all the others are there."""
    texts, last = logs_of_sweep(name, size, lines), trial(name, size - 1, created_at=START)
    write_batch(database, "w", Batch([last]))
    for first in range(0, size, _AT_ONCE):
        batch = Batch()
        for number in range(first, min(size, first + _AT_ONCE)):
            pod = trial(name, number) if number < size - 1 else replace(trial(name, number), uid=last.uid)
            has_failed, began, end = pod.name == failed_pod(name, size), pod.created_at, pod.created_at + 9 * SECOND
            attempt = Attempt("main", 0, began, finished_at=end, exit_code=int(has_failed), container_id="c://1")
            phase = "Failed" if has_failed else "Succeeded"
            batch.pods.append(replace(pod, phase=phase, finished_at=end, deleted_at=end, attempts=(attempt,)))
            moments = (began + n * SECOND for n in range(EVENTS))
            batch.events += (event_record(pod.uid, "Pulled", first_at=at, last_at=at) for at in moments)
            batch.appends.append(append_of(new_writer(pod.uid), lines_of(texts[pod.name], began), close=True))
        assert write_batch(database, "w", batch) == []
    sealer = Sealer(database, storage, Timings())
    for due in due_logs(database):
        sealer.seal(due)
