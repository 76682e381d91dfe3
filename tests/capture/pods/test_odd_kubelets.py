"""Kubelets whose statuses are late, whose clocks are wrong, or that restart all of a pod's containers in place."""

import pytest

from archiver.times import SECOND, format_time, now
from tests.support.archivers import LABELS
from tests.support.waiting import eventually

RULE = {"action": "RestartAllContainers", "exitCodes": {"operator": "In", "values": [88]}}
RESTARTING = {"reason": "RestartingAllContainers", "message": "The container is removed"}


def restarted(pod):
    for status in pod["status"]["containerStatuses"]:
        status["lastState"] = {"terminated": {**RESTARTING, "exitCode": 137}}


def restarting(pod):
    restarted(pod)
    for status in pod["status"]["containerStatuses"]:
        status.update(state={"waiting": RESTARTING}, restartCount=1, ready=False, started=False)
        del status["containerID"]


def test_a_restart_of_all_containers_leaves_the_killed_log_complete_and_unblamed(cluster, archiver):
    cluster.faults.exit_noticed_after = 1
    pod = cluster.create_pod("p", labels=LABELS, containers=["main", "watchdog"])
    pod.edit(lambda pod: pod["spec"]["containers"][1].update(restartPolicy="Never", restartPolicyRules=[RULE]))
    main, watchdog = pod.start("main"), pod.start("watchdog")
    main.write(b"step 1\n")
    archiver.has(b"step 1\n")
    watchdog.exit(88)
    eventually(lambda: archiver.pods()[0]["logs"][1]["completeness"] == "complete")
    main.exit(137, report=False)
    main.discard()
    pod.edit(restarting)
    eventually(lambda: archiver.pods()[0]["logs"][0]["completeness"] != "capturing")
    for attempt in [pod.start(name, report=False) for name in ("main", "watchdog")]:
        attempt.exit(report=False)
    pod.edit(restarted)
    logs = archiver.ended(logs=4)["logs"]
    assert [(log["exit_code"], log["completeness"]) for log in logs] == [(code, "complete") for code in (137, 0, 88, 0)]
    (warning,) = archiver.get("/e/diagnosis").json()["warnings"]
    assert "1 attempt failed on the way: p had its container watchdog exit with code 88" in warning["text"]


@pytest.mark.parametrize(("crashes", "completeness"), [(1, "complete"), (2, "unverified")])
def test_a_first_attempt_is_read_on_its_event_while_the_statuses_lag(cluster, archiver, crashes, completeness):
    cluster.faults.exit_noticed_after = 1
    pod = cluster.create_pod("p", labels=LABELS, restart_policy="OnFailure")
    eventually(lambda: archiver.pods())
    pod.delays_statuses = True
    first = pod.start()
    first.write(b"ValueError: no\n")
    eventually(lambda: cluster.open_follows(pod))
    first.exit(1)
    eventually(lambda: not cluster.open_follows(pod))
    for _ in range(crashes - 1):
        pod.start(started_ago=-1).exit(1)
    last = pod.start(started_ago=-1)
    first.discard()
    pod.delays_statuses = False
    pod.report()
    archiver.has(b"ValueError: no\n", attempt=0)
    last.exit()
    assert archiver.ended(logs=crashes + 1)["logs"][0]["completeness"] == completeness


def test_a_first_attempt_that_crashes_at_once_is_read_as_the_previous_one(cluster, archiver):
    pod = cluster.create_pod("p", labels=LABELS, restart_policy="OnFailure")
    eventually(lambda: archiver.pods())
    pod.delays_statuses = True
    first = pod.start()
    first.write(b"ValueError: no\n")
    first.exit(1)
    pod.start(started_ago=-1)
    assert "previous=true" in eventually(
        lambda: next((each for each in cluster.requests if "follow=true" in each), None)
    )


def test_a_status_that_comes_in_time_costs_no_other_request(cluster, begun):
    begun()
    assert sum("follow=true" in path for path in cluster.requests) == 1


@pytest.mark.parametrize(("offset", "words"), [(45, "ahead of"), (-45, "behind")])
def test_a_node_whose_clock_is_wrong_is_named_and_proves_nothing_by_it(cluster, archiver, caplog, offset, words):
    pod = cluster.create_pod("p", labels=LABELS)
    attempt = pod.start(started_ago=-offset, report=False)
    pod.edit(lambda pod: pod["status"].update(startTime=format_time((now() // SECOND + offset) * SECOND)))
    attempt.write(b"after a while\n", timestamp=now() + (offset + 5) * SECOND)
    archiver.has(b"after a while\n")
    attempt.exit()
    assert archiver.result()[1:] == ("unverified", [(0, "late_start")])
    assert f"The clock of the node {cluster.node} is 4" in caplog.text
    assert f" s {words} the API server's" in caplog.text
