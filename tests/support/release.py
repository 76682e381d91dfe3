"""The last release's own files, from the project's git history."""

import io
import subprocess
import tarfile
from pathlib import Path

import pytest

_ROOT = Path(__file__).parents[2]
RELEASE = (_ROOT / "tests" / "released" / "commit").read_text().strip()


def unpack_release(folder):
    packed = subprocess.run(["git", "-C", _ROOT, "archive", RELEASE], capture_output=True, check=False)
    if packed.returncode:
        pytest.skip("needs the project's git history")
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder
