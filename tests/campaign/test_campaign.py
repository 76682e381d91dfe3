import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from tests.campaign.judging import Finding, compare, complaints, judge_pod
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


TRUTH = b"a1\nb2\nsame\nsame\ne5\nf6\n"


def faults(texts, written=None, run_completeness="unverified"):
    """`texts` has each attempt's stored text, and the lines that its gaps follow."""
    logs = [
        {
            "attempt": attempt,
            "source": "api",
            "lines": text.count(b"\n"),
            "completeness": "unverified" if gaps else "complete",
            "gaps": [{"after_line": line, "reason": "rotated"} for line in gaps],
        }
        for attempt, (text, gaps) in enumerate(texts)
    ]
    stored = {attempt: text for attempt, (text, _) in enumerate(texts)}
    findings = judge_pod({"uid": "u", "logs": logs}, run_completeness, stored, written or {0: TRUTH})
    return [each.attempt for each in findings if each.is_fault]


@pytest.mark.parametrize(
    ("stored", "gaps_after"),
    [
        (TRUTH, []),
        (TRUTH, [0, 3, 6]),
        (b"", [0]),
        (b"e5\nf6\n", [0]),
        (b"a1\nb2\n", [2]),
        (b"a1\nsame\nf6\n", [1, 2]),
        (b"a1\nb\n5\nf6\n", [2]),
    ],
)
def test_the_judge_passes_a_loss_within_its_gap(stored, gaps_after):
    assert faults([(stored, gaps_after)]) == []


@pytest.mark.parametrize(
    ("stored", "gaps_after"),
    [
        pytest.param(b"a1\nsame\nsame\ne5\nf6\n", [5], id="a loss far from its gap"),
        pytest.param(b"a1\nb2\nsame\ne5\n", [4], id="one of two equal lines"),
        pytest.param(b"b2\nsame\nsame\ne5\nf6\n", [1], id="the start"),
        pytest.param(b"a1\nb2\nsame\nsame\ne5\n", [0], id="the end"),
        pytest.param(b"f6\ne5\nsame\nsame\nb2\na1\n", [6], id="reversed"),
        pytest.param(b"e5\nf6\na1\nb2\n", [0, 2, 4], id="stretches swapped"),
        pytest.param(b"a1\nb2\nb2\nsame\n", [2, 4], id="doubled across a gap"),
        pytest.param(b"a1\nb2\n", [], id="falsely complete"),
    ],
)
def test_the_judge_finds_a_planted_fault(stored, gaps_after):
    assert faults([(stored, gaps_after)]) == [0]


def test_the_judge_wants_a_missing_attempt_to_show_in_its_pod_and_its_run():
    twice = {0: TRUTH, 1: b"again\n"}
    assert faults([(TRUTH, [])], twice) == [1]
    assert faults([(TRUTH, [6])], twice, run_completeness="complete") == [1]
    assert faults([(TRUTH, [6])], twice) == faults([(TRUTH, []), (b"", [0])], twice) == []


def test_the_judge_asks_more_of_a_steady_agent():
    whole = Finding("u", 0, "instant", "node", "complete", (), 6, 0, 0, 0, exact=True, explained=True)
    doubted = replace(whole, completeness="unverified", reasons=("end_unseen",))
    lossy = replace(doubted, lost=1, exact=False)
    assert complaints([whole] * 99 + [doubted], 0, True) == complaints([lossy], 1, False) == []
    assert complaints([whole] * 98 + [doubted], 0, True) == ["1 of 99 logs are not complete"]
    assert complaints([whole] * 99 + [lossy], 0, True) == [lossy]
    assert complaints([whole], 2, True) == ["2 pods wrote something and are not in the archive"]


def test_the_judge_finds_a_loss_that_is_claimed_and_did_not_happen():
    assert Finding("u", 0, "instant", "node", "partial", ("rotated",), 6, 0, 0, 0, exact=True, explained=True).is_fault


@pytest.mark.alone
@pytest.mark.timeout(420)
def test_a_short_campaign(testbed):
    with tempfile.TemporaryDirectory(dir=testbed.pod_logs.parent) as folder:
        findings, _, staged = run_campaign(testbed, Path(folder), seed=1, logs=70, calm=3)
    assert [each for each in findings if each.is_fault] == []
    assert sum(each.completeness == "complete" for each in findings) > 20
    assert staged.total() >= 5
