"""Says why a run failed, and how two pods differ. `gathering` reads the evidence, and `rules` judges it."""

from archiver.diagnosis.rules.case import Cause, Diagnosis
from archiver.diagnosis.rules.ranking import diagnose
from archiver.diagnosis.rules.signs import read_signs

__all__ = ["Cause", "Diagnosis", "diagnose", "read_signs"]
