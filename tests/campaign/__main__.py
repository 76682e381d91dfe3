"""`make campaign`. Exits 1 on a loss that no gap states, a misplaced or foreign line, or a log that stays open.

With a steady agent it also does on any loss at all, and unless 99 logs in 100 are complete.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest

from archiver.cli.terminal import table
from tests.campaign.judging import complaints
from tests.campaign.running import AT_ONCE, run_campaign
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


def _options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, nargs="+", default=[1], help="one run for each")
    parser.add_argument("--logs", type=int, default=520, help="stop starting pods at so many logs, over all seeds")
    parser.add_argument("--at-once", type=int, default=AT_ONCE, help="how many pods there are at a time")
    parser.add_argument("--calm", type=float, default=6, help="seconds between two faults")
    parser.add_argument("--steady-agent", action="store_true", help="an agent stays up, and nothing may be lost")
    return parser.parse_args()


def main():
    options, testbed = _options(), Testbed()
    findings, unseen, staged = [], 0, Counter()
    for done, seed in enumerate(options.seed):
        folder, began = Path(tempfile.mkdtemp(prefix="campaign-", dir=testbed.pod_logs.parent)), time.monotonic()
        share = (options.logs - len(findings)) / (len(options.seed) - done)
        with pytest.MonkeyPatch.context() as monkeypatch:
            isolate(monkeypatch, folder)
            found, missed, faults = run_campaign(
                testbed, folder, seed, share, options.calm, options.steady_agent, options.at_once
            )
        findings, unseen, staged = findings + found, unseen + missed, staged + faults
        print(f"Seed {seed}: {len(found)} logs and {faults.total()} faults in {time.monotonic() - began:.0f} s")
        doubted = [each for each in found if options.steady_agent and each.completeness != "complete"]
        if worth_a_look := dict.fromkeys([*complaints(found, missed, options.steady_agent), *doubted]):
            print(*worth_a_look, f"The archivers' output and the node's files are in {folder}", sep="\n", flush=True)
        else:
            shutil.rmtree(folder)
    _report(findings, unseen, staged)
    sys.exit(bool(complaints(findings, unseen, options.steady_agent)))


main()
