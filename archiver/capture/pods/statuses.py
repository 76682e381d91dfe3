"""Derives a pod's container attempts from its status: those that it shows, and those that may have run unseen."""

from dataclasses import dataclass

from archiver.errors import ClusterError
from archiver.kube.client import Cluster
from archiver.model import Json
from archiver.model.manifest import PodManifest
from archiver.model.pod import FINAL_PHASES, LIVE_PHASES, RESTARTING_ALL, Attempt, Owner
from archiver.model.sanitizer import LONGEST_MESSAGE, bounded_owners, clamp, cut
from archiver.times import SECOND, parse_time

CLOCK_TOLERANCE = 2 * SECOND  # a second each for the rounding of a status, and of the header that tells the time
ORDINARY_WAITS = ("ContainerCreating", "PodInitializing")
_LOST = "ContainerStatusUnknown"
_NO_PROCESS = "failed to create "  # containerd's words, as for a command that does not exist


@dataclass(frozen=True)
class ContainerView:
    """What one status says of a container."""

    attempts: tuple[Attempt, ...]
    plain: int | None  # the attempt that a log request reads
    previous: int | None  # and the one that it reads with previous=true
    backs_off: bool = False  # the kubelet is delaying the next attempt


def time_of(item: Json, field: str) -> int | None:
    """A time field's value, or None. Kubernetes writes the epoch, or the year 1, where it has no time."""
    try:
        at = parse_time(item.get(field) or "")
    except ValueError:
        return None
    return at if at > 0 else None


def phase_of(pod: Json) -> str:
    phase = PodManifest(pod).status.get("phase") or "Pending"
    return phase if phase in (*LIVE_PHASES, *FINAL_PHASES) else "Unknown"


def restarts(pod: Json, container: str, exit_code: int | None = None) -> bool:
    """Whether the kubelet may start the container again after it has ended with this code, or with any."""
    manifest = PodManifest(pod)
    own = manifest.container(container)
    if own.spec.get("restartPolicyRules"):
        return True
    if own.is_ephemeral:
        return False
    rules = (rule for other in manifest.containers for rule in other.spec.get("restartPolicyRules") or ())
    if any(rule.get("action") == "RestartAllContainers" for rule in rules):
        return True
    policy = own.spec.get("restartPolicy") or manifest.spec.get("restartPolicy") or "Always"
    runs_once = own.is_init and not own.is_native_sidecar
    return policy != "Never" and not (exit_code == 0 and (policy == "OnFailure" or runs_once))


def view_container(status: Json) -> ContainerView:
    number = status.get("restartCount", 0)
    own_id = status.get("containerID")
    state = status.get("state") or {}
    last = (status.get("lastState") or {}).get("terminated") or {}
    if "running" in state:
        current = _attempt(status, number, {**state["running"], "containerID": own_id})
    else:
        current = _attempt(status, number, state.get("terminated") or {})
    # In back-off the container that has just ended is shown as the last state, with the count not yet raised.
    is_latest = current is None and last.get("containerID") == own_id
    earlier = _attempt(status, number if is_latest else number - 1, last)
    if current and earlier and current.container_id == earlier.container_id:
        earlier = None
    served = current or (None if (state.get("terminated") or {}).get("containerID") else earlier)
    attempts = tuple(attempt for attempt in (earlier, current) if attempt)
    backs_off = (state.get("waiting") or {}).get("reason") == "CrashLoopBackOff"
    return ContainerView(attempts, served.number if served else None, earlier.number if earlier else None, backs_off)


def _attempt(status: Json, number: int, state: Json) -> Attempt | None:
    started_at = time_of(state, "startedAt")
    if number < 0 or not state.get("containerID"):
        return None
    # Only a failed creation rules out a log. After any other failed start, the container may have run and printed.
    if started_at is None and (state.get("message") or "").startswith(_NO_PROCESS):
        return None
    reason = cut(state.get("reason") or "") or None
    message = cut(state.get("message") or "", LONGEST_MESSAGE) or None
    finished_at = time_of(state, "finishedAt")
    exit_code = state.get("exitCode")
    return Attempt(
        status["name"], number, started_at, finished_at, exit_code, reason, message, cut(state["containerID"])
    )


def phase_reason(pod: Json) -> str | None:
    status = PodManifest(pod).status
    reasons = [status.get("reason"), PodManifest(pod).condition("DisruptionTarget").get("reason")]
    if status.get("phase") in ("Pending", "Running"):
        waits = (
            ((status.get("state") or {}).get("waiting") or {}).get("reason")
            for status in PodManifest(pod).container_statuses()
        )
        reasons += [PodManifest(pod).condition("PodScheduled", status="False").get("reason"), *waits]
    return next((cut(reason) for reason in reasons if reason and reason not in ORDINARY_WAITS), None)


def is_disrupted(pod: Json) -> bool:
    reason = PodManifest(pod).status.get("reason")
    return reason in ("Evicted", "Preempting") or bool(PodManifest(pod).condition("DisruptionTarget"))


def unready_since(pod: Json) -> int | None:
    """When the kubelet saw that a container was no longer ready. Nothing else writes this condition."""
    return time_of(PodManifest(pod).condition("ContainersReady", status="False"), "lastTransitionTime")


def deletion_requested_at(pod: Json) -> int | None:
    deadline = time_of(pod["metadata"], "deletionTimestamp")
    return deadline and max(1, clamp(deadline - (pod["metadata"].get("deletionGracePeriodSeconds") or 0) * SECOND))


def owners_of(pod: Json) -> tuple[Owner, ...]:
    references = sorted(
        pod["metadata"].get("ownerReferences") or (), key=lambda reference: not reference.get("controller")
    )
    return bounded_owners(
        Owner(*(reference[name] for name in ("uid", "apiVersion", "kind", "name"))) for reference in references
    )


def clock_offset(pod: Json, at: int) -> int:
    """How far the pod's node is seen to be ahead of the API server, whose time is `at`. 0 if nothing shows that it is.

    Its clock is fast if it reports a time that is yet to come, and slow if it took the pod on before it was given it.
    """
    attempts = [
        attempt for status in PodManifest(pod).container_statuses() for attempt in view_container(status).attempts
    ]
    latest = max((attempt.finished_at or attempt.started_at or 0 for attempt in attempts), default=0)
    if latest > at + CLOCK_TOLERANCE:
        return latest - at
    taken_on = time_of(PodManifest(pod).status, "startTime")
    # a static pod is older than its mirror pod
    if taken_on is None or any(owner.kind == "Node" for owner in owners_of(pod)):
        return 0
    scheduled = time_of(PodManifest(pod).condition("PodScheduled"), "lastTransitionTime")
    given = max(time_of(pod["metadata"], "creationTimestamp") or 0, scheduled or 0)
    return taken_on - given if taken_on < given - CLOCK_TOLERANCE else 0


def killed_for_restart(status: Json) -> int | None:
    """The number of the attempt that the kubelet has removed to restart all containers. Its end has no id or time."""
    last = (status.get("lastState") or {}).get("terminated") or {}
    number: int = status.get("restartCount", 0) - 1
    return number if last.get("reason") == RESTARTING_ALL and not last.get("containerID") and number >= 0 else None


def without_termination_messages(pod: Json) -> Json:
    """Takes the containers' termination messages out of the pod, since the kubelet may fill them from the log."""
    for status in PodManifest(pod).container_statuses():
        for state in ("state", "lastState"):
            ((status.get(state) or {}).get("terminated") or {}).pop("message", None)
    return pod


def possible_attempts(pod: Json, watched: bool) -> list[Attempt]:
    """The attempts that may have followed the last manifest of a pod that has left. Their logs are gone, so each gets a
    gap.

    If the pod was `watched` to its deletion, that status is only moments old. Otherwise anything may have followed it.
    """
    # The kubelet starts nothing once it has been told to stop the pod.
    recent = watched or bool(pod["metadata"].get("deletionTimestamp"))
    if phase_of(pod) in FINAL_PHASES or (recent and not pod["spec"].get("nodeName")):
        return []
    reported = _by_container(pod)
    possible = []
    for container in PodManifest(pod).containers:
        name = container.name
        status = reported.get(name, {})
        last = view_container(status).attempts[-1:] if status else ()
        exit_code = last[0].exit_code if last else None
        if not last and not (recent and _is_blocked(status)):
            possible.append(Attempt(name, 0))
        # An attempt that was still running has a follower, which judges its own end.
        elif last and exit_code is not None and restarts(pod, name, exit_code):
            possible.append(Attempt(name, last[0].number + 1))
        failed_for_good = bool(exit_code) and not restarts(pod, name, exit_code)
        if container.is_init and not container.is_native_sidecar and exit_code != 0 and (recent or failed_for_good):
            break  # the containers after it wait for it
    return possible


def attempts_lost_by_the_kubelet(pod: Json, before: Json | None) -> list[Attempt]:
    """The attempts that may have run, of the containers with the reason `ContainerStatusUnknown`.

    A kubelet whose statuses lag gives that reason even for a container that has run for seconds. So the manifest
    `before` decides.
    """
    reported = _by_container(pod)
    ends = {name: (status.get("state") or {}).get("terminated", {}) for name, status in reported.items()}
    lost = {name for name, end in ends.items() if end.get("reason") == _LOST}
    # A pod that is first seen in this state, and is not being deleted, was most likely handled by an earlier process.
    if not (lost and (before or pod["metadata"].get("deletionTimestamp"))):
        return []
    earlier = _by_container(before) if before else {}
    trusted = [
        earlier.get(name, {**status, "state": {}}) if name in lost else status for name, status in reported.items()
    ]
    possible = possible_attempts({**pod, "status": {"containerStatuses": trusted}}, watched=True)
    return [attempt for attempt in possible if attempt.container in lost]


async def never_reached_a_node(cluster: Cluster, pod: Json) -> bool:
    """Whether the Events prove that the pod was never scheduled.

    Events expire oldest first. So as long as a `FailedScheduling` is there, any later `Scheduled` would be too.
    """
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
    went_on = any(event.get("reason") == "Scheduled" or event["involvedObject"].get("fieldPath") for event in events)
    return not went_on and any(event.get("reason") == "FailedScheduling" for event in events)


def _by_container(pod: Json) -> dict[str, Json]:
    return {status["name"]: status for status in PodManifest(pod).container_statuses()}


def _is_blocked(status: Json) -> bool:
    """Whether an error such as a missing image keeps the container from starting, or the kubelet has given it up."""
    state = status.get("state") or {}
    reason = (state.get("waiting") or {}).get("reason")
    return "terminated" in state or reason not in (None, *ORDINARY_WAITS)
