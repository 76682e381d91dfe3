"""One run of the campaign."""

import contextlib
import itertools
import json
import random
import secrets
import threading
import time
from urllib.parse import urlsplit

import boto3
import yaml

from tests.campaign.faults import Faults
from tests.campaign.judging import judge_pod
from tests.campaign.truth import Truth
from tests.campaign.workloads import WORKLOADS
from tests.support.archivers import Process
from tests.support.relay import Relay
from tests.support.testbed import Namespace
from tests.support.waiting import eventually

_AT_ONCE = 14
_FEWEST_FAULTS = 5
_ENDINGS = {"deleted after its end": 6, "deleted while it runs": 3, "deleted by force": 1}


def run_campaign(testbed, folder, seed, logs, calm=6):
    """Returns the findings, the number of pods that ran and were never seen, and the faults staged.

    `folder` must be on the file system of the testbed's pod logs.
    """
    name = f"campaign{secrets.token_hex(4)}"
    with contextlib.ExitStack() as stack:
        namespace = _prepare(stack, testbed, name)
        api, watchers, agent, links = _start_archivers(stack, testbed, name, folder)
        truth = stack.enter_context(Truth(testbed.pod_logs, name, folder / "truth"))
        faults = Faults(random.Random(seed), testbed, watchers, agent, links)
        pods = _Pods(
            namespace,
            random.Random(f"pods {seed}"),
            lambda: len(truth.keys) >= logs and faults.staged.total() >= _FEWEST_FAULTS,
        )
        thread = threading.Thread(target=pods.run, daemon=True)
        thread.start()
        while thread.is_alive():
            thread.join(calm)
            if thread.is_alive():
                faults.stage_one()
        with contextlib.suppress(AssertionError):  # a log that stays open is reported as a fault
            eventually(lambda: api.get("/e").json()["finished_at"], 120)
        findings, unseen = _judge(api, truth, pods.workloads)
        assert not [each.output for each in (api, *watchers, agent) if "Traceback" in each.output]
        return findings, unseen, faults.staged


def _prepare(stack, testbed, name):
    testbed.kubectl("create", "namespace", name)
    stack.callback(testbed.kubectl, "delete", "namespace", name, "--wait=false")
    testbed.sql(f"CREATE DATABASE {name}")
    stack.callback(testbed.sql, f"DROP DATABASE {name} WITH (FORCE)")
    keys = testbed.env["AWS_ACCESS_KEY_ID"], testbed.env["AWS_SECRET_ACCESS_KEY"]
    storage = boto3.Session(*keys, region_name="us-east-1").client("s3", endpoint_url=testbed.env["AWS_ENDPOINT_URL"])
    storage.create_bucket(Bucket=name)
    return Namespace(testbed, name)


def _start_archivers(stack, testbed, name, folder):
    config = yaml.safe_load(testbed.kubeconfig.read_text())
    cluster = config["clusters"][0]["cluster"]
    addresses = {
        "apiserver": cluster["server"],
        "postgres": testbed.env["TESTBED_POSTGRES"],
        "minio": testbed.env["AWS_ENDPOINT_URL"],
    }
    links = {service: stack.enter_context(Relay(urlsplit(url).port)) for service, url in addresses.items()}
    cluster["server"] = f"https://127.0.0.1:{links['apiserver'].port}"
    (folder / "kubeconfig").write_text(json.dumps(config))
    env = {key: value for key, value in testbed.env.items() if key.startswith("AWS_")}
    env["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{links['minio'].port}"
    flags = [
        "--database",
        f"postgresql://postgres@127.0.0.1:{links['postgres'].port}/{name}",
        "--storage",
        f"s3://{name}",
    ]
    flags += [
        "--kubeconfig",
        folder / "kubeconfig",
        "--namespace",
        name,
        "--node",
        testbed.node,
        "--pod-logs",
        testbed.pod_logs,
    ]
    api, *watchers, agent = processes = [
        Process(folder / f"{role}{n}", role, flags, env) for n, role in enumerate(("api", "watch", "watch", "agent"))
    ]
    for each in processes:
        stack.callback(each.kill)
        each.start()
    agent.stop()
    return api, watchers, agent, links


class _Pods:
    """Keeps some pods running, and deletes each as an operator would. Names are used again."""

    def __init__(self, namespace, choose, enough):
        self._namespace, self._choose, self._enough = namespace, choose, enough
        self._fates = {}
        self.workloads = {}

    def run(self):
        while True:
            with contextlib.suppress(AssertionError):  # the API server is away
                present = json.loads(self._namespace.kubectl("get", "pods", "--output=json"))["items"]
                if self._enough() and not present:
                    return
                self._delete_due(present)
                taken = {pod["metadata"]["name"] for pod in present}
                free = (name for n in range(_AT_ONCE) if (name := f"p{n}") not in taken)
                for name in itertools.islice(free, 0 if self._enough() else 3):
                    self._create(name)
            time.sleep(0.5)

    def _create(self, name):
        choose = self._choose
        (workload,) = choose.choices(WORKLOADS, [each.weight for each in WORKLOADS])
        (ending,) = choose.choices(list(_ENDINGS), list(_ENDINGS.values()))
        natural = ending == "deleted after its end" and workload.restart_policy == "Never"
        due = time.monotonic() + (120 if natural else choose.uniform(3, 20))
        uid = self._namespace.run(
            name, workload.command(), {"experiment-id": "e"}, restartPolicy=workload.restart_policy
        )
        self.workloads[uid], self._fates[uid] = workload.name, (due, ending == "deleted by force")

    def _delete_due(self, present):
        for pod in present:
            due, force = self._fates.get(pod["metadata"]["uid"], (0, False))
            over = pod["status"]["phase"] in ("Succeeded", "Failed") or time.monotonic() > due
            if over and "deletionTimestamp" not in pod["metadata"]:
                self._namespace.delete(pod["metadata"]["name"], force=force, wait=False)


def _judge(api, truth, workloads):
    findings, judged, cursor, run_verdict = [], set(), {}, api.get("/e").json()["completeness"]
    while True:
        page = api.get("/e/pods", limit=1000, **cursor).json()
        for pod in page["items"]:
            judged.add(uid := pod["uid"])
            stored = {log["attempt"]: api.log(uid, attempt=log["attempt"]) for log in pod["logs"]}
            written = {attempt: truth.text((each, attempt)) for each, attempt in truth.keys if each == uid}
            findings += judge_pod(pod, run_verdict, stored, written, workloads.get(uid, "?"))
        if not page["next_cursor"]:
            return findings, len({uid for uid, _ in truth.keys} - judged)
        cursor = {"cursor": page["next_cursor"]}
