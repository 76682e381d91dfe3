"""Owners, as real custom resources. The test plays their operators."""

import json

from tests.support.archivers import numbers
from tests.support.waiting import eventually


def state(archiver, experiment):
    found = archiver.get(f"/{experiment}").json()
    return found["phase"], found["finished_at"] is not None


def test_a_workflow_installed_later_keeps_its_experiment_open_between_steps_and_gives_the_verdict(
    start, namespace, own
):
    archiver = start()
    workflow = own(
        "argoproj.io/v1alpha1", "Workflow", "wf", spec={"parameters": [{"name": "token", "value": "hunter2"}]}
    )
    namespace.run("step", "echo one", {"workflows.argoproj.io/workflow": "wf"}, owner=workflow)
    archiver.assert_whole(b"one\n", "step", experiment="wf")
    namespace.wait("step", "Succeeded")
    namespace.delete("step")
    eventually(lambda: archiver.pods("wf")[0]["deleted_at"])
    assert state(archiver, "wf") == ("Running", False)
    namespace.set_status(workflow, {"phase": "Failed", "message": "a step was never made"})
    namespace.kubectl("delete", "workflow", "wf")
    eventually(lambda: archiver.get("/wf").json()["owners"][0]["gone_at"])
    assert state(archiver, "wf") == ("Failed", True)
    (owner,) = archiver.get("/wf/owners").json()["items"]
    assert (owner["manifest"]["status"]["message"], "hunter2" in json.dumps(owner)) == ("a step was never made", False)


def test_an_owner_that_goes_while_nothing_watches_does_not_keep_its_experiment_open(start, namespace, own):
    archiver = start()
    job = own("kubeflow.org/v1", "XGBoostJob", "x")
    namespace.run("p", "true", {"training.kubeflow.org/job-name": "x"}, owner=job)
    eventually(lambda: archiver.ended(experiment="x")["phase"] == "Succeeded")
    assert state(archiver, "x") == ("Running", False)
    archiver.stop()
    namespace.kubectl("delete", "xgboostjob", "x")
    archiver.start()
    eventually(lambda: state(archiver, "x") == ("Succeeded", True))


def test_a_ray_jobs_cluster_and_submitter_are_one_experiment_and_a_new_ray_job_is_a_new_run(start, namespace, own):
    archiver = start()
    for run in (1, 2):
        job = own("ray.io/v1", "RayJob", "tune")
        cluster = own("ray.io/v1", "RayCluster", f"shortened-x7k2{run}", job)
        namespace.run(
            f"head{run}", "seq 9", {"ray.io/cluster": cluster["name"], "ray.io/node-type": "head"}, owner=cluster
        )
        namespace.run(f"submitter{run}", "true", {"ray.io/originated-from-cr-name": "tune"}, owner=job)
        archiver.assert_whole(numbers(1, 9), f"head{run}", experiment="tune")
        namespace.set_status(job, {"jobStatus": "SUCCEEDED", "jobDeploymentStatus": "Complete"})
        eventually(lambda: state(archiver, "tune") == ("Succeeded", True))
        namespace.kubectl("delete", "rayjob", "tune")
    assert [(item["id"], item["run"], item["pod_count"]) for item in archiver.get("").json()["items"]] == [
        ("tune", 2, 2),
        ("tune", 1, 2),
    ]


def test_spark_executors_under_flyte_are_deleted_one_by_one_while_the_driver_runs(start, namespace, own):
    archiver = start()
    labels = {
        "execution-id": "f4a1",
        "project": "p",
        "domain": "dev",
        "node-id": "n0",
        "spark-app-selector": "spark-77",
    }
    application = own("sparkoperator.k8s.io/v1beta2", "SparkApplication", "f4a1-n0-0")
    uid = namespace.run("driver", "sleep 300", labels | {"spark-role": "driver"}, owner=application)
    driver, tolerations = (
        {"apiVersion": "v1", "kind": "Pod", "name": "driver", "uid": uid},
        [{"key": "spot", "operator": "Exists"}],
    )
    for n in (1, 2):
        executor = labels | {"spark-role": "executor", "spark-exec-id": str(n)}
        namespace.run(f"exec-{n}", f"seq {n}", executor, owner=driver, tolerations=tolerations)
        namespace.wait(f"exec-{n}", "Succeeded")
        namespace.delete(f"exec-{n}")
    for n in (1, 2):
        archiver.assert_whole(numbers(1, n), f"exec-{n}", experiment="f4a1")
        assert archiver.get(f"/f4a1/pods/exec-{n}").json()["manifest"]["spec"]["tolerations"][:1] == tolerations
    assert [(pod["role"], pod["index"]) for pod in archiver.pods("f4a1")] == [
        ("driver", None),
        ("executor", 1),
        ("executor", 2),
    ]
    assert [(each["kind"], each["phase"]) for each in archiver.get("/f4a1").json()["owners"]] == [
        ("SparkApplication", "Running")
    ]


def test_a_real_job_that_fails_and_is_deleted_at_once(start, namespace):
    archiver = start("serve", "--platform", "job")
    template = {"spec": {"restartPolicy": "Never", "containers": [namespace.container("echo no; exit 1")]}}
    spec = {"backoffLimit": 0, "ttlSecondsAfterFinished": 0, "template": template}
    namespace.create({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"}, "spec": spec})
    eventually(lambda: [each["gone_at"] for each in archiver.get("/j").json()["owners"]] != [None], 60)
    eventually(lambda: state(archiver, "j") == ("Failed", True))
    assert archiver.get("/j").json()["owners"][0]["phase"] == "Failed"
    eventually(lambda: "BackoffLimitExceeded" in archiver.get("/j/events").text)
