"""A container of the testbed that counts aloud until it is told to stop, so that its log is live meanwhile."""

import tempfile
from pathlib import Path

from tests.support.archivers import numbers
from tests.support.waiting import eventually

_SCRIPT = """
n=0
until [ -e /shared/stop ]; do seq $((n + 1)) $((n + 10)); n=$((n + 10)); sleep 0.2; done
echo $n >/shared/last; sleep 1; exit $(cat /shared/stop)
"""


class Counting:
    """`spec` is what a pod needs for it."""

    def __init__(self, namespace):
        self._folder = Path(tempfile.mkdtemp(dir=namespace.testbed.pod_logs.parent))
        self.spec = {
            "containers": [namespace.container(_SCRIPT, volumeMounts=[{"name": "shared", "mountPath": "/shared"}])],
            "volumes": [{"name": "shared", "hostPath": {"path": str(self._folder)}}],
            "restartPolicy": "Never",
        }

    def stop(self, exit_code=0):
        """Returns all that it has printed."""
        (self._folder / "stop").write_text(str(exit_code))
        return numbers(1, int(eventually((self._folder / "last").read_text, retry_on=(FileNotFoundError,))))


def assert_grows(api, pod, experiment="e"):
    size = len(eventually(lambda: api.log(pod, experiment), 60))
    eventually(lambda: len(api.log(pod, experiment)) > size, 60)
