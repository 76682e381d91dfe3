"""A pod as each platform makes it."""

import pytest

from archiver.errors import SettingsError
from archiver.platforms import Recogniser
from archiver.settings import load_settings

TK, TASK = "training.kubeflow.org/", "f7cd2dc3584f443c9b7ae895b03e900c"
PYTORCH = {f"{TK}job-name": "bert", f"{TK}replica-type": "Worker", f"{TK}replica-index": "1"}
FLYTE = {"execution-id": "f4a1", "project": "p", "domain": "dev", "node-id": "n0"}
EXECUTOR = {"spark-app-selector": "spark-77", "spark-role": "executor", "spark-exec-id": "3"}
ARGO = {"workflows.argoproj.io/workflow": "wf"}
STEP = {"workflows.argoproj.io/node-name": "wf[0].train(2)"}
INDEXED = {"batch.kubernetes.io/job-completion-index": "4"}
JOB = [{"apiVersion": "batch/v1", "kind": "Job", "name": "j", "uid": "u"}]


def pod(labels, containers="istio-proxy main", annotations=None, env=None, name="p", owners=None):
    variables = [{"name": key, "value": value} for key, value in (env or {}).items()]
    metadata = {"name": name, "namespace": "n", "labels": labels, "annotations": annotations, "ownerReferences": owners}
    return {
        "metadata": metadata,
        "spec": {"containers": [{"name": each, "env": variables} for each in containers.split()]},
    }


def place(made, platforms=(), labels=("experiment-id",), rules=()):
    found = Recogniser(labels, platforms, rules).recognise(made)
    return (
        found and f"{found.platform} {found.experiment} {found.role} {found.index} {found.rank} {found.main_container}"
    )


PODS = {
    "kubeflow bert worker 1 2 pytorch": pod(PYTORCH, "istio-proxy pytorch", env={"RANK": "2"}),
    "kubeflow old ps 0 None tensorflow": pod(
        {"job-name": "old", "group-name": "kubeflow.org", "replica-type": "ps", "replica-index": "0"}, "x tensorflow"
    ),
    "kubeflow hvd launcher None None mpi": pod({"mpi-job-name": "hvd", "mpi-job-role": "launcher"}, "x mpi"),
    "kubeflow hvd worker 0 None x": pod(
        {f"{TK}job-name": "hvd", f"{TK}job-role": "worker", f"{TK}replica-index": "0"}, "x"
    ),
    "submarine experiment-1-0006 worker 1 None xgboost": pod(
        PYTORCH | {f"{TK}job-name": "experiment-1-0006"}, "x xgboost"
    ),
    "label mine worker 1 None pytorch": pod(PYTORCH | {"experiment-id": "mine"}, "x pytorch"),
    "kubeflow bert worker 1 None x": pod(
        PYTORCH | {"experiment-id": ""}, "x pytorch", {"kubectl.kubernetes.io/default-container": "x"}
    ),
    "katib t1 worker 1 2 pytorch": pod(
        PYTORCH | {"katib.kubeflow.org/trial": "t1"}, "metrics-collector pytorch", env={"RANK": "2"}
    ),
    "katib t2 None None None train": pod({"katib.kubeflow.org/trial": "t2", "job-name": "t2"}, "metrics-logger train"),
    "flyte f4a1 n0 None None task": pod(FLYTE, "side task", {"primary_container_name": "task"}),
    "flyte r9 a0 None None task": pod({"run": "r9", "action": "a0"}, "task"),
    "flyte f4a1 executor 3 None spark-kubernetes-executor": pod(FLYTE | EXECUTOR, "x spark-kubernetes-executor"),
    "kubeflow-pipelines 3f-9 wf[0].train None None main": pod(ARGO | {"pipeline/runid": "3f-9"}, "wait main", STEP),
    f"clearml {TASK} None None None clearml-id-{TASK}": pod({}, f"x clearml-id-{TASK}", name=f"clearml-id-{TASK}"),
    f"clearml {TASK} None None None team-{TASK}": pod(
        {"CLEARML": "a", "job-name": f"team-{TASK}"}, f"x team-{TASK}", name="p-x7k2p"
    ),
    "tao 7c1e None None None container": pod({"purpose": "tao-toolkit-job", "job-name": "7c1e"}, "x container"),
    "tao 7c1f None 2 2 multinode-container": pod(
        {"app": "multinode", "job-id": "7c1f"}, "x multinode-container", env={"NODE_RANK": "2"}, name="a-2"
    ),
    "mlflow 9ab None None None x": pod({"job-name": "j"}, "x", env={"MLFLOW_RUN_ID": "9ab"}, owners=JOB),
    "spark spark-77 executor 3 None x": pod(EXECUTOR, "x"),
    "spark pi driver None None spark-kubernetes-driver": pod(
        {"sparkoperator.k8s.io/app-name": "pi", "spark-app-selector": "s", "spark-role": "driver"},
        "x spark-kubernetes-driver",
    ),
    "ray rc-x7k2p head None None ray-head": pod(
        {"ray.io/cluster": "rc-x7k2p", "ray.io/node-type": "head"}, "ray-head autoscaler"
    ),
    "ray rj submitter None None x": pod({"ray.io/originated-from-cr-name": "rj", "job-name": "rj"}, "x"),
    "jobset llm node 4 None node": pod(
        {
            "jobset.sigs.k8s.io/jobset-name": "llm",
            "jobset.sigs.k8s.io/replicatedjob-name": "node",
            "job-name": "llm-node-0",
        },
        "x node",
        INDEXED,
    ),
    "argo wf wf[0].train None None main": pod(ARGO, "wait main", STEP),
    "volcano vj ps 1 None x": pod(
        {"volcano.sh/job-name": "vj", "volcano.sh/task-spec": "ps", "volcano.sh/task-index": "1"}, "x"
    ),
}


@pytest.mark.parametrize("expected", PODS)
def test_platform_id_role_index_rank_and_main_container(expected):
    assert place(PODS[expected]) == expected


@pytest.mark.parametrize(
    "made",
    [
        pod({"job-name": "backup"}, owners=JOB),
        pod({"run": "nginx"}),
        pod({"execution-id": "x"}),
        pod({}, env={"MLFLOW_RUN_ID": "9ab"}),
        pod({}, env={"MLFLOW_RUN_ID": "../x"}, owners=JOB),
        pod(PYTORCH, annotations={"experiment-archiver/skip": "true"}),
    ],
)
def test_what_is_no_experiment(made):
    assert place(made) is None


def test_choosing_platforms():
    job = pod({"batch.kubernetes.io/job-name": "j"}, "x", INDEXED)
    assert place(job, ["job"]) == place(job, ["default", "job"]) == "job j None 4 None x"
    assert [bool(place(pod(PYTORCH), chosen)) for chosen in (["job"], ["none"], ["default", "job"])] == [
        False,
        False,
        True,
    ]
    assert place(pod({"experiment-id": "e"}), labels=["other"]) is None
    with pytest.raises(SettingsError, match="kubeflow"):
        Recogniser((), ["kubflow"])


def test_a_platform_from_the_config_file(tmp_path):
    (tmp_path / "config.yaml").write_text(
        "platform_rules:\n- platform: hub\n  id: label:hub/run\n  requires: [label:app~hub]\n"
        "  index: 'pod:name~.*-(\\d+)'\n  main_container: [text:main]\n"
    )
    rules = load_settings({}, tmp_path / "config.yaml").platform_rules
    assert load_settings({"platform_rules": [rules[0].model_dump_json()]}).platform_rules == rules
    assert place(pod({"hub/run": "r", "app": "hub"}, name="r-7"), rules=rules) == "hub r None 7 None main"
    assert place(pod({"hub/run": "r", "app": "hubris"}), rules=rules) is None
