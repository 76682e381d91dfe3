"""Volumes that fill up, clocks that jump, namespaces that go, and pods that come and go during a restart."""

import io
import os
import re
import shutil
import subprocess

import pytest
import yaml

from tests.support.archivers import LABELS, command
from tests.support.waiting import eventually


def run_of(archiver, experiment="e"):
    return eventually(lambda: (run := archiver.get(f"/{experiment}").json())["finished_at"] and run, 90)


@pytest.fixture
def volume(testbed, tmp_path):
    (folder := tmp_path / "volume").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder], check=True)
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("filled_by", ["the archive", "another program"])
def test_a_full_volume_can_be_read_restarted_and_emptied(cluster, process, volume, filled_by):
    archiver = process("serve", "--kubeconfig", cluster.kubeconfig, "--data-dir", volume)

    def finished(name, size):
        attempt = cluster.create_pod(name, labels={"experiment-id": name}).start()
        attempt.write(b"".join(os.urandom(2000).hex().encode() + b"\n" for _ in range(size // 2000)) + b"end\n")
        attempt.exit()

    for name in ("a", "b", "c"):
        finished(name, 4 << 20)
        run_of(archiver, name)
    if filled_by == "another program":
        # The archiver is still writing, so the free space cannot be measured first.
        with (volume / "filler").open("wb", buffering=0) as filler, pytest.raises(OSError, match="No space left"):
            shutil.copyfileobj(io.BytesIO(bytes(2 * shutil.disk_usage(volume).total)), filler)
    for name in (f"more-{number}" for number in range(30)):
        finished(name, 2 << 20)
        eventually(lambda: not archiver.is_ready() or archiver.request(f"/{name}").json().get("finished_at"), 60)  # noqa: B023
        if not archiver.is_ready():
            break
    assert "Make room with `archiver rm`" in archiver.output
    archiver.stop()
    archiver.start(wait=False)
    eventually(lambda: archiver.http.get("/readyz?reading=true").is_success, 60, retry_on=(Exception,))
    assert archiver.log("c", "c", tail=1) == b"end\n"
    assert [archiver.request("/a/pin", method).status_code for method in ("PUT", "DELETE")] == [204, 204]
    assert command("rm", "a", "--run", "1", "--server", archiver.url).returncode == 0

    def prune():
        assert command("prune", "--data-dir", volume, "--retention", "1s").returncode == 0
        return not archiver.get("").json()["items"] and archiver.is_ready()

    eventually(prune, 120)
    finished("again", 0)
    archiver.assert_whole(b"end\n", "again", experiment="again")


@pytest.fixture
def clock(testbed, tmp_path):
    """A file that says how far the clock of a process with the environment `clock.env` is off."""

    class Clock:
        env = {  # noqa: RUF012
            "LD_PRELOAD": testbed.env["TESTBED_FAKETIME"],
            "FAKETIME_TIMESTAMP_FILE": str(tmp_path / "offset"),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        }
        set = (tmp_path / "offset").write_text

    return Clock


def test_a_clock_that_is_45_s_fast_costs_no_proof_and_is_named(process, testbed, namespace, clock):
    clock.set("+45")
    flags = "--kubeconfig", testbed.kubeconfig, "--namespace", namespace.name
    archiver = process("serve", *flags, env=clock.env)
    namespace.run("p", "sleep 3; echo late; sleep 2", LABELS)
    archiver.assert_whole(b"late\n")
    pattern = r"clock is 4[456] s ahead of the API server's"
    assert re.search(pattern, archiver.output)
    assert re.search(pattern, command("doctor", *flags, env=clock.env).stdout.decode())


@pytest.mark.slow
def test_a_clock_that_jumps_ahead_removes_nothing_and_holds_nothing_up_afterwards(cluster, process, clock):
    def passes(result):
        prefix = f'archiver_retention_passes_total{{result="{result}"}} '
        return float(archiver.http.get("/metrics").text.partition(prefix)[2].split()[0])

    clock.set("+0")
    retention = "--retention", "30d", "--retention-schedule", "* * * * *"
    archiver = process("serve", "--kubeconfig", cluster.kubeconfig, *retention, env=clock.env)
    cluster.create_pod("p", labels=LABELS).start().exit()
    run_of(archiver)
    clock.set("+40d")
    eventually(lambda: passes("failed"), 90)
    done = command("prune", "--data-dir", archiver.data_dir, *retention, env=clock.env)
    assert (done.returncode, b"40 days ahead" in done.stderr, len(archiver.pods())) == (1, True, 1)
    before = passes("done")
    clock.set("+0")
    cluster.create_pod("q", labels={"experiment-id": "later"}).start().exit(1)
    eventually(lambda: archiver.get("/later").json()["cause"])
    eventually(lambda: passes("done") > before, 90)
    assert len(archiver.pods()) == 1


def test_a_namespace_without_its_role_is_named_and_tried_again(process, testbed, namespace, tmp_path):
    def grant(place):
        place.kubectl("create", "role", "r", "--verb=get,list,watch", "--resource=pods,pods/log,events")
        place.kubectl("create", "rolebinding", "r", "--role=r", f"--serviceaccount={namespace.name}:default")

    config = yaml.safe_load(testbed.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": namespace.kubectl("create", "token", "default").decode().strip()}
    (tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))
    grant(namespace)
    with testbed.new_namespace() as refused:
        watched = f"{namespace.name},{refused.name}"
        archiver = process("serve", "--kubeconfig", tmp_path / "kubeconfig", "--namespace", watched)
        assert f"in the namespace {refused.name}" in archiver.output
        assert f'run_namespace="{refused.name}",selector=""}} 0.0' in archiver.http.get("/metrics").text
        namespace.run("p", "sleep 2; echo served", LABELS)
        archiver.assert_whole(b"served\n")
        grant(refused)
        refused.run("q", "echo back", {"experiment-id": "other"})
        archiver.assert_whole(b"back\n", "q", experiment="other")


def test_a_pod_that_comes_and_goes_during_a_restart_is_listed(start, namespace):
    archiver = start()
    namespace.run("p", "echo seen", LABELS)
    run_of(archiver)
    archiver.stop()
    namespace.run("missed", "exit 3", LABELS)
    namespace.wait("missed", "Failed")
    namespace.delete("missed")
    archiver.start()
    assert archiver.ended("missed")["logs"][0]["exit_code"] == 3
    assert [run_of(archiver)[name] for name in ("phase", "completeness")] == ["Failed", "unverified"]


def test_a_job_that_counts_more_pods_than_were_seen_is_not_complete(start, namespace):
    template = {"metadata": {"labels": LABELS}, "spec": namespace.manifest("p", "echo done")["spec"]}
    spec = {"completions": 2, "parallelism": 2, "template": template}
    namespace.create({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "e"}, "spec": spec})
    namespace.kubectl("wait", "job/e", "--for=condition=Complete", "--timeout=120s")
    namespace.kubectl("delete", namespace.kubectl("get", "pods", "-o", "name").decode().split()[0])
    archiver = start()
    eventually(lambda: run_of(archiver)["unseen_pods"] == 1)
    assert [run_of(archiver)[name] for name in ("phase", "completeness")] == ["Succeeded", "unverified"]
