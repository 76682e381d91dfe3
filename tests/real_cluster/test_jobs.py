"""Real Jobs: suspended, applied again, refused their pods, and under other owners."""

import json

from tests.support.archivers import LABELS, command
from tests.support.waiting import eventually


def job(namespace, name, script, labels=LABELS, owner=None, env=None, pod=None, **spec):
    """Creates it, and returns a reference to it."""
    containers = [namespace.container(script, env=env)]
    pod_spec = {"restartPolicy": "Never", "terminationGracePeriodSeconds": 1, "containers": containers, **(pod or {})}
    spec = {"backoffLimit": 0, "template": {"metadata": {"labels": labels}, "spec": pod_spec}, **spec}
    reference = {"apiVersion": "batch/v1", "kind": "Job"}
    made = namespace.create(
        {**reference, "metadata": {"name": name, "ownerReferences": owner and [owner]}, "spec": spec}
    )
    return reference | {"name": name, "uid": made["metadata"]["uid"]}


def state(archiver, experiment="e"):
    run = archiver.get(f"/{experiment}").json()
    return run["run"], run["phase"], run["reason"], run["pod_count"], run["finished_at"] is not None


def test_a_labelled_job_is_suspended_and_applied_again_while_a_script_waits(start, namespace):
    archiver = start()

    def wait(launched):
        done = command("wait", "e", "--owner", launched["uid"], "--timeout=80s", "-ojson", "--server", archiver.url)
        return done.returncode, json.loads(done.stdout)["run"]

    first = job(namespace, "train", "echo a; sleep 300")
    eventually(lambda: archiver.get("/e/logs").content, 60)
    namespace.kubectl("patch", "job", "train", '--patch={"spec": {"suspend": true}}')
    eventually(lambda: archiver.pods()[0]["deleted_at"], 60)
    eventually(lambda: state(archiver) == (1, "Pending", "Suspended", 1, False))
    assert archiver.request("/e", "DELETE").status_code == 409
    namespace.kubectl("delete", "job", "train")
    second = job(namespace, "train", "echo b")
    assert [wait(second), wait(first)] == [(0, 2), (3, 1)]


def test_a_job_that_cannot_create_its_pod_is_a_run_across_a_restart(start, namespace):
    archiver = start("serve", "--selector", "team!=other")
    missing = {"serviceAccountName": "missing"}
    job(namespace, "backup", "true", {}, pod=missing)
    job(namespace, "unwatched", "true", {"experiment-id": "x", "team": "other"}, pod=missing)
    job(namespace, "train", "true", pod=missing)
    eventually(lambda: archiver.get("/e/diagnosis").json()["cause"] == "config", 60)
    assert "missing" in archiver.get("/e/diagnosis").json()["summary"]
    assert state(archiver) == (1, "Pending", "FailedCreate", 0, False)
    paths = ["/api/v1/experiments/e/" + each for each in ("logs", "pods", "bundle")]
    paths += ["/api/v1/experiment/logs/e", "/go?experiment=e", "/api/v1/diff?a=e&b=e"]
    assert [archiver.http.get(path).status_code for path in paths] == [200, 200, 200, 200, 302, 404]
    archiver.stop()
    namespace.kubectl("delete", "job", "train")
    archiver.start()
    eventually(lambda: state(archiver) == (1, "Stopped", None, 0, True), 60)
    assert [run["id"] for run in archiver.get("").json()["items"]] == ["e"]


def test_jobs_under_a_train_job_and_a_ray_job(start, namespace, own):
    archiver = start()
    train_job = own("trainer.kubeflow.org/v1alpha1", "TrainJob", "llm")
    job_set = own("jobset.x-k8s.io/v1alpha2", "JobSet", "llm", train_job)
    for index in "01":
        labels = {"jobset-name": "llm", "replicatedjob-name": "node", "job-index": index}
        labels = {f"jobset.sigs.k8s.io/{key}": value for key, value in labels.items()}
        job(
            namespace,
            f"llm-node-{index}",
            "true",
            labels,
            job_set,
            completionMode="Indexed",
            completions=2,
            parallelism=2,
        )
    job(namespace, "tune", "true", {}, own("ray.io/v1", "RayJob", "tune"), {"RAY_JOB_SUBMISSION_ID": "tune-x7k2p"})
    eventually(lambda: [pod["phase"] for pod in archiver.pods("llm")] == ["Succeeded"] * 4, 90)
    assert [pod["index"] for pod in archiver.pods("llm")] == [0, 1, 2, 3]
    assert state(archiver, "llm") == (1, "Running", None, 4, False)
    namespace.set_status(train_job, {"conditions": [{"type": "Complete", "status": "True"}]})
    eventually(lambda: state(archiver, "llm") == (1, "Succeeded", None, 4, True))
    eventually(lambda: {each["kind"] for each in archiver.get("/tune").json()["owners"]} == {"Job", "RayJob"})
    assert archiver.pods("tune")[0]["role"] == "submitter"


def test_the_owners_of_tekton_dask_flyte_and_a_notebook_are_climbed_to(start, namespace, own):
    archiver = start("serve", "--platform", "default,notebook")
    pipeline = own("tekton.dev/v1", "PipelineRun", "ci")
    labels = {"tekton.dev/pipelineRun": "ci", "tekton.dev/taskRun": "ci-a"}
    namespace.run("task", "true", labels, owner=own("tekton.dev/v1", "TaskRun", "ci-a", pipeline))
    dask = own("kubernetes.dask.org/v1", "DaskJob", "d")
    labels = {"dask.org/cluster-name": "d", "dask.org/component": "worker"}
    namespace.run("worker", "exit 1", labels, owner=own("kubernetes.dask.org/v1", "DaskCluster", "d", dask))
    action = own("flyte.org/v1", "TaskAction", "r9-b7", own("flyte.org/v1", "TaskAction", "r9-a0"))
    namespace.run("action", "true", {"run": "r9", "action": "b7"}, owner=action)
    notebook = own(
        "kubeflow.org/v1", "Notebook", "lab", annotations={"notebooks.kubeflow.org/creator": "u@example.com"}
    )
    labels = {"notebook-name": "lab"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [namespace.container("sleep 300")]}}
    own("apps/v1", "StatefulSet", "lab", notebook, spec={"selector": {"matchLabels": labels}, "template": template})
    for name in ("ci", "d", "r9"):
        eventually(
            lambda name=name: archiver.pods(name)[0]["finished_at"] and state(archiver, name)[1] == "Running", 60
        )
    namespace.set_status(pipeline, {"conditions": [{"type": "Succeeded", "status": "False", "reason": "Cancelled"}]})
    namespace.set_status(dask, {"jobStatus": "Successful"})
    namespace.kubectl("delete", "taskaction", "r9-a0")
    endings = [("Stopped", "Cancelled", 1, True), ("Succeeded", None, 1, True), ("Stopped", "Aborted", 1, True)]
    eventually(lambda: [state(archiver, name)[1:] for name in ("ci", "d", "r9")] == endings)
    eventually(lambda: archiver.get("/lab").json()["user"] == "u@example.com")
