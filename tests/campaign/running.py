"""One run of the campaign."""

import contextlib
import json
import random
import threading
import time
from functools import partial
from urllib.parse import urlsplit

import httpx
import yaml

from tests.campaign.faults import Faults
from tests.campaign.judging import judge_pod
from tests.campaign.truth import Truth
from tests.campaign.workloads import WORKLOADS
from tests.support.archivers import LABELS, Processes
from tests.support.relay import Relay
from tests.support.waiting import eventually

AT_ONCE = 14
_FEWEST_FAULTS = 5
_LIGHT = {"hostNetwork": True, "automountServiceAccountToken": False}  # so that a pod takes less CPU to start
_ENDINGS = {"deleted after its end": 6, "deleted while it runs": 3, "deleted by force": 1}


def run_campaign(testbed, folder, seed, logs, calm=6, steady_agent=False, at_once=AT_ONCE):
    """Returns the findings, the number of pods that wrote something and were never seen, and the faults staged.

    `folder` must be on the file system of the testbed's pod logs. A `steady_agent` stays up through all the faults.
    """
    with contextlib.ExitStack() as stack:
        namespace, processes = stack.enter_context(testbed.new_namespace()), Processes(folder)
        api, watchers, agent, links = _start_archivers(stack, processes, namespace, folder)
        if not steady_agent:
            agent.stop()
        truth = stack.enter_context(Truth(testbed.pod_logs, namespace.name, folder / "truth"))
        faults = Faults(random.Random(seed), testbed, watchers, None if steady_agent else agent, links)
        pods = _Pods(
            namespace,
            random.Random(f"pods {seed}"),
            at_once,
            lambda: len(truth.keys) >= logs and faults.staged.total() >= _FEWEST_FAULTS,
        )
        thread = threading.Thread(target=pods.run, daemon=True)
        thread.start()
        while thread.is_alive():
            thread.join(calm)
            if thread.is_alive():
                faults.stage_one()
        if steady_agent:
            _wait_for(lambda: not truth.has_folders, 120)  # only their removal rules out a further attempt
            _wait_for(lambda: api.get("/e").json()["completeness"] == "complete", 15)
            assert agent.running, agent.output
        _wait_for(lambda: api.get("/e").json()["finished_at"], 120)
        if agent.running:  # or it might reopen a log while that is being judged
            agent.stop()
            _wait_for(lambda: api.get("/e").json()["finished_at"], 60)
        findings, unseen = _judge(api, truth, pods.workloads, folder)
        assert not processes.tracebacks()
        return findings, unseen, faults.staged


def _wait_for(condition, timeout):
    with contextlib.suppress(AssertionError):  # the judge reports what has not come about
        eventually(condition, timeout)


def _start_archivers(stack, processes, namespace, folder):
    """They reach the API server, the database and the storage through links that can be cut."""
    testbed = namespace.testbed
    database, bucket = stack.enter_context(testbed.new_database()), stack.enter_context(testbed.new_bucket())
    config = yaml.safe_load(testbed.kubeconfig.read_text())
    cluster = config["clusters"][0]["cluster"]
    addresses = {"apiserver": cluster["server"], "postgres": database, "minio": bucket.env["AWS_ENDPOINT_URL"]}
    links = {service: stack.enter_context(Relay(urlsplit(url).port)) for service, url in addresses.items()}
    relayed = {name: url.replace(f":{urlsplit(url).port}", f":{links[name].port}") for name, url in addresses.items()}
    cluster["server"] = relayed["apiserver"]
    (folder / "kubeconfig").write_text(json.dumps(config))
    env = {**bucket.env, "AWS_ENDPOINT_URL": relayed["minio"]}
    flags = "--database", relayed["postgres"], "--storage", f"s3://{bucket.name}", "--kubeconfig", folder / "kubeconfig"
    stack.enter_context(processes)  # after what they use, so that they end first
    # Linux shares the CPU among sessions. Each archiver gets its own, as each container has.
    start = partial(processes.start, env=env, under=["setsid"])
    api, *watchers = (start(role, *flags, *namespace.flags) for role in ("api", "watch", "watch"))
    # The agent sends to one of the watchers, so the faults that kill or pause that one are its server's too.
    links["the agent's server"] = server = stack.enter_context(Relay(watchers[0].port))
    agent = start("agent", "--server", f"http://127.0.0.1:{server.port}", *flags[-2:], *namespace.flags)
    return api, watchers, agent, links


class _Pods:
    """Keeps some pods running, and deletes each as an operator would. Names are used again.

    It asks the API server itself, because kubectl would take a good part of the machine's CPU.
    """

    def __init__(self, namespace, choose, at_once, enough):
        self._namespace, self._choose, self._enough = namespace, choose, enough
        self._names = [f"p{n}" for n in range(at_once)]
        self._url = f"https://127.0.0.1:{namespace.testbed.api_port}/api/v1/namespaces/{namespace.name}/pods"
        self._http = httpx.Client(verify=namespace.testbed.admin_tls, timeout=30, trust_env=False)
        self._fates = {}
        self.workloads = {}

    def run(self):
        with self._http:
            while True:
                with contextlib.suppress(httpx.HTTPError):  # the API server is unavailable
                    present = self._http.get(self._url).raise_for_status().json()["items"]
                    if self._enough() and not present:
                        return
                    self._delete_due(present)
                    taken = {pod["metadata"]["name"] for pod in present}
                    for name in [] if self._enough() else [each for each in self._names if each not in taken][:3]:
                        self._create(name)
                time.sleep(0.7)

    def _create(self, name):
        choose = self._choose
        (workload,) = choose.choices(WORKLOADS, [each.weight for each in WORKLOADS])
        (ending,) = choose.choices(list(_ENDINGS), list(_ENDINGS.values()))
        natural = ending == "deleted after its end" and workload.restart_policy == "Never"
        due = time.monotonic() + (120 if natural else choose.uniform(3, 20))
        pod = self._namespace.manifest(
            name, workload.command(), LABELS, restartPolicy=workload.restart_policy, **_LIGHT
        )
        uid = self._http.post(self._url, json=pod).raise_for_status().json()["metadata"]["uid"]
        self.workloads[uid], self._fates[uid] = workload.name, (due, ending == "deleted by force")

    def _delete_due(self, present):
        for pod in present:
            due, force = self._fates.get(pod["metadata"]["uid"], (0, False))
            over = pod["status"]["phase"] in ("Succeeded", "Failed") or time.monotonic() > due
            if over and "deletionTimestamp" not in pod["metadata"]:
                self._http.delete(
                    f"{self._url}/{pod['metadata']['name']}", params={"gracePeriodSeconds": 0} if force else {}
                )


def _with_texts(api, pod):
    """A watcher that was paused may still add to a log that another has closed. Then the pod is read again."""
    stored = {log["attempt"]: api.log(pod["uid"], attempt=log["attempt"]) for log in pod["logs"]}
    if all(len(stored[log["attempt"]]) == log["bytes"] for log in pod["logs"]):
        return pod, stored
    again = api.ended(pod["uid"], logs=len(pod["logs"]))
    assert again["logs"] != pod["logs"], "a log's text does not have its stated size"
    return _with_texts(api, again)


def _judge(api, truth, workloads, folder):
    findings, judged, cursor, run_completeness = [], set(), {}, api.get("/e").json()["completeness"]
    while True:
        page = api.get("/e/pods", limit=1000, **cursor).json()
        for listed in page["items"]:
            judged.add(uid := listed["uid"])
            pod, stored = _with_texts(api, listed)
            written = {attempt: truth.text((each, attempt)) for each, attempt in truth.keys if each == uid}
            findings += (found := judge_pod(pod, run_completeness, stored, written, workloads.get(uid, "?")))
            if any(each.is_fault or each.completeness != "complete" for each in found):  # the database is dropped
                (folder / f"{uid}.json").write_bytes(api.get(f"/e/pods/{uid}").content)
                for attempt, text in stored.items():
                    (folder / f"{uid}.{attempt}.log").write_bytes(text)
        if not page["next_cursor"]:
            return findings, len(
                {uid for uid, attempt in truth.keys if uid not in judged and truth.text((uid, attempt))}
            )
        cursor = {"cursor": page["next_cursor"]}
