import tempfile
from pathlib import Path

import pytest

from tests.campaign.judging import compare
from tests.campaign.running import run_campaign


@pytest.mark.parametrize(
    ("stored", "gaps_after", "counts"),
    [
        (b"one\ntwo\ntwo\nthree", [], (0, 0, 0)),
        (b"one\ntwo\ntwo\ntwo\n", [], (1, 1, 0)),
        (b"one\ntw\nree", [2], (3, 0, 0)),
        (b"one\ntw\nthree", [], (2, 0, 1)),
        (b"one\nrpc error", [2], (3, 0, 1)),
    ],
)
def test_the_judge_counts_lost_doubled_and_foreign_lines(stored, gaps_after, counts):
    assert compare(stored, b"one\ntwo\ntwo\nthree", gaps_after) == counts


@pytest.mark.alone
@pytest.mark.timeout(420)
def test_a_short_campaign(testbed):
    with tempfile.TemporaryDirectory(dir=testbed.pod_logs.parent) as folder:
        findings, _, staged = run_campaign(testbed, Path(folder), seed=1, logs=70, calm=3)
    assert [each for each in findings if each.is_fault] == []
    assert sum(each.verdict == "complete" for each in findings) > 20
    assert staged.total() >= 5
