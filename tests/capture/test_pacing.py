"""A quiet log's lines collect until someone reads it, or it ends."""

import pytest

from tests.support.archivers import LABELS, numbers
from tests.support.waiting import eventually

pytestmark = pytest.mark.timings(quiet_log_interval=3600, young_log_timeout=0)


def logged(archiver, pod="p"):
    return archiver.get(f"/e/pods/{pod}").json()["logs"][0]


@pytest.fixture(params=["api", "node"])
def quiet(request, serve, cluster):
    """A log with a line that waits. A later pod has been stored, so the line would have been too."""
    archiver = serve(kubelet_log_max_size=10 << 20)
    if request.param == "node":
        serve(role="agent", server=archiver.url, node=cluster.node, pod_logs=cluster.pod_logs)
    pod = cluster.create_pod("p", labels=LABELS)
    attempt = pod.start("main")
    eventually(lambda: logged(archiver)["source"] == request.param)
    for name in ("q", "r"):
        attempt.write(f"before {name}\n".encode())
        cluster.create_pod(name, labels=LABELS)
        eventually(lambda name=name: archiver.get(f"/e/pods/{name}"))
    assert logged(archiver)["lines"] < 2
    return archiver, pod, attempt


def test_a_reader_gets_the_lines_that_have_collected_and_the_next(quiet):
    archiver, _, attempt = quiet
    archiver.has(b"before q\nbefore r\n")
    attempt.write(b"next\n")
    archiver.has(b"next\n")


def test_a_reader_on_another_replica_counts_too(quiet, threaded):
    threaded("api", data_dir=quiet[0].settings.data_dir).has(b"before r\n")


@pytest.mark.parametrize("ending", ["exit", "deletion"])
def test_the_end_is_not_delayed_and_is_whole(cluster, quiet, ending):
    cluster.faults.exit_noticed_after = 1
    archiver, pod, attempt = quiet
    attempt.write(numbers(1, 20))
    attempt.exit()
    if ending != "exit":
        pod.remove()
    archiver.assert_whole(b"before q\nbefore r\n" + numbers(1, 20))
