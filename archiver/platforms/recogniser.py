"""Applies the rule table to a pod."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence

from archiver.errors import SettingsError
from archiver.platforms.rules import PLATFORMS, RULES, Rule
from archiver.records import Json, Membership

logger = logging.getLogger(__name__)

SKIP_ANNOTATION = "experiment-archiver/skip"
_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"
_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_SMALL_NUMBER = re.compile(r"[0-9]{1,9}")


class Recogniser:
    def __init__(self, labels: Sequence[str], platforms: Sequence[str]) -> None:
        if unknown := [name for name in platforms if name not in (*PLATFORMS, "none")]:
            raise SettingsError(f"Unknown platform {unknown[0]!r}. For --platform give {', '.join(PLATFORMS)} or none.")
        self._rules = [*(Rule("label", id=(f"label:{label}",)) for label in labels), *RULES]
        self._enabled = {"label", *(platforms or PLATFORMS)}

    def recognise(self, pod: Json) -> Membership | None:
        metadata = pod["metadata"]
        if _read(pod, f"annotation:{SKIP_ANNOTATION}") == "true":
            return None
        matches = [(rule, found) for rule in self._rules if (found := _experiment(rule, pod)) is not None]
        for rule, experiment in matches:
            if rule.platform not in self._enabled:
                continue
            if _LABEL_VALUE.fullmatch(experiment):
                return _place(pod, experiment, rule.platform, [rule for rule, _ in matches])
            logger.warning(
                "Pod %s/%s does not match the %s rule: the id %r is not a valid, non-empty label value",
                *(metadata["namespace"], metadata["name"], rule.platform, experiment),
            )
        return None


def _experiment(rule: Rule, pod: Json) -> str | None:
    if any(_read(pod, source) != value for source, value in rule.requires.items()):
        return None
    return next((value for value in _values(pod, rule.id) if re.fullmatch(rule.id_pattern, value)), None)


def _place(pod: Json, experiment: str, platform: str, rules: list[Rule]) -> Membership:
    """Any rule that matches may give the place, whichever gave the experiment."""
    names = [container["name"] for container in pod["spec"]["containers"]]
    preferred = [_read(pod, f"annotation:{_DEFAULT_CONTAINER}"), *(n for rule in rules for n in rule.main_containers)]
    main = next((name for name in preferred if name and name in names), names[0])
    role = next(filter(None, _values(pod, (source for rule in rules for source in rule.role))), None)
    index = _number(_values(pod, (source for rule in rules for source in rule.index)))
    rank = _number(_values(pod, (source for rule in rules for source in rule.rank), main))
    return Membership(experiment, platform, main, role and role.lower(), index, rank)


def _number(values: Iterable[str]) -> int | None:
    return next((int(value) for value in values if _SMALL_NUMBER.fullmatch(value)), None)


def _values(pod: Json, sources: Iterable[str], container: str | None = None) -> Iterator[str]:
    return (value for source in sources if (value := _read(pod, source, container)) is not None)


def _read(pod: Json, source: str, container: str | None = None) -> str | None:
    kind, _, key = source.partition(":")
    if kind == "env":
        containers = (each for each in pod["spec"]["containers"] if container in (None, each["name"]))
        values = {entry["name"]: entry.get("value") for each in containers for entry in each.get("env") or ()}
    else:
        values = pod["metadata"].get(f"{kind}s") or {}
    return values.get(key)
