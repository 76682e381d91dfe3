"""The form of a retention rule. A rule removes runs for good, so whatever in it is not understood is refused."""

import re
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field
from pydantic_settings import NoDecode

from archiver.errors import BadParameterError
from archiver.model.selectors import parse_terms
from archiver.settings import values
from archiver.settings.entry import Entry
from archiver.times import parse_duration

FOR_EVER = 2**63 - 1
_GLOB = re.compile(r"([-a-z0-9*?]|\[!?[-a-z0-9]+\]){1,253}")


def _glob(text: str) -> str:
    if not _GLOB.fullmatch(text):
        raise ValueError(f"{text!r} is not a namespace, or a glob such as team-*. Write one rule for each")
    return text


def _selector(text: str) -> str:
    try:
        # The config file is read as text, and to Kubernetes `null` would be a label's key.
        if text.lower() not in ("null", "~") and parse_terms("the selector", text):
            return text
    except BadParameterError as error:
        raise ValueError(str(error).partition(": ")[2].removesuffix(".")) from None
    raise ValueError("it is empty. Leave it out if the rule is for all runs")


def _age(value: object) -> int:
    text = str(value).strip()
    return FOR_EVER if text.lower() in ("forever", "for ever") else parse_duration(text)


_Age = Annotated[int, BeforeValidator(_age)]


class RetentionRule(Entry):
    """Gives the runs that fit its `namespace` and its `selector` limits of their own."""

    model_config = ConfigDict(str_strip_whitespace=True)

    name: str | None = Field(default=None, min_length=1, max_length=63)
    namespace: Annotated[str, values.ANY_CASE, AfterValidator(_glob)] | None = None
    selector: Annotated[str, AfterValidator(_selector)] | None = None
    retention: _Age | None = None
    retention_failed: _Age | None = None
    max_size: values.Size | None = Field(default=None, gt=0)

    def covers(self, namespace: str) -> bool:
        return self.namespace is None or fnmatchcase(namespace, self.namespace)


RetentionRules = Annotated[
    tuple[RetentionRule, ...],
    NoDecode,
    BeforeValidator(values.rules_from_json('[{"namespace": "team-*", "retention": "7d"}]')),
]
