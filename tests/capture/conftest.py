import pytest

from archiver.capture.follow.logapi import follower, reading
from archiver.cluster import watch
from tests.support.archivers import LABELS

MAX_SIZE = 40_000


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(reading, "OLD_FILE_SILENCE", 1)
    monkeypatch.setattr(follower, "REFUSAL_PATIENCE", 1)
    monkeypatch.setattr(follower, "STATUS_DELAYS", (0.5, 2, 2))


@pytest.fixture
def _quick_hangs(monkeypatch):
    monkeypatch.setattr(reading, "HANG_TIMEOUT", 1)
    monkeypatch.setattr(watch, "WATCH_SECONDS", 1)


@pytest.fixture
def serve(threaded, cluster):
    return lambda **given: threaded(**{"kubeconfig": cluster.kubeconfig, "kubelet_log_max_size": MAX_SIZE, **given})


@pytest.fixture
def archiver(serve):
    return serve()


@pytest.fixture
def begun(cluster, archiver):
    """A pod `p` whose first line is stored."""

    def begin(**options):
        pod = cluster.create_pod("p", labels=LABELS, **options)
        run = pod.start("main")
        run.write(b"first\n")
        archiver.has(b"first\n")
        return pod, run

    return begin
