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


@pytest.fixture
def own(testbed, namespace):
    """Installs the kind if need be, and creates one. Returns a reference to it."""

    def create(api_version, kind, name, owner=None, annotations=None, **fields):
        if api_version != "apps/v1":
            testbed.define(api_version, kind)
        metadata = {"name": name, "ownerReferences": owner and [owner], "annotations": annotations}
        made = namespace.create({"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields})
        return {
            "apiVersion": api_version,
            "kind": kind,
            "name": name,
            "uid": made["metadata"]["uid"],
            "controller": True,
        }

    return create
