"""Runs the jobs: some in this process, and one through Dagster's run launcher for Kubernetes."""

import json
import os
import subprocess
import uuid
from pathlib import Path

from common import IMAGE, KUBECONFIG, NAMESPACE, note, until
from dagster import DagsterInstance
from dagster_jobs import OF_OPS

HOME = os.environ["DAGSTER_HOME"]
INSTANCE = {
    "telemetry": {"enabled": False},
    # The usual coordinator queues runs for a daemon.
    "run_coordinator": {"module": "dagster.core.run_coordinator", "class": "DefaultRunCoordinator"},
}
LAUNCHER = {
    "job_image": IMAGE,
    "job_namespace": NAMESPACE,
    "service_account_name": "default",
    "instance_config_map": "kube-root-ca.crt",  # any will do, since the pods have the real home folder
    "dagster_home": HOME,
    "load_incluster_config": False,
    "kubeconfig_file": KUBECONFIG,
}


def launch_in_pods(launch, failures, **settings):
    run_launcher = {"module": "dagster_k8s", "class": "K8sRunLauncher", "config": LAUNCHER | settings}
    Path(HOME, "dagster.yaml").write_text(json.dumps(INSTANCE | {"run_launcher": run_launcher}))
    run_id, config = str(uuid.uuid4()), json.dumps({"ops": {"fit": {"config": {"failures": failures}}}})
    command = ["dagster", "job", "launch", "--module-name=dagster_jobs", "--attribute=in_pods"]
    subprocess.run([*command, f"--run-id={run_id}", f"--config-json={config}"], check=True)
    with DagsterInstance.get() as instance:
        run = until(lambda: instance.get_run_by_id(run_id), lambda run: run.is_finished)
    note(launch, run.is_success, run_id)


for launch, job in OF_OPS.items():
    result = job.execute_in_process(raise_on_error=False)
    note(launch, result.success, result.run_id)
launch_in_pods("executor retried", failures=1)
launch_in_pods("executor failed", failures=2, fail_pod_on_run_failure=True)
launch_in_pods("executor failed quietly", failures=2)
