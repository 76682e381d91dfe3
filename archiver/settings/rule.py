"""The form of a platform rule, alike for the built-in ones and those in the config file."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, StringConstraints

_SOURCE = re.compile(r"(?:(?:label|annotation|env|owner|text):[^~]+|pod:name)(?:~(.+))?", re.DOTALL)


def _source(text: str) -> str:
    if not (match := _SOURCE.fullmatch(text)):
        raise ValueError(
            f"{text!r} is not a place to look. Give label:KEY, annotation:KEY, env:NAME, owner:GROUP/KIND, "
            "pod:name or text:VALUE, perhaps followed by ~PATTERN"
        )
    try:
        re.compile(match[1] or "")
    except re.error as error:
        raise ValueError(f"the pattern in {text!r} is wrong: {error}") from None
    return text


Sources = Annotated[
    tuple[Annotated[str, AfterValidator(_source)], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class Rule(BaseModel):
    """Each list has places to look, and the first that gives a value counts.

    After `~`, the value must match the pattern as a whole, and the pattern's group, if it has one, is what is taken.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    platform: Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9-]{0,62}$")]
    id: Sources
    requires: Sources = ()  # all of these must give a value
    role: Sources = ()
    index: Sources = ()
    rank: Sources = ("env:RANK",)
    main_container: Sources = ()
    alias: Sources = ()  # another id, by which dashboards know the pod's job
    # GROUP/KIND of an object above the pod's own owner that stands for the experiment. Its name is the id.
    top_owner: Annotated[str, StringConstraints(pattern=r"^[a-z0-9.-]*/[A-Za-z0-9]+$")] | None = None
