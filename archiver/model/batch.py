"""What capture hands to the catalog at one time."""

from dataclasses import dataclass, field

from archiver.model.log import Append
from archiver.model.pod import EventRecord, OwnerRecord, PodRecord


@dataclass
class Batch:
    """What one transaction writes. Writing it twice does no harm."""

    pods: list[PodRecord] = field(default_factory=list)
    events: list[EventRecord] = field(default_factory=list)
    appends: list[Append] = field(default_factory=list)
    owners: list[OwnerRecord] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.pods) + len(self.events) + len(self.appends) + len(self.owners)

    def extend(self, later: "Batch") -> None:
        self.pods += later.pods
        self.events += later.events
        self.appends += later.appends
        self.owners += later.owners

    def halves(self) -> tuple["Batch", "Batch"]:
        """Splits the batch in two, in the order in which they must be written."""
        first, second, left = Batch(), Batch(), len(self) // 2
        for name in ("pods", "events", "appends", "owners"):
            items = getattr(self, name)
            setattr(first, name, items[:left])
            setattr(second, name, items[left:])
            left = max(0, left - len(items))
        return first, second
