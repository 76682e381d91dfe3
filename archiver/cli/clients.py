"""The commands that work through the REST API."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from enum import StrEnum
from itertools import islice
from operator import attrgetter
from typing import Annotated, Any

import typer

from archiver.cli.terminal import LogFilter, printable, table
from archiver.client import Client, Experiment, Gap, Log, Pod
from archiver.client.client import LOCAL_SERVER
from archiver.errors import SettingsError


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"


Server = Annotated[str, typer.Option(envvar="ARCHIVER_SERVER", metavar="URL", help="The archiver's address.")]
Token = Annotated[str | None, typer.Option(envvar="ARCHIVER_TOKEN", help="Sent as a bearer token.")]
Namespace = Annotated[str | None, typer.Option("--namespace", "-n", help="The experiment's namespace.")]
Run = Annotated[int | None, typer.Option(min=1, help="Default: the newest run.")]
Format = Annotated[Output, typer.Option("--output", "-o", help="The form of the output.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="The experiment's id.")]
Time = Annotated[str | None, typer.Option(metavar="TIME", help="RFC 3339, or epoch seconds or milliseconds.")]
Columns = Mapping[str, str | Callable[[Any], object]]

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
    "log": lambda pod: getattr(pod.log(), "completeness", None),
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
    )
    _show(islice((each for each in found if run in (None, each.run)), limit), _EXPERIMENTS, output, "experiments")


def logs(
    experiment: Id,
    pod: Annotated[str | None, typer.Argument(metavar="[POD]", help="A name or a UID. Default: the leader.")] = None,
    container: Annotated[str | None, typer.Option("--container", "-c", help="Default: the main container.")] = None,
    attempt: Annotated[int | None, typer.Option(min=0, help="The restart count. Default: the newest.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing until the log ends.")] = False,
    tail: Annotated[int | None, typer.Option(min=0, help="The last so many lines.")] = None,
    limit: Annotated[int | None, typer.Option(min=0, help="At most so many lines.")] = None,
    from_line: Annotated[int | None, typer.Option(min=1, help="Start at this line.")] = None,
    since: Time = None,
    until: Time = None,
    timestamps: Annotated[bool, typer.Option("--timestamps", help="Start each line with its stamp.")] = False,
    namespace: Namespace = None,
    run: Run = None,
    output: Format = Output.TEXT,
    server: Server = LOCAL_SERVER,
    token: Token = None,
) -> None:
    """Print a pod's log. If it may lack lines, say so on stderr."""
    client = connect(server, token)
    found = client.experiment(experiment, namespace=namespace, run=run)
    chosen = client.pod(found, pod) if pod else next(client.pods(found))
    if pod is None and found.pod_count > 1:
        note(f"This is {chosen.name}, the first of {found.pod_count} pods. Name another to see its log.")
    attempt = getattr(chosen.log(container), "attempt", None) if attempt is None else attempt
    with client.open_log(
        found,
        chosen,
        container=container,
        attempt=attempt,
        follow=follow,
        timestamps=timestamps,
        tail=tail,
        limit=limit,
        from_line=from_line,
        since=since,
        until=until,
        format="ndjson" if output is Output.JSON else None,
    ) as reply:
        _copy(reply)
    if reply.completeness != "complete":
        _report_gaps(client.pod(found, chosen).log(container, attempt))


def register(app: typer.Typer) -> None:
    app.command()(ls)
    app.command()(logs)
    for name, action, text in (
        ("pods", _listing(Client.pods, _PODS, "pods"), "List an experiment's pods."),
        ("events", _listing(Client.events, _EVENTS, "Events"), "List the Events of its pods and their owners."),
        ("pin", _changing(Client.pin, "pinned"), "Exempt a run from retention."),
        ("unpin", _changing(Client.unpin, "unpinned"), "Let retention apply to a run again."),
        ("rm", _changing(Client.remove, "removed"), "Remove a run that has ended, for good."),
    ):
        app.command(name, help=text)(_on_one_run(action))


def connect(server: str, token: str | None) -> Client:
    try:
        return Client(server, token)
    except ValueError as error:
        raise SettingsError(str(error)) from None


def note(text: str) -> None:
    print(f"archiver: {printable(text)}", file=sys.stderr)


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


def _show(items: Iterable[Any], columns: Columns, output: Output, what: str) -> None:
    cells = [attrgetter(each) if isinstance(each, str) else each for each in columns.values()]
    if output is Output.JSON:
        print(json.dumps({"items": [item.json for item in items], "next_cursor": None}, indent=2))
    elif rows := [[_cell(cell(item)) for cell in cells] for item in items]:
        print(table([name.upper() for name in columns], rows))
    else:
        note(f"No {what} were found.")


def _cell(value: object) -> object:
    return f"{value:%Y-%m-%dT%H:%M:%SZ}" if isinstance(value, datetime) else value


def _phase(pod: Pod) -> str:
    reason = pod.reason or ("deleted" if pod.ended_by_deletion else None)
    return f"{pod.phase} ({reason})" if reason else pod.phase


def _copy(chunks: Iterable[bytes]) -> None:
    out, screen = sys.stdout.buffer, LogFilter() if sys.stdout.isatty() else None
    try:
        for chunk in chunks:
            out.write(screen.feed(chunk) if screen else chunk)
            out.flush()
    finally:
        if screen:
            out.write(screen.finish())
            out.flush()


def _report_gaps(log: Log | None) -> None:
    if log is None:
        note("The container has not started, so it has no log.")
    elif log.gaps:
        verb = "lacks" if log.completeness == "partial" else "may lack"
        more = f", and in {len(log.gaps) - 5} more places" if len(log.gaps) > 5 else ""
        note(f"This log {verb} lines {', '.join(map(_place, log.gaps[:5]))}{more}.")


def _place(gap: Gap) -> str:
    return f"after line {gap.after_line} ({gap.reason})" if gap.after_line else f"at its start ({gap.reason})"
