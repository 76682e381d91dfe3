"""From a pod to its experiment and its role there. `operators.py` and `launchers.py` have the platforms' rules."""

from archiver.platforms.recogniser import Recogniser
from archiver.platforms.sources import Ancestor

__all__ = ["Ancestor", "Recogniser"]
