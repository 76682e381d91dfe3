"""From statuses, Events and the ends of logs to the cause of a failure. Pure rules; docs/diagnosis.md states them."""

from archiver.diagnosis.rules.case import Case, Cause, Diagnosis, Unreadable
from archiver.diagnosis.rules.neighbours import with_neighbours
from archiver.diagnosis.rules.ranking import diagnose
from archiver.diagnosis.rules.signs import MOST_LINES, read_signs
from archiver.diagnosis.rules.suspects import logs_to_read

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
