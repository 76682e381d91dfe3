"""The commands that work through the REST API."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from itertools import islice
from operator import attrgetter
from typing import Annotated, Any

import typer

from archiver.cli import explaining, exporting, reading
from archiver.cli.kubeconfig import kubeconfig
from archiver.cli.options import Format, Id, Namespace, Output, Run, Server, Time, Token, connect
from archiver.cli.terminal import note, printable, table
from archiver.client import Client, Experiment, Pod
from archiver.client.client import LOCAL_SERVER

Columns = Mapping[str, str | Callable[[Any], object]]

_LONGEST_SUMMARY = 100
_EXPERIMENTS: Columns = {
    **{name: name for name in ("id", "namespace", "run", "platform", "phase")},
    "pods": "pod_count",
    "logs": "completeness",
    "pinned": lambda experiment: "yes" if experiment.pinned else None,
    "created": "created_at",
    "finished": "finished_at",
}
_PODS: Columns = {
    **{name: name for name in ("name", "role", "rank")},
    "phase": lambda pod: _phase(pod),
    "exit": lambda pod: getattr(pod.log(), "exit_code", None),
    "restarts": lambda pod: getattr(pod.log(), "attempt", None),
    "lines": lambda pod: getattr(pod.log(), "lines", None),
    "log": lambda pod: _completeness(pod),
    "node": "node",
    "uid": "uid",
}
_EVENTS: Columns = {
    "time": "first_at",
    **{name: name for name in ("type", "reason", "count")},
    "object": lambda event: f"{event.object_kind}/{event.object_name}",
    "message": "message",
}


def ls(
    prefix: Annotated[str | None, typer.Argument(metavar="[PREFIX]", help="Only ids that start so.")] = None,
    phase: Annotated[str | None, typer.Option(help="Only this phase, such as Failed.")] = None,
    platform: Annotated[str | None, typer.Option(help="Only this platform.")] = None,
    cluster: Annotated[str | None, typer.Option(help="Only this cluster.")] = None,
    since: Time = None,
    until: Time = None,
    limit: Annotated[int | None, typer.Option(min=1, help="At most so many. Default: all.")] = None,
    namespace: Namespace = None,
    run: Annotated[int | None, typer.Option(min=1, help="Only this run.")] = None,
    output: Format = Output.TEXT,
    server: Server = LOCAL_SERVER,
    token: Token = None,
) -> None:
    """List experiments, newest first."""
    found = connect(server, token).experiments(
        namespace=namespace,
        platform=platform,
        phase=phase and phase.capitalize(),
        since=since,
        until=until,
        prefix=prefix,
        cluster=cluster,
    )
    runs = list(islice((each for each in found if run in (None, each.run)), limit))
    _show(runs, _columns_for(runs), output, "experiments")


def rm(
    experiment: Id,
    namespace: Namespace = None,
    run: Run = None,
    output: Format = Output.TEXT,
    server: Server = LOCAL_SERVER,
    token: Token = None,
) -> None:
    """Remove a run that has ended, for good. In a script, name it with --run: the default is the newest."""
    client = connect(server, token)
    chosen = client.experiment(experiment, namespace=namespace, run=run)
    if run is None and sys.stdin.isatty() and sys.stderr.isatty():
        same_start = client.experiments(namespace=chosen.namespace, prefix=chosen.id)
        if len(runs := [each for each in same_start if each.id == chosen.id]) > 1:
            print(_table(runs, _columns_for(runs)), file=sys.stderr)
            question = printable(f"{chosen.id} has {len(runs)} runs. Remove run {chosen.run} for good?")
            if not typer.confirm(question, err=True):
                note("Nothing was removed. Choose a run with --run.")
                raise typer.Exit(1)
    _changing(Client.remove, "removed")(client, chosen, output)


def register(app: typer.Typer) -> None:
    for command in (ls, reading.logs, reading.grep, explaining.why, explaining.diff, exporting.export, kubeconfig):
        app.command()(command)
    for name, action, text in (
        ("pods", _listing(Client.pods, _PODS, "pods"), "List an experiment's pods."),
        ("events", _listing(Client.events, _EVENTS, "Events"), "List the Events of its pods and their owners."),
        ("pin", _changing(Client.pin, "pinned"), "Exempt a run from retention."),
        ("unpin", _changing(Client.unpin, "unpinned"), "Let retention apply to a run again."),
    ):
        app.command(name, help=text)(_on_one_run(action))
    app.command()(rm)


Action = Callable[[Client, Experiment, Output], None]


def _on_one_run(action: Action) -> Callable[..., None]:
    def command(
        experiment: Id,
        namespace: Namespace = None,
        run: Run = None,
        output: Format = Output.TEXT,
        server: Server = LOCAL_SERVER,
        token: Token = None,
    ) -> None:
        client = connect(server, token)
        action(client, client.experiment(experiment, namespace=namespace, run=run), output)

    return command


def _listing(items: Callable[[Client, Experiment], Iterable[Any]], columns: Columns, what: str) -> Action:
    return lambda client, experiment, output: _show(items(client, experiment), columns, output, what)


def _changing(change: Callable[[Client, Experiment], None], done: str) -> Action:
    def action(client: Client, run: Experiment, output: Output) -> None:
        change(client, run)
        if output is Output.JSON:
            print(json.dumps({"id": run.id, "namespace": run.namespace, "run": run.run, "result": done}))
        else:
            print(printable(f"{run.namespace}/{run.id} run {run.run} is {done}."))

    return action


def _columns_for(runs: Iterable[Experiment]) -> Columns:
    """The cluster is shown only where it tells something. Newer columns come last, so the others keep their places."""
    is_named = any(run.cluster not in (None, "default") for run in runs)
    return {**_EXPERIMENTS, **({"cluster": "cluster"} if is_named else {}), "cause": "cause", "summary": _trouble}


def _trouble(run: Experiment) -> str | None:
    """What went wrong, short enough for a row. `archiver why` has all of it."""
    if run.stalled_since:
        return f"stalled since {_cell(run.stalled_since)}"
    if run.cause == "none" or not run.summary:
        return None
    line = " ".join(run.summary.split())
    return line if len(line) <= _LONGEST_SUMMARY else line[: _LONGEST_SUMMARY - 1] + "…"


def _show(items: Iterable[Any], columns: Columns, output: Output, what: str) -> None:
    found = list(items)
    if output is Output.JSON:
        print(json.dumps({"items": [item.json for item in found], "next_cursor": None}, indent=2))
    elif found:
        print(_table(found, columns))
    else:
        note(f"No {what} were found.")


def _table(items: Iterable[Any], columns: Columns) -> str:
    cells = [attrgetter(each) if isinstance(each, str) else each for each in columns.values()]
    return table([name.upper() for name in columns], [[_cell(cell(item)) for cell in cells] for item in items])


def _cell(value: object) -> object:
    return f"{value:%Y-%m-%dT%H:%M:%SZ}" if isinstance(value, datetime) else value


def _completeness(pod: Pod) -> str | None:
    """That of the main container's last attempt, even one that only may have run, since that is the warning."""
    return next((log.completeness for log in reversed(pod.logs) if log.container == pod.main_container), None)


def _phase(pod: Pod) -> str:
    reason = pod.reason or ("deleted" if pod.ended_by_deletion else None)
    return f"{pod.phase} ({reason})" if reason else pod.phase
