"""What the rules and the signatures in the settings have in common."""

from typing import ClassVar

from pydantic import BaseModel, ConfigDict, model_validator


class Entry(BaseModel):
    """One item of a list in the settings. A key that it does not know is refused, and the known ones are named."""

    model_config = ConfigDict(frozen=True)
    noun: ClassVar[str] = "rule"

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, given: object) -> object:
        keys = ", ".join(cls.model_fields)
        if not isinstance(given, dict):
            raise ValueError(f"a {cls.noun} is a mapping with some of the keys {keys}")
        if unknown := sorted(given.keys() - cls.model_fields.keys()):
            raise ValueError(f"{unknown[0]!r} is not a key of a {cls.noun}. Use {keys}")
        if missing := [name for name, field in cls.model_fields.items() if field.is_required() and name not in given]:
            raise ValueError(f"a {cls.noun} needs the key {missing[0]}")
        return given
