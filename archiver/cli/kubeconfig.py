"""`archiver kubeconfig`."""

import json

from archiver.cli.options import Format, Namespace, Output, Server, Token, connect
from archiver.cli.terminal import note
from archiver.client.client import LOCAL_SERVER

_NAME = "experiment-archiver"


def kubeconfig(
    namespace: Namespace = None, output: Format = Output.TEXT, server: Server = LOCAL_SERVER, token: Token = None
) -> None:
    """Print a kubeconfig for kubectl and stern."""
    import yaml  # slow to import

    address = connect(server, token).server
    if token and not address.startswith("https://"):
        note("kubectl sends a token only over HTTPS, so give an https:// --server.")
    context = {"cluster": _NAME, "user": _NAME} | ({"namespace": namespace} if namespace else {})
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": _NAME,
        "clusters": [{"name": _NAME, "cluster": {"server": f"{address}/k8s"}}],
        "users": [{"name": _NAME, "user": {"token": token.strip()} if token else {}}],
        "contexts": [{"name": _NAME, "context": context}],
    }
    print(json.dumps(config, indent=2) if output is Output.JSON else yaml.safe_dump(config, sort_keys=False).rstrip())
