"""What is removed, and when."""

from archiver.retention.policy import Policy
from archiver.retention.pruning import Oversized, Pruned, prune

__all__ = ["Oversized", "Policy", "Pruned", "prune"]
