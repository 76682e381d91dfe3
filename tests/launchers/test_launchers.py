"""Real launchers make the pods, and an archiver with no settings keeps their runs."""

import os
import re
import shutil
import socket
import sys
from collections import Counter
from pathlib import Path

import httpx
import pytest

from tests.launchers import recording
from tests.launchers.expected import RUNS, check_runs, place_of
from tests.launchers.launchpad import Launchpad
from tests.support.archivers import free_port, numbers
from tests.support.waiting import eventually

pytestmark = pytest.mark.timeout(1800)  # the first use installs the launcher


def airflow(pad, request):
    pad.env |= {
        "AIRFLOW_HOME": str(pad.folder),
        "AIRFLOW__CORE__DAGS_FOLDER": str(pad.folder / "airflow_dags.py"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__HOSTNAME_CALLABLE": "socket.gethostname",  # the default looks the name up
        "AIRFLOW__METRICS__OTEL_ON": "False",
        "AIRFLOW__METRICS__STATSD_ON": "False",
        "AIRFLOW__TRACES__OTEL_ON": "False",
        "AIRFLOW__SENTRY__SENTRY_ON": "False",
    }
    pad.run("airflow", "db", "migrate")
    pad.run("python", "airflow_dags.py")


def dagster(pad, request):
    pad.env |= {"DAGSTER_HOME": str(pad.folder), "DAGSTER_DISABLE_TELEMETRY": "1"}
    pad.lend_to_pods()
    pad.run("python", "dagster_runs.py")


def prefect(pad, request):
    port = free_port()
    api = f"http://127.0.0.1:{port}/api"
    pad.env |= {
        "PREFECT_API_URL": api,
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
        "PREFECT_SERVER_UI_ENABLED": "false",
        "PREFECT_WORKER_QUERY_SECONDS": "1",
        "PREFECT_INTEGRATIONS_KUBERNETES_OBSERVER_NAMESPACES": pad.namespace.name,
    }
    pad.lend_to_pods()
    pad.start("prefect", "server", "start", "--host", "127.0.0.1", "--port", port)
    eventually(lambda: httpx.get(f"{api}/health", trust_env=False).is_success, 180, retry_on=httpx.TransportError)
    # The worker makes the pool. Making it by command would ask the internet for the kinds of pool.
    pad.start("prefect", "worker", "start", "--pool=pool", "--type=kubernetes", "--install-policy=never")
    eventually(lambda: httpx.get(f"{api}/work_pools/pool", trust_env=False).json().get("base_job_template"), 180)
    pad.run("python", "prefect_runs.py")


def metaflow(pad, request):
    bucket = request.getfixturevalue("bucket")
    pad.env |= bucket.env | {
        "METAFLOW_DEFAULT_DATASTORE": "s3",
        "METAFLOW_DEFAULT_METADATA": "local",
        "METAFLOW_DATASTORE_SYSROOT_S3": f"s3://{bucket.name}/metaflow",
        "METAFLOW_S3_ENDPOINT_URL": bucket.env["AWS_ENDPOINT_URL"],
        "METAFLOW_KUBERNETES_NAMESPACE": pad.namespace.name,
        "METAFLOW_KUBERNETES_CONTAINER_IMAGE": pad.env["IMAGE"],
        "METAFLOW_SKIP_INSTALL_DEPENDENCIES": "1",
    }
    pad.lend_to_pods()
    pad.run("python", "metaflow_runs.py")


def spark(pad, request):
    if not shutil.which("java", path=pad.env["PATH"]):
        pytest.skip("Spark needs Java 17 or later, as /usr/bin/java")
    pad.env["SPARK_LOCAL_IP"] = "127.0.0.1"
    pad.lend_to_pods()
    pad.run("python", "spark_runs.py")


@pytest.mark.parametrize("launch", [airflow, dagster, prefect, metaflow, spark])
def test_each_launch_is_one_run_with_whole_logs(launch, request, process, testbed, namespace, tmp_path):
    launcher = launch.__name__
    with Launchpad(launcher, namespace, tmp_path / "home") as pad:
        archiver = process("serve", "--kubeconfig", testbed.kubeconfig, "--namespace", namespace.name)
        with recording.watching(namespace, tmp_path / "pods") as seen:
            launch(pad, request)
            eventually(lambda: all(pod["status"]["phase"] in ("Succeeded", "Failed") for pod in seen()), 90)
            made, launches = seen(), pad.launches()
    if os.environ.get("RECORD"):
        private = tmp_path, pad.venv.parent, sys.base_prefix, Path.cwd(), f'"{socket.gethostname()}"'
        eventually(lambda: all(run["finished_at"] for run in archiver.get("").json()["items"]))
        places = [
            (pod["uid"], run["id"]) for run in archiver.get("").json()["items"] for pod in archiver.pods(run["id"])
        ]
        endings = {uid: recording.endings_in(archiver.log(uid, experiment)) for uid, experiment in places}
        recording.save(launcher, launches, made, endings, pad.env, (*private, testbed.env["AWS_SECRET_ACCESS_KEY"]))

    found = eventually(lambda: check_runs(archiver, launcher, launches))
    assert {pod["uid"] for _, pods in found.values() for pod in pods} == {pod["metadata"]["uid"] for pod in made}
    for name, (run, with_spare) in found.items():
        pods = RUNS[launcher][name].without_spare(with_spare)
        # A spare that is deleted while it is being created has a gap, because nobody can tell whether it ran.
        assert run["completeness"] == "complete" or pods != with_spare, name
        assert {log["completeness"] for pod in pods for log in pod["logs"]} == {"complete"}, name
        logs = {pod["uid"]: archiver.log(pod["uid"], run["id"]) for pod in pods}
        archived = Counter((work_in(logs[pod["uid"]]), *place_of(pod)) for pod in pods)
        assert archived == Counter(RUNS[launcher][name].pods), name
        for pod in pods:
            if not pod["deleted_at"]:
                assert logs[pod["uid"]] == namespace.kubectl("logs", pod["name"]), pod["name"]


def work_in(log):
    """The title of the step's work, of which every line must be there. The launcher's own lines may lie between."""
    if not (title := re.search(rb"^work: (.*)\n", log, re.MULTILINE)):
        return None
    assert b"".join(re.findall(rb"^\d+\n", log, re.MULTILINE)) == numbers(1, 500)
    return title[1].decode()
