import pytest

from archiver.db.ingest import claims
from archiver.db.ingest.batches import write_appends, write_batch
from archiver.db.ingest.context import FIRST
from archiver.db.queries import pods, runs
from archiver.db.scope import Scope
from archiver.logs.fetcher import Fetcher
from archiver.logs.reader import LogReader, Selection
from archiver.model.log import Gap, GapReason
from archiver.model.pod import Batch
from tests.support.records import append_of, new_writer, pod_record, store_log


@pytest.fixture
def read(database, folder_storage):
    def stored(name="p"):
        (log,) = pods.find_pod(database, runs.find_run(database, "e"), name).logs
        return b"".join(LogReader(Fetcher(database, folder_storage), Selection()).text(log)), log.completeness

    return stored


def write(database, worker, *appends):
    return write_batch(database, worker, Batch(appends=list(appends)))


def take_over(database, worker):
    (log,) = claims.claim(database, worker, claims.open_logs(database, Scope()))
    return log


def test_a_batch_written_twice_is_stored_once(database, read):
    writer = store_log(database, pod_record(), b"a\n", close=False)
    appends = [append_of(writer), append_of(writer, b"b\n"), append_of(writer, b"c\n", close=True)]
    for count in (2, 3, 3):
        assert write(database, "w", *appends[:count]) == []
    assert read() == (b"a\nb\nc\n", "complete")


def test_a_former_writer_is_refused_and_its_other_logs_are_not(database, read):
    former = store_log(database, pod_record(), b"a\n", close=False)
    log = take_over(database, "new")
    other = store_log(database, pod_record("q"), close=False)
    late = append_of(former, b"b\n")
    assert write(database, "w", late, append_of(other, b"q\n")) == [late]
    assert log.state.cursor.anchor.length == 2
    assert (read(), read("q")) == ((b"a\n", "capturing"), (b"q\n", "capturing"))


def test_of_two_that_start_or_claim_a_log_one_wins(database, read):
    record = pod_record()
    store_log(database, record, close=False)
    assert write(database, "other", append_of(new_writer(record.uid), b"x\n"))
    seen = claims.open_logs(database, Scope())
    assert [len(claims.claim(database, worker, seen)) for worker in ("a", "b")] == [1, 0]


def test_an_append_that_would_leave_a_hole_is_refused(database, read):
    writer = store_log(database, pod_record(), b"a\n", close=False)
    append_of(writer, b"lost\n")
    assert write(database, "w", append_of(writer, b"c\n", close=True))
    assert read() == (b"a\n", "capturing")


def test_a_late_spool_finishes_a_log_that_another_gave_up(database, read):
    record = pod_record()
    former = store_log(database, record, b"a\n", close=False)
    log = take_over(database, "new")
    successor = new_writer(record.uid, log.epoch, log.state)
    successor.add_gap(Gap(successor.lines, None, None, GapReason.END_UNSEEN))
    write(database, "new", append_of(successor, close=True))
    assert read() == (b"a\n", "unverified")
    assert write(database, "w", append_of(former), append_of(former, b"b\n"), append_of(former, close=True)) == []
    assert read() == (b"a\nb\n", "complete")


def test_a_log_takes_nothing_after_the_append_that_skips_it_even_in_one_transaction(database):
    own, other = store_log(database, pod := pod_record(), b"first\n", close=False), new_writer(pod.uid)
    own.add_gap(Gap(1, None, None, GapReason.SKIPPED, known_loss=True))
    append_of(other, b"first\n")
    late = append_of(other, b"private\n", close=True)
    assert write_appends(database, [("w", append_of(own, close=True)), ("other", late)], FIRST) == [late]
