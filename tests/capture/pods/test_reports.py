"""Cases from users' reports."""

from tests.support.archivers import numbers
from tests.support.waiting import eventually

TASK = "f7cd2dc3584f443c9b7ae895b03e900c"


def test_a_clearml_task_that_is_reset_and_enqueued_again(cluster, archiver):
    name, uids = f"clearml-id-{TASK}", []
    for text in (b"first\n", b"second\n"):
        pod = cluster.create_pod(
            name, labels={"CLEARML": "agent"}, containers=[name], env={"CLEARML_API_SECRET_KEY": "hunter2"}
        )
        attempt = pod.start(name)
        attempt.write(text)
        attempt.exit()
        archiver.assert_whole(text, pod.uid, experiment=TASK)
        pod.remove()
        uids.append(pod.uid)
    assert [archiver.log(each, TASK) for each in (*uids, name)] == [b"first\n", b"second\n", b"second\n"]
    archiver.stop()
    assert [
        path for path in archiver.settings.data_dir.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()
    ] == []


def test_the_gpu_operators_own_pod_in_a_long_crash_loop(cluster, serve):
    pod = cluster.create_pod("p", labels={"app": "nvidia-driver-daemonset"}, restart_policy="Always")
    for attempt in range(199):
        run = pod.start("main", report=False)
        run.write(numbers(attempt, attempt))
        run.exit(1, report=False)
    pod.report()
    archiver = serve(experiment_label="app")
    run = pod.start("main")
    run.write(b"Could not resolve Linux kernel version\n")
    for _ in range(4695):
        cluster.event(pod, "Unhealthy", "Startup probe failed", "Warning")
    run.exit(1)
    entries = archiver.ended(experiment="nvidia-driver-daemonset", logs=200)["logs"]
    assert [log["attempt"] for log in entries] == list(range(200))
    assert [(log["lines"], log["completeness"]) for log in (entries[0], entries[-1])] == [
        (0, "unverified"),
        (1, "complete"),
    ]

    def repeats():
        return [
            event["count"]
            for event in archiver.get("/nvidia-driver-daemonset/events").json()["items"]
            if event["reason"] == "Unhealthy"
        ]

    eventually(lambda: repeats() == [4695])
