"""Drives real pods through the simulator's interface. Their containers run steps that appear in a host folder."""

import base64
import ssl

import yaml

from tests.simulator.client import Client
from tests.support.waiting import eventually

_OBEY = """cd /steps/$NAME
while :; do if [ -e next ]; then mv next now; . ./now; rm now; else sleep 0.02; fi; done"""


def real_client(namespace, folder):
    config = yaml.safe_load(namespace.testbed.kubeconfig.read_text())
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    identity = folder / "identity.pem"
    identity.write_bytes(base64.b64decode(user["client-certificate-data"]) + base64.b64decode(user["client-key-data"]))
    context = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
    # The testbed's certificates lack extensions that newer Pythons ask for.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.load_cert_chain(identity)
    return Client(cluster["server"], namespace.name, verify=context)


class RealCluster:
    def __init__(self, namespace, api, folder):
        self.namespace, self.api, self.folder = namespace, api, folder
        self.node, self.pod_logs = namespace.testbed.node, namespace.testbed.pod_logs

    def create_pod(self, name, labels=None, containers=("main",), init_containers=(), restart_policy="Never"):
        pod = RealPod(self, name)
        pod.uid = self.namespace.run(
            name,
            _OBEY,
            labels,
            containers=[pod.container(each) for each in containers],
            initContainers=[pod.container(each) for each in init_containers],
            volumes=[{"name": "steps", "hostPath": {"path": str(pod.steps)}}],
            restartPolicy=restart_policy,
        )
        eventually(lambda: "containerStatuses" in self.api.status(name), 60)
        return pod


class RealPod:
    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name
        self.steps = cluster.folder / name
        self._path = f"{cluster.api.prefix}/pods/{name}"
        self._attempts = {}

    @property
    def log_folder(self):
        return self.cluster.pod_logs / f"{self.cluster.namespace.name}_{self.name}_{self.uid}"

    def container(self, name):
        (self.steps / name).mkdir(parents=True)
        mounts = [{"name": "steps", "mountPath": "/steps"}]
        return self.cluster.namespace.container(_OBEY, name, {"NAME": name}, volumeMounts=mounts)

    def container_status(self, name):
        fields = self.cluster.api.status(self.name).items()
        statuses = (each for key, value in fields if key.endswith("Statuses") for each in value)
        return next((each for each in statuses if each["name"] == name), {"state": {}})

    def start(self, container="main"):
        attempt = self._attempts[container] = self._attempts.get(container, -1) + 1

        def running():
            status = self.container_status(container)
            return "running" in status["state"] and status["restartCount"] == attempt and status["containerID"]

        return RealRun(self, container, attempt, eventually(running, 90))

    def add_ephemeral(self, name):
        self._patch("/ephemeralcontainers", {"spec": {"ephemeralContainers": [self.container(name)]}})

    def relabel(self, labels):
        self._patch("", {"metadata": {"labels": {"$patch": "replace", **labels}}})

    def request_deletion(self, grace):
        self.cluster.api.http.delete(self._path, params={"gracePeriodSeconds": grace}).raise_for_status()

    def remove(self):
        self.request_deletion(0)

    def _patch(self, subresource, patch):
        headers = {"Content-Type": "application/strategic-merge-patch+json"}
        self.cluster.api.http.patch(self._path + subresource, json=patch, headers=headers).raise_for_status()


class RealRun:
    def __init__(self, pod, container, attempt, container_id):
        self._pod, self._container, self.container_id = pod, container, container_id
        self._steps = pod.steps / container
        self._live = pod.log_folder / container / f"{attempt}.log"

    def write(self, data, stream="stdout"):
        (self._steps / "data").write_bytes(data)
        self._step("cat data" if stream == "stdout" else "cat data >&2")
        eventually(lambda: not (self._steps / "next").exists() and not (self._steps / "now").exists())

    def rotate(self):
        """The file must be over the kubelet's limit."""
        eventually(lambda: self._live.exists() and list(self._live.parent.glob(f"{self._live.name}.*")), 60)

    def exit(self, code=0, report=True):
        def reported():
            status = self._pod.container_status(self._container)
            endings = (status[key].get("terminated", {}) for key in ("state", "lastState"))
            return any(ending.get("containerID") == self.container_id for ending in endings)

        self._step(f"exit {code}")
        if report:
            eventually(reported, 60)

    def _step(self, command):
        (self._steps / "draft").write_text(command)
        (self._steps / "draft").rename(self._steps / "next")
