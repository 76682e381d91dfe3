"""Makes one page of a search in many runs: it reads what the plan names, in order, until the page or its time ends."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from archiver.catalog.query import candidates
from archiver.catalog.query.candidates import SearchedLog
from archiver.catalog.query.paging import write_cursor
from archiver.catalog.query.run_filter import RunFilter, choose
from archiver.catalog.query.runs import count_runs
from archiver.logs.reading.fetching import Fetcher
from archiver.logs.reading.search import Pattern
from archiver.logs.searching.planning import PAST_ALL_LOGS, Place, Plan, Step, probes_for
from archiver.logs.searching.scanning import Damage, Findings, Match, Stretch, scan
from archiver.model.run import Run
from archiver.threads import begin_if_spare, stop_if_abandoned

_AHEAD = 4  # stretches that are read at once; enough to keep two cores busy while others wait for the storage
_MOST_UNREADABLE = 100


@dataclass(frozen=True)
class Question:
    """Says what to look for, and in which runs."""

    grep: str
    ignore_case: bool = False
    runs: RunFilter = field(default_factory=RunFilter)
    per_run: int = 10


@dataclass(frozen=True)
class _InLog:
    experiment: str
    namespace: str
    run: int
    pod: str
    uid: str
    container: str
    attempt: int


@dataclass(frozen=True)
class Hit(_InLog):
    """A matching line, with all that leads to it."""

    node: str | None
    line: int
    time: int
    text: str
    truncated: bool


@dataclass(frozen=True)
class Unsearched(_InLog):
    """Names a log of which a part could not be read, and may have matches."""

    detail: str


@dataclass
class Result:
    """One page of a search. `runs` is how many pass the filters, and `runs_left` how many are not done with yet."""

    items: list[Hit] = field(default_factory=list)
    unreadable: list[Unsearched] = field(default_factory=list)
    next_cursor: str | None = None
    runs: int = 0
    runs_left: int = 0


def search(fetcher: Fetcher, question: Question, limit: int, cursor: str | None, seconds: float) -> Result:
    """The page ends at `limit` hits or after about so many seconds, but never before it has come a step further."""
    start = Place.of(cursor) if cursor else None
    page = _Page(fetcher, question, limit, start, time.monotonic() + seconds)
    try:
        place = page.fill()
    finally:
        page.close()
    page.result.runs = count_runs(fetcher.database, page.chosen)
    if place:
        before = place.created_at, place.run_id + (place.log_id != PAST_ALL_LOGS)
        page.result.runs_left = count_runs(fetcher.database, page.chosen, before)
        page.result.next_cursor = write_cursor(place) if page.result.runs_left else None
    return page.result


class _Page:
    def __init__(self, fetcher: Fetcher, question: Question, limit: int, start: Place | None, deadline: float) -> None:
        self._fetcher, self._question, self._limit, self._start = fetcher, question, limit, start
        self._pattern, self._deadline = Pattern(question.grep, question.ignore_case), deadline
        self._taken = Counter({start.run_id: start.taken} if start else {})
        self._named: set[tuple[int, str]] = set()
        self.chosen, self.result = choose(fetcher.database, question.runs), Result()

    def close(self) -> None:
        """Stops the threads that read ahead, at their next block."""
        self._deadline = 0

    def fill(self) -> Place | None:
        """Gathers hits, and returns where the next page begins, or None if all has been searched."""
        for step, findings in self._read_ahead():
            place = self._place(step.run, step.log_id, step.position)
            if step.stretch and findings and not self._is_done(step.run):
                reached = self._take(step.run, step.stretch.log, findings())
                place = self._place_in(step.run, step.stretch.log, reached)
                if self._is_full() or (reached < step.stretch.end and not self._is_done(step.run)):
                    return place
            if self._is_late() and self._is_further(place):
                return place
        return None

    def _read_ahead(self) -> Iterator[tuple[Step, Callable[[], Findings] | None]]:
        """The plan's steps, each with a function that waits for its findings."""
        question, begun = self._question, deque[tuple[Step, Callable[[], Findings] | None]]()
        plan = Plan(self._fetcher.database, self.chosen, probes_for(question.grep, question.ignore_case), self._is_done)
        for step in plan.steps(self._start):
            stop_if_abandoned()
            begun.append((step, begin_if_spare(self._scan, step.stretch) if step.stretch else None))
            while begun and (len(begun) > _AHEAD or not begun[0][1]):
                yield begun.popleft()
        yield from begun

    def _scan(self, stretch: Stretch) -> Findings:
        most = min(self._question.per_run, self._limit)
        return scan(self._fetcher, self._pattern, stretch, most, self._is_late)

    def _take(self, run: Run, log: SearchedLog, findings: Findings) -> int:
        """Takes what there is room for, and returns the position up to which that accounts for the log."""
        where = run.name, run.namespace, run.number, log.pod, log.uid, log.container, log.attempt
        for item in findings.items:
            if isinstance(item, Match):
                self.result.items.append(Hit(*where, log.node, item.line, item.stamp, item.text, item.is_cut))
                self._taken[run.id] += 1
                if len(self.result.items) == self._limit or self._is_done(run):
                    return item.end
            elif self._is_news(log, item):
                self.result.unreadable.append(Unsearched(*where, item.cause))
        return findings.reached

    def _is_news(self, log: SearchedLog, damage: Damage) -> bool:
        """Whether it is still to be named. The objects of a run that has just been removed are no loss."""
        is_new = (log.id, damage.cause) not in self._named
        self._named.add((log.id, damage.cause))
        return is_new and candidates.log_exists(self._fetcher.database, log.id)

    def _place_in(self, run: Run, log: SearchedLog, position: int) -> Place:
        """A live log that has been searched to its end is left, so that its unfinished line is not found twice."""
        return self._place(run, log.id + 1, 0) if position == log.size else self._place(run, log.id, position)

    def _place(self, run: Run, log_id: int, position: int) -> Place:
        if self._is_done(run):
            log_id, position = PAST_ALL_LOGS, 0
        return Place(run.created_at, run.id, log_id, position, self._taken[run.id])

    def _is_further(self, place: Place) -> bool:
        return place != (self._start or place._replace(log_id=0, position=0))

    def _is_done(self, run: Run) -> bool:
        return self._taken[run.id] >= self._question.per_run

    def _is_full(self) -> bool:
        return len(self.result.items) >= self._limit or len(self.result.unreadable) >= _MOST_UNREADABLE

    def _is_late(self) -> bool:
        return time.monotonic() >= self._deadline
