"""Real clients read pods that are gone."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.archivers import command
from tests.support.waiting import eventually

JOB = "experiment-1680334381873-0006"
SDK = """
import json, logging, sys, submarine
logging.getLogger().addHandler(logging.StreamHandler(sys.stdout))
client = submarine.ExperimentClient(sys.argv[1])
client.get_log(sys.argv[2], onlyMaster=True)
print(json.dumps([client.get_experiment(sys.argv[2]), client.list_log("Succeeded")]))
"""


def test_submarines_sdk_kubectl_and_stern(start, namespace, testbed, tmp_path):
    archiver = start()
    again = "if [ -e /state/ran ]; then seq 5; else touch /state/ran; echo crashed; exit 1; fi"
    main = namespace.container(again, volumeMounts=[{"name": "state", "mountPath": "/state"}])
    crashing = {"containers": [main], "restartPolicy": "OnFailure", "volumes": [{"name": "state", "emptyDir": {}}]}
    for role, spec in (("worker", crashing), ("master", {})):
        labels = {"training.kubeflow.org/job-name": JOB, "training.kubeflow.org/replica-type": role, "role": role}
        namespace.run(role, "echo saved the model", labels, **spec)
    for name in ("worker", "master"):
        namespace.wait(name, "Succeeded")
    stamped = namespace.kubectl("logs", "worker", "--timestamps")
    eventually(lambda: archiver.get(f"/{JOB}").json()["finished_at"])
    namespace.delete("worker", "master")
    eventually(lambda: all(pod["deleted_at"] for pod in archiver.pods(JOB)))

    sdk = subprocess.run(
        [Path(sys.prefix, "submarine/bin/python"), "-c", SDK, archiver.url, JOB], capture_output=True, text=True
    )
    assert "saved the model" in sdk.stdout, sdk.stderr
    experiment, (listed,) = json.loads(sdk.stdout.splitlines()[-1])
    assert (experiment["status"], [pod["podName"] for pod in listed["logContent"]]) == (
        "Succeeded",
        ["master", "worker"],
    )

    (tmp_path / "config").write_bytes(command("kubeconfig", "--server", archiver.url, "-n", namespace.name).stdout)

    def client(*args):
        env = {"PATH": testbed.env["PATH"], "HOME": str(tmp_path), "KUBECONFIG": str(tmp_path / "config")}
        return subprocess.run(args, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=60).stdout

    last = stamped.splitlines()[-1].split()[0].decode()
    assert client("kubectl", "logs", "worker", "--timestamps", "--follow", "-c", "main") == stamped
    assert client("kubectl", "logs", "worker", "--previous") == b"crashed\n"
    assert client("kubectl", "logs", "-l", "role in (worker)", "--tail=2") == b"4\n5\n"
    assert client("kubectl", "logs", "worker", f"--since-time={last}").endswith(b"5\n")
    assert client("kubectl", "logs", "worker", "--since-time=2099-01-01T00:00:00Z") == b""
    rows = [line.split() for line in client("kubectl", "get", "pods", "-o", "wide").decode().splitlines()]
    assert [(*row[:4], row[6]) for row in rows[1:]] == [
        ("master", "0/1", "Completed", "0", testbed.node),
        ("worker", "0/1", "Completed", "1", testbed.node),
    ]
    assert json.loads(client("kubectl", "get", "pod", "worker", "-o", "json"))["status"]["phase"] == "Succeeded"
    assert b"Successfully assigned" in client("kubectl", "describe", "pod", "worker")
    assert b"pod/master" in client("kubectl", "get", "events")
    assert b'pods "nope" not found' in client("kubectl", "logs", "nope")
    assert client("stern", "worker", "--no-follow", "-o", "raw", "--only-log-lines") == b"1\n2\n3\n4\n5\n"
