"""A container that exits and is restarted within one second, so that no timestamp tells the two apart."""

import asyncio
import threading
from unittest.mock import AsyncMock

import pytest

from archiver.capture.logapi.requests import LogRequests
from archiver.errors import ClusterError
from archiver.kube.client import Cluster
from archiver.runtime.timings import Timings
from archiver.times import SECOND
from tests.support.archivers import LABELS
from tests.support.waiting import eventually, until_the_next_second


@pytest.mark.parametrize("last_reported", ["its end", "the next start"])
def test_the_restarts_lines_are_not_taken_for_the_first_attempts(cluster, serve, last_reported):
    pod = cluster.create_pod("p", labels=LABELS, restart_policy="OnFailure")
    until_the_next_second()
    (first := pod.start()).write(b"first\n")
    first.exit(1)
    pod.delays_statuses = last_reported == "its end"
    second = pod.start()
    second.write(b"second\n", timestamp=first.ending.at // SECOND * SECOND + SECOND - 1)
    if last_reported == "the next start":
        pod.delays_statuses = True
        second.exit(1)  # in back-off, the previous log is this one too
    assert_nothing_is_taken(serve())


@pytest.mark.parametrize("refusals", [0, 2])
def test_a_restart_that_prints_before_its_reported_start_is_told_apart(cluster, serve, monkeypatch, refusals):
    plain_open, left = Cluster.open, [ClusterError("too many requests", 429)] * refusals

    async def throttle_the_newest(self, path, query=None, *args, **options):
        if left and path.endswith("/log") and not query.get("previous") and "limitBytes" in query:
            raise left.pop()
        return await plain_open(self, path, query, *args, **options)

    monkeypatch.setattr(Cluster, "open", throttle_the_newest)
    pod = cluster.create_pod("p", labels=LABELS, restart_policy="OnFailure")
    until_the_next_second()
    (first := pod.start()).write(b"first\n")
    first.exit(1)
    until_the_next_second()
    second = pod.start()
    second.write(b"second\n", timestamp=second.started_at // SECOND * SECOND - 1)
    pod.delays_statuses = True
    second.exit(1)
    assert_nothing_is_taken(serve())


@pytest.mark.parametrize("writer", ["the restart", "the attempt"])
def test_a_previous_log_that_outlives_the_exit_is_taken_only_on_the_kubelets_word(cluster, serve, monkeypatch, writer):
    pod = cluster.create_pod("p", labels=LABELS, restart_policy="OnFailure")
    until_the_next_second()
    first = pod.start()
    second_of_exit = first.started_at // SECOND * SECOND

    def write_late(attempt):
        attempt.write(b"one\n", timestamp=second_of_exit + SECOND - 1)
        attempt.write(b"two\n", timestamp=second_of_exit + SECOND * 3 // 2)

    if writer == "the attempt":
        write_late(first)
    first.exit(1)
    restart = pod.start()
    if writer == "the attempt":
        restart.write(b"restart\n", timestamp=second_of_exit + 2 * SECOND)
        log = ended_log_of(serve(), 0)
        assert (log["bytes"], log["completeness"]) == (len(b"one\ntwo\n"), "unverified")
    else:
        write_late(restart)
        pod.delays_statuses = True
        restart.exit(1)  # in back-off, the previous log is this one too
        monkeypatch.setattr(LogRequests, "heads", AsyncMock(return_value=None))  # as once its container is removed
        assert_nothing_is_taken(serve())


@pytest.fixture
def requests_may_go(monkeypatch):
    """No request for a log is sent until this is set."""
    plain_open, allowed = Cluster.open, threading.Event()

    async def held(self, path, *args, **options):
        while path.endswith("/log") and not allowed.is_set():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        return await plain_open(self, path, *args, **options)

    monkeypatch.setattr(Cluster, "open", held)
    return allowed


def crash(cluster, archiver, attempt):
    """Returns a pod whose last status shows this attempt's failure but no back-off, and the time of that failure."""
    pod = cluster.create_pod("p", labels=LABELS, restart_policy="OnFailure")
    eventually(archiver.pods)
    until_the_next_second()
    for _ in range(attempt):
        pod.start().exit(1)
    (own := pod.start(report=False)).write(b"own\n")
    own.exit(1, report=False)
    pod.edit(lambda _: None)
    pod.delays_statuses = True
    return pod, own.ending.at


@pytest.mark.parametrize("timings", [Timings(stream_silence_timeout=3)])
@pytest.mark.parametrize(
    ("attempt", "restart_has_ended", "then"),
    [
        *((*case, then) for case in [(0, True), (1, False), (1, True)] for then in ("catch up", "delete by force")),
        (1, False, "rotate and catch up"),
        (1, True, "restart again"),
    ],
)
def test_a_restart_that_the_kubelet_cannot_tell_apart_is_never_complete(
    cluster, serve, requests_may_go, attempt, restart_has_ended, then
):
    pod, exited_at = crash(cluster, archiver := serve(), attempt)
    (restart := pod.start()).write(b"restart\n", timestamp=exited_at // SECOND * SECOND + SECOND - 1)
    if restart_has_ended:
        restart.exit(1)
    requests_may_go.set()
    eventually(lambda: log_of(archiver, attempt).get("bytes"), 60)
    if then == "rotate and catch up":
        restart.rotate()
    if then == "delete by force":
        pod.remove()
    else:
        pod.delays_statuses = False
        pod.start() if then == "restart again" else pod.report()
    assert "foreign_lines" in [gap["reason"] for gap in ended_log_of(archiver, attempt)["gaps"]]


@pytest.mark.parametrize("timings", [Timings(log_refused_timeout=2)])
def test_a_removed_first_attempt_does_not_make_its_restart_the_first(cluster, serve, requests_may_go):
    pod, exited_at = crash(cluster, archiver := serve(), 0)
    (restart := pod.start()).write(b"restart\n", timestamp=exited_at // SECOND * SECOND + SECOND - 1)
    restart.exit(0)
    requests_may_go.set()
    assert_nothing_is_taken(archiver)


@pytest.mark.parametrize("timings", [Timings()])
def test_the_previous_log_is_the_restarts_once_a_second_restart_has_begun(cluster, serve, requests_may_go):
    pod = cluster.create_pod("p", labels=LABELS, restart_policy="OnFailure")
    eventually((archiver := serve()).pods)
    until_the_next_second()
    (first := pod.start(report=False)).write(b"first\n")
    first.exit(1, report=False)
    (restart := pod.start()).write(b"restart\n", timestamp=first.ending.at // SECOND * SECOND + SECOND - 1)
    pod.delays_statuses = True
    restart.exit(1)
    pod.start()
    requests_may_go.set()
    eventually(lambda: log_of(archiver, 0).get("bytes"), 60)
    pod.delays_statuses = False
    pod.report()
    assert "foreign_lines" in [gap["reason"] for gap in ended_log_of(archiver, 0)["gaps"]]


@pytest.mark.parametrize("then", ["nothing", "it backs off", "it restarts"])
@pytest.mark.parametrize("attempt", [0, 1])
def test_an_attempt_that_printed_in_the_second_of_its_exit_is_complete(cluster, serve, requests_may_go, attempt, then):
    pod, _ = crash(cluster, archiver := serve(), attempt)
    requests_may_go.set()
    eventually(lambda: log_of(archiver, attempt).get("bytes"), 60)
    pod.delays_statuses = False
    if then == "it backs off":
        pod.report()
    elif then == "it restarts":
        pod.start().write(b"restart\n")
    log = ended_log_of(archiver, attempt)
    assert (log["bytes"], log["completeness"]) == (len(b"own\n"), "complete")


def log_of(archiver, attempt):
    return next((log for pod in archiver.pods() for log in pod["logs"] if log["attempt"] == attempt), {})


def ended_log_of(archiver, attempt):
    return eventually(lambda: (log := log_of(archiver, attempt)).get("completeness") != "capturing" and log, 60)


def assert_nothing_is_taken(archiver):
    log = ended_log_of(archiver, 0)
    assert (log["attempt"], log["bytes"], log["completeness"]) == (0, 0, "unverified")
