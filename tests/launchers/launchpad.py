"""Runs one launcher's programs against the testbed, with nothing of the user's environment."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

from tests.launchers.admission import is_lent, lending
from tests.launchers.venvs import installed
from tests.support.waiting import eventually

USER = "trainer"
_FLOWS = Path(__file__).with_name("flows")
_QUIET = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "DO_NOT_TRACK": "1",
    "SCARF_NO_ANALYTICS": "true",
    "OTEL_SDK_DISABLED": "true",
}


class Launchpad:
    """The programs run in a copy of `flows/`. Leaving the `with` ends all that they have started."""

    def __init__(self, launcher, namespace, folder):
        self.namespace, self.folder, self.venv = namespace, folder, installed(launcher)
        shutil.copytree(_FLOWS, folder)
        self.env = _QUIET | {
            "PATH": f"{self.venv}/bin:/usr/bin:/bin",
            "HOME": str(folder),
            "PYTHONPATH": str(folder),
            "USER": USER,
            "KUBECONFIG": str(shutil.copy(namespace.testbed.kubeconfig, folder)),
            "NAMESPACE": namespace.name,
            "IMAGE": namespace.testbed.image,
        }
        self._stack = contextlib.ExitStack()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    def lend_to_pods(self):
        """From now on pods can run the launcher too, with the variables that are set so far."""
        # Pods cannot write in the venv, and would compile it anew each time.
        self.env["PYTHONPYCACHEPREFIX"] = str(self.folder / "compiled")
        self._stack.enter_context(lending(self.namespace, self.venv, self.folder, dict(self.env)))
        eventually(lambda: is_lent(self.namespace))

    def start(self, program, *arguments):
        """Its output is shown if the test fails."""
        command = [self.venv / "bin" / program, *map(str, arguments)]
        started = subprocess.Popen(command, env=self.env, cwd=self.folder, stdin=subprocess.DEVNULL, process_group=0)
        self._stack.callback(_end, started)
        return started

    def run(self, program, *arguments):
        assert self.start(program, *arguments).wait() == 0

    def launches(self):
        """What the launcher says of each launch, as `flows/common.py` has noted it."""
        notes = map(json.loads, (self.folder / "launches").read_text().splitlines())
        return {note.pop("launch"): note for note in notes}


def _end(leader):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader.pid, signal.SIGKILL)
    leader.wait()
