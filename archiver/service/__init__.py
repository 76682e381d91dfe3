"""The one place that wires the parts together, and shuts them down."""

from archiver.service.process import Role, Service
from archiver.service.starting import migrate

__all__ = ["Role", "Service", "migrate"]
