"""The chart's workloads, running for real under the chart's own RBAC and security contexts."""

import psycopg
import pytest

from tests.support.archivers import LABELS, Api, numbers
from tests.support.routes import bearer
from tests.support.waiting import eventually


@pytest.mark.usefixtures("_volume")
def test_one_pod_with_a_volume(chart, namespace):
    api = Api(chart.run({"settings": {"experiment_label": [namespace.name], "platform": ["none"]}})["server"])
    namespace.kubectl("rollout", "status", f"deployment/{chart.name}", "--timeout=120s")
    namespace.run("p", "seq 100", {namespace.name: "e"})
    assert api.request("").status_code == 401
    api.http.headers.update(bearer(namespace.kubectl("create", "token", chart.name).decode().strip()))
    api.assert_whole(numbers(1, 100))
    namespace.delete("p")
    namespace.kubectl("delete", "pod", "--selector=app.kubernetes.io/component=server")
    eventually(api.is_ready, 90)
    api.assert_whole(numbers(1, 100))


def test_replicas_an_agent_with_its_own_role_and_the_jobs(chart, namespace, replicated, agent_url, bucket):
    namespace.kubectl("create", "secret", "generic", "tokens", "--from-literal=token=t")
    ports = chart.run(
        {
            **replicated,
            "namespaces": [namespace.name],
            "auth": {"mode": "token", "existingSecret": "tokens"},
            "retention": {"cronJob": True, "age": "1s", "schedule": "0 0 29 2 *"},
        }
    )
    for workload in ("deployment/{}-api", "deployment/{}-watcher", "daemonset/{}-agent"):
        namespace.kubectl("rollout", "status", workload.format(chart.name), "--timeout=150s")
    api = Api(ports["api"])
    api.http.headers.update(bearer("t"))
    namespace.run("p", "seq 100; sleep 3", LABELS)
    api.assert_whole(numbers(1, 100))
    assert api.pods()[0]["logs"][0]["source"] == "node"
    eventually(lambda: any(key.endswith(".log.zst") for key in bucket.keys()))

    forbidden = (
        "DELETE FROM logs",
        "SELECT * FROM signing_key",
        "SELECT data FROM blocks",
        "UPDATE experiments SET pinned = false",
    )
    for statement in (*forbidden, "ALTER TABLE logs ADD x int"):
        with psycopg.connect(agent_url) as connection, pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute(statement)

    namespace.kubectl("create", "job", "now", f"--from=cronjob/{chart.name}-prune")
    namespace.kubectl("wait", "job/now", "--for=condition=Complete", "--timeout=90s")
    left = [f"_removed/{namespace.name}/e_run-1.json", "archive.json", "heartbeat.json"]
    assert (api.get("").json()["items"], bucket.keys()) == ([], left)
    assert b"WARNING" not in namespace.kubectl("logs", f"daemonset/{chart.name}-agent").partition(b"is ready")[2]
