"""Lists the keywords that several of the client's methods take."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, TypedDict

Moment = datetime | str | float


class RunChoice(TypedDict, total=False):
    """Says which run an id means, where that is not the newest in the one namespace that has the id."""

    namespace: str | None
    run: int | None
    owner: str | None


class RunFilters(TypedDict, total=False):
    """Lists the keywords that choose among all runs. They are the filters in docs/across-runs.md."""

    namespace: str | None
    cluster: str | None
    platform: str | None
    phase: str | Sequence[str] | None
    label: str | Sequence[str] | None
    user: str | None
    cause: str | None
    node: str | None
    blamed_node: str | None
    pod: str | None
    prefix: str | None
    contains: str | None
    since: Moment | None
    until: Moment | None
    active_since: Moment | None
    pinned: bool | None


class LogOptions(RunChoice, total=False):
    """Lists the keywords that choose lines of a log. They are the log routes' parameters in docs/api.md."""

    container: str | None
    attempt: int | None
    from_line: int | None  # of one pod's log
    pods: Sequence[str]  # these four filter the merged log
    roles: Sequence[str]
    ranks: Sequence[int]
    indexes: Sequence[int]
    mark_attempts: bool
    since: Moment | None
    until: Moment | None
    clean: bool
    grep: str | None
    ignore_case: bool
    context: int | None
    before: int | None
    after: int | None
    invert: bool
    tail: int | None
    limit: int | None
    timestamps: bool
    follow: bool
    format: str | None


def only_known(given: Mapping[str, object], keywords: Any) -> dict[str, object]:
    """Refuses a misspelt keyword, as Python would. The server would ignore it, and act on the wrong runs."""
    if unknown := sorted(given.keys() - keywords.__annotations__.keys()):
        raise TypeError(f"Unexpected keyword {unknown[0]!r}. Use {', '.join(keywords.__annotations__)}.")
    return {name: value for name, value in given.items() if value is not None}
