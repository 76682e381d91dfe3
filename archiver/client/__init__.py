"""A client of the REST API. docs/python.md describes it, and `__all__` is all that is public."""

from archiver.client.client import Client, ClientError, LogReply
from archiver.client.models import Event, Experiment, Gap, Line, Log, Pod

__all__ = ["Client", "ClientError", "Event", "Experiment", "Gap", "Line", "Log", "LogReply", "Pod"]
