"""What owners say of their run: that it has succeeded, has failed, is stopped, or goes on.

An owner says it in its status, and in its Events, which are all that is left where its kind may not be read.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from archiver.model import Json
from archiver.model.pod import FINAL_PHASES, group_of

# These run to an end, so one that has not reached it goes on. Of other kinds that is believed only when they say so.
_FINITE = {
    "batch": ("job",),
    "batch.volcano.sh": ("job",),
    "kubeflow.org": ("tfjob", "pytorchjob", "xgboostjob", "mpijob", "paddlejob", "jaxjob", "mxjob", "trial"),
    "trainer.kubeflow.org": ("trainjob",),
    "jobset.x-k8s.io": ("jobset",),
    "argoproj.io": ("workflow",),
    "flyte.lyft.com": ("flyteworkflow",),
    "sparkoperator.k8s.io": ("sparkapplication",),
    "ray.io": ("rayjob",),
}
_ENDINGS = {
    **dict.fromkeys(("succeeded", "complete", "completed"), "Succeeded"),
    **dict.fromkeys(("failed", "error", "submission_failed", "validationfailed"), "Failed"),
    **dict.fromkeys(("aborted", "terminated", "stopped", "killed", "earlystopped", "metricsunavailable"), "Stopped"),
}
# Conditions come last: a Workflow that has failed is `Completed` too.
_PLACES = (("phase",), ("state", "phase"), ("applicationState", "state"), ("jobStatus",), ("jobDeploymentStatus",))
_FLYTE_PHASES = {3: "succeeded", 5: "failed", 6: "aborted"}
_JOB_EVENTS = {"Completed": "Succeeded", "BackoffLimitExceeded": "Failed", "DeadlineExceeded": "Failed"}


@dataclass(frozen=True)
class OwnerFacts:
    """What is stored of one of a run's owners. `phase` is that of its last status."""

    uid: str
    kind: str
    name: str
    phase: str | None
    gone_at: int | None


def speakers(experiment: str, owners: Sequence[OwnerFacts], pods_owners: Collection[str | None]) -> list[OwnerFacts]:
    """The owners that speak for the whole run, the deciding one first. `pods_owners` has each pod's own owner's UID.

    An owner speaks for it if it has the experiment's name, or if it is the only one and owns every pod.
    """
    if named := [owner for owner in owners if owner.name == experiment]:
        # A Trial and its job have one name, and the outer one counts.
        return [owner for owner in named if owner.uid not in pods_owners and owner.phase] or named
    return list(owners) if len(owners) == 1 and all(pods_owners) else []


def owners_phase(
    owners: Sequence[OwnerFacts], speaking: Sequence[OwnerFacts], reasons_newest_first: Iterable[str]
) -> str | None:
    """`Succeeded` or `Failed`, or `Running` while an owner is known to go on. The reasons are the first speaker's."""
    for speaker in speaking[:1]:
        if speaker.phase in FINAL_PHASES:
            return speaker.phase
        if phase := phase_in_events(speaker.kind, reasons_newest_first):
            return phase
    return "Running" if any(each.phase == "Running" and each.gone_at is None for each in speaking or owners) else None


def phase_in_events(kind: str, reasons_newest_first: Iterable[str]) -> str | None:
    """The newest Event that tells of an end or of a restart counts."""
    phases: dict[str, str | None] = {f"{kind}{phase}": phase for phase in FINAL_PHASES}
    phases[f"{kind}Restarting"] = None
    if kind == "Job":
        phases |= _JOB_EVENTS
    return next((phases[reason] for reason in reasons_newest_first if reason in phases), None)


def phase_in_status(owner: Json, api_version: str, kind: str) -> str | None:
    """`Running` while the owner goes on. None if its status does not say."""
    status, group, kind = owner.get("status"), group_of(api_version), kind.lower()
    words = [_at(status, place) for place in _PLACES]
    if kind == "flyteworkflow" and isinstance(words[0], int):
        words[0] = _FLYTE_PHASES.get(words[0])
    if kind == "rayjob" and words[4] not in (None, "Complete", "Failed", "ValidationFailed"):
        return "Running"  # it may yet retry the job whose end it shows
    conditions = _at(status, ("conditions",))
    for condition in reversed(conditions if isinstance(conditions, list) else []):
        if _at(condition, ("status",)) == "True":
            words.append(_at(condition, ("type",)))
    said = [word.lower() for word in words if isinstance(word, str)]
    if ending := next((_ENDINGS[word] for word in said if word in _ENDINGS), None):
        return ending
    return "Running" if kind in _FINITE.get(group, ()) or "running" in said else None


def _at(value: Any, path: tuple[str, ...]) -> Any:
    """A custom resource may have any shape."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
