"""Streams and watches that are cut, hang or are refused."""

import asyncio
import contextlib
import os
import random
import threading
from datetime import timedelta

import pytest

from archiver.capture.logapi.follower import ApiFollower
from archiver.errors import ClusterError
from archiver.kube.client import Cluster
from archiver.times import now
from tests.capture.conftest import quick_hangs
from tests.support.archivers import LABELS, numbers
from tests.support.waiting import eventually, until_later, until_the_next_second


@contextlib.contextmanager
def late_reconnect(monkeypatch):
    """Holds up a follower's next connection, as a busy watcher would. The event says that a follower is waiting."""
    waiting, released, read = threading.Event(), threading.Event(), ApiFollower._read

    async def read_late(follower):
        waiting.set()
        await asyncio.to_thread(released.wait)
        return await read(follower)

    monkeypatch.setattr(ApiFollower, "_read", read_late)
    try:
        yield waiting
    finally:
        released.set()


@pytest.mark.parametrize("seed", range(3))
def test_cut_again_and_again_among_lines_that_look_alike(cluster, serve, seed):
    choose, archiver = random.Random(seed), serve(kubelet_log_max_size="10Mi")
    cluster.faults.zone_offset = timedelta(hours=seed * 5.5)
    attempt, text = cluster.create_pod("p", labels=LABELS).start("main"), b"first\n"
    attempt.write(text)
    archiver.has(text)
    for _ in range(8):
        eventually(cluster.open_follows)
        for _ in range(3):
            part = choose.choice([b"same\n", b"same\n" * 3000, b"y" * 50_000, b"\n"])
            attempt.write(part, timestamp=now() - choose.choice([0, 10**7]))
            text += part
        cluster.faults.cut(clean=choose.random() < 0.5)
        if choose.random() < 0.25:
            archiver.stop()
            archiver.start()
    attempt.exit()
    archiver.assert_whole(text)


def test_a_clean_end_while_the_container_runs_is_not_its_end(cluster, begun, archiver):
    pod, attempt = begun()
    cluster.faults.kubelet_down = True
    asked = len(cluster.requests)
    cluster.faults.cut(clean=True, watches=False)
    eventually(lambda: sum("/log" in path for path in cluster.requests[asked:]) > 1)
    attempt.write(b"unseen\n")
    attempt.exit()
    pod.remove()
    assert archiver.result() == (b"first\n", "unverified", [(1, "end_unseen")])


def test_a_replay_that_is_cut_after_the_exit_does_not_pass_for_a_log_that_is_gone(cluster, begun, archiver):
    _, attempt = begun()
    attempt.write(b"same\nsame\n", timestamp=now())  # such an end cannot be found again from the last two lines
    archiver.has(b"same\nsame\n")
    with cluster.faults.paused_logs(follows_only=True):
        asked = len(cluster.requests)
        cluster.faults.cut(clean=True, watches=False)
        eventually(lambda: any("limitBytes" in path for path in cluster.requests[asked:]))
        attempt.write(b"last\n")
        attempt.exit()
        eventually(lambda: archiver.pods()[0]["phase"] == "Succeeded")
        cluster.faults.cut(clean=True, watches=False)
    archiver.assert_whole(b"first\nsame\nsame\nlast\n")


def test_a_log_ends_with_a_gap_if_its_file_has_lost_the_last_stored_line(cluster, begun, archiver):
    _, attempt = begun()
    size = attempt.files.path.stat().st_size
    attempt.write(b"second\n")
    archiver.has(b"second\n")
    cluster.faults.kubelet_down = True
    cluster.faults.cut(watches=False)
    attempt.exit()
    os.truncate(attempt.files.path, size)
    eventually(lambda: archiver.pods()[0]["phase"] == "Succeeded")
    cluster.faults.kubelet_down = False
    assert archiver.result() == (b"first\nsecond\n", "unverified", [(2, "resume_failed")])


def test_an_answer_of_the_restarted_container_leads_to_a_read_of_the_previous_log(
    cluster, begun, archiver, monkeypatch
):
    pod, attempt = begun(restart_policy="OnFailure")
    cluster.faults.hang(logs=False)
    with late_reconnect(monkeypatch) as waiting:
        cluster.faults.cut(clean=True, watches=False)
        eventually(waiting.is_set)
        attempt.write(b"last\n")
        attempt.exit(1, report=False)
        pod.start("main").write(b"next\n")
    eventually(lambda: archiver.pods()[0]["logs"][0]["completeness"] != "capturing", 60)
    assert archiver.log(attempt=0) == b"first\nlast\n"


@pytest.mark.parametrize("clean", [False, True])
def test_a_stream_that_was_cut_does_not_confirm_a_read_that_was_cut_at_the_same_line(
    cluster, begun, archiver, monkeypatch, clean
):
    _, attempt = begun()
    with late_reconnect(monkeypatch) as waiting:
        cluster.faults.cut(clean=clean, watches=False)
        eventually(waiting.is_set)
        attempt.write(b"last\n")
        cluster.faults.cuts_after = [len(b"2026-01-31T12:00:00.000000000Z first\n")]
        attempt.exit()
        eventually(lambda: archiver.pods()[0]["phase"] == "Succeeded")
    archiver.assert_whole(b"first\nlast\n")


def test_a_cut_in_the_second_of_the_exit_gives_a_gap_if_the_pod_is_gone_before_the_reconnect(
    cluster, begun, archiver, monkeypatch
):
    pod, attempt = begun()
    with late_reconnect(monkeypatch) as waiting:
        until_the_next_second()
        cluster.faults.cut(clean=True, watches=False)
        eventually(waiting.is_set)
        attempt.write(b"unseen\n")
        attempt.exit()
        until_later(0.5)  # as long as a real cluster takes at the least
        pod.remove()
    assert archiver.result() == (b"first\n", "unverified", [(1, "end_unseen")])


def test_a_silent_log_that_ends_before_its_exit_is_reported_is_asked_for_again_at_once(cluster, archiver):
    attempt = (pod := cluster.create_pod("p", labels=LABELS)).start("main")
    eventually(cluster.open_follows)
    until_later(1)
    until_the_next_second()
    attempt.exit(report=False)
    until_later(0.8)  # less than a follower waits for a status
    pod.report()
    pod.remove()
    archiver.assert_whole(b"")


@pytest.mark.timings(log_refused_timeout=60)
def test_a_refusal_while_the_container_runs_does_not_make_a_cut_the_end(cluster, begun, archiver, monkeypatch):
    _, attempt = begun()
    plain_open, refusals = Cluster.open, []

    async def refuse(self, path, *args, **options):
        if path.endswith("/log"):
            refusals.append(path)
            raise ClusterError("pod does not exist", 404)
        return await plain_open(self, path, *args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Cluster, "open", refuse)
        until_the_next_second()
        cluster.faults.cut(clean=True, watches=False)
        eventually(lambda: refusals)
        until_later(0.4)
        attempt.write(b"last\n")
        attempt.exit()
        until_later(0.5)
    archiver.assert_whole(b"first\nlast\n")


@pytest.mark.timings(quiet_log_interval=3600, young_log_timeout=0)
def test_a_cut_is_noticed_while_a_logs_lines_are_left_to_collect(cluster, serve):
    archiver = serve(kubelet_log_max_size="10Mi")
    attempt = cluster.create_pod("p", labels=LABELS).start("main")
    attempt.write(b"first\n")
    eventually(cluster.open_follows)
    cluster.create_pod("q", labels=LABELS)
    eventually(lambda: archiver.get("/e/pods/q"))
    asked = len(cluster.requests)
    cluster.faults.cut(clean=True, watches=False)
    eventually(lambda: any("follow=true" in path for path in cluster.requests[asked:]), 20)
    attempt.exit()
    archiver.assert_whole(b"first\n")


def test_a_log_gets_a_gap_if_its_pod_ends_and_leaves_while_the_reconnect_is_throttled(cluster, begun, archiver):
    pod, attempt = begun()
    cluster.faults.throttle(1, 2)
    cluster.faults.cut(clean=True, watches=False)
    eventually(lambda: not cluster.faults.throttles_left)
    attempt.write(b"unseen\n")
    attempt.exit()
    eventually(lambda: archiver.pods()[0]["phase"] == "Succeeded")
    pod.remove()
    assert archiver.result() == (b"first\n", "unverified", [(1, "end_unseen")])


@pytest.mark.timings(kubelet_unavailable_timeout=0.3, stream_silence_timeout=0.5)
@pytest.mark.parametrize("node", ["refuses", "leaves the stream open", "never answers"])
def test_the_log_of_a_pod_that_stays_terminating_on_a_dead_node_is_closed(cluster, begun, archiver, node, monkeypatch):
    monkeypatch.setattr("archiver.capture.logapi.requests.READ_TIMEOUT", 0.2)
    pod, _ = begun()
    cluster.faults.kubelet_down = node != "never answers"
    with cluster.faults.paused_logs():
        (cluster.faults.hang if node == "leaves the stream open" else cluster.faults.cut)(watches=False)
        pod.request_deletion(grace=0)
        assert archiver.result() == (b"first\n", "unverified", [(1, "end_unseen")])


@pytest.mark.timings(kubelet_unavailable_timeout=0)
def test_a_kubelet_is_waited_for_until_its_pods_grace_is_over(cluster, begun, archiver):
    pod, attempt = begun()
    pod.request_deletion(grace=3600)
    eventually(lambda: archiver.pods()[0]["deletion_requested_at"])
    cluster.faults.kubelet_down, asked = True, len(cluster.requests)
    cluster.faults.cut(watches=False)
    eventually(lambda: sum("/log" in path for path in cluster.requests[asked:]) > 2)
    cluster.faults.kubelet_down = False
    attempt.write(b"second\n")
    archiver.has(b"second\n")
    attempt.exit()
    archiver.assert_whole(b"first\nsecond\n")


def test_a_kubelet_that_crashes_just_after_the_deletion_while_the_stream_is_behind(cluster, serve):
    archiver, text = serve(kubelet_log_max_size="1Gi"), numbers(1, 40_000, 100)
    cluster.faults.read_rate = 1_500_000
    pod = cluster.create_pod("p", labels=LABELS)
    attempt = pod.start("main")
    eventually(cluster.open_follows)
    attempt.write(text)
    attempt.exit()
    pod.remove(keep_files=True)
    eventually(lambda: len(archiver.log()) > 500_000)
    cluster.faults.cut(clean=True, watches=False)
    stored, completeness, _ = archiver.result()
    assert (text.startswith(stored), completeness) == (True, "unverified" if len(stored) < len(text) else "complete")


@quick_hangs
def test_a_stream_and_a_watch_that_hang_without_closing(cluster, begun, archiver):
    _, attempt = begun()
    cluster.faults.hang()
    attempt.write(b"second\n")
    archiver.has(b"second\n")
    attempt.exit()
    archiver.assert_whole(b"first\nsecond\n")


@quick_hangs
def test_a_silent_container_is_not_taken_for_a_hang(cluster, begun):
    begun()
    eventually(lambda: sum("tailLines=1" in path for path in cluster.requests) >= 2)
    assert sum("follow=true" in path for path in cluster.requests) == 1


def test_a_node_out_of_inotify_instances_is_polled(cluster, begun, archiver, caplog):
    cluster.faults.inotify_exhausted = True
    _, attempt = begun()
    eventually(lambda: sum("follow=true" in path for path in cluster.requests) > 3)
    assert "refused" not in caplog.text
    attempt.write(b"y" * 30_000)
    eventually(lambda: len(archiver.log()) > 16_000)
    attempt.write(b"\nlast")
    attempt.exit()
    archiver.assert_whole(b"first\n" + b"y" * 30_000 + b"\nlast")


def test_an_api_server_that_restarts_and_has_forgotten_the_watchs_place(cluster, begun, archiver):
    _, attempt = begun()
    with cluster.faults.down():
        attempt.write(numbers(1, 50))
        attempt.exit()
        cluster.create_pod("q", labels=LABELS)
        cluster.faults.compact()
    archiver.assert_whole(b"first\n" + numbers(1, 50))
    eventually(lambda: [pod["name"] for pod in archiver.pods()] == ["p", "q"])


def test_retry_after_is_honoured(cluster, begun, archiver):
    _, attempt = begun()
    cluster.faults.throttle(6, retry_after=1)
    cluster.faults.cut()
    attempt.write(b"second\n")
    archiver.has(b"second\n")
    attempt.exit()
    archiver.assert_whole(b"first\nsecond\n")
    assert (cluster.faults.throttles_left, cluster.faults.too_soon) == (0, [])


@pytest.mark.parametrize("kubeconfig", ["kubeconfig", "exec_kubeconfig"])
def test_a_token_that_expires_is_fetched_anew(cluster, serve, kubeconfig):
    archiver = serve(kubeconfig=getattr(cluster, kubeconfig))
    cluster.faults.rotate_token()
    cluster.faults.cut()
    attempt = cluster.create_pod("p", labels=LABELS).start("main")
    attempt.write(b"x\n")
    attempt.exit()
    archiver.assert_whole(b"x\n")


@pytest.mark.parametrize("has_exited", [False, True])
def test_replays_that_end_cleanly_before_the_last_stored_line_double_nothing(cluster, begun, archiver, has_exited):
    _, attempt = begun()
    attempt.write(text := numbers(1, 3000), timestamp=now())
    archiver.has(text)
    timestamp = len(b"2026-01-31T12:00:00.000000000Z ")
    if has_exited:
        archiver.stop()
    cluster.faults.cuts_after = [6 * timestamp + len(b"first\n" + numbers(1, 5))] * 4
    if has_exited:
        attempt.exit()
        assert archiver.start().result() == (b"first\n" + text, "unverified", [(3001, "resume_failed")])
        return
    cluster.faults.cut(clean=True, watches=False)
    eventually(lambda: not cluster.faults.cuts_after)
    attempt.write(b"last\n")
    attempt.exit()
    archiver.assert_whole(b"first\n" + text + b"last\n")
