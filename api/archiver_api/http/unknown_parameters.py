"""Refuses a query parameter that the route does not take. A misspelt filter would otherwise give every run."""

import difflib
from collections.abc import Iterator

from fastapi import Request
from fastapi.dependencies.models import Dependant

from archiver.errors import BadParameterError
from archiver_api.access.gate import LINK

_LONGEST_NAME = 64


async def refuse_unknown_parameters(request: Request) -> None:
    """A name that starts with `_` is let through, as browsers' libraries add one to get past caches."""
    taken = set(_names(request.scope["route"].dependant))
    unknown = next((name for name in request.query_params if name not in taken | {LINK} and name[:1] != "_"), None)
    if unknown is None:
        return
    shown = unknown[:_LONGEST_NAME]
    nearest = difflib.get_close_matches(shown.lower(), taken, n=1, cutoff=0)
    remedy = f"The nearest that it takes is {nearest[0]}. /docs lists them all." if nearest else "It takes none."
    raise BadParameterError(f"{shown}: this route has no such parameter. {remedy}")


def _names(dependant: Dependant) -> Iterator[str]:
    yield from (parameter.alias for parameter in dependant.query_params)
    for inner in dependant.dependencies:
        yield from _names(inner)
