"""Tells which pods are tries of one another, and which of them still count."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from archiver.diagnosis.rules.case import LONGEST_WAIT, Case, Suspect, Tier, Victim, main_log
from archiver.diagnosis.rules.pods.attempts import has_outlived
from archiver.diagnosis.rules.pods.examining import Finding, as_crash_loop
from archiver.diagnosis.rules.ties import likeness
from archiver.model.outcome import lateness, places_of
from archiver.model.pod import Pod
from archiver.times import MINUTE


class Tries:
    """Sorts a run's pods, by what was found of each, into those that count and those that were replaced."""

    def __init__(self, case: Case, findings: Mapping[str, Sequence[Finding]]) -> None:
        self._case, self._findings = case, findings
        self._looping: dict[str, Sequence[Finding]] = {}  # for a try that stands for a whole loop of them
        self._newest: dict[object, Pod] = {}
        for pod in sorted(case.pods, key=lateness):
            has_succeeded = pod.phase == "Succeeded" and not pod.ended_by_deletion
            if findings[pod.uid] or has_succeeded or _runs(pod) or _ran_until_stopped(case, pod):
                self._newest |= dict.fromkeys(places_of(pod), pod)
        self._earlier: defaultdict[str, list[Pod]] = defaultdict(list)  # by the UID of the pod that replaced them
        standing = {pod.uid: pod for pod in case.pods}
        for pod in sorted(case.pods, key=lateness):
            if successor := self._successor(pod):
                self._earlier[successor.uid].append(standing.pop(pod.uid))
        self._victims = [each for uid in standing for each in findings[uid] if isinstance(each, Victim)]
        for uid in [uid for uid in self._earlier if uid in standing]:
            if (last := self._unmended(standing[uid])) is not None:
                del standing[uid]
                standing[last.uid] = last
        self.standing = [pod for pod in case.pods if pod.uid in standing]

    def findings(self) -> list[Finding]:
        return [each for pod in self.standing for each in self._looping.get(pod.uid, self._findings[pod.uid])]

    def replaced_failures(self) -> list[Suspect]:
        """How each try ended that failed and was followed by another."""
        return [found for pods in self._earlier.values() for pod in pods if (found := self._failure(pod))]

    def failures_before(self, pod: Pod) -> list[Suspect]:
        return list(filter(None, map(self._failure, self._earlier.get(pod.uid, ()))))

    def first_alike(self, last: Suspect) -> Suspect:
        """The try in which the failure began: the first, if all have failed alike."""
        earlier = self.failures_before(last.pod)
        return earlier[0] if earlier and not last.is_looping and _are_alike(earlier, last) else last

    def story(self, last: Suspect) -> str:
        """What a summary adds about the tries before this one."""
        earlier = self.failures_before(last.pod)
        if not earlier or last.is_looping:
            return ""
        if _are_alike(earlier, last):
            return f"; {'both' if len(earlier) == 1 else f'all {len(earlier) + 1}'} tries failed alike"
        return f"; it was try {len(earlier) + 1}, and the first {earlier[0].deed.rstrip('.')}"

    def _successor(self, pod: Pod) -> Pod | None:
        end = min(filter(None, (pod.deletion_requested_at or pod.deleted_at, pod.finished_at)), default=None)
        for later in (self._newest.get(place, pod) for place in places_of(pod)):
            is_next_try = (later.try_number or 0) > (pod.try_number or 0)
            follows = later.name == pod.name or is_next_try or (end is not None and later.created_at >= end)
            if later is not pod and follows and lateness(later) >= lateness(pod):
                return later
        return None

    def _failure(self, pod: Pod) -> Suspect | None:
        suspects = (each for each in self._findings[pod.uid] if isinstance(each, Suspect))
        return next((each for each in suspects if each.tier < Tier.BESIDE and not each.needs_victims), None)

    def _unmended(self, pod: Pod) -> Pod | None:
        """The earlier try whose failure this pod has not made good, although it has not failed by itself."""
        own, failures = self._failure(pod), self.failures_before(pod)
        if not failures or self._case.phase == "Succeeded" or (own and Tier.NEVER_STARTED < own.tier < Tier.DOUBTFUL):
            return None
        last = failures[-1]
        if last.tier < Tier.DOUBTFUL and self._harmed_its_peers(last, pod):
            return last.pod
        log, crashes = main_log(pod), [each.log for each in reversed(failures) if each.log]
        is_young = log and _runs(pod) and not has_outlived(log, crashes, self._case.now)
        if own is None and is_young and len(failures) > 1 and likeness(failures[-2]) == likeness(last):
            times = sum(likeness(each) == likeness(last) for each in failures)
            self._looping[last.pod.uid] = [as_crash_loop(last, times)]
            return last.pod
        return None

    def _harmed_its_peers(self, failure: Suspect, successor: Pod) -> bool:
        if self._case.last_progress > failure.at + 2 * MINUTE:
            return False
        return any(
            each.pod.created_at <= failure.at and -MINUTE <= each.sign.began - failure.at <= LONGEST_WAIT
            for each in self._victims
            if each.pod is not successor
        )


def _are_alike(earlier: Sequence[Suspect], last: Suspect) -> bool:
    return all(likeness(each) == likeness(last) for each in earlier)


def _runs(pod: Pod) -> bool:
    return pod.phase == "Running" and pod.deletion_requested_at is None


def _ran_until_stopped(case: Case, pod: Pod) -> bool:
    """Whether the pod was running when its whole job was deleted or suspended."""
    log = main_log(pod)
    return case.phase in ("Stopped", "Pending") and pod.ended_by_deletion and bool(log and log.started_at)
