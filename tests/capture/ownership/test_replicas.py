"""Several capturing processes on one PostgreSQL."""

import psycopg
import pytest

from tests.support.archivers import LABELS, numbers
from tests.support.waiting import eventually

NAMES = [f"p{n}" for n in range(16)]


@pytest.fixture
def start(process, cluster, postgres_url, tmp_path):
    shared = "--kubeconfig", cluster.kubeconfig, "--database", postgres_url, "--storage", tmp_path / "objects"
    return lambda role, *flags: process(role, *shared, *flags)


def count(postgres_url, query):
    with psycopg.connect(postgres_url) as connection:
        return connection.execute(query).fetchone()[0]


def write(archiver, runs, first, last):
    for attempt in runs.values():
        attempt.write(numbers(first, last))
    for name in runs:
        archiver.has(numbers(last, last), name)


@pytest.mark.parametrize("fate", ["kill", "pause", "stop"])
def test_two_replicas_share_the_pods_and_one_takes_over_from_the_other(cluster, start, postgres_url, fate):
    survivor, other = start("serve"), start("watch")
    heard = count(postgres_url, "SELECT max(seen_at) FROM workers")
    eventually(lambda: count(postgres_url, "SELECT min(seen_at) FROM workers") > heard + 10**9)
    runs = {name: cluster.create_pod(name, labels=LABELS).start("main") for name in NAMES}
    write(survivor, runs, 1, 10)
    assert count(postgres_url, "SELECT count(DISTINCT worker) FROM logs") == 2
    eventually(lambda: cluster.open_follows() == len(NAMES))
    getattr(other, fate)()
    write(survivor, runs, 11, 20)
    if fate == "pause":
        other.resume()
        eventually(lambda: "has passed to another writer" in other.output)
    write(survivor, runs, 21, 30)
    for attempt in runs.values():
        attempt.exit()
    for name in NAMES:
        survivor.assert_whole(numbers(1, 30), name)


def test_an_agent_takes_its_nodes_logs_and_a_watcher_takes_them_back(cluster, start):
    archiver = start("serve")
    runs = {"p": cluster.create_pod("p", labels=LABELS).start("main")}
    write(archiver, runs, 1, 10)
    agent = start("agent", "--node", cluster.node, "--pod-logs", cluster.pod_logs)
    write(archiver, runs, 11, 20)
    eventually(lambda: archiver.pods()[0]["logs"][0]["source"] == "node" and not cluster.open_follows())
    runs["p"].rotate()
    write(archiver, runs, 21, 30)
    agent.kill()
    write(archiver, runs, 31, 40)
    runs["p"].exit()
    archiver.assert_whole(numbers(1, 40))
    assert archiver.pods()[0]["logs"][0]["source"] == "api"
