"""What a check reports."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Result(StrEnum):
    """How a check came out. Only a problem keeps the archiver from its work."""

    OK = auto()
    WARNING = auto()
    PROBLEM = auto()


@dataclass(frozen=True)
class Finding:
    """One result of a check. Unless all is well, its text ends with the remedy."""

    check: str
    result: Result
    text: str
