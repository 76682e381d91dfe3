"""`make campaign`. Exits 1 on a loss that no gap states, a misplaced or foreign line, or a log that stays open."""

import argparse
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest

from archiver.cli.terminal import table
from tests.campaign.running import run_campaign
from tests.support.isolation import isolate
from tests.support.testbed import Testbed


def _row(name, findings):
    counts = Counter(each.completeness for each in findings)
    totals = (
        sum(getattr(each, field) for each in findings)
        for field in ("lines", "lost", "doubled", "foreign", "false_complete")
    )
    return [name, len(findings), *(counts[each] for each in ("complete", "unverified", "partial")), *totals]


def _report(findings, unseen, staged):
    headings = [
        "WORKLOAD",
        "LOGS",
        "COMPLETE",
        "UNVERIFIED",
        "PARTIAL",
        "LINES",
        "LOST",
        "DOUBLED",
        "FOREIGN",
        "FALSE COMPLETE",
    ]
    names = sorted({each.workload for each in findings})
    print(
        table(
            headings,
            [*(_row(name, [f for f in findings if f.workload == name]) for name in names), _row("all", findings)],
        )
    )
    flagged = [each for each in findings if each.reasons]
    print(f"\nOf {len(flagged)} logs with a gap, {sum(not each.exact for each in flagged)} do lack something.")
    print("Gaps:", dict(Counter(reason for each in flagged for reason in each.reasons)))
    print("Last writer:", dict(Counter(each.source for each in findings)))
    print(
        f"Attempts that wrote something and have no entry: {sum(each.completeness == 'missing' for each in findings)}"
    )
    print(f"Logs that are out of order, or lack lines where no gap says so: {sum(not f.explained for f in findings)}")
    print(f"Pods that came and went while nothing watched: {unseen}")
    print(f"Faults: {staged.total()}", dict(staged))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--logs", type=int, default=520, help="stop starting pods at so many logs")
    parser.add_argument("--calm", type=float, default=6, help="seconds between two faults")
    options = parser.parse_args()
    testbed, began = Testbed(), time.monotonic()
    folder = Path(tempfile.mkdtemp(prefix="campaign-", dir=testbed.pod_logs.parent))
    with pytest.MonkeyPatch.context() as monkeypatch:
        isolate(monkeypatch, folder)
        findings, unseen, staged = run_campaign(testbed, folder, options.seed, options.logs, options.calm)
    _report(findings, unseen, staged)
    print(f"Seed {options.seed}, {time.monotonic() - began:.0f} s")
    if faults := [each for each in findings if each.is_fault]:
        print(*faults, f"The archivers' output and the node's files are in {folder}", sep="\n")
        sys.exit(1)
    shutil.rmtree(folder)


main()
