"""Judges each container by its own ending: it may have begun the failure, or it may have suffered from it."""

import signal
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile

from archiver.diagnosis.rules.case import (
    Case,
    Cause,
    Evidence,
    Suspect,
    Tier,
    Victim,
    from_event,
    from_log,
    from_status,
    shortened,
)
from archiver.diagnosis.rules.messages import OF_PEERS, Kind, signal_name
from archiver.diagnosis.rules.signs import OWN, LogEnd, Sign
from archiver.diagnosis.rules.starting import never_started, specs, waits
from archiver.diagnosis.rules.tracebacks import Weight
from archiver.model.log import Log
from archiver.model.pod import EventRecord, Pod, PodDetail
from archiver.times import MINUTE, SECOND

_SIGNALLED = range(129, 160)
_STOP_CODES = (128 + signal.SIGKILL, 128 + signal.SIGTERM)
_LAST_WORDS = 30 * SECOND  # an error this soon before an end is taken for its cause


def logs_to_read(pod: Pod) -> list[Log]:
    """Each container's newest attempt, and the one before it while that is still running."""
    chosen = []
    for container in pod.containers:
        for log in _newest_first(pod, container)[:2]:
            chosen.append(log)
            if log.exit_code is not None and not _was_stopped(pod, log):
                break
    return chosen


def examine(case: Case, pod: Pod, events: Sequence[EventRecord]) -> Iterator[Suspect | Victim]:
    detail = case.details[pod.uid]
    if waiting := never_started(pod, detail, events):
        yield waiting
        return
    if pod.disrupted:
        yield _evicted(pod, detail, events)
        return
    main = pod.log(pod.main_container)
    for spec in specs(detail.manifest):
        if (log := pod.log(spec["name"])) is None:
            continue
        found = _Examination(case, pod, log, events).result()
        if log is main or main is None:
            yield from found
        elif not (
            main.finished_at and (log.finished_at or case.now) >= main.finished_at and log.exit_code in _STOP_CODES
        ):
            yield from (replace(each, tier=Tier.BESIDE) for each in found if isinstance(each, Suspect))


def _newest_first(pod: Pod, container: str) -> list[Log]:
    """The container's attempts, without the newest ones that no status has shown.

    Such an attempt may never have run, and must not hide how the one before it ended.
    """
    attempts = sorted((each for each in pod.logs if each.container == container), key=lambda each: -each.attempt)
    return list(dropwhile(lambda each: each.started_at is None, attempts))


def _was_stopped(pod: Pod, log: Log) -> bool:
    """Whether Kubernetes stopped the container, in which case its exit code says nothing."""
    if log is not pod.log(log.container):
        return False
    if pod.reason == "DeadlineExceeded" and log.exit_code in (*_STOP_CODES, None):
        return True
    if log.reason == "ContainerStatusUnknown":
        return True
    asked = pod.deletion_requested_at
    if log.container == pod.main_container and not pod.ended_by_deletion:
        return False
    return asked is not None and (log.finished_at is None or log.finished_at >= asked)


def _evicted(pod: Pod, detail: PodDetail, events: Sequence[EventRecord]) -> Suspect:
    status = detail.manifest.get("status") or {}
    conditions = (each for each in status.get("conditions") or () if each.get("type") == "DisruptionTarget")
    message = status.get("message") or next((each.get("message") for each in conditions), None) or ""
    told = [each for each in events if each.reason in ("Evicted", "Preempted", "Preempting", "TaintManagerEviction")]
    verb = "preempted" if "reempt" in (pod.reason or "") else "evicted"
    evidence = [from_status(pod, f"{pod.reason or 'Evicted'}: {message}".rstrip(": ")), *map(from_event, told[-2:])]
    at = pod.deletion_requested_at or pod.finished_at or detail.history[-1].at
    deed = f"was {verb}: {shortened(message.strip())}".rstrip(": ")
    return Suspect(pod, pod.main_container, pod.log(pod.main_container), Cause.EVICTED, Tier.KILLED, at, deed, evidence)


class _Examination:
    """Examines one container by its newest attempt, or by the last that failed while it keeps failing."""

    def __init__(self, case: Case, pod: Pod, newest: Log, events: Sequence[EventRecord]) -> None:
        self._case, self._pod, self._events = case, pod, events
        self._crashes = self._crash_loop(newest)
        self._log = self._crashes[0] if self._crashes else newest
        self._end = case.ends.get(self._log.id, LogEnd())
        self._stopped = _was_stopped(pod, self._log)
        self._code = None if self._stopped else self._log.exit_code

    def result(self) -> list[Suspect | Victim]:
        found = self._findings()
        if not self._crashes:
            return found
        times = f"keeps crashing ({len(self._crashes)} times in a row)" if self._crashes[1:] else "keeps crashing"
        back_off = [from_event(each) for each in self._events if each.reason == "BackOff"][-1:]
        own = next((each for each in found if isinstance(each, Suspect)), None)
        if own is None:
            victim = next((each for each in found if isinstance(each, Victim)), None)
            deed = f"failed with {shortened(victim.sign.words)}" if victim else f"exited with code {self._code}"
            evidence = [victim.evidence] if victim else self._last_lines()
            own = self._suspect(Cause.CRASH_LOOP, Tier.DOUBTFUL if victim else Tier.EXITED, deed, *evidence)
        deed = f"{times}; last it {own.deed}"
        looping = replace(own, cause=Cause.CRASH_LOOP, deed=deed, evidence=[*own.evidence, *back_off])
        return [looping, *(each for each in found if isinstance(each, Victim))]

    def _crash_loop(self, newest: Log) -> list[Log]:
        """The attempts that have failed in a row, newest first, unless the container has got over them."""
        pod = self._pod
        attempts = _newest_first(pod, newest.container)
        under_way = newest.exit_code is None or _was_stopped(pod, newest)
        status = self._case.details[pod.uid].manifest.get("status") or {}
        backing_off = newest.container in dict(waits(status, "CrashLoopBackOff"))
        crashes = list(takewhile(lambda each: bool(each.exit_code != 0 or backing_off), attempts[under_way:]))
        if under_way and crashes and (started_at := newest.started_at):
            lives = [each.finished_at - each.started_at for each in crashes[:3] if each.finished_at and each.started_at]
            end: int = newest.finished_at or pod.deleted_at or self._case.now
            if end - started_at > min(10 * MINUTE, max(MINUTE, 2 * max(lives, default=0))):
                return []
        # An operator gives up on a job as soon as a restart passes its limit.
        given_up = under_way and self._case.phase == "Failed" and pod.deletion_requested_at is not None
        return crashes if len(crashes) > 1 or backing_off or given_up else []

    def _findings(self) -> list[Suspect | Victim]:
        log, code, sign = self._log, self._code, self._sign()
        if log.reason == "OOMKilled" and not self._stopped and (code or not self._went_on_well(sign)):
            return [self._out_of_memory()]
        if sign and sign.kind in OF_PEERS:
            kill = self._end.kill
            return [Victim(self._pod, log, sign), *([replace(self._killed(kill), tier=Tier.DOUBTFUL)] if kill else [])]
        if sign and sign.kind is Kind.KILLED:
            return [self._killed(sign)]
        if sign and sign.kind in (*OWN, Kind.NETWORK) and self._explains_the_end(sign):
            return [self._raised(sign)]
        if not code:
            return []
        if self._case.is_hidden(log) and code != 128 + signal.SIGKILL:  # a peer's failure makes ranks abort, too
            if code in _SIGNALLED:
                return [replace(self._signalled(code - 128), tier=Tier.DOUBTFUL)]
            return [self._suspect(Cause.EXIT_CODE, Tier.DOUBTFUL, f"exited with code {code}")]
        if code in _SIGNALLED:
            return [self._signalled(code - 128)]
        survived = self._end.survived
        if code == 1 and survived and log.lines - survived.line.number <= 10 and self._is_recent(survived):
            return [self._raised(survived)]
        return [self._suspect(Cause.EXIT_CODE, Tier.EXITED, f"exited with code {code}", *self._last_lines())]

    def _sign(self) -> Sign | None:
        """What a process prints as it is being stopped says nothing."""
        sign, asked = self._end.sign, self._pod.deletion_requested_at
        return None if sign and self._stopped and asked and sign.began >= asked + SECOND else sign

    def _went_on_well(self, sign: Sign | None) -> bool:
        """The runtime says OOMKilled of a container in which any process was, even if the others finished the work."""
        others = (pod for pod in self._case.pods if pod.phase == "Failed" and not pod.ended_by_deletion)
        unbroken = sign is None and not self._log.unfinished
        return unbroken and self._case.phase == "Succeeded" and not any(others)

    def _explains_the_end(self, sign: Sign) -> bool:
        if self._code in _SIGNALLED:
            return sign.weight is Weight.FATAL or (self._code == 128 + signal.SIGABRT and self._is_recent(sign))
        if self._code:
            return sign.weight is not Weight.MENTION or self._is_recent(sign)
        return sign.weight is not Weight.MENTION

    def _is_recent(self, sign: Sign) -> bool:
        return (self._log.finished_at or self._end.last_stamp or 0) - sign.line.stamp <= _LAST_WORDS

    def _raised(self, sign: Sign) -> Suspect:
        cause, deed = Cause.EXCEPTION, f"raised {shortened(sign.words)}"
        if sign.kind is Kind.GPU_MEMORY:
            cause, deed = Cause.GPU_OUT_OF_MEMORY, f"ran out of GPU memory: {shortened(sign.words, 120)}"
        sure = sign.kind is not Kind.NETWORK and (sign.weight is Weight.FATAL or bool(self._code))
        tier = Tier.DOUBTFUL if not sure else Tier.EXITED if sign.weight is Weight.MENTION else Tier.RAISED
        suspect = replace(self._suspect(cause, tier, deed, *self._quoted(sign)), at=sign.began)
        return suspect if sure or self._code or sign.weight is Weight.FATAL else replace(suspect, needs_victims=True)

    def _out_of_memory(self) -> Suspect:
        spec = next(
            each for each in specs(self._case.details[self._pod.uid].manifest) if each["name"] == self._log.container
        )
        limit = ((spec.get("resources") or {}).get("limits") or {}).get("memory")
        deed = "was killed for running out of memory" + (f", with a limit of {limit}" if limit else "")
        return self._suspect(Cause.OOM_KILLED, Tier.KILLED, deed, *self._last_lines(1), status_first=True)

    def _killed(self, sign: Sign) -> Suspect:
        hidden = ", although its container exited with code 0" if self._code == 0 else ""
        deed = f"had a process killed by {signal_name(sign.signal or 0)}{hidden}"
        suspect = self._suspect(Cause.SIGNAL, Tier.KILLED, deed, *self._quoted(sign))
        return replace(suspect, at=sign.line.stamp)

    def _signalled(self, number: int) -> Suspect:
        probes = [each for each in self._events if each.reason == "Killing" and " probe" in each.message]
        deed = "was killed for failing a probe" if probes else f"was killed by {signal_name(number)}"
        evidence = [*map(from_event, probes[-1:]), *self._last_lines(1)]
        return self._suspect(Cause.SIGNAL, Tier.KILLED, deed, *evidence, status_first=True)

    def _quoted(self, sign: Sign) -> list[Evidence]:
        return [from_log(self._pod, self._log, line) for line in (sign.line, *sign.detail)]

    def _last_lines(self, count: int = 3) -> list[Evidence]:
        return [from_log(self._pod, self._log, line) for line in reversed(self._end.last[-count:])]

    def _suspect(self, cause: Cause, tier: Tier, deed: str, *quoted: Evidence, status_first: bool = False) -> Suspect:
        pod, log = self._pod, self._log
        status = [from_status(pod, ending_in_words(pod, log), log)]
        evidence = [*status, *quoted] if status_first else [*quoted, *status]
        return Suspect(pod, log.container, log, cause, tier, log.finished_at or self._case.now, deed, evidence)


def ending_in_words(pod: Pod, log: Log) -> str:
    if _was_stopped(pod, log):
        how = "its deadline passed" if pod.reason == "DeadlineExceeded" else "the pod was deleted"
        return f"The container {log.container} was still running when {how}."
    if log.exit_code is None:
        state = "had not been seen to end when the pod went" if pod.deleted_at else "is still running"
        return f"The container {log.container} {state}."
    reason = f" ({log.reason})" if log.reason not in (None, "Error", "Completed") else ""
    message = f": {log.message.strip()}" if log.message else "."
    return f"The container {log.container} exited with code {log.exit_code}{reason}{message}"
