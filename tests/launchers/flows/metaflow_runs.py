"""Runs the flow twice."""

import subprocess
import sys
from pathlib import Path

from common import note

for launch, failures in ("retried", 1), ("failed", 2):
    command = [sys.executable, "metaflow_flow.py", "--no-pylint", "run", f"--failures={failures}", "--run-id-file=id"]
    succeeded = subprocess.run(command, check=False).returncode == 0
    note(launch, succeeded, Path("id").read_text(), workflow="TrainFlow")
