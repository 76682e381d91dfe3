import pytest

from tests.simulator.client import Client


@pytest.fixture
def api(cluster):
    with Client(cluster.url, "default", headers={"Authorization": f"Bearer {cluster.token}"}) as client:
        yield client
