"""Readers under a pool that drops their buffers, and over blocks that cannot be read."""

import itertools
import json
from dataclasses import replace
from unittest import mock

import pytest
import sqlalchemy as sa
from hypothesis import example, given, settings
from hypothesis import strategies as st

from archiver.controllers.seal import Sealer
from archiver.db import tables
from archiver.db.queries import blocks
from archiver.logs import block, merge, walker
from archiver.logs.block import join
from archiver.logs.fetcher import BufferPool, Fetcher
from archiver.logs.merge import MergedReader
from archiver.logs.reader import LogReader, Selection
from archiver.logs.render import Form
from archiver.logs.windows import Windows
from archiver.model.log import StoredBlock
from archiver.runtime.timings import Timings
from tests.logs.test_merging import entries
from tests.logs.test_reader import entry, expected, logs, selections
from tests.support import strategies
from tests.support.archivers import numbers
from tests.support.controllers import due_logs
from tests.support.records import lines_of, pod_record, store_log

names = (f"walk{n}" for n in itertools.count())


@pytest.mark.slow_on_postgres
@settings(max_examples=150)
@given(log=logs, capacity=st.sampled_from([0, 100, 2000]), share=st.sampled_from([1, 700]), data=st.data())
def test_dropped_buffers_and_sealing_midway_change_nothing(
    database, folder_storage, monkeypatch, log, capacity, share, data
):
    monkeypatch.setattr(block, "BLOCK_SIZE", 32)
    monkeypatch.setattr(walker, "_SHORT", 0)
    monkeypatch.setattr(walker, "_LEAST_ROOM", 8)
    monkeypatch.setattr(walker, "_LEAST_PIECE", 8)
    store_log(database, pod_record(experiment=(name := next(names))), *strategies.split_lines(data.draw, log))
    selection, pool = data.draw(selections(log, tails=True)), BufferPool(capacity)
    parts = LogReader(Fetcher(database, folder_storage, pool), selection, share).text(entry(database, name))
    text = b"".join(itertools.islice(parts, data.draw(st.integers(0, 9))))
    assert pool.size <= capacity
    for due in due_logs(database):
        Sealer(database, folder_storage, Timings()).seal(due)
    assert text + b"".join(parts) == b"".join(line for *_, line in expected(log, selection))
    assert pool.size == 0


@pytest.mark.slow_on_postgres
@settings(max_examples=150)
@given(log=logs, share=st.sampled_from([9, 1 << 20]), data=st.data())
def test_a_hole_costs_only_the_lines_that_it_touches(database, monkeypatch, log, share, data):
    monkeypatch.setattr(merge, "_LEAST_SHARE", share)
    store_log(database, pod_record(experiment=(name := next(names))), *strategies.split_lines(data.draw, log))
    (stored,) = entries(database, name)
    holes = data.draw(st.lists(st.sampled_from(list(blocks.spans(database, stored.log.id))), min_size=1, max_size=2))
    with database.writing() as connection:
        spoiled = sa.and_(
            tables.blocks.c.log_id == stored.log.id, tables.blocks.c.position.in_([each.position for each in holes])
        )
        connection.execute(tables.blocks.update().where(spoiled), {"data": b"damaged"})

    # A line keeps what comes before the first hole in it.
    wanted, start = {}, 0
    for number, (_, line) in enumerate(strategies.rows_of(log), 1):
        ends = [each.position for each in holes if each.position + each.size > start]
        if kept := log.text[start : min([start + len(line), *ends])]:
            wanted[number] = kept.removesuffix(b"\n").decode(errors="replace")
        start += len(line)
    fetcher = Fetcher(database, None)
    *rows, notice = map(
        json.loads, b"".join(MergedReader(fetcher, Selection(), Form.JSON, 0).text([stored])).splitlines()
    )
    assert ({row["line"]: row["text"] for row in rows}, notice["unreadable"]) == (wanted, True)

    selection = replace(data.draw(selections(log, tails=True)), from_line=1, clean=None)
    text = b"".join(MergedReader(fetcher, selection, Form.JSON, 0).text([stored]))
    assert all(
        row.get("unreadable") or wanted[row["line"]] == row["text"] for row in map(json.loads, text.splitlines())
    )

    shown, place = Windows(fetcher, [stored]).after([0], 99)
    assert ([line.number for line in shown], place) == (list(range(1, len(log.timestamps) + 1)), [len(log.timestamps)])


def test_readers_that_stall_keep_no_more_than_the_pool_holds(database):
    text = numbers(1, 20_000, width=40)
    for n in range(4):
        store_log(database, pod_record(f"p{n}", "stalled"), lines_of(text))
    pool = BufferPool(1 << 20)
    fetcher, stored = Fetcher(database, None, pool), entries(database, "stalled")
    readers = [filter(None, MergedReader(fetcher, Selection(), Form.TEXT, 1 << 18).text(stored)) for _ in range(6)]
    starts = [next(reader) for reader in readers]
    assert 0 < pool.size <= 1 << 20
    (whole,) = {start + b"".join(reader) for start, reader in zip(starts, readers, strict=True)}
    assert (len(whole), pool.size) == (4 * (len(text) + 20_000 * len("[p0/main] ")), 0)


@example(log=lines_of(numbers(1, 20, width=80)), rooms=[600, 1], cost=700)
@given(log=logs, rooms=st.lists(st.integers(1, 600), min_size=1), cost=st.sampled_from([1, 700]))
def test_a_room_that_keeps_changing_changes_no_line(log, rooms, cost):
    stored, pool, passages = block.encode(log, 0, 0), BufferPool(), []
    fetcher, pool.share = Fetcher(None, None, pool), mock.Mock(side_effect=itertools.cycle(rooms))
    fetcher.locate = lambda *_: [StoredBlock(stored.span, stored.data, None, 0, len(stored.data), 1, False)]
    walk = walker.LineWalk(fetcher, 1, 0, len(log.text), walker.Share(cost, 1), None)
    with (
        mock.patch.multiple(walker, _LEAST_PIECE=1, _PIECE=0),
        mock.patch.multiple(walker, _SHORT=0, _LEAST_ROOM=1),
    ):
        while (position := walk.position) < walk.end:
            passages.append(walk.step())
            assert passages[-1].number == 1 + log.text.count(b"\n", 0, position)
    assert join([each.lines for each in passages]) == log


def test_logs_that_outgrow_the_pool_but_compress_are_fetched_once(database, folder_storage):
    text = numbers(1, 1500, width=40)
    for n in range(4):
        store_log(database, pod_record(f"p{n}", "packed"), lines_of(text))
    for due in due_logs(database):
        Sealer(database, folder_storage, Timings()).seal(due)
    storage = mock.Mock(wraps=folder_storage)
    reader = MergedReader(Fetcher(database, storage, BufferPool(160 << 10)), Selection(), Form.TEXT, 0)
    size = sum(map(len, reader.text(entries(database, "packed"))))
    assert (size, storage.get.call_count) == (4 * (len(text) + 1500 * len("[p0/main] ")), 4)


def test_a_block_that_has_moved_is_found_again(database, folder_storage):
    store_log(database, pod_record(experiment="moved"), b"a\n")
    for due in due_logs(database):
        Sealer(database, folder_storage, Timings()).seal(due)
    fetcher, log_id = Fetcher(database, folder_storage), entry(database, "moved").id
    (row,) = fetcher.locate(log_id, 0, 1, 1)
    assert block.decode_text(fetcher.block_at(log_id, 1, replace(row, key="gone"))) == b"a\n"
