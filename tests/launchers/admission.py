"""Lends the host's programs to the pods of one namespace, because the testbed's only image is busybox.

An admission webhook does it, so the launchers run as they are, and those with no setting for a host path too.
It leaves names, labels and annotations alone.
"""

import base64
import contextlib
import json
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

_PROGRAMS = ("/usr", "/lib", "/lib64", "/etc/alternatives", "/etc/passwd", "/etc/ssl", sys.base_prefix)


@contextlib.contextmanager
def lending(namespace, venv, folder, env):
    """Meanwhile, each new pod has the host's loopback and programs, the venv, the folder to write in, and `env`."""
    read_only = {*(Path(each) for each in _PROGRAMS if Path(each).exists()), *Path("/etc").glob("java*"), venv}
    paths = dict.fromkeys(sorted(read_only), True) | {folder: False}

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            patch = [{"op": "replace", "path": "/spec", "value": _equipped(request["object"]["spec"], paths, env)}]
            response = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch"}
            response["patch"] = base64.b64encode(json.dumps(patch).encode()).decode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(review | {"response": response}).encode())

        def log_message(self, *_):
            pass

    context, certificate = _tls(folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), Webhook) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            namespace.create(_registration(namespace, server.server_port, certificate))
            yield
        finally:
            namespace.kubectl("delete", "mutatingwebhookconfiguration", namespace.name, "--ignore-not-found")
            server.shutdown()


def is_lent(namespace):
    """Whether the API server has begun to call the webhook."""
    trial = namespace.kubectl("run", "trial", "--image", namespace.testbed.image, "--dry-run=server", "--output=json")
    return json.loads(trial)["spec"].get("hostNetwork")


def _equipped(spec, paths, env):
    spec["hostNetwork"] = True
    for number, (path, read_only) in enumerate(paths.items()):
        spec.setdefault("volumes", []).append({"name": f"host-{number}", "hostPath": {"path": str(path)}})
        for container in spec["containers"]:
            mount = {"name": f"host-{number}", "mountPath": str(path), "readOnly": read_only}
            container.setdefault("volumeMounts", []).append(mount)
    for container in spec["containers"]:
        container["env"] = [*container.get("env", ()), *({"name": key, "value": each} for key, each in env.items())]
        # On the host's network two pods could not declare one port, and the node is too small for the usual requests.
        container |= {"ports": [], "resources": {}, "imagePullPolicy": "Never"}
    return spec


def _tls(folder):
    key, certificate = folder / "webhook.key", folder / "webhook.crt"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", "/CN=webhook"]
    request += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(request, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate.read_bytes()


def _registration(namespace, port, certificate):
    # The namespace owns it, so it goes with that even if the test is killed.
    uid = namespace.get(namespace.name, "namespace")["metadata"]["uid"]
    owner = {"apiVersion": "v1", "kind": "Namespace", "name": namespace.name, "uid": uid}
    webhook = {
        "name": "host-programs.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"url": f"https://127.0.0.1:{port}/", "caBundle": base64.b64encode(certificate).decode()},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.name}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
    }
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": namespace.name, "ownerReferences": [owner]},
        "webhooks": [webhook],
    }
