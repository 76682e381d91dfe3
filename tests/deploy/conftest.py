import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import archiver
import archiver_api
from archiver.catalog.maintenance.schema import MIGRATIONS
from tests.support.archivers import free_port

DEPLOY = Path(__file__).parents[2] / "deploy"
CHART = DEPLOY / "helm" / "experiment-archiver"


class Chart:
    def __init__(self, testbed, namespace):
        self._testbed, self._namespace = testbed, namespace
        self.name = f"{namespace.name}-archiver"
        self.applied = []

    def helm(self, *args, values=None):
        command = ["helm", *args, CHART, "--namespace", self._namespace.name, "--values=-"]
        return subprocess.run(
            command, env=self._testbed.env, input=json.dumps(values or {}), capture_output=True, text=True
        )

    def render(self, values):
        result = self.helm("template", self._namespace.name, values=values)
        assert result.returncode == 0, result.stderr
        return [each for each in yaml.safe_load_all(result.stdout) if each]

    def apply(self, manifests, *flags):
        self._testbed.kubectl(
            "apply", "--validate=strict", "--filename=-", *flags, stdin=yaml.safe_dump_all(manifests).encode()
        )
        self.applied += [] if flags else manifests

    def run(self, values):
        """Applies the chart with this machine's Python in place of the image. Returns each component's port."""
        manifests, ports = self.render(values), {}
        for manifest in manifests:
            spec = manifest.get("spec", {})
            if template := spec.get("jobTemplate", {}).get("spec", spec).get("template"):
                component = template["metadata"]["labels"]["app.kubernetes.io/component"]
                ports[component] = self._fit_to_testbed(template["spec"])
        self.apply(manifests)
        return ports

    def _fit_to_testbed(self, pod):
        """Its pods have no network of their own, and its only image is busybox."""
        (container,), port = pod["containers"], free_port()
        code = [str(Path(package.__file__).parents[1]) for package in (archiver, archiver_api)]
        server = yaml.safe_load(self._testbed.kubeconfig.read_text())["clusters"][0]["cluster"]["server"]
        env = {"ARCHIVER_HOST": "127.0.0.1", "ARCHIVER_PORT": port, "PYTHONPATH": ":".join(code)}
        env |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": server.rpartition(":")[2]}
        container["env"] += [{"name": name, "value": str(value)} for name, value in env.items()]
        container |= {"image": self._testbed.image, "command": [sys.executable, "-m", "archiver"]}
        for each in container.get("ports", ()):
            each["containerPort"] = port
        for probe in (container[name] for name in container if name.endswith("Probe")):
            probe["httpGet"]["host"] = "127.0.0.1"
        own = [str(Path(package.__file__).parent) for package in (archiver, archiver_api)]
        folders = {"/usr", "/lib", "/lib64", sys.base_prefix, sys.prefix, str(MIGRATIONS), *own}
        for n, folder in enumerate(sorted(each for each in folders if Path(each).exists())):
            pod["volumes"].append({"name": f"host{n}", "hostPath": {"path": folder}})
            container["volumeMounts"].append({"name": f"host{n}", "mountPath": folder, "readOnly": True})
        pod["hostNetwork"] = True
        return port

    def output(self):
        return self._namespace.kubectl(
            "logs", "--prefix", "--tail=50", "--ignore-errors", "--selector=app.kubernetes.io/name"
        ).decode()


@pytest.fixture
def chart(testbed, namespace):
    made = Chart(testbed, namespace)
    yield made
    if made.applied:
        print(made.output(), namespace.kubectl("get", "pods,events").decode())
        testbed.kubectl(
            "delete",
            "--filename=-",
            "--wait=false",
            "--ignore-not-found",
            stdin=yaml.safe_dump_all(made.applied).encode(),
        )
