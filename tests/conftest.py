import pytest

from archiver.demo.cluster import SimulatedCluster
from tests.support.isolation import isolate
from tests.support.testbed import bucket, namespace, postgres_url, testbed

__all__ = ["bucket", "namespace", "postgres_url", "testbed"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Runs before `-m` selects. A test that asks for a fixture with `getfixturevalue` needs the marker by hand."""
    for item in items:
        if "testbed" in item.fixturenames:
            item.add_marker(pytest.mark.testbed)


@pytest.fixture(scope="session", autouse=True)
def _isolated_run(tmp_path_factory):
    """Covers the fixtures that outlive a test."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        isolate(monkeypatch, tmp_path_factory.mktemp("user"))
        yield


@pytest.fixture(autouse=True)
def _isolated_test(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        isolate(monkeypatch, tmp_path_factory.mktemp("user"))
        yield


@pytest.fixture
def cluster(tmp_path_factory):
    with SimulatedCluster(tmp_path_factory.mktemp("cluster")) as simulated:
        yield simulated
