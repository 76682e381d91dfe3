"""CPU for each line with 5,000 logs open and with 500, on the simulated cluster. Each log has a line a second."""

import time

from archiver.simulator.cluster import SimulatedCluster
from benchmarks import meters
from benchmarks.text import training_lines
from tests.support.archivers import LABELS
from tests.support.waiting import eventually

_MANY, _FEW = 5000, 500
_PODS_IN_A_RUN = 50
_SECONDS = 20


def measure(lab, figures):
    many, few = (_costs(lab, figures, count) for count in (_MANY, _FEW))
    for ours, theirs in zip(many, few, strict=True):
        figures.ratio("CPU for each line with 5,000 logs open", "with 500", ours, theirs, "µs", 1.5)


def _costs(lab, figures, count):
    lines, costs = training_lines(1 + _SECONDS * len(lab.runs)), []
    with SimulatedCluster(lab.folder / f"cluster{count}") as cluster, lab.archive() as archive:
        archiver = archive.start("serve", None, "--kubeconfig", cluster.kubeconfig)
        runs = []
        for n in range(count):
            labels = dict.fromkeys(LABELS, f"e{n // _PODS_IN_A_RUN}")
            runs.append(cluster.create_pod(f"p{n}", labels=labels).start())
            runs[-1].write(lines[0])
        _wait_for(archive, count)
        for run in lab.runs:
            began, cpu, postgres = time.monotonic(), meters.cpu(archiver), archive.postgres_cpu()
            written = 1 + run * _SECONDS
            _write(runs, lines[written : written + _SECONDS])
            _wait_for(archive, count * (written + _SECONDS))
            costs.append((meters.cpu(archiver) - cpu) / (count * _SECONDS) * 10**6)
            load = (archive.postgres_cpu() - postgres) / (time.monotonic() - began)
            figures.value(f"{count:,} logs writing: PostgreSQL's CPU", load * 1000, "millicores")
        figures.value(f"{count:,} logs writing: the archiver's memory", meters.peak_memory(archiver) / meters.MB, "MB")
        for n in range(0, count, count // 100):
            assert archiver.log(f"p{n}", f"e{n // _PODS_IN_A_RUN}") == b"".join(lines)
        assert archive.ask(f"SELECT count(*) FROM logs WHERE size = {sum(map(len, lines))}") == count
    return costs


def _write(runs, lines):
    """The logs take turns within each second, as independent pods would."""
    began, turns = time.monotonic(), 50
    for tick in range(len(lines) * turns):
        time.sleep(max(0, began + tick / turns - time.monotonic()))
        some, line = runs[tick % turns :: turns], lines[tick // turns]
        runs[0]._loop.call(lambda some=some, line=line: [each.write(line) for each in some])


def _wait_for(archive, lines):
    eventually(lambda: archive.ask("SELECT sum(lines) FROM logs") == lines, 600)
