"""What a run's owners say of it together: which of them speaks for the whole run, and whether any goes on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from archiver.model.outcome import PodOutcome
from archiver.model.owner_status import GOES_ON, SUSPENDED, Standing, standing_in_events


@dataclass(frozen=True)
class OwnerFacts:
    """What is stored of one of a run's owners. `phase` and `reason` are those of its last status."""

    uid: str
    kind: str
    name: str
    phase: str | None
    reason: str | None
    gone_at: int | None

    @property
    def goes_on(self) -> bool:
        return self.phase == "Running" and self.gone_at is None


def names_of_namesakes(experiment: str) -> tuple[str, str]:
    """The names that `is_namesake` accepts, of one kind or another."""
    return experiment, f"{experiment}-a0"


def is_namesake(kind: str, name: str, experiment: str) -> bool:
    """Whether an owner has the experiment's name. In Flyte 2 the run's root action stands for that."""
    return name == names_of_namesakes(experiment)[kind == "TaskAction"]


def speakers(experiment: str, owners: Sequence[OwnerFacts], pods: Sequence[PodOutcome]) -> list[OwnerFacts]:
    """The owners that speak for the whole run, the deciding one first.

    An owner speaks for it if it has the experiment's name, or else if every pod is under it.
    """
    direct, tops = {pod.owner_uid for pod in pods}, {pod.top_owner_uid for pod in pods}
    speaking = [owner for owner in owners if is_namesake(owner.kind, owner.name, experiment)]
    if not speaking:
        speaking = [owner for owner in owners if {owner.uid} == tops or (len(owners) == 1 and all(direct))]
        speaking = [owner for owner in speaking if owner.kind != "TaskAction"]
    # A Trial and its job have one name. The outer one counts, unless it could not be read.
    return sorted(speaking, key=lambda owner: (not owner.phase, owner.uid not in tops, owner.uid in direct))


def owners_standing(
    owners: Sequence[OwnerFacts], speaking: Sequence[OwnerFacts], reasons_newest_first: Iterable[str]
) -> Standing | None:
    """An ending, or `Running` while an owner is known to go on. The reasons are those of the first speaker's Events."""
    for speaker in speaking[:1]:
        # An Event may tell of a try that has been repeated since, so a status that is kept up to date comes first.
        if speaker.phase and (speaker.phase != "Running" or speaker.goes_on):
            return Standing(speaker.phase, speaker.reason)
        told = standing_in_events(speaker.kind, reasons_newest_first)
        if told and not (told == SUSPENDED and speaker.gone_at):
            return told
    going = {Standing("Running", each.reason) for each in speaking or owners if each.goes_on}
    return (SUSPENDED if going == {SUSPENDED} else GOES_ON) if going else None
