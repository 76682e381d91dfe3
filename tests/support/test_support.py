"""A helper that broke silently would make the tests that rest on it pass for nothing."""

import importlib
import os
import pkgutil
import socket
from pathlib import Path

import boto3
import psycopg
import pytest

import benchmarks
from tests.support.relay import HOST, Relay
from tests.support.waiting import eventually


@pytest.fixture
def server():
    with socket.create_server((HOST, 0)) as listening:
        listening.settimeout(30)
        yield listening


@pytest.fixture
def relay(server):
    with Relay(server.getsockname()[1]) as running:
        yield running


@pytest.fixture
def connect(request, server, relay):
    def both_ends():
        ends = socket.create_connection((HOST, relay.port)), server.accept()[0]
        for end in ends:
            end.settimeout(30)
            request.addfinalizer(end.close)
        ends[0].sendall(b"ping")
        assert ends[1].recv(4) == b"ping"
        return ends

    return both_ends


def assert_silent(end):
    end.settimeout(0.3)
    with pytest.raises(TimeoutError):
        end.recv(1)
    end.settimeout(30)


def test_a_relay_carries_a_close_and_a_cut_ends_both_sides(relay, connect):
    near, far = connect()
    far.sendall(b"bye")
    far.close()
    assert near.makefile("rb").read() == b"bye"
    near, far = connect()
    relay.cut()
    assert near.recv(1) == far.recv(1) == b""
    eventually(lambda: relay.connections == 0)


def test_a_relay_that_is_down_drops_new_connections(relay, connect):
    with relay.down(), socket.create_connection((HOST, relay.port), 30) as refused:
        assert (refused.recv(1), relay.refused) == (b"", 1)
    connect()


def test_a_frozen_relay_holds_bytes_and_a_frozen_connection_hides_even_a_close(relay, connect):
    near, far = connect()
    with relay.frozen():
        far.sendall(b"late")
        assert_silent(near)
    assert near.recv(4) == b"late"
    relay.freeze()
    far.close()
    connect()
    assert_silent(near)


def test_eventually_retries_and_then_gives_up():
    answers = iter([None, 0, "there"])
    assert eventually(lambda: next(answers)) == "there"
    with pytest.raises(AssertionError, match=r"still gives \[\]"):
        eventually(list, timeout=0)


def test_a_test_sees_no_credentials_of_the_user(tmp_path_factory):
    assert Path.home().is_relative_to(tmp_path_factory.getbasetemp())
    assert not Path(os.environ["KUBECONFIG"]).exists()
    assert os.environ["AWS_EC2_METADATA_DISABLED"] == "true"
    assert boto3.Session().get_credentials() is None


def test_the_testbed_gives_a_namespace_a_database_and_a_bucket(request, testbed, namespace, postgres_url, bucket):
    assert request.node.get_closest_marker("testbed")
    for service in ("apiserver", "kubelet", "minio", "postgres"):
        testbed.wait_until_ready(service)
    uid = namespace.run("p", "echo $WORD", env={"WORD": "hello"})
    assert namespace.wait("p", "Succeeded")["metadata"]["uid"] == uid
    assert namespace.kubectl("logs", "p") == b"hello\n"
    namespace.delete("p", force=True)
    assert namespace.kubectl("get", "pods", "--output=name") == b""
    with psycopg.connect(postgres_url) as connection:
        assert connection.execute("SELECT count(*) FROM pg_stat_user_tables").fetchone() == (0,)
    bucket.client.put_object(Bucket=bucket.name, Key="a/b", Body=b"c")
    assert bucket.keys() == ["a/b"]


def test_every_benchmark_can_be_imported():
    """They are too slow for the tests, so a renamed module would otherwise break them unnoticed."""
    names = [each.name for each in pkgutil.iter_modules(benchmarks.__path__) if each.name != "__main__"]
    modules = [importlib.import_module(f"benchmarks.{name}") for name in names]
    assert sum(hasattr(module, "measure") for module in modules) >= 9
