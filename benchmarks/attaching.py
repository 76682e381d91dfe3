"""From a cold start to a line of each of 100 running pods, and what those logs then cost while they are silent."""

import subprocess
import time

from benchmarks import meters
from benchmarks.text import training_lines
from tests.support.waiting import eventually

_PODS = 100
_WINDOW = 20


def measure(lab, figures):
    lines = training_lines(_PODS)
    lab.mount("text", b"".join(lines))
    with lab.namespace() as namespace, lab.namespace() as empty:
        script = "sed -n {}p /text/text; exec sleep 9999"
        lab.create(namespace, [lab.pod(namespace, f"p{n}", script.format(n + 1)) for n in range(_PODS)], "Running")
        for _ in lab.runs:
            stern, unthrottled = (_stern(lab, namespace, lines, *flags) for flags in ((), ("--qps", "-1")))
            for role in ("watch", "agent"):
                with lab.archive() as archive, lab.archive() as other:
                    began = time.perf_counter()
                    busy = archive.start(role, namespace, wait=False)
                    eventually(lambda: archive.ask("SELECT count(*) FROM workers"))
                    started = time.perf_counter() - began
                    eventually(lambda: archive.ask("SELECT count(*) FROM logs WHERE lines = 1") == _PODS, 120)
                    if role == "watch":
                        ours = time.perf_counter() - began
                        figures.ratio("Attach to 100 running pods", "stern", ours, stern, "s", 0.5)
                        figures.ratio("The same", "stern with `--qps -1`", ours, unthrottled, "s")
                        figures.value("Of attaching, the archiver's start", started, "s")
                    _idle(figures, role, busy, other.start(role, empty))
                    api = archive.start("api")
                    assert [api.log(f"p{n}") for n in range(_PODS)] == lines


def _stern(lab, namespace, lines, *flags):
    began = time.perf_counter()
    with lab.running(
        lab.stern(namespace, "--output", "raw", *flags), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as stern:
        printed = {stern.stdout.readline() for _ in lines}
        took = time.perf_counter() - began
    assert printed == set(lines)
    return took


def _idle(figures, role, busy, resting):
    """Each log's share is what a process with 100 takes beyond one with none."""
    before = meters.cpu(busy), meters.cpu(resting)
    time.sleep(_WINDOW)
    with_logs, without = ((meters.cpu(each) - cpu) / _WINDOW for each, cpu in zip((busy, resting), before, strict=True))
    figures.value(f"`{role}` with no log: memory", meters.memory(resting) / meters.MB, "MB")
    figures.value(f"`{role}` with no log: CPU", without * 1000, "millicores")
    figures.value(
        f"`{role}`, each silent log: memory", (meters.memory(busy) - meters.memory(resting)) / _PODS / 1000, "kB"
    )
    figures.value(f"`{role}`, each silent log: CPU", (with_logs - without) / _PODS * 1000, "millicores")
