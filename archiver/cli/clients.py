"""The commands that read an archive through its REST API."""

import json
import sys
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Annotated, Any

import typer

from archiver.cli.rest import Rest, path_of
from archiver.cli.terminal import LogFilter, printable, table


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"


_LOCAL = "http://127.0.0.1:8470"
Server = Annotated[str, typer.Option(envvar="ARCHIVER_SERVER", metavar="URL", help="The archiver's address.")]
Token = Annotated[str | None, typer.Option(envvar="ARCHIVER_TOKEN", help="Sent as a bearer token.")]
Namespace = Annotated[str | None, typer.Option("--namespace", "-n", help="The experiment's namespace.")]
Run = Annotated[int | None, typer.Option(min=1, help="Default: the newest run.")]
Format = Annotated[Output, typer.Option("--output", "-o", help="The form of the output.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="The experiment's id.")]
Time = Annotated[str | None, typer.Option(metavar="TIME", help="RFC 3339, or epoch seconds or milliseconds.")]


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
    server: Server = _LOCAL,
    token: Token = None,
) -> None:
    """List experiments, newest first."""
    query = {"q": prefix, "phase": phase and phase.capitalize(), "platform": platform, "since": since, "until": until}
    items = Rest(server, token).items(path_of(), {**query, "namespace": namespace}, None if run else limit)
    columns: dict[str, Callable[[Any], object]] = {
        name.upper(): _field(name) for name in ("id", "namespace", "run", "platform", "phase")
    }
    columns |= {"PODS": _field("pod_count"), "LOGS": _field("completeness")}
    columns["PINNED"] = lambda item: "yes" if item["pinned"] else None
    columns |= {"CREATED": _time("created_at"), "FINISHED": _time("finished_at")}
    _show([item for item in items if run in (None, item["run"])][:limit], columns, output, "experiments")


def pods(
    experiment: Id,
    namespace: Namespace = None,
    run: Run = None,
    output: Format = Output.TEXT,
    server: Server = _LOCAL,
    token: Token = None,
) -> None:
    """List an experiment's pods."""
    items = Rest(server, token).items(path_of(experiment, "pods"), {"namespace": namespace, "run": run})
    columns: dict[str, Callable[[Any], object]] = {name.upper(): _field(name) for name in ("name", "role", "rank")}
    columns |= {
        "PHASE": _phase,
        "EXIT": lambda pod: _entry(pod).get("exit_code"),
        "RESTARTS": lambda pod: _entry(pod).get("attempt"),
        "LINES": lambda pod: _entry(pod).get("lines"),
        "LOG": lambda pod: _entry(pod).get("completeness"),
        "NODE": _field("node"),
        "UID": _field("uid"),
    }
    _show(items, columns, output, "pods")


def events(
    experiment: Id,
    namespace: Namespace = None,
    run: Run = None,
    output: Format = Output.TEXT,
    server: Server = _LOCAL,
    token: Token = None,
) -> None:
    """List the Events of an experiment's pods and their owners."""
    items = Rest(server, token).items(path_of(experiment, "events"), {"namespace": namespace, "run": run})
    columns = {"TIME": _time("first_at"), "TYPE": _field("type"), "REASON": _field("reason"), "COUNT": _field("count")}
    columns |= {"OBJECT": lambda event: f"{event['object_kind']}/{event['object_name']}", "MESSAGE": _field("message")}
    _show(items, columns, output, "Events")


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
    server: Server = _LOCAL,
    token: Token = None,
) -> None:
    """Print a pod's log. If it may lack lines, say so on stderr."""
    rest = Rest(server, token)
    found = rest.get(path_of(experiment), {"namespace": namespace, "run": run})
    scope = {"namespace": found["namespace"], "run": found["run"]}
    if pod is None:
        chosen = rest.items(path_of(experiment, "pods"), scope, 1)[0]
        if found["pod_count"] > 1:
            _note(f"This is {chosen['name']}, the first of {found['pod_count']} pods. Name another to see its log.")
    else:
        chosen = rest.get(path_of(experiment, "pods", pod), scope)
    attempt = _entry(chosen, container).get("attempt") if attempt is None else attempt
    query = {"container": container, "attempt": attempt, "follow": follow, "timestamps": timestamps, "tail": tail}
    query |= {"limit": limit, "from_line": from_line, "since": since, "until": until}
    query["format"] = "ndjson" if output is Output.JSON else None
    with rest.stream(path_of(experiment, "pods", chosen["uid"], "logs"), scope | query) as reply:
        _copy(reply.iter_bytes())
    if reply.headers.get("Log-Completeness") != "complete":
        _report_gaps(_entry(rest.get(path_of(experiment, "pods", chosen["uid"]), scope), container, attempt))


def _changing(method: str, route: tuple[str, ...], done: str) -> Callable[..., None]:
    def command(
        experiment: Id,
        namespace: Namespace = None,
        run: Run = None,
        output: Format = Output.TEXT,
        server: Server = _LOCAL,
        token: Token = None,
    ) -> None:
        rest = Rest(server, token)
        found = rest.get(path_of(experiment), {"namespace": namespace, "run": run})
        scope = {"namespace": found["namespace"], "run": found["run"]}
        with rest.stream(path_of(experiment, *route), scope, method):
            pass
        if output is Output.JSON:
            print(json.dumps({"id": found["id"], **scope, "result": done}))
        else:
            print(printable(f"{found['namespace']}/{found['id']} run {found['run']} is {done}."))

    return command


def register(app: typer.Typer) -> None:
    for command in (ls, pods, logs, events):
        app.command()(command)
    app.command("pin", help="Exempt a run from retention.")(_changing("PUT", ("pin",), "pinned"))
    app.command("unpin", help="Let retention apply to a run again.")(_changing("DELETE", ("pin",), "unpinned"))
    app.command("rm", help="Remove a run that has ended, for good.")(_changing("DELETE", (), "removed"))


def _show(items: Sequence[Any], columns: dict[str, Callable[[Any], object]], output: Output, what: str) -> None:
    if output is Output.JSON:
        print(json.dumps({"items": items, "next_cursor": None}, indent=2))
    elif items:
        print(table(list(columns), ([cell(item) for cell in columns.values()] for item in items)))
    else:
        _note(f"No {what} were found.")


def _field(name: str) -> Callable[[Any], object]:
    return lambda item: item[name]


def _time(name: str) -> Callable[[Any], object]:
    return lambda item: item[name] and f"{item[name][:19]}Z"


def _phase(pod: Any) -> str:
    reason = pod["reason"] or ("deleted" if pod["ended_by_deletion"] else None)
    return f"{pod['phase']} ({reason})" if reason else str(pod["phase"])


def _entry(pod: Any, container: str | None = None, attempt: int | None = None) -> dict[str, Any]:
    named = container or pod["main_container"]
    entries = [log for log in pod["logs"] if log["container"] == named and attempt in (None, log["attempt"])]
    return entries[-1] if entries else {}


def _copy(chunks: Any) -> None:
    out, screen = sys.stdout.buffer, LogFilter() if sys.stdout.isatty() else None
    try:
        for chunk in chunks:
            out.write(screen.feed(chunk) if screen else chunk)
            out.flush()
    finally:
        if screen:
            out.write(screen.finish())
            out.flush()


def _report_gaps(log: dict[str, Any]) -> None:
    if not log:
        _note("The container has not started, so it has no log.")
    elif gaps := log["gaps"]:
        verb = "lacks" if log["completeness"] == "partial" else "may lack"
        more = f", and in {len(gaps) - 5} more places" if len(gaps) > 5 else ""
        _note(f"This log {verb} lines {', '.join(map(_place, gaps[:5]))}{more}.")


def _place(gap: Any) -> str:
    return (
        f"after line {gap['after_line']} ({gap['reason']})" if gap["after_line"] else f"at its start ({gap['reason']})"
    )


def _note(text: str) -> None:
    print(f"archiver: {printable(text)}", file=sys.stderr)
