"""Fills an empty database from the storage alone. It only reads the storage."""

from archiver.rebuild.rebuilding import rebuild
from archiver.rebuild.report import Report

__all__ = ["Report", "rebuild"]
