"""What only the simulator can stage on request, faults aside."""

import gzip
from concurrent.futures import ThreadPoolExecutor

import pytest

from archiver.demo import story
from archiver.times import SECOND, now, parse_time
from tests.simulator.client import Client


def test_rotated_files_are_compressed_and_the_oldest_removed(cluster):
    attempt = cluster.create_pod("p").start()
    for number in range(7):
        attempt.write(b"%d\n" % number)
        attempt.rotate()
    live, *packed, newest = sorted(attempt.files.path.parent.iterdir())
    assert (live.name, live.read_bytes()) == ("0.log", b"")
    assert [gzip.decompress(path.read_bytes())[-2:] for path in packed] == [b"3\n", b"4\n", b"5\n"]
    assert newest.read_bytes().endswith(b" F 6\n")


def test_in_back_off_both_reads_give_the_dead_attempt_and_events_count_up(cluster, api):
    pod = cluster.create_pod("p", restart_policy="Always")
    for text in (b"first\n", b"second\n"):
        attempt = pod.start()
        attempt.write(text)
        attempt.exit(1)
    (status,) = api.status("p")["containerStatuses"]
    assert (status["state"]["waiting"]["reason"], status["restartCount"]) == ("CrashLoopBackOff", 1)
    assert status["containerID"] == status["lastState"]["terminated"]["containerID"] == attempt.container_id
    assert api.log("p") == api.log("p", previous=True) == b"second\n"
    assert [event["count"] for event in api.json("events", fieldSelector="reason=BackOff")["items"]] == [2]


def test_a_status_stays_stale_until_it_is_reported(cluster, api):
    pod = cluster.create_pod("p")
    pod.start(started_ago=3600).exit(137, "OOMKilled", report=False)
    (status,) = api.status("p")["containerStatuses"]
    assert parse_time(status["state"]["running"]["startedAt"]) <= now() - 3600 * SECOND
    pod.report()
    assert api.status("p")["containerStatuses"][0]["state"]["terminated"]["reason"] == "OOMKilled"


def test_a_removed_pod_does_not_touch_its_successor(cluster, api):
    old = cluster.create_pod("p")
    attempt = old.start()
    with pytest.raises(ValueError, match="exists already"):
        cluster.create_pod("p")
    old.remove(keep_files=True)
    new = cluster.create_pod("p")
    new.start().write(b"new\n")
    attempt.exit(1)
    assert attempt.files.path.exists()
    old.remove()
    assert not old.log_folder.exists()
    pod = api.json("pods/p")
    assert (pod["metadata"]["uid"], pod["status"]["phase"], api.log("p")) == (new.uid, "Running", b"new\n")


def test_an_owners_event_repeats_in_place_and_expires(cluster, api):
    job, watch = cluster.owner("XGBoostJob", "job"), api.watch("events")
    for _ in range(2):
        cluster.event(job, "Stuck", "No quota", "Warning")
    cluster.expire_events()
    changes = [next(watch.changes()) for _ in range(3)]
    assert [(kind, event["count"]) for kind, event in changes] == [("ADDED", 1), ("MODIFIED", 2), ("DELETED", 2)]
    assert len({event["metadata"]["uid"] for _, event in changes}) == 1
    assert changes[0][1]["involvedObject"]["uid"] == job.uid


def test_the_story_deletes_a_running_worker_and_leaves_no_logs(cluster):
    said, printed, follows, deleting = [], {}, {}, {}
    headers = {"Authorization": f"Bearer {cluster.token}"}
    with Client(cluster.url, story.NAMESPACE, headers=headers) as api, ThreadPoolExecutor() as pool:
        watch = api.watch()
        playing = pool.submit(story.play, cluster, said.append, printed)
        for _, pod in watch.changes():
            name, phase = pod["metadata"]["name"], pod["status"]["phase"]
            if phase == "Running" and name not in follows:
                follows[name] = api.follow(name)
            if "deletionTimestamp" in pod["metadata"]:
                deleting[name] = phase
            if len(deleting) == 3:
                break
        experiment = playing.result()
        assert deleting == {
            f"{experiment}-master-0": "Succeeded",
            f"{experiment}-worker-0": "Succeeded",
            f"{experiment}-worker-1": "Running",
        }
        assert {name: follow.to_end() for name, follow in follows.items()} == printed
        assert api.json("pods")["items"] == list(cluster.pod_logs.iterdir()) == []
        job_events = api.json("events", fieldSelector="involvedObject.kind=XGBoostJob")["items"]
    assert {"XGBoostJobSucceeded", "SuccessfulDeletePod"} <= {event["reason"] for event in job_events}
    assert experiment in said[0]
