"""Pods whose every line is unique, but for one kind that repeats a line on purpose."""

from dataclasses import dataclass

_PAD = "." * 90
_NUMBERED = f"awk -v id=$ID -v b=$b 'BEGIN {{ for (n = 1; n <= COUNT; n++) print id, b, n, \"{_PAD}\" }}'"


def _batches(count, lines, pause):
    return f"for b in $(seq {count}); do {_NUMBERED.replace('COUNT', str(lines))}; sleep {pause}; done"


@dataclass(frozen=True)
class Workload:
    name: str
    weight: int
    script: str
    restart_policy: str = "Never"

    def command(self):
        return f"ID=$(cat /proc/sys/kernel/random/uuid | cut -c1-8); trap 'echo $ID bye; exit 143' TERM; {self.script}"


WORKLOADS = (
    Workload("instant", 20, _batches(1, 100, 0)),
    Workload("10 lines/s", 25, _batches(24, 5, 0.5)),
    Workload("1,000 lines/s", 20, _batches(40, 200, 0.2)),
    Workload("10,000 lines/s, rotating", 3, _batches(45, 5000, 0.5)),
    Workload("bursts of 15 MB, rotating", 1, f"sleep 2; {_batches(2, 110_000, 11)}"),
    Workload("one line, repeated", 8, "for b in $(seq 30); do yes same | head -n 50; sleep 0.3; done"),
    Workload(
        "progress bar", 8, "for b in $(seq 30); do seq -s \"$(printf '\\r')$ID $b \" 400 | tr -d '\\n'; sleep 0.3; done"
    ),
    Workload("stdout and stderr", 7, "for b in $(seq 40); do echo $ID $b out; echo $ID $b err >&2; sleep 0.2; done"),
    Workload("crash loop", 8, f"{_batches(4, 20, 0.3)}; exit 1", "OnFailure"),
)
