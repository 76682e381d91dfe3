"""The form of a platform rule, alike for the built-in ones and those in the config file."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from archiver.settings.entry import Entry
from archiver.settings.patterns import sound_pattern

_KEYED = "label|annotation|env|owner|owner-annotation|owner-spec|text"
_SOURCE = re.compile(rf"(?:(?:{_KEYED}):[^~]+|(?:pod|container):name)(?:~(.+))?", re.DOTALL)
_KIND = re.compile(r"[a-z0-9.-]*/[A-Za-z0-9]+(?:~(.+))?", re.DOTALL)


def _platform(text: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,62}", text):
        raise ValueError(f"{text!r} is not a platform's name. Use up to 63 of a-z, 0-9 and '-', and a letter first")
    return text


def _source(text: str) -> str:
    if not (match := _SOURCE.fullmatch(text)):
        raise ValueError(
            f"{text!r} is not a place to look. Give label:KEY, annotation:KEY, env:NAME, owner:GROUP/KIND, "
            "owner-annotation:KEY, owner-spec:KEY, pod:name, container:name or text:VALUE, perhaps followed by ~PATTERN"
        )
    return _with_sound_pattern(match)


def _kind(text: str) -> str:
    if not (match := _KIND.fullmatch(text)):
        raise ValueError(
            f"{text!r} is not a kind. Give GROUP/KIND, such as ray.io/RayJob, perhaps followed by ~PATTERN"
        )
    return _with_sound_pattern(match)


def _with_sound_pattern(match: re.Match[str]) -> str:
    try:
        re.compile(match[1] or "")
    except (re.error, OverflowError) as error:
        raise ValueError(f"the pattern in {match[0]!r} is wrong: {error}") from None
    return match[0]


_ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else () if value is None else value)
Sources = Annotated[tuple[Annotated[str, AfterValidator(_source)], ...], _ONE_OR_MORE]
Kinds = Annotated[tuple[Annotated[str, AfterValidator(_kind)], ...], _ONE_OR_MORE]


class Rule(Entry):
    """Each list has places to look, and the first that gives a value counts.

    After `~`, the value must match the pattern as a whole, and the pattern's group, if it has one, is what is taken.
    """

    platform: Annotated[str, AfterValidator(_platform)]
    on_request: bool = False  # it applies only if --platform names it
    silent: bool = False  # its pods print nothing for hours by nature, so their silence is no stall

    # Which experiment the pod belongs to.
    id: Sources
    requires: Sources = ()  # all of these must give a value
    workflow: Sources = ()  # the id is unique only within this, so the two are joined
    same_start: Annotated[int, Field(ge=8, le=63)] | None = None  # ids that share so many first characters are one
    alias: Sources = ()  # another id, by which the launcher or a dashboard knows the pod's job
    top_owner: Kinds = ()  # objects above the pod's own owner that stand for the experiment, the outermost first
    user: Sources = ()

    # Its place there.
    role: Sources = ()
    index: Sources = ()
    group: Sources = ()  # the index counts only within this numbered group
    group_size: Sources = ()
    rank: Sources = ("env:RANK",)
    main_container: Sources = ()
    in_turn: bool = False  # all the containers that `main_container` gives do the work, one after another

    # What its failure means for the run.
    step: Sources = ()  # pods with the same role, index and step are tries of one piece of work
    try_number: Sources = ()
    expendable: Sources = ()  # if one of these gives a value, the run can succeed though the pod fails

    # For a launcher that exits with 0 whatever has happened. The last line that matches either is the pod's verdict.
    failed_pattern: Annotated[str, AfterValidator(sound_pattern)] | None = None
    succeeded_pattern: Annotated[str, AfterValidator(sound_pattern)] | None = None

    @model_validator(mode="after")
    def _has_both_patterns(self) -> Self:
        if self.succeeded_pattern and not self.failed_pattern:
            raise ValueError("succeeded_pattern only overrules a failed_pattern. Give that too, or remove it")
        return self
