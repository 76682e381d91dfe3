"""Reads a run's evidence from the archive and hands it to the rules. Routes, commands and jobs can all call it."""

from archiver.catalog.query import owners, pods, runs
from archiver.diagnosis.formats.lines import Line, clipped
from archiver.diagnosis.rules.case import Case, Diagnosis, Unreadable, main_log
from archiver.diagnosis.rules.pods.attempts import logs_to_read
from archiver.diagnosis.rules.ranking import diagnose
from archiver.diagnosis.signatures.endings import MOST_LINES, read_signs
from archiver.diagnosis.signatures.table import BUILT_IN, Table
from archiver.logs.reading.excerpts import Row, last_lines
from archiver.logs.reading.fetching import Fetcher
from archiver.logs.reading.losses import Losses
from archiver.model.log import PodLog
from archiver.model.pod import Verdict
from archiver.model.run import Run
from archiver.threads import map_ahead
from archiver.times import now

_TEXT = 64 << 20  # how many bytes are read of all the logs together
_LEAST_END, _LONGEST_END = 64 << 10, 1 << 20  # the bounds on what is read of one log's end
_AT_ONCE = 4


def diagnose_run(fetcher: Fetcher, run: Run, losses: Losses, table: Table = BUILT_IN) -> Diagnosis:
    """Works out why the run failed. The logs that cannot be read are noted in `losses`."""
    return diagnose(gather_case(fetcher, run, losses, table))


def gather_case(fetcher: Fetcher, run: Run, losses: Losses, table: Table = BUILT_IN) -> Case:
    """Reads the run's statuses, its Events and the end of each log."""
    database = fetcher.database
    members = list(pods.all_pods(database, run))
    details = {pod.uid: pods.pod_detail(database, pod) for pod in members}
    logs = [PodLog(pod.name, log) for pod in members for log in logs_to_read(pod)]
    size = min(_LONGEST_END, max(_LEAST_END, _TEXT // max(1, len(logs))))

    def read(entry: PodLog) -> tuple[int, list[Row]]:
        return entry.log.id, last_lines(fetcher, entry.log, size, MOST_LINES, losses.of(entry))

    # Only the fetching runs ahead. The rules need Python's lock, so more threads would just take it from capture.
    ends, verdicts = {}, {}
    failed = (pod for pod in members if pod.verdict == Verdict.FAILED)
    failed_at = {log.id: pod.verdict_line for pod in failed if (log := main_log(pod))}
    for log_id, rows in map_ahead(read, logs, _AT_ONCE):
        ends[log_id] = read_signs(rows, table)
        for number, stamp, text in (row for row in rows if row[0] == failed_at.get(log_id)):
            verdicts[log_id] = Line(number, stamp, clipped(text.decode(errors="replace")))
    events = list(runs.all_events(database, run))
    return Case(
        run.phase,
        members,
        details,
        ends,
        [each for each in events if not each.entry_uid],
        owners.list_owners(database, run, 100, None).items,
        now(),
        {
            id_: Unreadable(each.pod, each.uid, each.container, each.attempt, each.cause)
            for id_, each in sorted(losses.by_log.items())
        },
        run.unseen_pods,
        run.reason,
        [each for each in events if each.entry_uid],
        verdicts,
    )
