"""Reads a run's evidence from the archive and hands it to the rules. Routes, commands and jobs can all call it."""

from collections.abc import Sequence
from dataclasses import dataclass

from archiver.catalog.query import owners, pods, runs
from archiver.diagnosis.rules.case import Case, Cause, Diagnosis, Unreadable
from archiver.diagnosis.rules.neighbours import with_neighbours
from archiver.diagnosis.rules.pods.attempts import logs_to_read
from archiver.diagnosis.rules.ranking import diagnose
from archiver.diagnosis.signatures.endings import MOST_LINES, read_signs
from archiver.diagnosis.signatures.table import BUILT_IN, Table
from archiver.logs.reading.excerpts import Row, last_lines
from archiver.logs.reading.fetching import Fetcher
from archiver.logs.reading.losses import Losses
from archiver.model.log import PodLog
from archiver.model.pod import Neighbour
from archiver.model.run import Run
from archiver.threads import map_ahead
from archiver.times import now

_TEXT = 64 << 20  # how many bytes are read of all the logs together
_LEAST_END, _LONGEST_END = 64 << 10, 1 << 20  # the bounds on what is read of one log's end
_AT_ONCE = 4


@dataclass(frozen=True)
class Finding:
    """Holds a diagnosis that names no other run's pods yet, because not every caller may read those."""

    diagnosis: Diagnosis
    node: str | None = None  # where a GPU ran out of memory; None for every other cause
    neighbours: Sequence[Neighbour] = ()  # all the pods that were on that node at the time

    def naming(self, visible: list[Neighbour]) -> Diagnosis:
        """The diagnosis for a caller who may read these of the `neighbours`."""
        return self.diagnosis if self.node is None else with_neighbours(self.diagnosis, self.node, visible)


def diagnose_run(fetcher: Fetcher, run: Run, losses: Losses, table: Table = BUILT_IN) -> Finding:
    """Works out why the run failed. The logs that cannot be read are noted in `losses`."""
    case = gather_case(fetcher, run, losses, table)
    found = diagnose(case)
    if found.cause is not Cause.GPU_OUT_OF_MEMORY:
        return Finding(found)
    first = found.evidence[0]
    pod = next(each for each in case.pods if each.uid == first.uid)
    return Finding(found, pod.node or "", pods.neighbours(fetcher.database, pod, first.time))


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
    ends = {log_id: read_signs(rows, table) for log_id, rows in map_ahead(read, logs, _AT_ONCE)}
    events = list(runs.all_events(database, run))
    return Case(
        run.phase,
        members,
        details,
        ends,
        events,
        owners.list_owners(database, run, 100, None).items,
        now(),
        {
            id_: Unreadable(each.pod, each.uid, each.container, each.attempt, each.cause)
            for id_, each in sorted(losses.by_log.items())
        },
    )
