"""Parses Kubernetes' label and field selectors, such as `a=b,c!=d`, into functions that test an object."""

import re
from collections.abc import Callable, Collection, Mapping

from archiver.errors import BadParameterError

Selector = Callable[[Mapping[str, str]], bool]

_TERM = re.compile(
    r"\s*+(?P<absent>!)?\s*+(?P<key>[\w./-]++)\s*+"
    r"(?:(?P<compare>!=|==?)\s*+(?P<value>[\w.:/-]*+)|(?P<member>in|notin)\s*+\((?P<values>[\w\s.,-]*+)\))?\s*+(?:,|\Z)"
)


def parse_selector(parameter: str, text: str, keys: Collection[str] | None = None) -> Selector:
    terms, position = [], 0
    while position < len(text.rstrip()):
        term = _TERM.match(text, position)
        if term is None or (term["absent"] and (term["compare"] or term["member"])):
            raise BadParameterError(f"{parameter}: cannot read {text[position:]!r}. Write terms such as a=b,c!=d.")
        if keys is not None and term["key"] not in keys:
            raise BadParameterError(f"{parameter}: {term['key']} is not supported. Use {', '.join(keys)}.")
        terms.append(term)
        position = term.end()
    return lambda values: all(_holds(term, values.get(term["key"])) for term in terms)


def required_value(text: str, key: str) -> str | None:
    """What the selector sets the key equal to, so that the database can narrow the search."""
    return next(
        (term["value"] for term in _TERM.finditer(text) if term["key"] == key and term["compare"] in ("=", "==")), None
    )


def _holds(term: re.Match[str], value: str | None) -> bool:
    if term["compare"]:
        return (value == term["value"]) == (term["compare"] != "!=")
    if term["member"]:
        return (value in [each.strip() for each in term["values"].split(",")]) == (term["member"] == "in")
    return (value is None) == bool(term["absent"])
