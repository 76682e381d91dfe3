"""Asks the cluster who holds a token, and what that user may do."""

from archiver.cluster.connection import Cluster
from archiver.errors import ClusterError
from archiver.model import Json

Right = tuple[str, str]  # a verb, and a resource with perhaps its subresource

_TOKEN_REVIEWS = "/apis/authentication.k8s.io/v1/tokenreviews"
_ACCESS_REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews"


def attributes_of(right: Right, namespace: str) -> Json:
    """An empty namespace stands for all."""
    verb, (resource, _, subresource) = right[0], right[1].partition("/")
    return {"namespace": namespace, "verb": verb, "resource": resource, "subresource": subresource}


async def review_token(cluster: Cluster, token: str) -> Json | None:
    """The user, in the form that `review_access` takes."""
    status = (await _post(cluster, _TOKEN_REVIEWS, {"token": token})).get("status") or {}
    if status.get("authenticated") is not True:
        return None
    user = status.get("user") or {}
    return {"user": user.get("username"), **{name: user[name] for name in ("uid", "groups", "extra") if name in user}}


async def review_access(cluster: Cluster, user: Json, right: Right, namespace: str) -> bool:
    review = await _post(cluster, _ACCESS_REVIEWS, {**user, "resourceAttributes": attributes_of(right, namespace)})
    return (review.get("status") or {}).get("allowed") is True


async def _post(cluster: Cluster, path: str, spec: Json) -> Json:
    try:
        return await cluster.post(path, {"spec": spec})
    except ClusterError as error:  # the server's own words might repeat the token
        cause = f"answered {error.status}" if error.status else "cannot be reached"
        raise ClusterError(
            f"Access cannot be checked, because the API server {cause}. Try again.", error.status
        ) from None
