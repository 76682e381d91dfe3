"""Reads the archive from Python, over the REST API. docs/python.md describes it, and only `__all__` is public."""

from archiver.client.client import Client
from archiver.client.models import (
    Culprit,
    Diagnosis,
    Difference,
    Event,
    Evidence,
    Experiment,
    FailureCount,
    Gap,
    Hit,
    Line,
    Log,
    Pod,
    RunWarning,
    Unreadable,
)
from archiver.client.replies import ClientError, LogReply, UnreadableError, WaitTimeoutError

__all__ = [
    "Client",
    "ClientError",
    "Culprit",
    "Diagnosis",
    "Difference",
    "Event",
    "Evidence",
    "Experiment",
    "FailureCount",
    "Gap",
    "Hit",
    "Line",
    "Log",
    "LogReply",
    "Pod",
    "RunWarning",
    "Unreadable",
    "UnreadableError",
    "WaitTimeoutError",
]
