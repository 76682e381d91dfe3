"""Real Kubernetes, PostgreSQL and MinIO, from `testbed/testbed`, for the tests, the campaign and the benchmarks.

Each user gets a namespace, a database and a bucket of its own, which are removed after it.
"""

import contextlib
import json
import os
import secrets
import shlex
import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import urlsplit

import boto3
import httpx
import psycopg
import pytest
import yaml

from archiver.times import now, parse_time
from tests.support.waiting import eventually

SCRIPT = Path(__file__).parents[2] / "testbed" / "testbed"
NODE, SECOND_NODE = "localhost", "second"


def _unique_name():
    return f"test{secrets.token_hex(5)}"


def _output(*command, env=None, stdin=None):
    done = subprocess.run(command, env={**os.environ, **(env or {})}, input=stdin, capture_output=True, check=False)
    assert done.returncode == 0, f"{shlex.join(map(str, command))}: {done.stderr.decode(errors='replace')}"
    return done.stdout


class Testbed:
    """`env` has only the testbed's own variables, and is not put into this process's environment."""

    __test__ = False

    def __init__(self):
        _output(SCRIPT, "up")
        assignments = (word.split("=", 1) for word in shlex.split(_output(SCRIPT, "env").decode()) if word != "export")
        self.env = {name: Template(value).substitute(os.environ) for name, value in assignments}
        self.kubeconfig, self.pod_logs = Path(self.env["KUBECONFIG"]), Path(self.env["TESTBED_POD_LOGS"])
        self.image, self.node = self.env["TESTBED_IMAGE"], NODE
        self.second_pod_logs = Path(self.env["TESTBED_SECOND_POD_LOGS"])

    def kubectl(self, *args, stdin=None):
        return _output("kubectl", *args, env=self.env, stdin=stdin)

    @property
    def api_port(self):
        return urlsplit(yaml.safe_load(self.kubeconfig.read_text())["clusters"][0]["cluster"]["server"]).port

    @property
    def admin_tls(self):
        """For requests to the API server or the kubelet, with all rights."""
        folder = self.pod_logs.parent
        tls = ssl.create_default_context(cafile=folder / "ca.crt")
        tls.load_cert_chain(folder / "admin.crt", folder / "admin.key")
        return tls

    @contextlib.contextmanager
    def second_node(self):
        """Gives what a pod's spec needs to run there. Its kubelet, runtime and containers are one service."""
        try:
            _output(SCRIPT, "join")
            yield {"nodeSelector": {"kubernetes.io/hostname": SECOND_NODE}, "tolerations": [{"key": "testbed/second"}]}
        finally:
            _output(SCRIPT, "leave")

    def define(self, api_version, kind):
        """Installs a custom resource that takes any content, in place of its operator's own definition."""
        (group, version), plural = api_version.split("/"), f"{kind.lower()}s"
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}}
        spec["versions"] = [{"name": version, "served": True, "storage": True, "schema": schema}]
        definition = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
        definition["metadata"] = {
            "name": f"{plural}.{group}",
            "annotations": {"api-approved.kubernetes.io": "unapproved"},
        }
        self.kubectl("apply", "--server-side", "--filename=-", stdin=json.dumps(definition).encode())
        eventually(lambda: f'"{plural}"'.encode() in self.kubectl("get", "--raw", f"/apis/{api_version}"))

    def stop(self, service):
        """Kills the service and keeps it down."""
        _output(SCRIPT, "stop", service)

    def start(self, service):
        _output(SCRIPT, "start", service)
        self.wait_until_ready(service)

    @contextlib.contextmanager
    def stopped(self, service):
        self.stop(service)
        try:
            yield
        finally:
            self.start(service)

    def wait_until_ready(self, service):
        """For the services that are not named here, it waits only for the API server."""
        began = now()

        def ready():
            match service:
                case "postgres":
                    return self.sql("SELECT 1")
                case "minio":
                    return httpx.get(f"{self.env['AWS_ENDPOINT_URL']}/minio/health/cluster").is_success
                case "kubelet":
                    lease = json.loads(self.kubectl("--namespace=kube-node-lease", "get", "lease", NODE, "-ojson"))
                    return parse_time(lease["spec"]["renewTime"]) > began
                case _:
                    return self.kubectl("get", "--raw", "/readyz")

        eventually(ready, 90, retry_on=(AssertionError, psycopg.OperationalError, httpx.TransportError))

    def sql(self, statement):
        with psycopg.connect(self.env["TESTBED_POSTGRES"], autocommit=True) as connection:
            return connection.execute(statement).statusmessage

    def pooled(self, url):
        """The same database behind PgBouncer."""
        return url.replace(f":{urlsplit(url).port}/", f":{urlsplit(self.env['TESTBED_POOLER']).port}/")

    @property
    def s3_env(self):
        return {name: value for name, value in self.env.items() if name.startswith("AWS_")}

    @contextlib.contextmanager
    def new_namespace(self, wait_for_removal=False):
        made = Namespace(self, _unique_name())
        self.kubectl("create", "namespace", made.name)
        try:
            # Pods are refused until the controller manager has made this account.
            eventually(lambda: made.get("default", "serviceaccount"), 60)
            yield made
        finally:
            made.kubectl("delete", "pods", "--all", "--grace-period=1", "--wait=false")
            self.kubectl("delete", "namespace", made.name, f"--wait={wait_for_removal}")

    @contextlib.contextmanager
    def new_database(self):
        """Gives its URL."""
        name = _unique_name()
        self.sql(f"CREATE DATABASE {name}")
        try:
            yield f"{self.env['TESTBED_POSTGRES'].rpartition('/')[0]}/{name}"
        finally:
            self.sql(f"DROP DATABASE {name} WITH (FORCE)")

    @contextlib.contextmanager
    def new_bucket(self):
        session = boto3.Session(
            self.env["AWS_ACCESS_KEY_ID"], self.env["AWS_SECRET_ACCESS_KEY"], region_name="us-east-1"
        )
        with contextlib.closing(session.client("s3", endpoint_url=self.env["AWS_ENDPOINT_URL"])) as client:
            made = Bucket(_unique_name(), self.s3_env, client)
            client.create_bucket(Bucket=made.name)
            try:
                yield made
            finally:
                made.remove()


@dataclass
class Namespace:
    testbed: Testbed
    name: str

    def kubectl(self, *args, stdin=None):
        return self.testbed.kubectl("--namespace", self.name, *args, stdin=stdin)

    def create(self, manifest):
        """The object as the server stored it."""
        return json.loads(self.kubectl("create", "--filename=-", "--output=json", stdin=json.dumps(manifest).encode()))

    def get(self, name, kind="pod"):
        return json.loads(self.kubectl("get", kind, name, "--output=json"))

    def container(self, script, name="main", env=None, **fields):
        variables = [{"name": key, "value": value} for key, value in (env or {}).items()]
        return {"name": name, "image": self.testbed.image, "command": ["sh", "-c", script], "env": variables} | fields

    def run(self, name, script, *details, **spec):
        """Creates such a pod as `manifest` describes, and returns its UID."""
        return self.create(self.manifest(name, script, *details, **spec))["metadata"]["uid"]

    def manifest(self, name, script, labels=None, annotations=None, env=None, owner=None, **spec):
        """A pod whose container `main` runs the shell script. `spec` overrides."""
        defaults = {
            "containers": [self.container(script, env=env)],
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 2,
        }
        metadata = {"name": name, "labels": labels, "annotations": annotations, "ownerReferences": owner and [owner]}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": defaults | spec}

    def wait(self, name, *phases, timeout=120):
        """The pod, once it is in one of the phases."""

        def reached():
            pod = self.get(name)
            assert pod["status"]["phase"] in phases, pod["status"]
            return pod

        return eventually(reached, timeout)

    def set_status(self, owner, status):
        """Plays the operator of a custom resource."""
        self.kubectl("patch", owner["kind"], owner["name"], "--type=merge", f"--patch={json.dumps({'status': status})}")

    def delete(self, *names, force=False, wait=True):
        self.kubectl("delete", "pod", *names, f"--wait={wait}", *(("--force", "--grace-period=0") if force else ()))

    @property
    def flags(self):
        """Those with which a watcher or an agent captures this namespace."""
        return "--namespace", self.name, "--node", self.testbed.node, "--pod-logs", self.testbed.pod_logs


@dataclass
class Bucket:
    name: str
    env: dict
    client: Any

    def keys(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name)
        return [item["Key"] for page in pages for item in page.get("Contents", ())]

    def remove(self):
        for key in self.keys():
            self.client.delete_object(Bucket=self.name, Key=key)
        self.client.delete_bucket(Bucket=self.name)


@pytest.fixture(scope="session")
def testbed():
    """It stays up afterwards, for the next run."""
    return Testbed()


@pytest.fixture
def namespace(testbed):
    with testbed.new_namespace() as made:
        yield made


@pytest.fixture
def postgres_url(testbed):
    with testbed.new_database() as url:
        yield url


@pytest.fixture
def bucket(testbed, monkeypatch):
    """A new bucket. Its `env` is also set in this process, for the length of the test."""
    for name, value in testbed.s3_env.items():
        monkeypatch.setenv(name, value)
    with testbed.new_bucket() as made:
        yield made
