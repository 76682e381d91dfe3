"""Keeps tests away from the cluster, the cloud account and the data of whoever runs them."""

import os

_DROPPED = ("ARCHIVER_", "AWS_", "KUBERNETES_SERVICE_")
_FOLDERS = ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
_ABSENT_FILES = ("KUBECONFIG", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG")


def isolate(monkeypatch, folder):
    for name in [name for name in os.environ if name.startswith(_DROPPED)]:
        monkeypatch.delenv(name)
    for name in _FOLDERS:
        (folder / name.lower()).mkdir()
    for name in (*_FOLDERS, *_ABSENT_FILES):
        monkeypatch.setenv(name, str(folder / name.lower()))
    # Without credentials, boto3 would go on to ask the cloud's metadata address.
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, ",".join(filter(None, (os.environ.get(name), "127.0.0.1,localhost"))))
