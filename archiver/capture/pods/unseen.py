"""Which containers may have started after a pod's last status. Their logs are gone unread, so each gets a gap."""

from archiver.capture.pods import statuses
from archiver.cluster import Cluster
from archiver.errors import ClusterError
from archiver.model import Json
from archiver.model.pod import FINAL_PHASES, Attempt

_LOST = "ContainerStatusUnknown"


def possible_attempts(pod: Json, watched: bool) -> list[Attempt]:
    """The attempts that may have followed the last manifest of a pod that has left the cluster.

    If the pod was `watched` to its deletion, that status is only moments old. Otherwise anything may have followed it.
    """
    # The kubelet starts nothing once it has been told to stop the pod.
    recent = watched or bool(pod["metadata"].get("deletionTimestamp"))
    if statuses.phase_of(pod) in FINAL_PHASES or (recent and not pod["spec"].get("nodeName")):
        return []
    reported = _by_container(pod)
    initial = [each for each in pod["spec"].get("initContainers") or () if each.get("restartPolicy") != "Always"]
    possible = []
    for spec in statuses.container_specs(pod):
        name, status = spec["name"], reported.get(spec["name"], {})
        last = statuses.view_container(status).attempts[-1:] if status else ()
        exit_code = last[0].exit_code if last else None
        if not last and not (recent and _is_held_up(status)):
            possible.append(Attempt(name, 0))
        # An attempt that was still running has a follower, which judges its own end.
        elif last and exit_code is not None and statuses.restarts(pod, name, exit_code):
            possible.append(Attempt(name, last[0].number + 1))
        failed_for_good = bool(exit_code) and not statuses.restarts(pod, name, exit_code)
        if spec in initial and exit_code != 0 and (recent or failed_for_good):
            break  # the containers after it wait for it
    return possible


def attempts_lost_by_the_kubelet(pod: Json, before: Json | None) -> list[Attempt]:
    """The attempts that may have run, of containers which the kubelet says that it cannot find.

    A kubelet whose statuses lag says that even of one that has run for seconds. So the manifest `before` decides.
    """
    reported = _by_container(pod)
    ends = {name: (each.get("state") or {}).get("terminated", {}) for name, each in reported.items()}
    lost = {name for name, end in ends.items() if end.get("reason") == _LOST}
    # A pod that is first seen so, and is not leaving, has most likely been judged before.
    if not (lost and (before or pod["metadata"].get("deletionTimestamp"))):
        return []
    earlier = _by_container(before) if before else {}
    trusted = [earlier.get(name, {**each, "state": {}}) if name in lost else each for name, each in reported.items()]
    possible = possible_attempts({**pod, "status": {"containerStatuses": trusted}}, watched=True)
    return [each for each in possible if each.container in lost]


async def never_reached_a_node(cluster: Cluster, pod: Json) -> bool:
    """Whether the Events prove it. They expire oldest first, so while a refusal is there, so is all that followed."""
    if pod["spec"].get("nodeName"):
        return False
    metadata = pod["metadata"]
    query = {"fieldSelector": f"involvedObject.uid={metadata['uid']}"}
    try:
        listing = await cluster.get(f"/api/v1/namespaces/{metadata['namespace']}/events", query)
    except ClusterError:
        return False
    events = listing.get("items") or ()
    # The kubelet's Events name the container that they are about.
    went_on = any(each.get("reason") == "Scheduled" or each["involvedObject"].get("fieldPath") for each in events)
    return not went_on and any(each.get("reason") == "FailedScheduling" for each in events)


def _by_container(pod: Json) -> dict[str, Json]:
    return {each["name"]: each for each in statuses.container_statuses(pod)}


def _is_held_up(status: Json) -> bool:
    """Whether an error such as a missing image keeps the container from starting, or the kubelet has given it up."""
    state = status.get("state") or {}
    reason = (state.get("waiting") or {}).get("reason")
    return "terminated" in state or reason not in (None, *statuses.ORDINARY_WAITS)
