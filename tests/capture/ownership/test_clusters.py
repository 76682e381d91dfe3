"""Watchers of two clusters on one archive."""

import pytest

from archiver.errors import SettingsError
from archiver.simulator.cluster import SimulatedCluster
from tests.support.archivers import LABELS
from tests.support.waiting import eventually


@pytest.fixture
def other(tmp_path_factory):
    with SimulatedCluster(tmp_path_factory.mktemp("other")) as simulated:
        yield simulated


def finished(cluster, text):
    attempt = cluster.create_pod("p", labels=LABELS).start()
    attempt.write(text)
    attempt.exit()


@pytest.mark.parametrize("told_by", ["UID", "name"])
def test_a_wrong_context_harms_nothing(cluster, other, serve, database_url, tmp_path, told_by):
    archive = {"database": database_url, "data_dir": tmp_path / "data"}
    if told_by == "name":
        other.faults.forbid("get", "namespaces")
    archiver = serve(**archive)
    attempt = cluster.create_pod("p", labels=LABELS).start()
    attempt.write(b"one\n")
    archiver.has(b"one\n")
    archiver.stop()

    # The pod that is gone from here shows when the comparison after a list has been made.
    elsewhere = {"kubeconfig": other.kubeconfig, "cluster": "west" if told_by == "name" else None, **archive}
    stranger, gone = serve(**elsewhere), other.create_pod("gone", labels=LABELS)
    eventually(lambda: stranger.get("/e/pods/gone"))
    stranger.stop()
    gone.remove()
    stranger.start()
    eventually(lambda: stranger.get("/e/pods/gone").json()["deleted_at"])
    (pod,) = stranger.pods(run=1)
    assert (pod["phase"], pod["deleted_at"], pod["logs"][0]["completeness"]) == ("Running", None, "capturing")
    stranger.stop()

    attempt.write(b"two\n")
    archiver.start()
    attempt.exit()
    eventually(lambda: archiver.get("/e", run=1).json()["completeness"] == "complete")
    assert archiver.log(run=1) == b"one\ntwo\n"


def test_two_clusters_are_captured_at_once(cluster, other, serve, postgres_url, tmp_path):
    archive = {"database": postgres_url, "storage": str(tmp_path / "objects")}
    east, _ = serve(cluster="east", **archive), serve(kubeconfig=other.kubeconfig, cluster="west", **archive)
    for each, text in ((cluster, b"east\n"), (other, b"west\n")):
        finished(each, text)
        eventually(lambda: east.log() == text and east.get("/e").json()["completeness"] == "complete")  # noqa: B023
    assert [east.log(run=number) for number in (1, 2)] == [b"east\n", b"west\n"]


def test_a_name_that_is_taken_stops_the_start(other, serve, tmp_path):
    serve(cluster="east", data_dir=tmp_path / "data").stop()
    with pytest.raises(SettingsError, match="belongs to another cluster"):
        serve(kubeconfig=other.kubeconfig, cluster="east", data_dir=tmp_path / "data")


@pytest.mark.parametrize(("name", "phase_meanwhile"), [(None, "Running"), ("shared", "Unknown")])
def test_a_log_goes_on_after_a_start_on_another_cluster_with_namespaced_rights(
    cluster, other, serve, database_url, tmp_path, name, phase_meanwhile
):
    """Without a name their addresses tell them apart. Under one name, the pod is taken for gone and then taken back."""
    archive = {"database": database_url, "data_dir": tmp_path / "data", "cluster": name}
    for each in (cluster, other):
        each.faults.forbid("get", "namespaces")
    archiver = serve(**archive)
    attempt = cluster.create_pod("p", labels=LABELS, restart_policy="OnFailure").start()
    attempt.write(b"one\n")
    archiver.has(b"one\n")
    archiver.stop()

    stranger = serve(kubeconfig=other.kubeconfig, **archive)
    if name:
        eventually(lambda: stranger.get("/e").json()["finished_at"])
    assert stranger.get("/e").json()["phase"] == phase_meanwhile
    stranger.stop()

    attempt.write(b"two\n")
    archiver.start()
    archiver.has(b"two\n")
    attempt.exit()
    archiver.assert_whole(b"one\ntwo\n")
    eventually(lambda: archiver.get("/e").json()["phase"] == "Succeeded")
