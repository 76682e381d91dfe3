"""Applies the rule table to a pod."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from archiver.errors import SettingsError
from archiver.model import Json
from archiver.model.pod import Membership, group_of
from archiver.platforms.rules import ON_REQUEST, RULES
from archiver.settings.rule import Rule

logger = logging.getLogger(__name__)

SKIP_ANNOTATION = "experiment-archiver/skip"
_DEFAULT_CONTAINER = "annotation:kubectl.kubernetes.io/default-container"
_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_SMALL_NUMBER = re.compile(r"[0-9]{1,9}")
_LONGEST_VALUE = 1000  # of those that a pattern is tried on


class Recogniser:
    """Applies the labels and the platforms' rules to a pod, to find its experiment and its place there."""

    def __init__(self, labels: Sequence[str], platforms: Sequence[str], own_rules: Sequence[Rule] = ()) -> None:
        known = list(dict.fromkeys(rule.platform for rule in (*own_rules, *RULES)))
        if unknown := [name for name in platforms if name not in (*known, "default", "none")]:
            raise SettingsError(
                f"Unknown platform {unknown[0]!r}. For --platform give default, none, or {', '.join(known)}."
            )
        usual = [name for name in known if name not in ON_REQUEST] if "default" in platforms or not platforms else []
        self._rules = [*(Rule(platform="label", id=(f"label:{label}",)) for label in labels), *own_rules, *RULES]
        self._enabled = {"label", *platforms, *usual}

    def recognise(self, pod: Json) -> Membership | None:
        if _read(pod, f"annotation:{SKIP_ANNOTATION}") == "true":
            return None
        matches = [(rule, found) for rule in self._rules if (found := _experiment(rule, pod)) is not None]
        for rule, experiment in matches:
            if rule.platform not in self._enabled:
                continue
            if is_id(experiment):
                return _place(pod, experiment, rule, [rule for rule, _ in matches])
            _report_bad_id(pod["metadata"]["namespace"], pod["metadata"]["name"], rule.platform, experiment[:80])
        return None


def is_id(text: str) -> bool:
    return _LABEL_VALUE.fullmatch(text) is not None


@lru_cache(maxsize=1000)  # once for a pod, not at each of its changes
def _report_bad_id(namespace: str, name: str, platform: str, experiment: str) -> None:
    problem = "The pod %s/%s does not match the %s rule: the id %r is not a valid, non-empty label value"
    logger.warning(problem, namespace, name, platform, experiment)


def _experiment(rule: Rule, pod: Json) -> str | None:
    if any(_read(pod, source) is None for source in rule.requires):
        return None
    return next(_values(pod, rule.id), None)


def _place(pod: Json, experiment: str, filed_by: Rule, outer_first: list[Rule]) -> Membership:
    """The innermost platform knows the pod's place best, whichever gave the experiment."""

    def values(field: str, container: str | None = None) -> Iterator[str]:
        sources = (source for rule in reversed(outer_first) for source in getattr(rule, field))
        return filter(None, _values(pod, sources, container))

    names = [container["name"] for container in pod["spec"]["containers"]]
    preferred = [*_values(pod, [_DEFAULT_CONTAINER]), *values("main_container")]
    # Katib adds its collector, and may put it first.
    main = next((name for name in preferred if name in names), min(names, key=lambda name: name.startswith("metrics-")))
    role, alias = next(values("role"), None), next(values("alias"), None)
    index, rank = _number(values("index")), _number(values("rank", main))
    return Membership(
        experiment, filed_by.platform, main, role and role.lower(), index, rank, alias, filed_by.top_owner
    )


def _number(values: Iterable[str]) -> int | None:
    return next((int(value) for value in values if _SMALL_NUMBER.fullmatch(value)), None)


def _values(pod: Json, sources: Iterable[str], container: str | None = None) -> Iterator[str]:
    return (value for source in sources if (value := _read(pod, source, container)) is not None)


def _read(pod: Json, source: str, container: str | None = None) -> str | None:
    place, _, pattern = source.partition("~")
    value = _look_up(pod, *place.split(":", 1), container=container)
    if value is None or not pattern:
        return value
    match = re.fullmatch(pattern, value, re.DOTALL) if len(value) <= _LONGEST_VALUE else None
    return match[1 if match.re.groups else 0] if match else None


def _look_up(pod: Json, kind: str, key: str = "", *, container: str | None) -> str | None:
    metadata = pod["metadata"]
    values: Json
    match kind:
        case "text":
            return key
        case "pod":
            values = metadata
        case "env":
            containers = (each for each in pod["spec"]["containers"] if container in (None, each["name"]))
            values = {entry["name"]: entry.get("value") for each in containers for entry in each.get("env") or ()}
        case "owner":
            owners = metadata.get("ownerReferences") or ()
            values = {f"{group_of(each['apiVersion'])}/{each['kind']}": each["name"] for each in owners}
        case _:
            values = metadata.get(f"{kind}s") or {}
    return values.get(key)
