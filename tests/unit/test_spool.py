import contextlib

import pytest

from archiver.capture.spool import Spool
from archiver.errors import SettingsError
from archiver.records import Batch
from tests.support.records import append_of, event_record, new_writer, pod_record


@pytest.fixture
def batch():
    writer = new_writer()
    return Batch(
        [pod_record()], [event_record("u", "Started")], [append_of(writer, b"\xff\0\n"), append_of(writer, close=True)]
    )


def left_behind(folder, batch):
    with contextlib.closing(Spool(folder, 1 << 20)) as spool:
        spool.belong_to("archive")
        return spool.worker, spool.write(batch)[0]


def test_the_next_process_finds_the_batches_and_the_worker_id(tmp_path, batch):
    worker, path = left_behind(tmp_path, batch)
    spool = Spool(tmp_path, 1 << 20)
    assert (spool.worker, list(spool.files), spool.read(path)) == (worker, [path], batch)
    beside = Spool(tmp_path, 1 << 20)
    assert (beside.worker != worker, beside.files) == (True, {})


def test_lines_for_one_archive_never_go_to_another(tmp_path, batch):
    left_behind(tmp_path, batch)
    with pytest.raises(SettingsError, match="another archive"):
        Spool(tmp_path, 1 << 20).belong_to("other")


def test_it_is_bounded(tmp_path, batch):
    spool = Spool(tmp_path, 5000)
    spool.added(*spool.write(batch))
    with pytest.raises(OSError, match="--spool-size"):
        spool.write(batch)


def test_a_damaged_file_is_skipped_and_named(tmp_path, batch, caplog):
    _, path = left_behind(tmp_path, batch)
    path.write_bytes(path.read_bytes()[:-1])
    assert Spool(tmp_path, 1 << 20).read(path) == Batch()
    assert path.name in caplog.text
