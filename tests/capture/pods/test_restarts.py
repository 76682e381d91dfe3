"""Pods that come and go while the archiver is being restarted."""

import pytest
import sqlalchemy as sa

from archiver.catalog import Database
from archiver.catalog.tables import watch_positions
from archiver.times import HOUR
from tests.support.archivers import LABELS, command
from tests.support.waiting import eventually


def come_and_go(cluster, name="missed", code=1, **options):
    pod = cluster.create_pod(name, **{"labels": LABELS, **options})
    if owner := options.get("owner"):
        cluster.event(owner, "SuccessfulCreate", f"Created pod: {name}")
    pod.start().exit(code)
    pod.remove()


def outcome(archiver, experiment="e"):
    run = eventually(lambda: (found := archiver.get(f"/{experiment}").json())["finished_at"] and found)
    return run["phase"], run["completeness"], run["pod_count"], run["unseen_pods"]


@pytest.fixture
def restart(cluster, begun, archiver):
    """Stops the archiver, plays something, and starts it again. The pod `p` succeeds meanwhile, and stays."""

    def play(meanwhile, is_forgotten, **options):
        _, attempt = begun(**options)
        archiver.stop()
        meanwhile()
        attempt.exit()
        if is_forgotten:
            cluster.faults.compact()
        archiver.start()

    return play


def test_the_watch_goes_on_where_it_stood(cluster, archiver, restart):
    restart(lambda: come_and_go(cluster), is_forgotten=False)
    assert outcome(archiver) == ("Failed", "unverified", 2, 0)
    (log,) = archiver.ended("missed")["logs"]
    assert (log["exit_code"], [gap["reason"] for gap in log["gaps"]]) == (1, ["never_read"])


def test_a_whole_run_that_was_missed_is_listed(cluster, archiver, restart):
    restart(lambda: come_and_go(cluster, labels={"experiment-id": "other"}), is_forgotten=False)
    assert outcome(archiver, "other") == ("Failed", "unverified", 1, 0)
    assert outcome(archiver) == ("Succeeded", "complete", 1, 0)


def test_where_the_server_has_forgotten_that_place_the_events_tell(cluster, archiver, restart):
    restart(lambda: come_and_go(cluster), is_forgotten=True)
    assert outcome(archiver) == ("Unknown", "unverified", 1, 1)
    assert archiver.get("/e/logs").headers["Log-Completeness"] == "unverified"
    assert "1 more pod may have come and gone unseen" in archiver.get("/e/diagnosis").json()["summary"]
    assert b"1 more pod of this run" in command("logs", "e", "--server", archiver.url).stderr


def test_an_owner_that_reported_the_pod_names_its_run(cluster, archiver, restart):
    job, other = (cluster.owner("PyTorchJob", name) for name in ("e", "x"))

    def meanwhile():
        come_and_go(cluster, "worker", owner=job)
        come_and_go(cluster, "x-0", owner=other, labels={})
        come_and_go(cluster, "bare", labels={})

    restart(meanwhile, is_forgotten=True, owner=job)
    assert outcome(archiver) == ("Unknown", "unverified", 1, 1)


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_other_peoples_pods_raise_no_alarm(cluster, archiver, restart, is_forgotten):
    def meanwhile():
        come_and_go(cluster, "p-web", owner=cluster.owner("ReplicaSet", "web", "apps/v1"), labels={})
        come_and_go(cluster, "elsewhere", namespace="other", labels={})
        cluster.create_pod("stays").start()

    restart(meanwhile, is_forgotten)
    assert outcome(archiver) == ("Succeeded", "complete", 1, 0)


def test_the_same_holds_when_the_api_server_restarts(cluster, begun, archiver):
    _, attempt = begun()
    with cluster.faults.down():
        come_and_go(cluster)
        cluster.faults.compact()
    eventually(lambda: archiver.get("/e").json()["unseen_pods"] == 1)
    attempt.exit()
    assert outcome(archiver) == ("Unknown", "unverified", 1, 1)


def test_a_place_that_is_yet_to_come_counts_as_forgotten(cluster, archiver, restart):
    def meanwhile():
        with Database(archiver.settings.database_url).writing() as connection:
            connection.execute(watch_positions.update().values(version=str(10**9)))
        come_and_go(cluster)

    restart(meanwhile, is_forgotten=False)
    assert outcome(archiver) == ("Unknown", "unverified", 1, 1)


def test_a_deletion_that_is_reported_again_changes_nothing(cluster, begun, archiver, caplog):
    pod, attempt = begun()
    attempt.exit()
    archiver.ended()
    pod.remove()
    eventually(lambda: archiver.pods()[0]["deleted_at"])
    before = archiver.get("/e/pods/p").json()
    archiver.stop()
    with Database(archiver.settings.database_url).writing() as connection:
        connection.execute(watch_positions.update().values(version="1", watched_at=sa.text(f"watched_at - {HOUR}")))
    archiver.start()
    come_and_go(cluster, labels={"experiment-id": "later"})
    outcome(archiver, "later")
    assert (archiver.get("/e/pods/p").json(), "p/main (attempt 0) may lack" in caplog.text) == (before, False)
