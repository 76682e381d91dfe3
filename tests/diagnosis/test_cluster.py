"""What the cluster does to a run: lost nodes, preemption, probes, volumes, sidecars and retries."""

import pytest

from tests.diagnosis.sketching import STEPS, attempt, disrupted, event, judge, pod, quotes, verdict, waiting
from tests.diagnosis.staging import LOST, TIMED_OUT, traceback

OWN = traceback("ValueError: bad")
SHUTDOWN = {"reason": "Terminated", "message": "Pod was terminated in response to imminent node shutdown."}
XID = "GpuUnhealthy=True: XidError: NVRM: Xid (PCI:0000:3b:00): {}, pid=7"


def victim(name="worker-0", when=100, error=LOST):
    return pod(name, {**STEPS, when: traceback(error)}, 1)


@pytest.mark.parametrize(
    ("status", "told", "cause", "names_node"),
    [
        (disrupted("EvictionByEvictionAPI", "Eviction API: evicting"), None, "evicted", False),
        ({"reason": "Evicted", "message": "The node was low on resource: memory."}, None, "evicted", True),
        (disrupted("DeletionByPodGC", "PodGC: node no longer exists"), None, "node_lost", True),
        (SHUTDOWN, None, "node_lost", True),
        (SHUTDOWN, ("NodeTainted", "cloud.google.com/impending-node-termination was set"), "preempted", True),
        (
            disrupted("EvictionByEvictionAPI"),
            ("NodeEvent", "SpotInterrupted: a warning was triggered"),
            "preempted",
            False,
        ),
        (None, ("Evict", "Pod is evicted, because of preempt"), "preempted", False),
    ],
)
def test_a_pod_that_was_taken_away_is_told_by_who_took_it(status, told, cause, names_node):
    taken = pod("worker-1", STEPS, deleted=90, status=status)
    found = judge(victim(), taken, events=[event("worker-1", 85, *told)] if told else [])
    assert (found.cause, found.culprit.pod, bool(found.node)) == (cause, "j-worker-1", names_node), found.summary


@pytest.mark.parametrize("told", [("NodeNotReady", "Node is not ready"), ("NodeCondition", "Ready=Unknown")])
def test_a_node_that_stops_answering_is_named_with_or_without_the_right_to_read_it(told):
    events = [event(name, 80, *told) for name in ("worker-1", "worker-2")]
    found = judge(victim(when=640, error=TIMED_OUT), pod("worker-1", STEPS), events=events[:1])
    assert (found.cause, found.culprit.pod, found.node) == ("node_lost", "j-worker-1", "node-worker-1")
    found = judge(victim(), pod("worker-1", STEPS, node="n"), pod("worker-2", STEPS, node="n"), events=events)
    assert (found.cause, found.culprit, found.node) == ("node_lost", None, "n")


def test_a_node_that_came_back_is_not_at_fault():
    away = event("worker-0", 80, "NodeNotReady", "Node is not ready")
    back = event("worker-0", 95, "NodeRecovered", "Ready=True")
    assert verdict(pod("worker-0", STEPS), events=[away, back], phase="Running") == ("none", None)
    assert verdict(pod("worker-0", {400: "step 9"}), events=[away], phase="Running") == ("none", None)
    assert verdict(pod("worker-0", {100: OWN}, 1), events=[away]) == ("exception", "worker-0")


@pytest.mark.parametrize(
    ("error", "xid", "cause"),
    [
        ("RuntimeError: CUDA error: unspecified launch failure", 79, "hardware"),
        ("RuntimeError: CUDA error: an illegal memory access was encountered", 31, "exception"),
        ("ValueError: bad", 79, "exception"),
    ],
)
def test_a_nodes_condition_explains_only_an_error_that_it_can_cause(error, xid, cause):
    found = judge(victim(error=error), events=[event("worker-0", 130, "NodeCondition", XID.format(xid))])
    assert (found.cause, found.node) == (cause, "node-worker-0" if cause == "hardware" else None)


def test_a_nodes_condition_singles_out_one_of_the_pods_that_all_time_out():
    pods = [victim(f"worker-{n}", 640, TIMED_OUT) for n in range(3)]
    assert verdict(*pods, events=[event("worker-1", 45, "NodeCondition", XID.format(79))]) == ("hardware", "worker-1")
    assert verdict(*pods, events=[event("worker-1", -900, "NodeCondition", XID.format(79))]) == ("hang", None)


def test_a_startup_probe_that_keeps_killing_is_named_with_its_patience():
    earlier = [attempt({3: "loading"}, 137, 62), attempt({65: "loading"}, 137, 124, start=63)]
    killing = event("worker-0", 32, "Killing", "Container pytorch failed startup probe, will be restarted", last=94)
    looping = pod("worker-0", earlier=earlier, spec={"startupProbe": {"periodSeconds": 5, "failureThreshold": 6}})
    found = judge(looping, events=[killing], phase="Running", until=130)
    assert (found.cause, "30 s" in found.advice, found.warnings[0].kind) == ("probe", True, "restarted")


@pytest.mark.parametrize(
    ("reason", "message", "cause"),
    [
        ("FailedMount", "MountVolume.SetUp failed for volume nfs: mount.nfs: Connection timed out", "storage"),
        ("FailedMount", 'MountVolume.SetUp failed for volume "v" : configmap "c" not found', "config"),
        ("FailedCreatePodSandBox", "failed to setup network for sandbox: failed to assign an IP address", "network"),
        ("FailedScheduling", "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims.", "storage"),
    ],
)
def test_what_keeps_a_pod_from_starting_is_told_apart(reason, message, cause):
    stuck = waiting("worker-0", node=None if reason == "FailedScheduling" else "n")
    assert verdict(stuck, events=[event("worker-0", 5, reason, message)], phase="Pending") == (cause, "worker-0")


def test_a_node_that_rejects_a_pod_over_a_broken_gpu_is_named():
    said = "Pod was rejected: Allocate failed due to no healthy devices present; cannot allocate unhealthy devices"
    found = judge(waiting("worker-0", {"phase": "Failed", "reason": "UnexpectedAdmissionError", "message": said}))
    assert (found.cause, found.node) == ("hardware", "node-worker-0")


def test_a_run_without_pods_quotes_why_none_can_be_created():
    found = judge(events=[event("Job/j", 5, "FailedCreate", "Error creating: exceeded quota")], phase="Pending")
    assert (found.cause, found.culprit, "exceeded quota" in quotes(found)) == ("config", None, True)
    assert [judge(phase=phase).cause for phase in ("Pending", "Succeeded", "Failed")] == ["none", "none", "unknown"]


@pytest.mark.parametrize("code", [137, 1])
def test_a_native_sidecar_that_is_killed_at_the_end_is_not_blamed(code):
    proxy = {"name": "proxy", "init": True, "spec": {"restartPolicy": "Always"}, "attempts": [attempt({}, code, 40)]}
    assert verdict(pod("worker-0", STEPS, 0, beside=[proxy]), phase="Succeeded") == ("none", None)
    unstarted = waiting("worker-0", {"phase": "Failed"})
    unstarted["containers"][:0] = [proxy, {"name": "fetch", "init": True, "attempts": [attempt({}, 3, 38)]}]
    found = judge(unstarted)
    assert (found.cause, found.culprit.container) == ("exit_code", "fetch")


def tries(*endings):
    return [
        pod("worker-0", {20 * n + 9: log}, code, created=20 * n) | {"name": f"j-try-{n}"}
        for n, (log, code) in enumerate(endings)
    ]


def test_three_tries_that_fail_alike_are_one_story():
    found = judge(*tries(*[(OWN, 1)] * 3))
    assert (found.summary, found.consequences) == ("j-try-0 raised ValueError: bad; all 3 tries failed alike", [])


def test_a_run_that_succeeds_after_failed_tries_has_only_a_warning():
    found = judge(*tries((OWN, 1), (OWN, 1), ("done", 0)), phase="Succeeded")
    (warning,) = found.warnings
    assert (found.cause, warning.kind, warning.pod, warning.line) == ("none", "restarted", "j-try-1", 4)
    assert judge(*tries(("done", 0), ("done", 0)), phase="Succeeded").warnings == []


def test_a_replacement_does_not_hide_the_death_that_failed_its_peers():
    dead = pod("worker-1", STEPS, deleted=40, status=disrupted("PreemptionByScheduler"))
    unplaced = event("worker-1", 80, "FailedScheduling", "0/3 nodes are available: 3 Insufficient nvidia.com/gpu")
    assert verdict(victim(), dead, waiting("worker-1", created=75, node=None), events=[unplaced]) == (
        "preempted",
        "worker-1",
    )
    assert verdict(victim(), dead, pod("worker-1", created=75, deleted=105)) == ("preempted", "worker-1")


def test_a_restart_that_only_misses_its_peers_does_not_hide_the_first_crash():
    late = traceback("torch.distributed.DistStoreError: Timed out after 60 seconds waiting for clients.")
    killed = pod("worker-1", {110: late}, 1, earlier=[attempt(STEPS, 137, 40, why="OOMKilled")])
    other = pod("worker-0", {110: late}, 1, earlier=[attempt({41: traceback(LOST)}, 1)])
    assert verdict(other, killed) == ("oom_killed", "worker-1")


def test_a_pod_that_keeps_crashing_for_want_of_its_peer_is_not_blamed():
    crashes = [attempt({10 * n + 5: traceback(LOST)}, 1, start=10 * n + 1) for n in range(3)]
    found = verdict(pod("master-0"), pod("worker-0", earlier=crashes), phase="Running", until=35)
    assert found == ("crash_loop", None)
