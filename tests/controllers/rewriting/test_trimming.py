import io
import tarfile

import pytest
import sqlalchemy as sa

from archiver.controllers.gc import Remover
from archiver.controllers.trim import Trimmer
from archiver.db import removal
from archiver.db.ingest.context import Context
from archiver.db.queries.pods import LogFilter, logs_of_run
from archiver.db.scope import Scope
from archiver.db.tables import logs, objects
from archiver.logs import block
from archiver.logs.fetcher import Fetcher, readable
from archiver.logs.search import Question, search
from archiver.logs.windows import Windows
from archiver.settings import Settings
from tests.controllers.rewriting.support import GrowingLog, faults_in, log_of, rows, text_of
from tests.support.archivers import command, numbers
from tests.support.controllers import drain
from tests.support.records import labelled
from tests.support.stores import AT_ONCE

LIMIT = 2048
LIMITED = Context(smallest_log_limit=LIMIT)
WHOLE_SCOPE = Scope()


def trim_all(archive, scope=WHOLE_SCOPE, **settings):
    with archive.database.writing() as connection:
        connection.execute(logs.update().where(logs.c.trim_at.is_not(None)), {"trim_at": 0})
    drain(Trimmer(archive.database, archive.storage, AT_ONCE, scope, Settings(**settings or {"max_log_size": LIMIT})))


def flood(archive, experiment="e", context=LIMITED, **fields):
    log = GrowingLog(archive, 0, experiment, context, **fields)
    log.add(numbers(1, 1000, 10), longest=3000)
    log.close()


def collect_garbage(archive):
    with archive.database.writing() as connection:
        connection.execute(objects.update().where(objects.c.expires_at.is_not(None)), {"expires_at": 0})
    Remover(archive.database, archive.storage).collect_garbage()


def test_a_reader_that_located_a_block_before_the_trim_gets_the_part_that_is_kept(archive):
    growing = GrowingLog(archive, 0, context=LIMITED)
    growing.add(text := numbers(1, 1000, 10), longest=30_000)
    growing.close()
    archive.seal()
    fetcher, log_id = Fetcher(archive.database, archive.storage), log_of(archive).id
    (located,) = fetcher.locate(log_id, 100, 101, 1)
    trim_all(archive)
    collect_garbage(archive)
    kept = block.decode_text(readable(fetcher.block_at(log_id, 100, located)))
    assert 100 < len(kept) < located.span.size
    assert text.startswith(kept)


@pytest.mark.parametrize("seed", range(8))
def test_a_growing_log_keeps_its_start_and_its_end_with_their_numbers(archive, seed):
    growing = GrowingLog(archive, seed, context=LIMITED)
    for first in range(1, 1200, 150):
        growing.add(numbers(first, first + 149, 10), longest=(200, 900, 4000)[seed % 3], sealing=seed / 8)
        trim_all(archive)
        assert log_of(archive).kept_size <= 1.25 * LIMIT
    growing.close()
    trim_all(archive)
    archive.seal()
    log = log_of(archive)
    (gap,) = log.gaps
    head, tail = numbers(1, gap.after_line, 10), numbers(log.trimmed.last_line + 1, 1200, 10)
    assert text_of(archive) == head + tail
    assert all(LIMIT * 0.45 < len(part) <= LIMIT / 2 for part in (head, tail))
    assert (log.completeness, archive.find().completeness, gap.reason) == ("partial", "partial", "over_limit")
    assert (log.lines, log.size) == (1200, len(numbers(1, 1200, 10)))
    assert all(text == b"%d.........." % number for number, _, text in rows(archive))
    assert [row[0] for row in rows(archive, from_line=600, limit=1)] == [log.trimmed.last_line + 1]
    assert [row[0] for row in rows(archive, tail=2)] == [1199, 1200]
    assert len(rows(archive, tail=100)) == 100
    collect_garbage(archive)
    assert sum(map(len, (archive.storage.get(key) for key in archive.keys(".zst")))) == archive_size(archive)
    assert faults_in(archive) == []


def archive_size(archive):
    with archive.database.reading() as connection:
        return connection.scalar(sa.select(logs.c.stored_bytes))


def test_one_endless_line_is_trimmed_too(archive):
    growing = GrowingLog(archive, 0, context=LIMITED)
    growing.add(b"\r50%" * 3000 + b"\nValueError\n", longest=3000)
    growing.close()
    trim_all(archive)
    assert (len(text_of(archive)), rows(archive)[-1][::2], faults_in(archive)) == (LIMIT, (2, b"ValueError"), [])


def test_pinned_logs_those_that_closed_earlier_and_those_of_another_scope_stay_whole(archive):
    flood(archive, "earlier", Context())
    flood(archive, "pinned")
    flood(archive, "elsewhere", namespace="other")
    flood(archive, "cut")
    removal.set_pinned(archive.database, archive.find("pinned"), True)
    trim_all(archive, Scope(namespaces=["default"]))
    removal.set_pinned(archive.database, archive.find("pinned"), False)
    trim_all(archive, Scope(namespaces=["default"]))
    assert [name for name in ("earlier", "pinned", "elsewhere", "cut") if log_of(archive, name).trimmed] == ["cut"]


def test_the_first_rule_that_fits_gives_the_limit(archive):
    flood(archive, "sweep", **labelled(kind="sweep"))
    flood(archive, "plain")
    trim_all(archive, max_log_size="1Mi", retention_rules=[{"selector": "kind=sweep", "max_log_size": LIMIT}])
    assert [bool(log_of(archive, name).trimmed) for name in ("sweep", "plain")] == [True, False]


def test_a_rebuild_knows_trimmed_text_from_lost_text(archive, fresh):
    flood(archive)
    trim_all(archive)
    archive.seal()
    collect_garbage(archive)
    assert fresh.rebuild() == []
    assert text_of(fresh) == text_of(archive)
    assert "over_limit" in [gap.reason for gap in log_of(fresh).gaps]


def test_windows_step_over_the_gap_in_both_directions(archive):
    flood(archive)
    trim_all(archive)
    trimmed = log_of(archive).trimmed
    windows = Windows(
        Fetcher(archive.database, archive.storage), logs_of_run(archive.database, archive.find(), LogFilter())
    )
    around = [trimmed.lines_before - 1, trimmed.lines_before, trimmed.last_line + 1, trimmed.last_line + 2]
    lines, end = windows.after([trimmed.lines_before - 2], 4)
    assert [line.number for line in lines] == around
    lines, start = windows.before(end, 4)
    assert ([line.number for line in lines], start) == (around, [trimmed.lines_before - 2])


def test_every_reader_says_where_the_gap_is(archive, threaded):
    flood(archive)
    trim_all(archive)
    kept, where = text_of(archive), f"after line {log_of(archive).trimmed.lines_before}"
    found = search(Fetcher(archive.database, archive.storage), Question("^(1|500|1000)[.]"), 10, None, 60)
    assert ([hit.line for hit in found.items], found.unreadable) == ([1, 1000], [])
    assert where in found.trimmed[0].detail
    api = threaded("api", **archive.settings)
    assert api.log() == kept
    assert where in api.get("/e/logs", mark_trim=True).text
    with tarfile.open(fileobj=io.BytesIO(api.get("/e/bundle").content)) as bundle:
        files = {member.name.rpartition("/")[2]: bundle.extractfile(member).read() for member in bundle}
    assert (files["main.0.log"], where in files["main.0.log.gap.txt"].decode()) == (kept, True)
    for arguments in (("logs", "e", "p"), ("search", "^1000")):
        done = command(*arguments, "--server", api.url)
        assert (done.returncode, where in done.stderr.decode()) == (0, True)
