"""The last release's own code captures a log, and today's takes it over."""

import pytest

from tests.support.archivers import LABELS, command, numbers
from tests.support.release import unpack_release
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """The environment in which the archiver's command runs the release's code."""
    folder = unpack_release(tmp_path_factory.mktemp("release"))
    env = {"PYTHONPATH": f"{folder}:{folder}/api", "PYTHONSAFEPATH": "1"}
    assert command("--version", env=env).stdout != command("--version").stdout, "it must be the old code that runs"
    return env


def test_a_log_that_is_live_during_the_upgrade_ends_complete(cluster, process, released, database_url, tmp_path):
    flags = ("--kubeconfig", cluster.kubeconfig, "--database", database_url, "--data-dir", tmp_path / "data")
    old = process("serve", *flags, env=released)
    run = cluster.create_pod("p", labels=LABELS).start()
    run.write(numbers(1, 100))
    old.has(b"100\n")
    old.stop()
    run.write(numbers(101, 200))
    new = process("serve", *flags)
    new.has(b"200\n")
    run.write(numbers(201, 300))
    run.exit()
    new.assert_whole(numbers(1, 300))
    assert [(each["run"], each["phase"]) for each in new.get("").json()["items"]] == [(1, "Succeeded")]


def test_an_old_process_keeps_working_beside_a_new_one(cluster, process, released, postgres_url, tmp_path):
    flags = ("--kubeconfig", cluster.kubeconfig, "--database", postgres_url, "--storage", tmp_path / "objects")
    old = process("serve", *flags, env=released)
    runs = {name: cluster.create_pod(name, labels=LABELS).start() for name in "ab"}
    eventually(lambda: cluster.open_follows() == 2)
    new = process("serve", *flags)
    runs |= {name: cluster.create_pod(name, labels=LABELS).start() for name in "cdefghijkl"}
    for name, run in runs.items():
        run.write(numbers(1, 100))
        old.has(b"100\n", name)
    runs.pop("a").exit()
    for each in (old, new):
        each.assert_whole(numbers(1, 100), "a")
    old.stop()
    for name, run in runs.items():
        run.write(numbers(101, 200))
        run.exit()
        new.assert_whole(numbers(1, 200), name)
    # It also starts again on the newer schema, and removes a run from it.
    old.start()
    assert (old.request("/e", "DELETE").status_code, new.get("").json()["items"]) == (204, [])
