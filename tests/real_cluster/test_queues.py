"""Jobs that wait in a queue, and so have no pod. The queues' own objects are stand-ins."""

from archiver.times import format_time, now
from tests.real_cluster.test_jobs import job, state
from tests.support.waiting import eventually


def report(namespace, about, reason, message, kind="Warning"):
    involved = {key: about[key] for key in ("apiVersion", "kind", "name", "uid")} | {"namespace": namespace.name}
    event = {"apiVersion": "v1", "kind": "Event", "metadata": {"generateName": "told-"}, "involvedObject": involved}
    namespace.create(event | {"reason": reason, "message": message, "type": kind, "lastTimestamp": format_time(now())})


def test_a_job_waits_for_kueue_runs_and_is_deactivated(start, namespace, own):
    archiver = start()
    job(namespace, "backup", "true", {}, suspend=True)
    queued = job(namespace, "train", "echo a; sleep 300", suspend=True)
    workload = own("kueue.x-k8s.io/v1beta2", "Workload", "job-train-72503", queued)
    report(namespace, workload, "Pending", "insufficient unused quota for cpu in flavor small")
    (run,) = eventually(lambda: archiver.get("", cause="unschedulable").json()["items"], 60)
    assert (state(archiver), "unused quota" in run["summary"]) == ((1, "Pending", "Suspended", 0, False), True)
    assert workload["uid"] in {event["object_uid"] for event in archiver.get("/e/events").json()["items"]}

    namespace.kubectl("patch", "job", "train", '--patch={"spec": {"suspend": false}}')
    eventually(lambda: archiver.get("/e/logs").content, 60)
    report(namespace, queued, "Stopped", "The workload is deactivated due to exceeding the maximum execution time")
    namespace.kubectl("patch", "job", "train", '--patch={"spec": {"suspend": true}}')
    eventually(lambda: state(archiver) == (1, "Stopped", "Deactivated", 1, True), 60)
    assert archiver.get("/e/diagnosis").json()["cause"] == "deadline"

    namespace.kubectl("patch", "job", "train", '--patch={"spec": {"suspend": false}}')
    eventually(lambda: state(archiver) == (1, "Running", None, 2, False), 60)
    assert [run["id"] for run in archiver.get("").json()["items"]] == ["e"]


def test_jobs_that_were_waiting_before_the_start_are_found_without_any_event(start, namespace, own):
    template = {"spec": {"containers": [namespace.container("true")]}}
    volcano = own("batch.volcano.sh/v1alpha1", "Job", "gang", spec={"tasks": [{"template": template}]})
    own("kubeflow.org/v1", "PyTorchJob", "done", spec={"template": template}, status={"phase": "Succeeded"})
    archiver = start()
    eventually(lambda: state(archiver, "gang") == (1, "Pending", None, 0, False), 60)
    assert "has made no pod yet" in archiver.get("/gang/diagnosis").json()["summary"]
    group = own("scheduling.volcano.sh/v1beta1", "PodGroup", "gang-1", volcano)
    report(namespace, group, "Unschedulable", "queue resource quota insufficient", "Normal")
    report(namespace, group, "Unschedulable", "1/0 tasks in gang unschedulable: pod group is not ready")
    eventually(lambda: "quota insufficient" in archiver.get("/gang/diagnosis").json()["summary"], 60)
    namespace.kubectl("delete", "jobs.batch.volcano.sh", "gang")
    eventually(lambda: state(archiver, "gang") == (1, "Stopped", None, 0, True), 60)
    assert [run["id"] for run in archiver.get("").json()["items"]] == ["gang"]
