"""A request's parameters and selectors, read as the API server reads them."""

import re
from collections.abc import Callable, Mapping

from archiver.model import Json
from archiver.simulator.errors import StatusError

Query = Mapping[str, str]
Selector = Callable[[Json], bool]

_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^(]*\))")
_EXISTS = re.compile(r"(!?)\s*([\w./-]+)")
_COMPARES = re.compile(r"([\w./-]+)\s*(==|!=|=)\s*([\w.-]*)")
_IN_SET = re.compile(r"([\w./-]+)\s+(in|notin)\s*\(([\w.,\s-]*)\)")
_FIELDS = {
    "pods": {"spec.nodeName", "status.phase"},
    "events": {"reason", "type", *(f"involvedObject.{field}" for field in ("kind", "name", "namespace", "uid"))},
}


def flag(query: Query, name: str) -> bool:
    return query.get(name, "false").lower() not in ("false", "0")


def number(query: Query, name: str) -> int | None:
    try:
        return int(query[name]) if query.get(name) else None
    except ValueError:
        raise StatusError(400, f'strconv.ParseInt: parsing "{query[name]}": invalid syntax') from None


def selector(resource: str, namespace: str | None, query: Query) -> Selector:
    labels, fields = query.get("labelSelector"), query.get("fieldSelector")
    tests = [
        *(_label(term.strip()) for term in (_COMMA_OUTSIDE_BRACKETS.split(labels) if labels else ())),
        *(_field(resource, term) for term in (fields.split(",") if fields else ())),
    ]
    return lambda item: namespace in (None, item["metadata"]["namespace"]) and all(test(item) for test in tests)


def _label(term: str) -> Selector:
    if match := _EXISTS.fullmatch(term):
        negated, key = match.groups()
        return lambda item: (key in item["metadata"].get("labels", {})) != bool(negated)
    if match := _COMPARES.fullmatch(term) or _IN_SET.fullmatch(term):
        key, operator, listed = match.groups()
        values = {value.strip() for value in listed.split(",")}
        return lambda item: (item["metadata"].get("labels", {}).get(key) in values) != (operator in ("!=", "notin"))
    raise StatusError(400, f"unable to parse requirement: {term}")


def _field(resource: str, term: str) -> Selector:
    match = _COMPARES.fullmatch(term)
    if not match:
        raise StatusError(400, f"invalid selector: '{term}'; can't understand '{term}'")
    path, operator, wanted = match.groups()
    if path not in {"metadata.name", "metadata.namespace", *_FIELDS[resource]}:
        raise StatusError(400, f"field label not supported: {path}")
    section, _, key = path.rpartition(".")
    return lambda item: ((item[section] if section else item).get(key, "") == wanted) != (operator == "!=")
