"""The SQL side of the archive: tables, and every statement that runs on them. All calls block."""

from archiver.catalog.database import Database

__all__ = ["Database"]
