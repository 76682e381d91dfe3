"""Works out the pods that an owner would make, so that the rules can be tried on them before any exists."""

from collections.abc import Iterator
from typing import Any

from archiver.model import Json
from archiver.model.pod import Owner

_KUBEFLOW_JOBS = ("TFJob", "PyTorchJob", "XGBoostJob", "MPIJob", "PaddleJob", "JAXJob", "MXJob")
# These operators add a label with the owner's name, which the template lacks. A Job's template has it already.
_NAME_LABELS = {
    **{f"kubeflow.org/{kind}": "training.kubeflow.org/job-name" for kind in _KUBEFLOW_JOBS},
    "batch.volcano.sh/Job": "volcano.sh/job-name",
    "ray.io/RayCluster": "ray.io/cluster",
    "ray.io/RayJob": "ray.io/cluster",
    "jobset.x-k8s.io/JobSet": "jobset.sigs.k8s.io/jobset-name",
}
# The jobs that have templates, by API version. These are watched even before one of them has a pod.
JOB_KINDS = (
    ("batch/v1", "Job"),
    ("batch.volcano.sh/v1alpha1", "Job"),
    ("jobset.x-k8s.io/v1alpha2", "JobSet"),
    *(("kubeflow.org/v1", kind) for kind in _KUBEFLOW_JOBS),
    ("kubeflow.org/v2beta1", "MPIJob"),
    ("ray.io/v1", "RayJob"),
)
_DEEPEST = 6


def pods_of(owner: Owner, manifest: Json) -> Iterator[Json]:
    """One pod for each template in the owner's spec."""
    added = {_NAME_LABELS[owner.group_kind]: owner.name} if owner.group_kind in _NAME_LABELS else {}
    reference = {"apiVersion": owner.api_version, "kind": owner.kind, "name": owner.name, "uid": owner.uid}
    for template in _templates(manifest.get("spec"), _DEEPEST):
        given = template.get("metadata") or {}
        metadata = {
            "name": owner.name,
            "namespace": manifest["metadata"]["namespace"],
            "labels": {**(given.get("labels") or {}), **added},
            "annotations": given.get("annotations"),
            "ownerReferences": [reference],
        }
        yield {"metadata": metadata, "spec": template["spec"]}


def _templates(value: Any, depth_left: int) -> Iterator[Json]:
    if isinstance(value, dict) and isinstance(value.get("spec"), dict) and "containers" in value["spec"]:
        yield value
    elif isinstance(value, dict | list) and depth_left:
        for each in value.values() if isinstance(value, dict) else value:
            yield from _templates(each, depth_left - 1)
