"""Reads what the rules need from a pod's manifest."""

from collections.abc import Iterator

from archiver.diagnosis.patterns import Pattern
from archiver.model import Json

_GPU = Pattern(r"(?i)gpu|/mig-")


def specs(manifest: Json) -> Iterator[Json]:
    for group in ("initContainers", "containers"):
        yield from manifest.get("spec", {}).get(group) or ()


def container_statuses(status: Json) -> Iterator[Json]:
    for group in ("initContainerStatuses", "containerStatuses"):
        yield from status.get(group) or ()


def waits(status: Json, reason: str) -> Iterator[tuple[str, str | None]]:
    for each in container_statuses(status):
        waiting = (each.get("state") or {}).get("waiting") or {}
        if reason and waiting.get("reason") == reason:
            yield each["name"], waiting.get("message")


def spec_of(manifest: Json, container: str) -> Json:
    return next((each for each in specs(manifest) if each["name"] == container), {})


def condition(manifest: Json, *kinds: str) -> Json:
    """The first condition of one of these kinds that is true, or an empty one."""
    conditions = (manifest.get("status") or {}).get("conditions") or ()
    return next((each for each in conditions if each.get("type") in kinds and each.get("status") == "True"), {})


def is_native_sidecar(spec: Json) -> bool:
    return spec.get("restartPolicy") == "Always"


def limit(manifest: Json, spec: Json, resource: str) -> str | None:
    """The container's own limit, or else that of its whole pod."""
    limits = ((each.get("resources") or {}).get("limits") or {} for each in (spec, manifest.get("spec") or {}))
    return next((str(each[resource]) for each in limits if resource in each), None)


def is_gpu(resource: str) -> bool:
    return _GPU.is_in(resource)


def gpu_count(spec: Json) -> int:
    limits = (spec.get("resources") or {}).get("limits") or {}
    counts = (str(amount) for name, amount in limits.items() if is_gpu(name) and "mem" not in name)
    return next((int(each) for each in counts if each.isdecimal()), 0)
