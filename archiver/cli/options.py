"""The options and arguments that the clients share, and their completion in a shell."""

import contextlib
from collections.abc import Callable, Iterable
from enum import StrEnum
from itertools import islice
from typing import Annotated

import typer

from archiver.client import Client
from archiver.errors import ArchiverError, SettingsError

_MOST_SUGGESTIONS = 100


class Output(StrEnum):
    """The forms in which a command can print its result."""

    TEXT = "text"
    JSON = "json"


class ListOutput(StrEnum):
    """The forms of `ls`, whose text is made to fit a terminal."""

    TEXT = "text"
    WIDE = "wide"
    JSON = "json"


def connect(server: str, token: str | None) -> Client:
    try:
        return Client(server, token)
    except ValueError as error:
        raise SettingsError(str(error)) from None


def _uid(value: str | None) -> str | None:
    # A script whose launch has failed passes an empty variable, and must not get the run before.
    if value is not None and not value.strip():
        raise typer.BadParameter("it is empty. Give the owner's metadata.uid.")
    return value


def _suggest(ctx: typer.Context, names: Callable[[Client], Iterable[str]]) -> list[str]:
    with contextlib.suppress(ArchiverError):
        client = connect(ctx.params.get("server") or "", ctx.params.get("token"))
        return sorted(set(islice(names(client), _MOST_SUGGESTIONS)))
    return []


def complete_id(ctx: typer.Context, incomplete: str) -> list[str]:
    namespace = ctx.params.get("namespace")
    return _suggest(
        ctx, lambda client: (each.id for each in client.experiments(namespace=namespace, prefix=incomplete))
    )


def complete_pod(ctx: typer.Context, incomplete: str) -> list[str]:
    def names(client: Client) -> Iterable[str]:
        run = client.experiment(ctx.params.get("experiment") or "", namespace=ctx.params.get("namespace"))
        return (pod.name for pod in client.pods(run) if pod.name.startswith(incomplete))

    return _suggest(ctx, names) if ctx.params.get("experiment") else []


Server = Annotated[str, typer.Option(envvar="ARCHIVER_SERVER", metavar="URL", help="The archiver's address.")]
Token = Annotated[str | None, typer.Option(envvar="ARCHIVER_TOKEN", help="Sent as a bearer token.")]
Namespace = Annotated[str | None, typer.Option("--namespace", "-n", help="The experiment's namespace.")]
Run = Annotated[int | None, typer.Option(min=1, help="Default: the newest run.")]
Owner = Annotated[
    str | None, typer.Option(metavar="UID", help="Pick the run that has an owner with this UID.", callback=_uid)
]
Format = Annotated[Output, typer.Option("--output", "-o", help="The form of the output.", case_sensitive=False)]
Id = Annotated[
    str, typer.Argument(metavar="ID", help="The experiment's id, or NAMESPACE/ID.", autocompletion=complete_id)
]
TIME_HELP = "An age such as 7d, a date in UTC, RFC 3339, or epoch seconds or milliseconds."
Pattern = Annotated[str, typer.Argument(metavar="PATTERN", help="An RE2 pattern, matched within one line.")]
IgnoreCase = Annotated[bool, typer.Option("--ignore-case", "-i", help="Match either case.")]
Fixed = Annotated[bool, typer.Option("--fixed-strings", "-F", help="Take the pattern as plain text.")]
Time = Annotated[str | None, typer.Option(metavar="TIME", help=TIME_HELP)]
