"""Lays out a search of many runs as the stretches that have to be read, newest run first."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from archiver.catalog import Database
from archiver.catalog.query import candidates
from archiver.catalog.query.blocks import covering
from archiver.catalog.query.candidates import Probes, SearchedLog
from archiver.catalog.query.paging import read_cursor
from archiver.catalog.query.run_filter import Choice
from archiver.catalog.query.runs import newest_runs
from archiver.errors import BadParameterError
from archiver.logs import block_filter
from archiver.logs.reading.fetching import LONGEST_STRETCH
from archiver.logs.searching.literals import required_literals
from archiver.logs.searching.scanning import Stretch
from archiver.model.log import StoredBlock
from archiver.model.run import Run

# The first question to the catalog is small, because a common word fills a page from the first few runs.
_FIRST_RUNS, _MOST_RUNS = 25, 400
_PODS_AT_ONCE, _LOGS_AT_ONCE = 2000, 500
_TEXT_AT_ONCE = 2 << 30  # some 2,000 blocks, whose filters one statement tests
_MOST_PROBES, _FEWEST_PROBES = 400, 6  # for all alternatives together, and for each

PAST_ALL_LOGS = 2**62  # as a place's log: its run has been searched
_Entry = tuple[Run, SearchedLog, int]  # with the position at which to start


class Place(NamedTuple):
    """Where a search stands: in which run, and before which byte of which log. It is what a cursor holds."""

    created_at: int
    run_id: int
    log_id: int = 0
    position: int = 0
    taken: int = 0  # how many hits the run has given

    @classmethod
    def of(cls, cursor: str) -> "Place":
        place = cls(*read_cursor(cursor, int, int, int, int, int))
        if not all(0 <= number <= PAST_ALL_LOGS for number in place[1:]):
            raise BadParameterError("cursor: this is not one that a search gave. Pass its next_cursor unchanged.")
        return place


@dataclass(frozen=True)
class Step:
    """A stretch to read. A step without one only says that nothing can match before its place."""

    run: Run
    log_id: int
    position: int
    stretch: Stretch | None = None


def probes_for(pattern: str, ignore_case: bool) -> Probes:
    needs = required_literals(pattern, ignore_case)
    each = max(_FEWEST_PROBES, min(_MOST_PROBES // len(needs), _MOST_PROBES // 4))
    return [
        sorted({bit for literal in literals for bit in block_filter.probes(literal.encode())})[:each]
        for literals in needs
    ]


class Plan:
    """Asks the catalog, a batch at a time, for what a search must read. It leaves out the runs that `is_done` names."""

    def __init__(self, database: Database, chosen: Choice, probes: Probes, is_done: Callable[[Run], bool]) -> None:
        self._database, self._chosen, self._probes, self._is_done = database, chosen, probes, is_done

    def steps(self, start: Place | None) -> Iterator[Step]:
        for runs in self._batches_of_runs(start):
            yield Step(runs[0], *((start.log_id, start.position) if start and start.run_id == runs[0].id else (0, 0)))
            logs = candidates.logs_of_runs(self._database, [run.id for run in runs])
            entries = [(run, log, 0) for run in runs for log in logs.get(run.id, ())]
            if start:
                entries = [
                    (run, log, start.position if (run.id, log.id) == (start.run_id, start.log_id) else 0)
                    for run, log, _ in entries
                    if run.id != start.run_id or log.id >= start.log_id
                ]
            for batch in _batches_of_logs(entries):
                yield from self._steps_of(batch)
            yield Step(runs[-1], PAST_ALL_LOGS, 0)

    def _batches_of_runs(self, start: Place | None) -> Iterator[list[Run]]:
        before, count = (start.created_at, start.run_id + 1) if start else None, _FIRST_RUNS
        while True:
            runs = newest_runs(self._database, self._chosen, count, before)
            batch, pods = [], 0
            for run in runs:
                batch.append(run)
                if (pods := pods + run.pod_count) >= _PODS_AT_ONCE or run is runs[-1]:
                    yield batch
                    batch, pods = [], 0
            if len(runs) < count:
                return
            before, count = (runs[-1].created_at, runs[-1].id), min(4 * count, _MOST_RUNS)

    def _steps_of(self, batch: list[_Entry]) -> Iterator[Step]:
        """A batch has small logs from their starts, or one log that is large or resumed, which is taken in windows."""
        run, log, start = batch[0]
        if start or log.sealed_size > _TEXT_AT_ONCE:
            while start < log.sealed_size and not self._is_done(run):
                # From the block that holds the position, which may begin before it.
                holding = covering(self._database, log.id, start, start + 1, 1)
                first, end = holding[0].span.position if holding else start, start + _TEXT_AT_ONCE
                found = candidates.possible_blocks(self._database, [log.id], self._probes, first, end)
                yield from self._sealed(run, log, start, end, found.get(log.id, ()))
                start = min(end, log.sealed_size)
                if start < log.size:
                    yield Step(run, log.id, start)
            yield from self._young(run, log, start)
        elif batch := [entry for entry in batch if not self._is_done(entry[0])]:
            ids = [log.id for _, log, _ in batch]
            found = candidates.possible_blocks(self._database, ids, self._probes, 0, _TEXT_AT_ONCE)
            for run, log, _ in batch:
                yield from self._sealed(run, log, 0, log.sealed_size, found.get(log.id, ()))
                yield from self._young(run, log, log.sealed_size)
            yield Step(run, log.id + 1, 0)

    def _sealed(self, run: Run, log: SearchedLog, start: int, end: int, rows: Iterable[StoredBlock]) -> Iterator[Step]:
        """Neighbours in one object make one stretch, and so one request to the storage."""
        groups: list[list[StoredBlock]] = []
        for row in rows:
            if row.span.position >= log.sealed_size or row.span.end <= start:
                continue
            group = groups[-1] if groups else []
            joins = group and group[-1].key == row.key and group[-1].span.end == row.span.position
            if joins and row.span.position - group[0].span.position < LONGEST_STRETCH:
                group.append(row)
            else:
                groups.append([row])
        for group in groups:
            if self._is_done(run):
                return
            first = max(start, group[0].span.position)
            yield Step(run, log.id, first, Stretch(log, first, min(end, group[-1].span.end), group))

    def _young(self, run: Run, log: SearchedLog, start: int) -> Iterator[Step]:
        """Young blocks have no filters, and may be sealed at any moment, so they are looked up as they are read."""
        for first in range(start, log.size, LONGEST_STRETCH):
            if self._is_done(run):
                return
            yield Step(run, log.id, first, Stretch(log, first, min(log.size, first + LONGEST_STRETCH)))


def _batches_of_logs(entries: list[_Entry]) -> Iterator[list[_Entry]]:
    batch: list[_Entry] = []
    size = 0
    for entry in entries:
        _, log, start = entry
        weight = _TEXT_AT_ONCE + 1 if start else log.sealed_size  # a resumed log is a batch by itself
        if batch and (size + weight > _TEXT_AT_ONCE or len(batch) == _LOGS_AT_ONCE):
            yield batch
            batch, size = [], 0
        batch.append(entry)
        size += weight
    if batch:
        yield batch
