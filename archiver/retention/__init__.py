"""Decides which runs are removed and when, and removes them."""

from archiver.retention.on_request import remove_run
from archiver.retention.policy import Policy
from archiver.retention.pruning import Oversized, Pruned, prune

__all__ = ["Oversized", "Policy", "Pruned", "prune", "remove_run"]
