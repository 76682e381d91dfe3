"""A client of the REST API. docs/python.md describes it, and `__all__` is all that is public."""

from archiver.client.client import Client, ClientError, LogReply
from archiver.client.models import Culprit, Diagnosis, Difference, Event, Evidence, Experiment, Gap, Line, Log, Pod

__all__ = [
    "Client",
    "ClientError",
    "Culprit",
    "Diagnosis",
    "Difference",
    "Event",
    "Evidence",
    "Experiment",
    "Gap",
    "Line",
    "Log",
    "LogReply",
    "Pod",
]
