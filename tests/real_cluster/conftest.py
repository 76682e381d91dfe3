import pytest


@pytest.fixture
def start(process, testbed, namespace):
    """Starts an archiver on the test's namespace of the real cluster."""

    def started(role="serve", *flags):
        return process(role, "--kubeconfig", testbed.kubeconfig, "--namespace", namespace.name, *flags)

    return started


@pytest.fixture
def servers(postgres_url, bucket):
    return "--database", postgres_url, "--storage", f"s3://{bucket.name}/logs"
