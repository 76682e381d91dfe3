"""Which pods, attempts and Events are archived."""

import pytest

from tests.support.archivers import LABELS
from tests.support.waiting import eventually


def test_every_kind_of_container_and_every_attempt(cluster, archiver):
    pod = cluster.create_pod(
        "p", labels=LABELS, init_containers=["fetch"], containers=["main", "side"], restart_policy="OnFailure"
    )
    pod.add_ephemeral("debug")
    for container, text, code in [
        ("fetch", b"f\n", 0),
        ("side", b"s", 0),
        ("debug", b"d\n", 0),
        ("main", b"0\n", 1),
        ("main", b"1\n", 0),
    ]:
        attempt = pod.start(container)
        attempt.write(text)
        attempt.exit(code)
        archiver.has(text, container=container, attempt=attempt.number)
    entries = archiver.ended(logs=5)["logs"]
    assert [(log["container"], log["attempt"], log["exit_code"]) for log in entries[:2]] == [
        ("main", 0, 1),
        ("main", 1, 0),
    ]
    assert {log["completeness"] for log in entries} == {"complete"}
    assert [archiver.log(**query) for query in ({}, {"attempt": 0}, {"container": "side"})] == [b"1\n", b"0\n", b"s"]


@pytest.mark.parametrize(
    "text", [b"", b"\0\xff\r50%\n\n", b"x" * 5_000_000 + b"\nend", b"mine: rpc error: code = 1"], ids=len
)
def test_bytes_stay_as_written(cluster, serve, text):
    archiver = serve(kubelet_log_max_size="10Mi")
    attempt = cluster.create_pod("p", labels=LABELS).start("main")
    attempt.write(text)
    eventually(cluster.open_follows)
    attempt.exit()
    archiver.assert_whole(text)


def test_a_running_pod_that_is_deleted_keeps_its_last_words(cluster, begun, archiver):
    cluster.faults.exit_noticed_after = 1
    pod, attempt = begun()
    pod.request_deletion()
    attempt.write(b"stopping\n")
    attempt.exit(143)
    pod.remove()
    archiver.assert_whole(b"first\nstopping\n")
    eventually(lambda: archiver.ended()["deleted_at"])
    assert archiver.ended()["ended_by_deletion"]
    assert archiver.get("/e").json()["phase"] == "Stopped"


def test_a_force_deleted_pod_is_read_for_as_long_as_it_writes(begun, archiver):
    pod, attempt = begun()
    pod.remove(keep_files=True)
    eventually(lambda: archiver.pods()[0]["deleted_at"])
    attempt.write(b"still here\n")
    attempt.exit(137, report=False)
    assert archiver.result() == (b"first\nstill here\n", "unverified", [(2, "end_unseen")])


def test_a_successor_with_the_same_name_during_an_outage(cluster, begun, archiver):
    pod, attempt = begun()
    with cluster.faults.down():
        attempt.write(b"unseen\n")
        attempt.exit()
        pod.remove()
        successor = cluster.create_pod("p", labels=LABELS).start("main")
        successor.write(b"second\n")
        cluster.faults.compact()
    archiver.has(b"second\n")
    successor.exit()
    archiver.assert_whole(b"second\n")
    assert archiver.result(pod.uid) == (b"first\n", "unverified", [(1, "end_unseen")])
    assert archiver.ended(pod.uid)["phase"] == "Unknown"


def test_a_restart_that_is_not_reported_yet_adds_nothing_to_the_attempt_before(cluster, begun, archiver):
    pod, attempt = begun(restart_policy="OnFailure")
    asked, pod.delays_statuses = len(cluster.requests), True
    with cluster.faults.paused_logs():
        attempt.exit(1)
        again = pod.start("main")
        again.write(b"second\n")
    eventually(lambda: any("limitBytes" in path for path in cluster.requests[asked:]))
    pod.delays_statuses = False
    pod.report()
    archiver.has(b"second\n", attempt=1)
    eventually(lambda: archiver.pods()[0]["logs"][0]["completeness"] != "capturing")  # the next exit discards it
    again.exit()
    assert {log["completeness"] for log in archiver.ended(logs=2)["logs"]} == {"complete"}
    assert archiver.log(attempt=0) == b"first\n"


@pytest.mark.parametrize("last_reported", ["its start", "its end", "the next start"])
def test_with_statuses_far_behind_the_kubelet_a_successor_is_never_taken_for_complete(cluster, serve, last_reported):
    pod = cluster.create_pod("p", labels=LABELS, restart_policy="OnFailure")
    first = pod.start("main")
    first.write(b"first\n")
    pod.delays_statuses |= last_reported == "its start"
    first.exit(1)
    pod.delays_statuses |= last_reported == "its end"
    second = pod.start("main")
    second.write(b"second\n", timestamp=first.ending.at + 3 * 10**9)
    pod.delays_statuses = True
    second.exit(1)
    archiver = serve()
    eventually(lambda: sum("/log" in path for path in cluster.requests) > 2)
    pod.delays_statuses = False
    pod.report()
    pod.remove()
    entry = archiver.ended(logs=3)["logs"][0]  # it was removed while it could restart once more
    # Only where nothing at all has been reported is the successor read, and then that is said.
    taken = last_reported == "its start"
    assert (archiver.log(attempt=0), entry["completeness"]) == (b"second\n" if taken else b"", "unverified")
    assert ("foreign_lines" in [gap["reason"] for gap in entry["gaps"]]) == taken


@pytest.mark.parametrize(("is_forgotten", "phase"), [(False, "Succeeded"), (True, "Unknown")])
def test_a_pod_that_vanishes_between_two_processes(cluster, begun, archiver, is_forgotten, phase):
    pod, attempt = begun()
    archiver.stop()
    attempt.exit()
    pod.remove()
    if is_forgotten:
        cluster.faults.compact()
    archiver.start()
    assert archiver.result() == (b"first\n", "unverified", [(1, "end_unseen")])
    assert archiver.get("/e").json()["phase"] == phase


def test_a_pod_that_leaves_the_selector_has_not_been_deleted(cluster, serve):
    archiver = serve(selector="team=a")
    pod = cluster.create_pod("p", labels=LABELS | {"team": "a"})
    attempt = pod.start("main")
    eventually(cluster.open_follows)
    pod.relabel({})
    attempt.write(b"later\n")
    attempt.exit()
    archiver.assert_whole(b"later\n")
    eventually(lambda: archiver.ended()["phase"] == "Succeeded")
    assert archiver.ended()["deleted_at"] is None


def test_events_before_the_pod_after_it_and_past_their_expiry(cluster, archiver):
    job, stranger = cluster.owner("TFJob", "e"), cluster.owner("TFJob", "other")
    for owner in (job, stranger):
        cluster.event(owner, "Before", "a\0b")
    pod = cluster.create_pod("p", labels=LABELS, owner=job)
    pod.remove()
    eventually(lambda: archiver.pods()[0]["deleted_at"])
    for _ in range(3):
        cluster.event(pod, "After", "again")
    cluster.expire_events()
    cluster.event(job, "TFJobFailed", "")
    eventually(lambda: archiver.get("/e").json()["phase"] == "Failed")
    events = [(each["reason"], each["count"], each["message"]) for each in archiver.get("/e/events").json()["items"]]
    assert [event for event in events if event[0] in ("Before", "After")] == [
        ("Before", 1, "a\ufffdb"),
        ("After", 3, "again"),
    ]


@pytest.mark.parametrize(("silent_for", "completeness"), [(0, "complete"), (600, "unverified")])
def test_a_log_found_late_is_complete_only_if_its_first_timestamp_shows_so(cluster, serve, silent_for, completeness):
    attempt = cluster.create_pod("p", labels=LABELS).start("main", started_ago=600)
    attempt.write(b"x\n", timestamp=attempt.started_at + silent_for * 10**9)
    attempt.exit()
    assert serve().result() == (b"x\n", completeness, [(0, "late_start")] if silent_for else [])
