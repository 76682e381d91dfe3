import itertools

import pytest

from archiver.capture.pods.history import PodHistory
from archiver.model.pod import Membership

versions = itertools.count(1)


def at(second):
    return f"2027-01-15T08:00:{second:02d}Z"


def running(container_id="a"):
    return {"containerID": container_id, "state": {"running": {"startedAt": at(1)}}}


def end(code, second, container_id="a"):
    return {"terminated": {"containerID": container_id, "exitCode": code, "startedAt": at(1), "finishedAt": at(second)}}


def ended(code, second):
    return {"containerID": "a", "state": end(code, second)}


def track(*statuses, policy="Never"):
    """Each status is a phase, the main container's status, and the second at which deletion was asked for."""
    pod = PodHistory("u", "n", "p", Membership("e", "label", "main"))
    for phase, container, deletion in statuses:
        metadata = {"resourceVersion": str(next(versions)), "creationTimestamp": at(0)}
        if deletion:
            metadata |= {"deletionTimestamp": at(deletion + 30), "deletionGracePeriodSeconds": 30}
        status = {"phase": phase, "containerStatuses": [{"name": "main", **container}]}
        pod.update(
            {
                "metadata": metadata,
                "spec": {"nodeName": "n", "restartPolicy": policy, "containers": [{"name": "main"}]},
                "status": status,
            }
        )
    return pod


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        ([("Succeeded", ended(0, 5), None), ("Succeeded", ended(0, 5), 5)], False),
        ([("Running", running(), 5), ("Succeeded", ended(0, 5), 5)], True),
        ([("Running", running(), 5), ("Failed", ended(1, 4), 5)], False),
        ([("Failed", ended(143, 5), 5)], True),
        ([("Failed", ended(1, 5), 5)], False),
        ([("Failed", ended(1, 9), 5)], True),
        ([("Pending", {}, 5)], True),
        ([("Failed", ended(1, 5), None)], False),
    ],
)
def test_ended_by_deletion(statuses, expected):
    assert track(*statuses).record().ended_by_deletion is expected


def test_a_crash_loop_that_is_deleted_in_back_off_was_ended_by_deletion():
    waiting = {"containerID": "a", "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": end(1, 2)}
    pod = track(("Running", waiting, None), ("Running", waiting, 9), ("Failed", ended(1, 2), 9), policy="Always")
    record = pod.record()
    assert record.ended_by_deletion
    assert [(step.phase, step.reason) for step in record.history][-2:] == [
        ("Running", "CrashLoopBackOff"),
        ("Failed", None),
    ]


def test_attempts_are_numbered_alike_in_back_off_and_after_a_restart():
    back_off = {"restartCount": 2, "containerID": "c", "state": {"waiting": {}}, "lastState": end(1, 2, "c")}
    restarted = running("d") | {"restartCount": 3, "lastState": end(1, 2, "c")}
    pod = track(("Running", back_off, None), ("Running", restarted, None), policy="Always")
    assert sorted((each.number, each.container_id) for each in pod.attempts.values()) == [
        (0, None),
        (1, None),
        (2, "c"),
        (3, "d"),
    ]
    assert (pod.views["main"].plain, pod.views["main"].previous) == (3, 2)


@pytest.mark.parametrize(
    ("message", "attempts"),
    [
        ('failed to create containerd task: failed to create shim task: exec: "trian": not found', 0),
        ('failed to start containerd task "a": context canceled: unknown', 1),
        (None, 1),
    ],
)
def test_a_container_that_could_not_start_has_an_attempt_unless_it_never_had_a_process(message, attempts):
    failure = {"containerID": "a", "exitCode": 128, "startedAt": "1970-01-01T00:00:00Z", "finishedAt": at(1)}
    state = {"terminated": failure | {"message": message}}
    assert len(track(("Failed", {"containerID": "a", "state": state}, None)).attempts) == attempts


def waiting(reason):
    return {"state": {"waiting": {"reason": reason}}}


LOST = {"state": {"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}}}


@pytest.mark.parametrize(
    ("statuses", "container_ids"),
    [
        ([("Pending", waiting("ContainerCreating"), 5), ("Failed", LOST, 5)], [None]),
        ([("Failed", LOST, 5)], [None]),
        ([("Running", running(), 5), ("Failed", LOST, 5)], ["a"]),
        ([("Pending", waiting("ImagePullBackOff"), 5), ("Failed", LOST, 5), ("Failed", LOST, 5)], []),
        ([("Failed", LOST, None), ("Failed", LOST, 5)], []),
    ],
)
def test_a_container_that_the_kubelet_cannot_find_may_have_run_unless_it_was_held_up(statuses, container_ids):
    assert [each.container_id for each in track(*statuses).record().attempts] == container_ids
