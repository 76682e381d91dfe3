"""The options that choose runs, which `ls`, `search` and `failures` share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from archiver.cli.options import TIME_HELP
from archiver.client.options import RunFilters


def _text(*names: str, meaning: str, metavar: str = "NAME") -> Any:
    return Annotated[str | None, typer.Option(*names, metavar=metavar, help=meaning)]


_OPTIONS = {
    "namespace": _text("--namespace", "-n", meaning="Only this namespace."),
    "label": Annotated[
        list[str] | None,
        typer.Option("--label", "--selector", "-l", metavar="SELECTOR", help="Only if a pod matches this; repeatable."),
    ],
    "phase": Annotated[list[str] | None, typer.Option(help="Only this phase, such as Failed; repeat it for several.")],
    "cause": _text(meaning="Only this cause, such as hardware."),
    "user": _text(meaning="Only this user's runs."),
    "node": _text(meaning="Only if a pod ran on this node."),
    "blamed_node": _text(meaning="Only if the failure began on this node."),
    "pod": _text(meaning="Only if a pod has this name."),
    "contains": _text(metavar="TEXT", meaning="Only ids that contain this; a launcher's own id counts too."),
    "platform": _text(meaning="Only this platform."),
    "cluster": _text(meaning="Only this cluster."),
    "since": _text(metavar="TIME", meaning=f"Only runs created since then. {TIME_HELP}"),
    "until": _text(metavar="TIME", meaning="Only runs created before then."),
    "active_since": _text(metavar="TIME", meaning="Only runs that had not ended by then."),
    "pinned": Annotated[bool | None, typer.Option("--pinned/--not-pinned", help="Only pinned runs, or only others.")],
}


def with_run_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Puts the options in the place of the command's parameter `filters`, and hands them to it as `RunFilters`."""

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(filters={name: given.pop(name) for name in _OPTIONS}, **given)

    options = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _OPTIONS.items()
    ]
    parameters = [
        each
        for own in inspect.signature(command).parameters.values()
        for each in (options if own.annotation is RunFilters else [own])
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
