"""What one transaction has changed in each run, so that a run's row is brought up to date with the least reading."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from archiver.model.pod import PodRecord


@dataclass
class RunNews:
    """With no field set, something has changed that only a diagnosis reads."""

    new_pods: list[PodRecord] = field(default_factory=list)
    relabelled: bool = False  # a stored pod has other labels, or names its user at last
    standing: bool = False  # a pod, an owner or an Event has changed in a way that the rules for the phase read
    logs: bool = False  # a log is new, or has another completeness
    anew: bool = False  # the row no longer fits its pods, and must be worked out from all of them


class News(defaultdict[int, RunNews]):
    """By each run's key."""

    def __init__(self) -> None:
        super().__init__(RunNews)

    def note_standing(self, run_ids: Iterable[int]) -> None:
        for run_id in run_ids:
            self[run_id].standing = True
