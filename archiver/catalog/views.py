"""What readers get from the catalog."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, Generic, TypeVar

import sqlalchemy as sa
from pydantic import TypeAdapter

from archiver.catalog.tables import clusters, experiments, logs
from archiver.records import Completeness, Cursor, Gap, Json, LogState, PhaseStep, Span

T = TypeVar("T")

GAPS = TypeAdapter(tuple[Gap, ...])
CURSOR = TypeAdapter(Cursor)
HISTORY = TypeAdapter(tuple[PhaseStep, ...])


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    next_cursor: str | None


@dataclass(frozen=True)
class Experiment:
    id: int
    namespace: str
    name: str
    run: int
    platform: str
    phase: str
    completeness: Completeness | None
    pinned: bool
    pod_count: int
    created_at: int
    finished_at: int | None
    cluster_id: int
    cluster: str


@dataclass(frozen=True)
class Log:
    id: int
    pod_uid: str
    container: str
    attempt: int
    source: str
    exit_code: int | None
    reason: str | None
    message: str | None
    started_at: int | None
    finished_at: int | None
    lines: int
    size: int
    completeness: Completeness
    gaps: tuple[Gap, ...]
    unfinished: bool  # its last line lacks a newline


@dataclass(frozen=True)
class PodName:
    uid: str
    namespace: str
    name: str


@dataclass(frozen=True)
class PodLog:
    pod: str
    log: Log


@dataclass(frozen=True)
class Pod:
    uid: str
    name: str
    namespace: str
    role: str | None
    index: int | None
    rank: int | None
    node: str | None
    phase: str
    reason: str | None
    ended_by_deletion: bool
    disrupted: bool
    created_at: int
    finished_at: int | None
    deletion_requested_at: int | None
    deleted_at: int | None
    owner_uid: str | None
    main_container: str
    containers: list[str]
    logs: list[Log]

    def log(self, container: str, attempt: int | None = None) -> Log | None:
        """By default the newest attempt that is known to have run."""
        entries = (log for log in self.logs if log.container == container and attempt in (None, log.attempt))
        return max(entries, key=lambda log: (log.started_at is not None, log.attempt), default=None)


@dataclass(frozen=True)
class OwnerView:
    uid: str
    api_version: str
    kind: str
    name: str
    phase: str | None
    gone_at: int | None
    manifest: Json | None


@dataclass(frozen=True)
class Neighbour:
    uid: str
    name: str
    namespace: str
    experiment: str
    run: int
    experiment_id: int
    resources: Json


@dataclass(frozen=True)
class PodDetail:
    history: tuple[PhaseStep, ...]
    manifest: Json


@dataclass(frozen=True)
class StoredBlock:
    """Either `data` is there, or the block lies in the object `key`."""

    span: Span
    data: bytes | None
    key: str | None
    offset: int
    length: int


def every(pages: Callable[[str | None], Page[T]]) -> Iterator[T]:
    page = pages(None)
    yield from page.items
    while page.next_cursor:
        page = pages(page.next_cursor)
        yield from page.items


def columns(view: type, table: sa.Table) -> list[sa.Column[Any]]:
    return [table.c[field.name] for field in fields(view) if field.name in table.c]


def build(view: type[T], row: sa.Row[*tuple[Any, ...]], **others: Any) -> T:
    values = row._mapping
    return view(**{name: values[name] for name in view.__annotations__ if name not in others}, **others)


_CLUSTER_NAME = sa.select(clusters.c.name).where(clusters.c.id == experiments.c.cluster_id).correlate(experiments)
EXPERIMENTS = sa.select(experiments, _CLUSTER_NAME.scalar_subquery().label("cluster")).select_from(experiments)
LOG_COLUMNS = (*columns(Log, logs), logs.c.cursor)


def log_entry(row: sa.Row[*tuple[Any, ...]]) -> Log:
    return build(Log, row, gaps=GAPS.validate_python(row.gaps), unfinished=row.cursor.get("open_line") is not None)


def log_state(row: sa.Row[Any]) -> LogState:
    closed = row.completeness != Completeness.CAPTURING
    return LogState(row.size, row.lines, CURSOR.validate_python(row.cursor), GAPS.validate_python(row.gaps), closed)


def state_columns(state: LogState) -> Json:
    return {
        "size": state.size,
        "lines": state.lines,
        "completeness": state.completeness.value,
        "gaps": GAPS.dump_python(state.gaps, mode="json"),
        "cursor": CURSOR.dump_python(state.cursor, mode="json"),
    }
