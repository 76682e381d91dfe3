"""When a run's outcome is decided, as a pure rule. `wait`, notices and retention all go by it.

A run that has ended is final, with two exceptions that take time. A launcher may add a step to a run that has ended.
And an owner may give its verdict while some of its pods stay on. Either run is settling, until a watcher has seen that
time pass with no new pod.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from archiver.model.outcome import PodOutcome
from archiver.model.owner_phase import OwnerFacts, is_namesake
from archiver.model.pod import Verdict

_WORKFLOWS = ("Workflow", "FlyteWorkflow", "PipelineRun")


@dataclass(frozen=True)
class Finality:
    """A run is final if it has been decided, or if it has ended and is not settling."""

    finished_at: int | None = None
    settling_since: int | None = None
    decided_at: int | None = None  # when its owner gave the verdict, once that has stood while pods stayed on


def may_add_steps(experiment: str, pods: Sequence[PodOutcome], speaking: Sequence[OwnerFacts], is_judged: bool) -> bool:
    """Whether the pods are a launcher's steps, and nothing that stands for the whole run has ended.

    `is_judged` means that the first of the `speaking` owners has given a verdict.
    """
    for owner in speaking[:1]:
        stands_for_all = owner.kind in _WORKFLOWS or is_namesake(owner.kind, owner.name, experiment)
        if stands_for_all and (is_judged or owner.gone_at):
            return False
    if any(pod.has_verdict(Verdict.SUCCEEDED, Verdict.FAILED) for pod in pods if not pod.role):
        return False  # the launcher's own pod has said how the run ended
    return any(pod.step and pod.role for pod in pods)


def after_the_end(before: Finality, finished_at: int, awaits_steps: bool) -> Finality:
    """`before` is blank if the run has got a new pod."""
    since = finished_at if before.finished_at is None else before.settling_since
    return Finality(finished_at, since if awaits_steps else None)


def after_the_verdict(before: Finality, has_live_pods: bool, at: int) -> Finality:
    """For a run that has not ended. Without a live pod it is about to end, once its last lines are in."""
    if before.decided_at:
        return Finality(decided_at=before.decided_at)
    since = None if before.finished_at else before.settling_since
    return Finality(settling_since=(since or at) if has_live_pods else None)
