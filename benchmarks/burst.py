"""One run of 2,000 pods on the simulated cluster: all start at once, and all are deleted at once."""

import os
import time
from collections import Counter, defaultdict

from archiver.simulator.cluster import SimulatedCluster
from benchmarks import meters
from benchmarks.text import training_lines
from tests.support.archivers import LABELS
from tests.support.waiting import eventually

_PODS = int(os.environ.get("BENCHMARK_PODS", 2000))
_NODES = 4
# Whether the watcher may read the kubelets' statistics, and whether there are agents.
_SETUPS = {"one watcher": (False, False), "one watcher with `nodeStats`": (True, False), "agents": (False, True)}
_SILENCE = 2  # seconds before the first lines, so that their timestamps do not prove the start
_EXIT_NOTICED = 1  # seconds; a real kubelet looks for the exit a second after a container's last line
_FILES_STAY = 0.5  # seconds after the pod has left, which is the least that a real kubelet was seen to take


def measure(lab, figures):
    for run in lab.runs:
        for name in _SETUPS:
            with SimulatedCluster(lab.folder / f"{name}{run}") as cluster, lab.archive(pooled=True) as archive:
                nodes = {f"node{n}": cluster.add_node(f"node{n}") for n in range(_NODES)}
                cluster.faults.allows_node_stats, with_agents = _SETUPS[name]
                cluster.faults.exit_noticed_after = _EXIT_NOTICED
                flags = "--kubeconfig", cluster.kubeconfig
                archivers = [archive.start("serve", None, *flags)]
                for node, folder in nodes.items() if with_agents else ():
                    archivers.append(archive.start("agent", None, *flags, "--node", node, "--pod-logs", folder))
                _burst(figures, f"{_PODS:,} pods, {name}", cluster, list(nodes), archive, archivers)


def _burst(figures, name, cluster, nodes, archive, archivers):
    job, lines = cluster.owner("PyTorchJob", "e"), training_lines(20)
    texts = {f"p{n}": [b"p%d %s" % (n, line) for line in lines] for n in range(_PODS)}
    pods = [
        cluster.create_pod(pod, labels=LABELS, owner=job, node=nodes[n % len(nodes)]) for n, pod in enumerate(texts)
    ]
    eventually(lambda: archive.ask("SELECT count(*) FROM pods") == _PODS, 600)
    cpu, began = meters.cpu(*archivers), time.monotonic()
    attempts = _in_tens(cluster, pods, lambda pod: pod.start())
    figures.value(f"{name}: the cluster's time to start them", time.monotonic() - began, "s")
    time.sleep(_SILENCE)
    _in_tens(cluster, zip(attempts, texts.values(), strict=True), lambda each: each[0].write(b"".join(each[1][:10])))
    eventually(lambda: archive.ask("SELECT sum(lines) FROM logs") == 10 * _PODS, 600)
    figures.value(f"{name}: until each has lines in the database", time.monotonic() - began, "s")
    figures.value(f"{name}: the archivers' CPU until then", meters.cpu(*archivers) - cpu, "s")

    def end(each):
        pod, attempt, text = each
        attempt.write(b"".join(text[10:]))
        attempt.exit(143)
        pod.remove(keep_files=True)

    began = time.monotonic()
    _in_tens(cluster, pods, lambda pod: pod.request_deletion())
    _in_tens(cluster, zip(pods, attempts, texts.values(), strict=True), end)
    time.sleep(_FILES_STAY)
    _in_tens(cluster, pods, lambda pod: pod.remove())
    eventually(lambda: archive.ask("SELECT count(finished_at) FROM experiments"), 600)
    figures.value(f"{name}: from the deletion until the run has ended", time.monotonic() - began, "s")
    _check(figures, name, archivers[0], texts)


def _in_tens(cluster, items, action):
    """The simulated API server answers between two tens, as a real one does while its kubelets work."""
    items, done = list(items), []
    for first in range(0, len(items), 10):
        done += cluster._loop.call(lambda first=first: [action(each) for each in items[first : first + 10]])
    return done


def _check(figures, name, api, texts):
    """A log that lacks a line may have a gap, and is counted. One that is wrong in any other way stops the run."""
    verdicts, lost, reasons, cursor = [], [], [], {}
    stored = defaultdict(bytes)
    for line in api.get("/e/logs").content.splitlines(keepends=True):
        prefix, _, text = line.partition(b"/main] ")
        stored[prefix[1:].decode()] += text
    while cursor is not None:
        page = api.get("/e/pods", limit=1000, **cursor).json()
        for pod in page["items"]:
            (log,), text, written = pod["logs"], stored[pod["name"]], b"".join(texts[pod["name"]])
            assert text == written or (log["gaps"] and written.startswith(text)), (pod["name"], log, text)
            verdicts.append(log["completeness"])
            lost.append(written.count(b"\n") - text.count(b"\n"))
            reasons.append({gap["reason"] for gap in log["gaps"]})
        cursor = page["next_cursor"] and {"cursor": page["next_cursor"]}
    assert len(verdicts) == len(texts)
    figures.value(f"{name}: logs that are `complete`", verdicts.count("complete"), "logs")
    figures.value(f"{name}: lines lost", sum(lost), "lines")
    for reason, count in Counter(reason for some in reasons for reason in some).items():
        figures.value(f"{name}: logs with the gap `{reason}`", count, "logs")
