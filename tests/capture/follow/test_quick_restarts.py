"""A container that exits and is restarted within one second, so that no timestamp tells the two apart."""

import pytest

from archiver.errors import ClusterError
from archiver.kube.client import Cluster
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


def assert_nothing_is_taken(archiver):
    def first_log():
        return next((log for pod in archiver.pods() for log in pod["logs"] if log["completeness"] != "capturing"), None)

    log = eventually(first_log, 60)
    assert (log["attempt"], log["bytes"], log["completeness"]) == (0, 0, "unverified")
