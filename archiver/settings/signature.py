"""The form of a signature, alike for the built-in ones and those in the config file."""

from typing import Annotated, Literal

import re2
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints
from pydantic_settings import NoDecode

from archiver.settings import values
from archiver.settings.entry import Entry
from archiver.settings.patterns import sound_pattern

# What advice may quote of a run, as `{name}`. Advice that needs a fact which the run lacks is not given.
FACTS = ("pod", "node", "image", "gpus", "memory_limit", "shm_size", "volumes")
GROUPS = ("host", "rank", "task", "executor", "signal", "work")
PLACEHOLDER = re2.compile(r"\{(\w+)\}")


def _pattern(text: str) -> str:
    compiled = re2.compile(sound_pattern(text))
    if unknown := set(compiled.groupindex) - set(GROUPS):
        raise ValueError(f"the group {unknown.pop()!r} in {text!r} means nothing. Name it one of {', '.join(GROUPS)}")
    return text


def _advice(text: str) -> str:
    if unknown := set(PLACEHOLDER.findall(text)) - set(FACTS):
        raise ValueError(f"{{{unknown.pop()}}} is not a fact of a run. Use one of {', '.join(FACTS)}")
    return " ".join(text.split())


_Cause = Literal[
    "exception",
    "oom_killed",
    "gpu_out_of_memory",
    "signal",
    "hang",
    "exit_code",
    "image",
    "config",
    "hardware",
    "network",
    "node_lost",
    "preempted",
    "disk_full",
    "shared_memory",
    "diverged",
    "storage",
    "unknown",
]
_About = Literal["self", "node", "child", "peer", "wait", "aside", "server", "stop", "wrapper", "restart", "nothing"]


class Signature(Entry):
    """Says what an error with these words means. docs/diagnosis.md explains each field."""

    noun = "signature"

    pattern: Annotated[
        tuple[Annotated[str, AfterValidator(_pattern)], ...],
        BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
        Field(min_length=1),
    ]
    cause: Annotated[_Cause, values.ANY_CASE] = "exception"
    about: Annotated[_About, values.ANY_CASE] = "self"
    alone: bool = True  # the words count on any line, and not only in an exception or just before an exit
    needs_gpus: bool = False  # in a pod that asks for no GPU, the words are a plain exception
    advice: Annotated[str, StringConstraints(max_length=500), AfterValidator(_advice)] | None = None


Signatures = Annotated[
    tuple[Signature, ...],
    NoDecode,
    BeforeValidator(values.rules_from_json('[{"pattern": "LustreError", "cause": "storage"}]')),
]
