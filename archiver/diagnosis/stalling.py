"""Words the warning `stalled`: who fell silent first, and on what line. `notices/stalls.py` finds the stalls."""

from dataclasses import replace

from archiver.catalog.maintenance import stalls
from archiver.catalog.maintenance.stalls import Voice
from archiver.catalog.query.pods import logs_by_id
from archiver.diagnosis.rules.case import Cause, Diagnosis, RunWarning, WarningKind, shortened
from archiver.logs.reading.excerpts import last_lines
from archiver.logs.reading.fetching import Fetcher
from archiver.model.run import Run
from archiver.times import SECOND, format_span, now

_END_SIZE, _END_LINES = 16 << 10, 20
_CLOCKS_DIFFER = SECOND  # pods whose last lines are closer than this fell silent together


def with_stall(fetcher: Fetcher, run: Run, found: Diagnosis) -> Diagnosis:
    """Adds the warning if the run has been found stalled, and nothing of its main containers was stored since."""
    live = stalls.as_running(fetcher.database, run) if run.stalled_since else None
    if not (run.stalled_since and live and live.is_stalled):
        return found
    silence = f"The run has printed nothing for {format_span(now() - run.stalled_since)}"
    first, *others = sorted(live.voices, key=lambda voice: (voice.size > 0, voice.heard_at, voice.pod))
    line, quote = _last_line(fetcher, first)
    name = first.pod if first.rank is None else f"{first.pod} (rank {first.rank})"
    if not first.size:
        who = f"{name} has never printed"
    elif not others:
        who = f"{name} fell silent"
    elif (lead := others[0].heard_at - first.heard_at) < _CLOCKS_DIFFER:
        who = f"{name} fell silent first, within a second of {others[0].pod}"
    else:
        who = f"{name} fell silent first, {format_span(lead)} before any other pod"
    text = f"{silence}. {who}. Its last line is: {quote}" if quote else f"{silence}. {who}"
    warning = RunWarning(WarningKind.STALLED, text, first.pod, line)
    summary = silence if found.cause is Cause.NONE else found.summary
    return replace(found, summary=summary, warnings=[warning, *found.warnings])


def _last_line(fetcher: Fetcher, voice: Voice) -> tuple[int | None, str]:
    """The number and the text of the last line that is not blank. An unreadable end gives none."""
    log = logs_by_id(fetcher.database, [voice.log_id]).get(voice.log_id)
    rows = last_lines(fetcher, log, _END_SIZE, _END_LINES, lambda _: None) if log else []
    for number, _, text in reversed(rows):
        if quote := text.decode(errors="replace").strip():
            return number, shortened(quote)
    return None, ""
