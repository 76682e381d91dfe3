"""Says why a run failed, and how two pods differ. `gathering` reads the evidence, and `rules` judges it."""

from archiver.diagnosis.rules.case import RULES_VERSION, Cause, Diagnosis, RunWarning, WarningKind
from archiver.diagnosis.rules.ranking import diagnose
from archiver.diagnosis.signatures.endings import read_signs

__all__ = ["RULES_VERSION", "Cause", "Diagnosis", "RunWarning", "WarningKind", "diagnose", "read_signs"]
