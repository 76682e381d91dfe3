"""Compares two pods' manifests, to show how they were set up differently."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from archiver.model import Json

_OF_A_CONTAINER = ("image", "command", "args", "workingDir", "envFrom")
_OF_A_POD = ("nodeName", "affinity", "runtimeClassName", "priorityClassName", "schedulerName")


@dataclass(frozen=True)
class Difference:
    """Holds one setting in which two pods differ, with the value that each has."""

    path: str
    a: Any
    b: Any


def differences(a: Json, a_main: str, b: Json, b_main: str) -> list[Difference]:
    """The main containers are compared whatever their names are: Spark's driver and executor have different ones."""
    main = a_main if a_main == b_main else f"{a_main}|{b_main}"
    first, second = dict(_settings(a, a_main, main)), dict(_settings(b, b_main, main))
    paths = (path for path in sorted(first.keys() | second.keys()) if first.get(path) != second.get(path))
    return [Difference(path, first.get(path), second.get(path)) for path in paths]


def _settings(manifest: Json, own_main: str, main: str) -> Iterator[tuple[str, Any]]:
    spec = manifest.get("spec") or {}
    yield from ((name, spec.get(name) or None) for name in _OF_A_POD)
    yield from ((f"nodeSelector[{key}]", value) for key, value in (spec.get("nodeSelector") or {}).items())
    by_key: dict[str, list[Json]] = {}
    for toleration in spec.get("tolerations") or ():
        by_key.setdefault(toleration.get("key") or "*", []).append(toleration)
    for key, alike in by_key.items():
        yield (
            f"tolerations[{key}]",
            sorted(alike, key=lambda each: json.dumps(each, sort_keys=True)) if alike[1:] else alike[0],
        )
    for group in ("initContainers", "containers"):
        for container in spec.get(group) or ():
            name = main if container["name"] == own_main else container["name"]
            yield from ((f"{group}[{name}].{path}", value) for path, value in _of_container(container))


def _of_container(container: Json) -> Iterator[tuple[str, Any]]:
    yield from ((name, container.get(name) or None) for name in _OF_A_CONTAINER)
    for variable in container.get("env") or ():
        yield f"env[{variable['name']}]", variable.get("valueFrom") or variable.get("value", "")
    for bound in ("requests", "limits"):
        amounts = (container.get("resources") or {}).get(bound) or {}
        yield from ((f"resources.{bound}[{name}]", amount) for name, amount in amounts.items())
