"""Implements `archiver search`, which prints the matching lines of every run as they are found."""

import contextlib
import json
import re
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Annotated
from urllib.parse import urlencode

import typer

from archiver.cli.options import Fixed, Format, IgnoreCase, Output, Pattern, Server, Token, connect
from archiver.cli.run_filters import with_run_filters
from archiver.cli.terminal import ScreenFilter, logs_command, note, printable, styled, wants_colour
from archiver.client import Hit
from archiver.client.client import LOCAL_SERVER
from archiver.client.options import RunFilters

_CYAN = "36"


@with_run_filters
def search(
    pattern: Pattern,
    ignore_case: IgnoreCase = False,
    fixed: Fixed = False,
    per_run: Annotated[int, typer.Option(min=1, help="At most so many lines from each run.")] = 10,
    limit: Annotated[int | None, typer.Option(min=1, help="At most so many lines. Default: all.")] = None,
    links: Annotated[bool, typer.Option("--links", help="Print each line's address in the viewer.")] = False,
    *,
    filters: RunFilters,
    output: Format = Output.TEXT,
    server: Server = LOCAL_SERVER,
    token: Token = None,
) -> None:
    """Print the lines that match in every run, the newest run first."""
    client, last = connect(server, token), None
    with _progress() as on_progress:
        grep = re.escape(pattern) if fixed else pattern
        hits = client.search(grep, ignore_case=ignore_case, per_run=per_run, on_progress=on_progress, **filters)
        for last in islice(hits, limit):
            address = _address(client.server, last)
            print(json.dumps(last.json) if output is Output.JSON else _row(last, address, links), flush=True)
    if last is None:
        note("No line matches.")
    elif sys.stdout.isatty() and output is Output.TEXT:
        command = logs_command(f"{last.namespace}/{last.experiment}", last.run, last.pod, last.container, last.attempt)
        note(f"To read on from the last of these: {command} --from-line {last.line}")


def _row(hit: Hit, address: str, with_address: bool) -> str:
    attempt = f"#{hit.attempt}" * bool(hit.attempt)
    place = f"{hit.namespace}/{hit.experiment} run {hit.run} [{hit.pod}/{hit.container}{attempt}] line {hit.line}"
    place, text = styled(place, _CYAN), f"…{hit.text}…" if hit.truncated else hit.text
    if wants_colour():  # a terminal that knows no links ignores this
        place = f"\x1b]8;;{address}\x1b\\{place}\x1b]8;;\x1b\\"
    if sys.stdout.isatty():
        screen = ScreenFilter()
        text = (screen.feed(text.replace("\r", " ").encode()) + screen.finish()).decode()
    return f"{place} on {printable(hit.node or '-')}: {text}" + f"\n  {address}" * with_address


def _address(server: str, hit: Hit) -> str:
    run = {"experiment": hit.experiment, "namespace": hit.namespace, "run": hit.run}
    line = {"pod": hit.uid, "container": hit.container, "attempt": hit.attempt, "line": hit.line}
    return printable(f"{server}/?{urlencode({**run, 'view': 'log', **line})}")


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from archiver.cli.progress import progress_bar

    with progress_bar(counts="runs") as bar:
        task = bar.add_task("", total=None)
        yield lambda done, left: bar.update(task, completed=done, total=done + left)
