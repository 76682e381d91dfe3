"""A run's phase, its end and its completeness, as pure rules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from archiver.model.log import Completeness
from archiver.model.pod import LIVE_PHASES, Pod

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

    @property
    def live(self) -> bool:
        return self.phase in LIVE_PHASES and self.deleted_at is None

    @property
    def succeeded(self) -> bool:
        """Whether it succeeded by itself. A pod that answers its deletion with exit code 0 was stopped all the same."""
        return self.phase == "Succeeded" and not self.ended_by_deletion

    @property
    def ended_unseen(self) -> bool:
        """Whether the pod left while nothing watched, so that it may have failed."""
        return self.phase == "Unknown" and not self.ended_by_deletion

    @property
    def failed_by_itself(self) -> bool:
        return not self.succeeded and (self.disrupted or (self.phase == "Failed" and not self.ended_by_deletion))


def places_of(pod: PodOutcome | Pod) -> list[object]:
    """A pod's name, and its role under its owner. A later pod that has either of them replaces it."""
    return [pod.name, (pod.owner_uid, pod.role, pod.index)] if pod.owner_uid else [pod.name]


def run_phase(pods: Sequence[PodOutcome], owners_phase: str | None = None) -> str:
    """The owners' word counts first. While they only say that the run goes on, its live pods tell more."""
    if owners_phase is None or (owners_phase == "Running" and any(pod.live for pod in pods)):
        return _pods_phase(pods)
    return owners_phase


def run_end(pods: Sequence[PodOutcome], owners_phase: str | None, completeness: Completeness | None) -> int | None:
    """When the run ended. None while a pod is live, a log is being captured, or an owner goes on."""
    if any(pod.live for pod in pods) or completeness is Completeness.CAPTURING or owners_phase == "Running":
        return None
    return max(pod.finished_at or pod.deleted_at or pod.created_at for pod in pods)


def _pods_phase(pods: Sequence[PodOutcome]) -> str:
    if live := {pod.phase for pod in pods if pod.live}:
        return "Running" if "Running" in live else "Pending"
    successes = sorted((pod for pod in pods if pod.succeeded), key=lambda pod: pod.created_at)
    last_success = {place: pod.created_at for pod in successes for place in places_of(pod)}

    def was_made_good(pod: PodOutcome) -> bool:
        # Creation times are whole seconds. Within one, a name is reused only by a later pod; an owner's place is not.
        by_name, *by_owner = (last_success.get(place, -1) for place in places_of(pod))
        return by_name >= pod.created_at or any(at > pod.created_at for at in by_owner)

    if any(pod.failed_by_itself and not was_made_good(pod) for pod in pods):
        return "Failed"
    if any(pod.ended_unseen and not was_made_good(pod) for pod in pods):
        return "Unknown"
    if successes:
        return "Succeeded"
    return "Stopped" if all(pod.ended_by_deletion for pod in pods) else "Unknown"


def worst(completenesses: Iterable[str]) -> Completeness | None:
    present = set(completenesses)
    return next((each for each in _WORST_FIRST if each in present), None)
