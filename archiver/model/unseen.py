"""Counts the pods of a run that came and went while nothing watched, as a pure rule.

A restarted watcher asks the API server for the deletions that it has missed. Where the server has forgotten them, two
things are left. A Job counts its pods, and Events outlive a pod by an hour. An Event has no labels, so it tells to
which run the pod belonged only if an owner reported its creation. Any other pod is suspected by its name and its time.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from archiver.model.outcome import PodOutcome
from archiver.times import MINUTE

STEP_GAP = 6 * MINUTE  # a launcher's next step may come so long after the last


@dataclass(frozen=True)
class MissedPod:
    """A pod that only its Events show, between two times.

    Without a name, it stands for a time in which nothing watched and whose Events cannot be had.
    """

    namespace: str  # empty for all
    uid: str
    name: str
    owner_uid: str | None  # of the object that has reported its creation
    first_at: int
    last_at: int
    is_routine: bool = False  # a Deployment's or a CronJob's, say, which is no launcher's step


def count_missed(
    missed: Sequence[MissedPod],
    experiment: str,
    pods: Sequence[PodOutcome],
    owners: Collection[str],
    has_namesake: bool,
) -> int:
    """How many of them were the run's, or may have been. None of them belongs to an owner of another run.

    `owners` are the UIDs of the run's own. With `has_namesake`, one of them stands for the whole run.
    """
    has_steps = not has_namesake and any(pod.step for pod in pods)
    has_bare_pods = any(pod.owner_uid is None for pod in pods)
    stems = {_stem(pod.name) for pod in pods}
    start = min((pod.created_at for pod in pods), default=0)
    ends = [pod.finished_at or pod.deleted_at for pod in pods]
    end = max(filter(None, ends), default=0) if all(ends) else None

    def is_suspect(pod: MissedPod) -> bool:
        is_alike = not has_namesake and _stem(pod.name) in stems
        margin = STEP_GAP if has_steps or is_alike else 0
        if pod.is_routine or pod.last_at < start - margin or (end is not None and pod.first_at > end + margin):
            return False
        if not pod.name:
            return has_steps
        if has_namesake:
            return pod.name.startswith(f"{experiment}-")
        return is_alike or (has_bare_pods and pod.owner_uid is None)

    return sum(pod.owner_uid in owners or is_suspect(pod) for pod in missed)


def _stem(name: str) -> str:
    return name.partition("-")[0]
