"""Counts each log that closes, and names those with a gap. Followers close most logs, and the catalog the others."""

import logging
from dataclasses import dataclass

from archiver import metrics
from archiver.model.log import Gap, LogState

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ending:
    """A log that has just been closed."""

    namespace: str
    pod: str
    container: str
    attempt: int
    gaps: tuple[Gap, ...]


def report(ending: Ending) -> None:
    metrics.CLOSED_LOGS.labels(LogState(gaps=ending.gaps, closed=True).completeness).inc()
    if ending.gaps:
        reasons = ", ".join(dict.fromkeys(gap.reason for gap in ending.gaps))
        names = ending.namespace, ending.pod, ending.container, ending.attempt
        logger.warning("The log of %s/%s/%s (attempt %d) may lack lines: %s", *names, reasons)
