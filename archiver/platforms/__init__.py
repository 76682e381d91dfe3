"""From a pod to its experiment, and from an owner to its verdict: tables of rules, and no input or output."""

from archiver.platforms.recogniser import Recogniser, is_id
from archiver.platforms.verdicts import owner_phase

__all__ = ["Recogniser", "is_id", "owner_phase"]
