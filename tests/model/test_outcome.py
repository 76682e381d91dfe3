from dataclasses import replace

import pytest

from archiver.model.outcome import PodOutcome, run_standing
from archiver.model.owner_status import standing_in_events


def pod(name, phase, **fields):
    return replace(PodOutcome(name, None, None, None, phase, False, False, 1, 5, None), **fields)


KILLED = {"ended_by_deletion": True, "deleted_at": 9}


@pytest.mark.parametrize(
    ("pods", "phase"),
    [
        ([pod("a", "Pending"), pod("b", "Failed")], "Pending"),
        ([pod("a", "Pending"), pod("b", "Running")], "Running"),
        ([pod("master", "Succeeded"), pod("worker", "Failed", **KILLED)], "Succeeded"),
        ([pod("master", "Succeeded"), pod("worker", "Failed")], "Failed"),
        ([pod("a", "Succeeded"), pod("b", "Failed", disrupted=True, **KILLED)], "Failed"),
        ([pod("a", "Failed"), pod("a", "Succeeded", created_at=2)], "Succeeded"),
        ([pod("a", "Succeeded"), pod("a", "Failed", created_at=2)], "Failed"),
        ([pod("a", "Failed", owner_uid="j"), pod("b", "Succeeded", owner_uid="j", created_at=2)], "Succeeded"),
        ([pod("a", "Failed", owner_uid="j"), pod("b", "Succeeded", owner_uid="j")], "Failed"),
        (
            [pod("a", "Failed", owner_uid="j", index=0), pod("b", "Succeeded", owner_uid="j", index=1, created_at=2)],
            "Failed",
        ),
        ([pod("a", "Failed", **KILLED), pod("b", "Succeeded", **KILLED), pod("c", "Pending", **KILLED)], "Stopped"),
        ([pod("a", "Unknown", deleted_at=9)], "Unknown"),
    ],
)
def test_an_experiments_phase(pods, phase):
    assert run_standing(pods).phase == phase


@pytest.mark.parametrize(
    ("kind", "reasons", "phase"),
    [
        ("XGBoostJob", ["SuccessfulDeletePod", "XGBoostJobSucceeded"], "Succeeded"),
        ("TFJob", ["TFJobRestarting", "TFJobFailed"], None),
        ("Job", ["BackoffLimitExceeded"], "Failed"),
        ("Pod", ["Completed"], None),
    ],
)
def test_an_owners_newest_word_counts(kind, reasons, phase):
    assert getattr(standing_in_events(kind, reasons), "phase", None) == phase
