"""From a pod to its experiment and its role there. `rules.py` has one rule for each platform."""

from archiver.platforms.recogniser import Recogniser, is_id

__all__ = ["Recogniser", "is_id"]
