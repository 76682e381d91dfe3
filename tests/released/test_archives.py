"""Whatever a release stored opens whole."""

import contextlib
import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from archiver.catalog import Database
from archiver.catalog.maintenance import records
from archiver.logs.block import FORMAT_VERSION
from archiver.objects import open_storage
from tests.released.record import SPOOLED
from tests.support.archivers import command
from tests.support.waiting import eventually


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def version(request):
    return Path(__file__).with_name(f"format-{request.param}")


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.testbed)])
def restored(request, version, tmp_path):
    """The settings that open a copy: SQLite with its folder, or PostgreSQL with its objects in S3."""
    folder = shutil.copytree(version / request.param, tmp_path / "restored")
    if request.param == "sqlite":
        return {"data_dir": folder}
    url, bucket = request.getfixturevalue("postgres_url"), request.getfixturevalue("bucket")
    subprocess.run(["psql", "--quiet", "--set=ON_ERROR_STOP=1", f"--file={folder}/archive.sql", url], check=True)
    storage = open_storage(f"s3://{bucket.name}/logs")
    for file in filter(Path.is_file, (folder / "objects").rglob("*")):
        storage.put(str(file.relative_to(folder / "objects")), file.read_bytes())
    return {"data_dir": folder, "database": url, "storage": storage.location}


def as_it_was(reply, then):
    """Without the fields that have been added since."""
    if isinstance(then, dict):
        return {name: as_it_was(reply[name], value) for name, value in then.items()}
    return [as_it_was(*pair) for pair in zip(reply, then, strict=True)] if isinstance(then, list) else reply


def test_every_log_and_record_reads_as_it_did(restored, threaded):
    api, expected = threaded("api", **restored), json.loads((restored["data_dir"] / "expected.json").read_text())
    for log in expected["logs"]:
        for form, stamps in (("plain", False), ("stamped", True)):
            text = api.get(log["path"], **log["query"], timestamps=stamps).content
            assert hashlib.sha256(text).hexdigest() == log[form], log
    for path, then in expected["replies"].items():
        assert as_it_was(api.get(path).json(), then) == then
    assert (
        api.log("bert-master-0", "bert", from_line=39_001, limit=1) == b"step 39 of a log that fills several blocks\n"
    )
    verified = command("verify", *(f"--{name.replace('_', '-')}={value}" for name, value in restored.items()))
    assert b"All %d logs are sound" % len(expected["logs"]) in verified.stdout


@pytest.mark.parametrize("restored", ["sqlite"], indirect=True)
@pytest.mark.timings(record_delay=0, recording=0.1)
def test_its_ended_runs_get_records_from_which_they_are_rebuilt(restored, threaded, cluster, tmp_path):
    folder, archiver = restored["data_dir"], threaded(kubeconfig=cluster.kubeconfig, **restored)
    paths = json.loads((folder / "expected.json").read_text())["replies"]
    with contextlib.closing(Database(f"sqlite:///{folder}/archive.db")) as database:
        eventually(lambda: all(run["cause"] and run["labels"] for run in archiver.get("").json()["items"]))
        eventually(lambda: records.count_unrecorded(database) == 0)
    before = {path: archiver.get(path).content for path in paths}
    archiver.stop()
    new = {"data_dir": tmp_path / "new", "storage": str(folder / "objects")}
    assert command("rebuild", "--data-dir", new["data_dir"], "--storage", new["storage"]).returncode == 0
    api = threaded("api", **new)
    assert {path: api.get(path).content for path in paths} == before


def test_capture_goes_on_in_it_with_the_spool_that_was_left(restored, threaded, cluster):
    archiver = threaded(kubeconfig=cluster.kubeconfig, **restored)
    archiver.assert_whole(b"in a young block\nin another\n" + SPOOLED, "live", experiment="live")
    cluster.create_pod("again", labels={"experiment-id": "removed"}).start()
    assert eventually(lambda: archiver.get("/removed").json())["run"] == 2


def test_its_runs_get_their_labels_user_and_size_from_what_is_stored(restored, threaded, cluster):
    def described(archiver):
        runs = archiver.get("").json()["items"]
        assert all(run["labels"] for run in runs)
        return runs

    api = threaded("api", **restored)
    runs = eventually(lambda: described(api))
    for run in runs:
        pods = api.pods(run["id"], run=run["run"])
        labels = [api.get(f"/{run['id']}/pods/{pod['uid']}", run=run["run"]).json()["manifest"] for pod in pods]
        assert run["labels"] == dict(set.intersection(*(set(each["metadata"]["labels"].items()) for each in labels)))
        assert (run["user"], run["stored_bytes"] > 0) == (None, any(log["bytes"] for p in pods for log in p["logs"]))
    api.stop()
    # A label that is named later applies to the stored runs too.
    key, value = next(iter(runs[-1]["labels"].items()))
    archiver = threaded(kubeconfig=cluster.kubeconfig, user_label=[key], **restored)
    eventually(lambda: described(archiver)[-1]["user"] == value)
