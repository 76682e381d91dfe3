"""From a pod to its experiment, and from an owner to its verdict: tables of rules, and no input or output."""

from archiver.model.owner_phase import owner_phase
from archiver.platforms.recogniser import Recogniser, is_id

__all__ = ["Recogniser", "is_id", "owner_phase"]
