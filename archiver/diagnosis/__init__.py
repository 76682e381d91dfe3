"""From statuses, Events and the ends of logs to the cause of a failure. Pure rules; docs/diagnosis.md states them."""

from archiver.diagnosis.case import Case, Cause, Diagnosis, Unreadable
from archiver.diagnosis.neighbours import with_neighbours
from archiver.diagnosis.ranking import diagnose
from archiver.diagnosis.signs import MOST_LINES, read_signs
from archiver.diagnosis.suspects import logs_to_read

__all__ = [
    "MOST_LINES",
    "Case",
    "Cause",
    "Diagnosis",
    "Unreadable",
    "diagnose",
    "logs_to_read",
    "read_signs",
    "with_neighbours",
]
