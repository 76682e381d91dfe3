"""An experiment's phase and completeness, as pure rules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from archiver.catalog.views import Pod
from archiver.records import LIVE_PHASES, Completeness

_WORST_FIRST = (Completeness.CAPTURING, Completeness.PARTIAL, Completeness.UNVERIFIED, Completeness.COMPLETE)
_JOB_VERDICTS = {"Completed": "Succeeded", "BackoffLimitExceeded": "Failed", "DeadlineExceeded": "Failed"}


@dataclass(frozen=True)
class PodOutcome:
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
        """A pod that answers its deletion with exit code 0 was stopped all the same."""
        return self.phase == "Succeeded" and not self.ended_by_deletion

    @property
    def ended_unseen(self) -> bool:
        """It left while nothing watched, so it may have failed."""
        return self.phase == "Unknown" and not self.ended_by_deletion

    @property
    def failed_by_itself(self) -> bool:
        return not self.succeeded and (self.disrupted or (self.phase == "Failed" and not self.ended_by_deletion))


def places_of(pod: PodOutcome | Pod) -> list[object]:
    """A later pod in one of these places replaces it."""
    return [pod.name, (pod.owner_uid, pod.role, pod.index)] if pod.owner_uid else [pod.name]


def experiment_phase(pods: Sequence[PodOutcome]) -> str:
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


def owner_verdict(kind: str, reasons_newest_first: Iterable[str]) -> str | None:
    verdicts: dict[str, str | None] = {f"{kind}{phase}": phase for phase in ("Succeeded", "Failed")}
    verdicts[f"{kind}Restarting"] = None
    if kind == "Job":
        verdicts |= _JOB_VERDICTS
    return next((verdicts[reason] for reason in reasons_newest_first if reason in verdicts), None)


def worst(verdicts: Iterable[str]) -> Completeness | None:
    present = set(verdicts)
    return next((verdict for verdict in _WORST_FIRST if verdict in present), None)
