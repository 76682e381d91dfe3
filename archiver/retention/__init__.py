"""What is removed, and when."""

from archiver.retention.policy import Policy
from archiver.retention.pruning import prune

__all__ = ["Policy", "prune"]
