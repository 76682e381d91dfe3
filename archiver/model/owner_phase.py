"""What an owner's status says: that it has succeeded, has failed, is stopped, or goes on."""

from typing import Any

from archiver.records import Json, group_of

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


def owner_phase(owner: Json, api_version: str, kind: str) -> str | None:
    """`Running` while it goes on. None if it does not say."""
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
