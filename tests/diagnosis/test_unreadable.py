"""A log that cannot be read never leads to blaming the wrong pod."""

from tests.diagnosis.staging import LOST, TIMED_OUT, traceback

STEPS = {1: "step 1 loss 0.9", 2: "step 2 loss 0.8"}
OWN = traceback("ValueError: bad")


def test_an_error_stands_beside_a_lost_log_that_ended_well_or_later(run):
    run.pod("raises", {10: OWN}, 1)
    run.lose(run.pod("fine", STEPS, 0))
    run.lose(run.pod("later", {30: traceback(LOST)}, 1))
    found = run.diagnosis()
    assert (found.culprit.pod, [each.pod for each in found.unreadable]) == ("raises", ["fine", "later"])
    assert "the log of fine/main and later/main could not be read" in found.summary


def test_an_error_is_not_blamed_if_a_pod_with_a_lost_log_had_failed_before(run):
    run.lose(run.pod("first", {5: traceback("KeyError: 1")}, 1))
    run.pod("second", {10: OWN}, 1)
    assert run.cause_and_culprit() == ("exception", None)


def test_a_victim_whose_log_is_lost_is_not_blamed_for_its_exit_code(run):
    run.lose(run.pod("victim", {10: traceback(LOST)}, 1))
    run.pod("other", {10: traceback(LOST)}, 1)
    assert run.cause_and_culprit() == ("unknown", None)


def test_a_pod_whose_log_is_lost_is_not_called_silent(run):
    run.pod("victim", {**STEPS, 8: traceback(TIMED_OUT)}, 1)
    silent = run.pod("silent", STEPS, deleted=20)
    assert run.cause_and_culprit() == ("hang", "silent")
    run.lose(silent)
    assert run.cause_and_culprit() == ("hang", None)


def test_what_kubernetes_says_needs_no_log(run):
    run.lose(run.pod("killed", STEPS, 137, end=9, why="OOMKilled"))
    run.pod("victim", {10: traceback(LOST)}, 1)
    assert run.cause_and_culprit() == ("oom_killed", "killed")


def test_the_only_pod_that_failed_is_blamed_by_its_exit_code(run):
    run.lose(run.pod("alone", {10: OWN}, 1))
    assert run.cause_and_culprit() == ("exit_code", "alone")
