"""Asks the cluster at start whether capture may do its work, so that a missing right is not met at a pod's end."""

import asyncio
from collections.abc import Sequence

from archiver.cluster.connection import Cluster
from archiver.cluster.reviews import Right, attributes_of
from archiver.errors import ClusterError, SettingsError

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


async def check_rights(cluster: Cluster, namespaces: Sequence[str], rights: Sequence[Right]) -> None:
    for namespace in namespaces or ("",):
        answers = await asyncio.gather(*(is_allowed(cluster, namespace, right) for right in rights))
        missing = ", ".join(" ".join(right) for right, allowed in zip(rights, answers, strict=True) if not allowed)
        if missing:
            where = f"in the namespace {namespace}" if namespace else "in all namespaces"
            narrower = "" if namespace else ", or narrow the scope with --namespace"
            raise SettingsError(
                f"The cluster's RBAC does not let the archiver {missing} {where}. "
                f"Grant the rights in deploy/rbac.yaml{narrower}."
            )


async def is_allowed(cluster: Cluster, namespace: str, right: Right, group: str = "") -> bool:
    try:
        review = await cluster.post(
            _REVIEWS, {"spec": {"resourceAttributes": attributes_of(right, namespace) | {"group": group}}}
        )
    except ClusterError as error:
        if error.status == 401:
            raise SettingsError(
                f"The cluster at {cluster.address} refused the credentials. Log in again, or check --kubeconfig."
            ) from error
        if error.status in (403, 404, 429):  # it will not say; a missing right then shows in the log
            return True
        raise
    return bool(review.get("status", {}).get("allowed"))


async def check_review_rights(cluster: Cluster) -> None:
    for resource, group in (
        ("tokenreviews", "authentication.k8s.io"),
        ("subjectaccessreviews", "authorization.k8s.io"),
    ):
        if not await is_allowed(cluster, "", ("create", resource), group):
            raise SettingsError(
                f"The cluster's RBAC does not let the archiver create {resource}, which --auth kubernetes needs. "
                "Bind its account to the ClusterRole system:auth-delegator."
            )
