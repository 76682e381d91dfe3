"""Finds where the API serves a kind, which may be installed at any time."""

import re
import time
from urllib.parse import quote

from archiver.cluster.connection import Cluster
from archiver.errors import ClusterError
from archiver.model import Json
from archiver.model.pod import Owner

ABSENCE_LIFE = 30.0  # seconds for which a kind that was not found is not looked for again
_API_VERSION = re.compile(r"([a-z0-9][a-z0-9.-]*/)?[a-z0-9]+")


class Kinds:
    """Fetches owners of any kind, and remembers under which path the API serves each kind."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._plurals: dict[tuple[str, str], str] = {}
        self._asked_at: dict[str, float] = {}

    async def resource_of(self, owner: Owner) -> str | None:
        """The plural name of the owner's kind. Case does not count, because Flyte writes its kind in lower case."""
        key, version = (owner.api_version, owner.kind.lower()), owner.api_version
        due = time.monotonic() >= self._asked_at.get(version, -ABSENCE_LIFE) + ABSENCE_LIFE
        if key not in self._plurals and due and _API_VERSION.fullmatch(version):
            listing = await self._unless_unavailable(base_path(version)) or {}
            for each in listing.get("resources") or ():
                # An owner reference is anyone's text, and must not make the archiver fetch a Secret.
                if "/" not in each["name"] and each.get("namespaced") and each["name"] not in ("secrets", "configmaps"):
                    self._plurals[version, each["kind"].lower()] = each["name"]
            self._asked_at[version] = time.monotonic()
        return self._plurals.get(key)

    async def fetch(self, namespace: str, owner: Owner) -> Json | None:
        """The owner's object. None if it is gone, or if its kind is absent or forbidden."""
        if (resource := await self.resource_of(owner)) is None or not owner.name.strip("."):
            return None
        path = f"{base_path(owner.api_version)}/namespaces/{namespace}/{resource}/{quote(owner.name, safe='')}"
        found = await self._unless_unavailable(path)
        return found if found and found.get("metadata", {}).get("uid") == owner.uid else None

    async def _unless_unavailable(self, path: str) -> Json | None:
        try:
            return await self._cluster.get(path)
        except ClusterError as error:
            if error.status not in (400, 403, 404, 405):
                raise
            return None


def base_path(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
