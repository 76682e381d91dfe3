"""A notice: what the webhook is told of one event in a run."""

from dataclasses import dataclass
from enum import StrEnum

from archiver.model import Json


class NoticeType(StrEnum):
    """Names the events that can be told. The words are public."""

    FAILED = "run.failed"
    STALLED = "run.stalled"
    SUCCEEDED = "run.succeeded"


@dataclass(frozen=True)
class Notice:
    """A notice that the receiver has not taken yet."""

    id: str
    type: str
    body: Json
    created_at: int
    tries: int  # with the one that is about to be made
