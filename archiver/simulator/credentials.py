"""The one valid token, and two kubeconfigs that lead to it."""

import json
import secrets
from pathlib import Path

from archiver.model import Json
from archiver.simulator.statuses import whole_seconds
from archiver.times import SECOND, now

_EXEC_API = "client.authentication.k8s.io/v1"


class Credentials:
    """Writes the kubeconfigs, and holds the one token that the simulated API server takes."""

    def __init__(self, folder: Path, url: str) -> None:
        self.kubeconfig, self.exec_kubeconfig = folder / "kubeconfig", folder / "kubeconfig-exec"
        self._token_file, self._plugin_output = folder / "token", folder / "credential.json"
        plugin = {"apiVersion": _EXEC_API, "command": "cat", "args": [str(self._plugin_output)]}
        _replace(self.kubeconfig, _kubeconfig(url, {"tokenFile": str(self._token_file)}))
        _replace(self.exec_kubeconfig, _kubeconfig(url, {"exec": {**plugin, "interactiveMode": "Never"}}))
        self.rotate(lifetime=3600)

    def rotate(self, lifetime: int) -> None:
        self.token = secrets.token_urlsafe()
        status = {"token": self.token, "expirationTimestamp": whole_seconds(now() + lifetime * SECOND)}
        _replace(self._token_file, self.token)
        _replace(self._plugin_output, json.dumps({"apiVersion": _EXEC_API, "kind": "ExecCredential", "status": status}))


def _kubeconfig(url: str, user: Json) -> str:
    name = "simulated"
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": {"server": url}}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
        }
    )


def _replace(path: Path, text: str) -> None:
    """A client may be reading the file."""
    temporary = path.with_suffix(".new")
    temporary.write_text(text)
    temporary.replace(path)
