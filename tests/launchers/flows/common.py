"""What all the flows share. They run in their launchers' venvs, and can import nothing of the archiver."""

import json
import os
import subprocess
import time
from pathlib import Path

NAMESPACE, IMAGE, KUBECONFIG = (os.environ[name] for name in ("NAMESPACE", "IMAGE", "KUBECONFIG"))


def work(title, succeeds_if="true"):
    """A step's command. The pause lets containerd read the last lines."""
    return ["sh", "-c", f'echo "work: {title}"; seq 500; sleep 1; {succeeds_if}']


def do_work(title, succeeds=True):
    subprocess.run(work(title, "true" if succeeds else "false"), check=True)


def until(read, is_done):
    deadline = time.monotonic() + 300
    while not is_done(value := read()):
        assert time.monotonic() < deadline, value
        time.sleep(0.5)
    return value


def note(launch, succeeded, run_id, **other_ids):
    """Tells the test how the launcher says that a launch ended, and under which ids it shows it."""
    with (Path.home() / "launches").open("a") as file:
        print(json.dumps({"launch": launch, "succeeded": succeeded, "ids": {"run": run_id, **other_ids}}), file=file)
