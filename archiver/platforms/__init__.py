"""From a pod to its experiment: a table of rules, and no input or output."""

from archiver.platforms.recogniser import Recogniser
from archiver.platforms.rules import PLATFORMS

__all__ = ["PLATFORMS", "Recogniser"]
