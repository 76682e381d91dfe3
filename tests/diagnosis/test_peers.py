"""What a launcher or a peer says of a process is evidence about that process's pod, and never about the speaker's."""

import pytest

from tests.diagnosis.sketching import STEPS, judge, pod, prefixed, quotes, verdict, waiting
from tests.diagnosis.staging import LOST, TIMED_OUT, traceback

OWN = traceback("ValueError: bad")
SHUT_DOWN = traceback("horovod.common.exceptions.HorovodInternalError: Horovod has been shut down.")
FIRST = "mpirun detected that one or more processes exited with non-zero status\n\n  Process name: [[299,1],5]\n"
ACTOR = "ray.exceptions.ActorDiedError: The actor died unexpectedly.\n\tpid: 4\n\tip: 10.0.0.1\nThe actor is dead "
TASK = "org.apache.spark.SparkException: Job aborted: Lost task 1.3 in stage 0.0 (TID 4) (10.0.1.2 executor 2): "
RETRIES = "h:1:2 [0] net_ib.cc:1 NCCL WARN NET/IB : Got completion from peer 10.0.0.{}<3> with status=12 vendor err 129"


def launched(text, role="launcher", code=1, **options):
    workers = (pod(f"worker-{n}", {2: "Server listening on port 22."}, deleted=70) for n in range(3))
    found = judge(pod(role, {**STEPS, 60: text}, code), *workers, **{"owner_spec": {"slotsPerWorker": 4}} | options)
    return found.cause, found.culprit and (found.culprit.pod, found.culprit.process_rank)


def watchdog(rank, work=7):
    return (
        f"[rank{rank}]:[E101 10:00:00 ProcessGroupNCCL.cpp:616] [Rank {rank}] Watchdog caught collective operation "
        f"timeout: WorkNCCL(SeqNum={work}, OpType=ALLREDUCE, NumelIn=1, NumelOut=1) ran for 600000 milliseconds"
    )


@pytest.mark.parametrize(
    ("text", "cause", "rank"),
    [
        (f"{prefixed('[1,0]<stderr>:', SHUT_DOWN)}\n{prefixed('[1,5]<stderr>:', OWN)}", "exception", 5),
        (f"{OWN}\n{FIRST}", "exception", 5),
        (f"{prefixed('[rank5]: ', OWN)}\n{FIRST}", "exception", 5),
        (FIRST, "exit_code", 5),
        (
            f"{SHUT_DOWN}\nprterun noticed that process rank 5 with PID 0 on node j-worker-1 exited on\nsignal 11",
            "signal",
            5,
        ),
        (f"{prefixed('j-worker-0: ', traceback(LOST))}\n{prefixed('j-worker-1: [rank5]: ', OWN)}", "exception", 5),
        (
            "j-worker-1.j.svc: [2026-01-01 10:00:00,000] [ERROR] [launch.py:434:sigkill_handler] ['python'] exits with "
            "return code = -9\npdsh@j-launcher: j-worker-1.j.svc: ssh exited with exit code 247",
            "signal",
            None,
        ),
        (
            "[1,0]<stderr>:[2026-01-01 W stall_inspector.cc:105] Some are waiting for remainder of ranks for more than "
            "60 seconds.\n[1,0]<stderr>:Missing ranks:\n[1,0]<stderr>:5: [allreduce.1, allreduce.2]",
            "hang",
            5,
        ),
        (
            "ORTE has lost communication with a remote daemon.\n\n  HNP daemon   : [[1,0],0] on node j-launcher\n"
            "  Remote daemon: [[1,0],2] on node j-worker-1",
            "unknown",
            None,
        ),
    ],
)
def test_a_launchers_word_leads_to_the_worker(text, cause, rank):
    assert launched(text) == (cause, ("j-worker-1", rank))


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(prefixed(f"[1,{rank}]<stderr>:", OWN) for rank in range(12)),
        f"{OWN}\n" * 12 + FIRST,
        "\n".join(prefixed(f"j-worker-{n}: ", OWN) for n in range(3)),
        prefixed("other-host-1: ", OWN),
    ],
)
def test_neither_a_launcher_nor_a_worker_is_blamed_if_all_ranks_raise_or_the_host_is_unknown(text):
    assert launched(text) == ("exception", None)


def test_a_rank_is_not_placed_by_guessing_and_a_launchers_own_error_is_its_own():
    assert launched(prefixed("[1,5]<stderr>:", OWN), owner_spec={}) == ("exception", None)
    assert launched(f"+ mpirun -np 12 --map-by node python a.py\n{OWN}\n{FIRST}") == ("exception", ("j-worker-2", 5))
    hosts = "+ horovodrun -np 8 -H j-master:4,j-worker-2:4 python a.py"
    assert launched(f"{hosts}\n{prefixed('[5]<stderr>:', OWN)}", "master") == ("exception", ("j-worker-2", 5))
    assert launched(OWN) == ("exception", ("j-launcher", None))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (traceback(f"{ACTOR}because its worker process has died. Worker exit type: SYSTEM_ERROR"), "signal"),
        (
            traceback(f"{ACTOR}because its node has died.\n\thealth check failed: too many heartbeats missed"),
            "node_lost",
        ),
        (
            traceback("ray.exceptions.RayTaskError(OutOfMemoryError): ray::Worker.fit() (pid=4, ip=10.0.0.1, repr=<W>)")
            + '\n  File "/a.py", line 3, in fit\n    step()\ntorch.OutOfMemoryError: CUDA out of memory.',
            "gpu_out_of_memory",
        ),
        (
            "(Controller pid=3) - (ip=10.0.0.1, pid=4) world_rank=1, local_rank=0, node_rank=1\n"
            + traceback("ray.train.WorkerGroupError: Training failed due to worker errors:\n[Rank 1 Error Snippet]:\n")
            + traceback("ValueError: bad", "fit"),
            "exception",
        ),
    ],
)
def test_rays_word_leads_to_the_worker(text, cause):
    found, (culprit, _) = launched(text, "submitter")
    assert (found, culprit) == (cause, "j-worker-1")


@pytest.mark.parametrize(("failing", "culprit"), [((2,), "executor-2"), ((), "executor-2"), ((1, 2), None)])
def test_a_tasks_error_is_its_executors_unless_several_had_it(failing, culprit):
    error = "java.io.IOException: No space left on device\n\tat A.b(A.java:1)"
    executors = (pod(f"executor-{n}", {50: error} if n in failing else {}, deleted=63) for n in (1, 2))
    driver = pod("driver", {60: f'Exception in thread "main" {TASK}{error}\nCaused by: {error}'}, 1)
    assert verdict(driver, *executors) == ("disk_full", culprit)


def test_the_pod_that_a_barrier_names_is_blamed_among_several_silent_ones():
    first = pod(
        "worker-0", {60: traceback("RuntimeError: [Rank 0]: Ranks 2 failed to pass monitoredBarrier in 9 ms")}, 1
    )
    assert verdict(first, *(pod(f"worker-{n}", STEPS, deleted=63) for n in (1, 2, 3))) == ("hang", "worker-2")


def test_jaxs_barrier_names_the_late_task_and_not_the_first():
    error = traceback(
        "jaxlib.xla_extension.XlaRuntimeError: DEADLINE_EXCEEDED: Barrier timed out. Id: save\nThe first task at the "
        "barrier: /job:jax_worker/replica:0/task:1. Some timed out task names:\n/job:jax_worker/replica:0/task:2"
    )
    others = (pod(f"worker-{n}", STEPS, deleted=63) for n in (1, 2))
    assert verdict(pod("worker-0", {60: error}, 1), *others) == ("hang", "worker-2")


@pytest.mark.parametrize(("works", "culprit"), [((7, 7, 8), "worker-2"), ((7, 8), None), ((7, 7, 8, 8), None)])
def test_the_one_pod_in_another_collective_is_out_of_step(works, culprit):
    pods = (pod(f"worker-{n}", {700: watchdog(n, work)}, 134) for n, work in enumerate(works))
    assert verdict(*pods) == ("hang", culprit)


@pytest.mark.parametrize(("quiet", "expected"), [({5}, ("j-worker-1", 5)), ({2, 5}, None), (set(), None)])
def test_the_one_rank_that_did_not_time_out_is_found_inside_its_pod(quiet, expected):
    logs = ("\n".join(watchdog(rank) for rank in range(4 * n, 4 * n + 4) if rank not in quiet) for n in (0, 1))
    spec = {"args": ["--nproc-per-node=4"]}
    culprit = judge(*(pod(f"worker-{n}", {700: log}, 1, spec=spec) for n, log in enumerate(logs))).culprit
    assert (culprit and (culprit.pod, culprit.process_rank)) == expected


def test_a_rank_that_runs_out_of_batches_makes_the_others_hang():
    assert verdict(pod("worker-0", {700: watchdog(0)}, 134), pod("worker-1", STEPS, 0)) == ("hang", "worker-1")


@pytest.mark.parametrize(("named", "culprit"), [((2, 2, 0), "worker-2"), ((1, 0), None), ((1, 2, 0), None)])
def test_a_broken_link_is_blamed_on_a_pod_only_if_all_the_others_name_it(named, culprit):
    pods = (pod(f"worker-{n}", {60: RETRIES.format(peer)}, 134) for n, peer in enumerate(named))
    assert verdict(*pods) == ("network", culprit)


def test_a_pod_is_not_blamed_for_a_connection_that_its_deletion_closed():
    closed = traceback("RuntimeError: [gloo/pair.cc] Connection closed by peer [10.0.0.2]:4")
    first, late = (
        pod("worker-0", {60: traceback("DistNetworkError: failed to recv")}, 1),
        pod("worker-1", {66: closed}, 1),
    )
    assert verdict(first, late, pod("worker-2", STEPS, deleted=63)) == ("unknown", None)


def test_a_name_that_no_worker_can_resolve_is_the_networks_fault_and_not_the_silent_masters():
    unresolved = (
        "[W socket.cpp:6] [c10d] The IPv6 network addresses of (j-master-0, 2) cannot be retrieved (gai error: -2)"
    )
    log = {50: unresolved, 60: traceback("TimeoutError: The client socket has timed out after 60s")}
    found = judge(pod("master-0", deleted=65), pod("worker-0", log, 1), pod("worker-1", log, 1))
    assert (found.cause, found.culprit, "gai error" in quotes(found)) == ("network", None, True)


def test_a_silent_abort_well_after_anothers_error_is_a_consequence():
    assert verdict(pod("worker-0", {40: OWN}, 1, end=70), pod("worker-1", STEPS, 134, end=55)) == (
        "exception",
        "worker-0",
    )


def test_an_earlier_step_of_a_pipeline_is_no_silent_peer():
    assert verdict(pod("split", STEPS, 0), pod("fit", {900: traceback(TIMED_OUT)}, 1, created=50)) == ("hang", None)


def test_rays_word_of_several_ranks_blames_no_pod():
    error = "ray.train.WorkerGroupError: Training failed due to worker errors:\n[Rank 0,1,2 Error Snippet]:\n"
    snippet = '  File "/a.py", line 3, in fit\n    step()\nValueError: bad'
    assert launched(traceback(error) + snippet, "submitter") == ("exception", None)


def test_pods_that_never_meet_blame_the_latecomer_or_the_one_that_cannot_connect():
    waits = traceback("torch.distributed.DistStoreError: Timed out after 60 seconds waiting for clients.")
    knocks = traceback("torch.distributed.DistNetworkError: The client socket has timed out after 60000ms")
    master, joined, cut_off = (
        pod("master-0", {60: waits}, 1),
        pod("worker-0", {60: waits}, 1),
        pod("worker-1", {61: knocks}, 1),
    )
    assert verdict(master, joined, waiting("worker-1")) == ("hang", "worker-1")
    assert verdict(master, joined, cut_off) == ("network", "worker-1")
    assert verdict(master, pod("worker-0", {61: knocks}, 1), cut_off) == ("network", None)
