"""A run's phase, its end and its completeness, as pure rules."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from archiver.model.log import Completeness
from archiver.model.owner_status import SUSPENDED, Standing
from archiver.model.pod import LIVE_PHASES, Pod, Verdict
from archiver.times import SECOND

_CLOCK_SKEW = 2 * SECOND  # an end is timed by a node, and a creation by the API server
DOUBTS = Verdict.FAILED, Verdict.UNKNOWN  # these overrule an exit code of 0
_WORST_FIRST = (Completeness.CAPTURING, Completeness.PARTIAL, Completeness.UNVERIFIED, Completeness.COMPLETE)


@dataclass(frozen=True)
class PodOutcome:
    """What the rules need to know of one of a run's pods."""

    name: str
    owner_uid: str | None
    role: str | None
    index: int | None
    phase: str
    ended_by_deletion: bool
    disrupted: bool
    created_at: int
    finished_at: int | None
    deleted_at: int | None
    deletion_requested_at: int | None = None
    top_owner_uid: str | None = None
    group: int | None = None
    step: str | None = None
    try_number: int | None = None
    expendable: bool = False
    verdict: str | None = None

    @property
    def live(self) -> bool:
        return self.phase in LIVE_PHASES and self.deleted_at is None

    def has_verdict(self, *verdicts: Verdict) -> bool:
        """Only a pod that has exited with 0 by itself is judged by its log."""
        return self.verdict in verdicts and self.phase == "Succeeded" and not self.ended_by_deletion

    @property
    def succeeded(self) -> bool:
        """Whether it succeeded by itself. A pod that answers its deletion with exit code 0 was stopped all the same."""
        return self.phase == "Succeeded" and not self.ended_by_deletion and self.verdict not in DOUBTS

    @property
    def ended_unseen(self) -> bool:
        """Whether the pod left while nothing watched, so that it may have failed."""
        return (self.phase == "Unknown" and not self.ended_by_deletion) or self.has_verdict(Verdict.UNKNOWN)

    @property
    def failed_by_itself(self) -> bool:
        has_failed = (self.phase == "Failed" and not self.ended_by_deletion) or self.has_verdict(Verdict.FAILED)
        return not self.succeeded and (self.disrupted or has_failed)


def count_alike(before: PodOutcome, after: PodOutcome) -> bool:
    """Whether the rules cannot tell two states of a pod apart. The deletion of a pod that had ended is no news."""
    if not (before.live or after.live) and before.finished_at:
        before = replace(before, deleted_at=after.deleted_at, deletion_requested_at=after.deletion_requested_at)
    return before == after


def places_of(pod: PodOutcome | Pod) -> list[object]:
    """A pod's name, its role under its owner, and its step. A later pod that has any of them replaces it."""
    places: list[object] = [pod.name]
    if pod.owner_uid:
        places.append((pod.owner_uid, pod.role, pod.index))
    if pod.step or pod.try_number is not None:
        places.append((pod.role, pod.group, pod.index, pod.step))
    return places


def run_standing(
    pods: Sequence[PodOutcome],
    said: Standing | None = None,
    failed_owners: Mapping[str, str | None] | None = None,
    unseen_pods: int = 0,
) -> Standing:
    """The owners' word counts first. While they only say that the run goes on, its live pods tell more.

    `failed_owners` has the reason of each owner that has failed, by its UID. An unseen pod may have failed.
    """
    working = [pod for pod in pods if pod.live]
    if said == SUSPENDED:
        return Standing("Pending", SUSPENDED.reason)
    if said and said.phase not in ("Running", "Succeeded"):
        return said
    if any(pod.has_verdict(Verdict.DUE) for pod in pods):
        return Standing("Running")
    if said and said.phase == "Succeeded":  # an owner sees only exit codes
        return next((Standing(each.value) for each in DOUBTS if any(pod.has_verdict(each) for pod in pods)), said)
    if not pods:
        return Standing("Pending", said.reason) if said else Standing("Stopped")
    if working:
        return Standing("Running" if any(pod.phase == "Running" for pod in working) else "Pending")
    ending = said or _ending(_deciding(pods), failed_owners or {})
    return Standing("Unknown") if unseen_pods and ending.phase == "Succeeded" else ending


def run_end(
    pods: Sequence[PodOutcome], said: Standing | None, completeness: Completeness | None, without_pods: int
) -> int | None:
    """When the run ended. None while a pod is live, a log is being captured or judged, or an owner goes on."""
    is_open = any(pod.live or pod.has_verdict(Verdict.DUE) for pod in pods)
    if is_open or completeness is Completeness.CAPTURING or (said and said.phase == "Running"):
        return None
    # A node whose clock is behind must not make the run end before it began.
    return max((max(pod.finished_at or pod.deleted_at or 0, pod.created_at) for pod in pods), default=without_pods)


def _deciding(pods: Sequence[PodOutcome]) -> Sequence[PodOutcome]:
    """The pods whose ends count. Spark in client mode has only executors, and fails only if they all do."""
    return [pod for pod in pods if not pod.expendable] or [pod for pod in pods if not pod.failed_by_itself] or pods


def _ending(pods: Sequence[PodOutcome], failed_owners: Mapping[str, str | None]) -> Standing:
    successes = sorted((pod for pod in pods if pod.succeeded), key=lateness)
    last_success = {place: lateness(pod) for pod in successes for place in places_of(pod)}

    def was_made_good(pod: PodOutcome) -> bool:
        # Creation times are whole seconds. Within one, a name is reused only by a later pod; another place is not.
        by_name, *by_others = (last_success.get(place, (-1, -1)) for place in places_of(pod))
        # A step's pods that ran side by side, as those of a mapped op do, are no tries of one another.
        ended = (pod.try_number or 0, (pod.finished_at or 0) - _CLOCK_SKEW if pod.step and not pod.owner_uid else 0)
        return by_name >= lateness(pod) or any(success > lateness(pod) and success >= ended for success in by_others)

    unresolved = [pod for pod in pods if not (pod.succeeded or was_made_good(pod))]
    open_ends = _without_restarted(unresolved)
    # A Job that passes its deadline deletes its pod, so that only the Job tells of the failure.
    if reasons := [failed_owners[uid] for pod in open_ends if (uid := pod.owner_uid or "") in failed_owners]:
        return Standing("Failed", reasons[-1])
    if any(pod.failed_by_itself for pod in open_ends):
        return Standing("Failed")
    if any(pod.ended_unseen for pod in open_ends):
        return Standing("Unknown")
    # Workers are deleted once their master has succeeded. A step or a restart that is deleted has not done its work.
    if len(open_ends) < len(unresolved) or any(pod.step and pod.ended_by_deletion for pod in open_ends):
        return Standing("Stopped")
    if successes:
        return Standing("Succeeded")
    return Standing("Stopped" if all(pod.ended_by_deletion for pod in pods) else "Unknown")


def _without_restarted(pods: Sequence[PodOutcome]) -> list[PodOutcome]:
    """Leaves out the pods that a later one took over from after a failure, if that went on until it was deleted."""
    stopped = sorted((pod for pod in pods if pod.ended_by_deletion and not pod.disrupted), key=lateness)
    last_stopped = {place: pod for pod in stopped for place in places_of(pod)}

    def took_over(later: PodOutcome, pod: PodOutcome) -> bool:
        end = pod.finished_at or pod.deletion_requested_at or pod.deleted_at or pod.created_at
        follows = later.name == pod.name or later.created_at >= end - _CLOCK_SKEW
        return lateness(later) > lateness(pod) and (follows or later.try_number != pod.try_number)

    # A JobSet's restart also deletes the pods beside the one that failed, so those are left out too.
    kept = [pod for pod in pods if not any(took_over(last_stopped.get(place, pod), pod) for place in places_of(pod))]
    return kept if sum(pod.failed_by_itself for pod in kept) < sum(pod.failed_by_itself for pod in pods) else list(pods)


def lateness(pod: PodOutcome | Pod) -> tuple[int, int]:
    """Orders the tries of one piece of work, the earliest first."""
    return pod.try_number or 0, pod.created_at


def worst(completenesses: Iterable[str]) -> Completeness | None:
    present = set(completenesses)
    return next((each for each in _WORST_FIRST if each in present), None)
