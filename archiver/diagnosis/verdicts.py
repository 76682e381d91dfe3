"""Reads a pod's verdict from the end of its log, for launchers that exit with 0 whatever has happened."""

from functools import lru_cache

from archiver.catalog.ingest import verdicts
from archiver.catalog.query.pods import logs_by_id
from archiver.diagnosis.patterns import Pattern
from archiver.errors import RejectedError, StorageError
from archiver.logs.reading.excerpts import last_lines
from archiver.logs.reading.fetching import Fetcher
from archiver.model.log import Log
from archiver.model.pod import Verdict

_LINES, _SIZE = 200, 4 << 20
_compiled = lru_cache(maxsize=64)(Pattern)


def judge_all(fetcher: Fetcher, run_id: int | None = None) -> None:
    """Judges the pods that wait for it, in one run or in all. A log that cannot be had holds up no other."""
    failure: Exception | None = None
    for pod in verdicts.unjudged(fetcher.database, run_id):
        try:
            log = logs_by_id(fetcher.database, [pod.log_id]).get(pod.log_id) if pod.log_id else None
            verdict, line = _read(fetcher, log, *pod.patterns) if log else (Verdict.UNKNOWN, None)
            verdicts.store_verdict(fetcher.database, pod.uid, verdict, line)
        except (StorageError, RejectedError) as error:
            failure = error
    if failure:
        raise failure


def _read(fetcher: Fetcher, log: Log, failed: str, succeeded: str | None) -> tuple[Verdict, int | None]:
    holes: list[object] = []
    for number, _, text in reversed(last_lines(fetcher, log, _SIZE, _LINES, holes.append)[-_LINES:]):
        if _compiled(failed).is_in(text):
            return Verdict.FAILED, number
        if succeeded and _compiled(succeeded).is_in(text):
            return Verdict.SUCCEEDED, number
    # A gap at the very start of a short log is not at its end.
    lacks_end = any(gap.after_line >= min(log.lines, max(1, log.lines - _LINES)) for gap in log.gaps)
    return Verdict.UNKNOWN if holes or lacks_end else Verdict.UNSAID, None
