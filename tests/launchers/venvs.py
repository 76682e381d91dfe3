"""Installs each launcher on first use, into a venv of its own under the system's temporary folder."""

import fcntl
import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PINS = {
    "airflow": ("apache-airflow==3.3.2", "apache-airflow-providers-cncf-kubernetes==12.0.0"),
    "dagster": ("dagster==1.13.27", "dagster-k8s==0.29.27"),
    "prefect": ("prefect==3.9.9", "prefect-kubernetes==0.8.1"),
    "metaflow": ("metaflow==2.19.41", "kubernetes==37.0.3"),
    "spark": ("pyspark==4.3.0",),
}
# Taken before the tests hide the home folder, so that pip finds the user's index and cache.
_USERS_ENV = dict(os.environ)


def installed(launcher):
    """The folder of the launcher's venv."""
    parent = Path(tempfile.gettempdir(), f"archiver-launchers-{os.getuid()}")
    parent.mkdir(mode=0o700, exist_ok=True)
    assert parent.lstat().st_uid == os.getuid(), f"{parent} is another user's, so its programs are not to be run"
    digest = hashlib.sha256(repr((PINS[launcher], sys.version)).encode()).hexdigest()[:10]
    venv = parent / f"{launcher}-{digest}"
    with venv.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (venv / "ready").exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
            pip = [venv / "bin/pip", "install", "--quiet", "--no-compile", "--disable-pip-version-check"]
            subprocess.run([*pip, *PINS[launcher]], env={**_USERS_ENV, "PYTHONPATH": ""}, check=True)
            (venv / "ready").touch()
    return venv
