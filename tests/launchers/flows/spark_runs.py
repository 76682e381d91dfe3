"""Submits the application twice in cluster mode, with no operator."""

import json
import re
import subprocess
from pathlib import Path

from common import IMAGE, KUBECONFIG, NAMESPACE, note

HOME = Path.home()
SERVER = re.search(r"server: (\S+)", Path(KUBECONFIG).read_text())[1]
SETTINGS = {
    "kubernetes.namespace": NAMESPACE,
    "kubernetes.container.image": IMAGE,
    "kubernetes.driver.master": SERVER,
    "kubernetes.driver.podTemplateFile": HOME / "driver.json",
    "kubernetes.executor.podTemplateFile": HOME / "executor.json",
    "executor.instances": 1,
    "task.maxFailures": 2,
    "ui.enabled": "false",
}

for role in "driver", "executor":
    container = {"name": f"spark-kubernetes-{role}", "command": ["sh", str(HOME / "spark_entry.sh")]}
    (HOME / f"{role}.json").write_text(
        json.dumps({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [container]}})
    )

for launch, failures in ("retried", 1), ("failed", 2):
    command = ["spark-submit", "--master", f"k8s://{SERVER}", "--deploy-mode", "cluster", "--name", "etl"]
    command += [word for key, value in SETTINGS.items() for word in ("--conf", f"spark.{key}={value}")]
    command += [f"local://{HOME}/spark_app.py", str(failures)]
    said = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False).stdout
    print(said)
    application, phase = re.findall(r"Application status for (\S+) \(phase: (\w+)\)", said)[-1]
    note(launch, phase == "Succeeded", application)
