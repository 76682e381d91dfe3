"""From statuses, Events and the ends of logs to the cause of a failure. Pure rules; docs/diagnosis.md states them."""

from archiver.diagnosis.case import Case, Cause, Diagnosis
from archiver.diagnosis.neighbours import with_neighbours
from archiver.diagnosis.signs import read_signs
from archiver.diagnosis.suspects import logs_to_read
from archiver.diagnosis.verdicts import diagnose

__all__ = ["Case", "Cause", "Diagnosis", "diagnose", "logs_to_read", "read_signs", "with_neighbours"]
