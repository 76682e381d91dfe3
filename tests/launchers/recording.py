"""Watches the pods that a launcher makes, and keeps their outlines for the quick tests."""

import contextlib
import json
import os
import re
import subprocess
from pathlib import Path

from tests.launchers.venvs import PINS

FOLDER = Path(__file__).with_name("recorded")
_METADATA = ("name", "uid", "resourceVersion", "creationTimestamp", "labels", "annotations", "ownerReferences")
_DELETION = ("deletionTimestamp", "deletionGracePeriodSeconds")
_SAYS_AN_END = re.compile("Finished in state|as crashed|_FAILURE - |_SUCCESS - |_UP_FOR_RETRY - ")
_ENDING = ("containerID", "exitCode", "reason", "startedAt", "finishedAt")


@contextlib.contextmanager
def watching(namespace, file):
    """Gives a function that returns each pod as it was last seen, in the order of their creation."""

    def seen():
        pods = map(json.loads, file.read_text().split("\n")[:-1])
        return list({pod["metadata"]["uid"]: pod for pod in pods}.values())

    command = ["kubectl", "--namespace", namespace.name, "get", "pods", "--watch", '--output=jsonpath={@}{"\\n"}']
    with file.open("wb") as output:
        watch = subprocess.Popen(command, stdout=output, env=os.environ | namespace.testbed.env)
    try:
        yield seen
    finally:
        watch.terminate()
        watch.wait()


def endings_in(log):
    """The starts of the last lines in which a launcher says how something ended."""
    return [line[:300] for line in log.decode().splitlines() if _SAYS_AN_END.search(line[:300])][-4:]


def save(launcher, launches, pods, endings, lent, private):
    """Leaves out the `lent` variables, and the values of all. `private` has texts that must not be in the rest."""
    rows = ",\n".join(json.dumps(_outline(pod, lent) | {"endings": endings[pod["metadata"]["uid"]]}) for pod in pods)
    text = f'{{"versions": {json.dumps(PINS[launcher])},\n"launches": {json.dumps(launches)},\n"pods": [\n{rows}\n]}}\n'
    assert [each for each in map(str, private) if each in text] == []
    (FOLDER / f"{launcher}.json").write_text(text)


def load(launcher):
    return json.loads((FOLDER / f"{launcher}.json").read_text())


def _outline(pod, lent):
    containers = [
        {
            "name": each["name"],
            "env": [{"name": variable["name"]} for variable in each.get("env", ()) if variable["name"] not in lent],
        }
        for each in pod["spec"]["containers"]
    ]
    statuses = [
        {
            "name": each["name"],
            "restartCount": each["restartCount"],
            "state": {name: _only(state, _ENDING) for name, state in each["state"].items()},
        }
        for each in pod["status"].get("containerStatuses", ())
    ]
    return {
        "metadata": _only(pod["metadata"], (*_METADATA, *_DELETION)),
        "spec": {"restartPolicy": pod["spec"]["restartPolicy"], "containers": containers},
        "status": {"phase": pod["status"]["phase"], "containerStatuses": statuses},
    }


def _only(fields, names):
    return {name: fields[name] for name in names if name in fields}
