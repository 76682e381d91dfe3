import pytest

from archiver.errors import SettingsError
from archiver.platforms import Recogniser
from archiver.records import Membership

TRAINING = "training.kubeflow.org/"
WORKER = {f"{TRAINING}job-name": "bert", f"{TRAINING}replica-type": "Worker", f"{TRAINING}replica-index": "1"}


def recognise(labels, annotations=None, platforms=(), experiment_labels=("experiment-id",)):
    containers = [{"name": "istio-proxy"}, {"name": "pytorch", "env": [{"name": "RANK", "value": "2"}]}]
    metadata = {"name": "p", "namespace": "n", "labels": labels, "annotations": annotations}
    return Recogniser(experiment_labels, platforms).recognise(
        {"metadata": metadata, "spec": {"containers": containers}}
    )


@pytest.mark.parametrize(
    ("labels", "experiment", "platform"),
    [
        (WORKER, "bert", "kubeflow"),
        (WORKER | {f"{TRAINING}job-name": "experiment-1-0006"}, "experiment-1-0006", "submarine"),
        (WORKER | {"experiment-id": "mine"}, "mine", "label"),
        (WORKER | {"experiment-id": ""}, "bert", "kubeflow"),
        (
            {"job-name": "old", "group-name": "kubeflow.org", "replica-type": "worker", "replica-index": "1"},
            "old",
            "kubeflow",
        ),
    ],
)
def test_the_first_rule_gives_the_experiment_and_any_gives_the_place(labels, experiment, platform):
    assert recognise(labels) == Membership(experiment, platform, "pytorch", "worker", 1, 2)


def test_what_is_not_archived():
    assert recognise({"job-name": "backup"}) is None
    assert recognise(WORKER, {"experiment-archiver/skip": "true"}) is None
    assert recognise(WORKER, platforms=["none"]) is None
    assert recognise({"experiment-id": "e"}, experiment_labels=["run"]) is None


def test_the_default_container_annotation_names_the_main_container():
    annotations = {"kubectl.kubernetes.io/default-container": "istio-proxy"}
    assert recognise(WORKER, annotations).main_container == "istio-proxy"


def test_an_unknown_platform_is_refused():
    with pytest.raises(SettingsError, match="kubeflow"):
        Recogniser((), ["kubflow"])
