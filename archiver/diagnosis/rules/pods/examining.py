"""Examines one pod: whether it started, whether the cluster took it away, and how each of its containers ended."""

from collections.abc import Sequence
from dataclasses import replace

from archiver.diagnosis.causes import TELLING
from archiver.diagnosis.rules.case import Case, Cause, Suspect, Tier, Victim, from_event, main_log, shortened
from archiver.diagnosis.rules.pods.attempts import STOP_CODES, crash_loop
from archiver.diagnosis.rules.pods.containers import Examination
from archiver.diagnosis.rules.pods.disruptions import disruption
from archiver.diagnosis.rules.pods.manifests import is_native_sidecar, specs
from archiver.diagnosis.rules.pods.nodes import with_node_faults
from archiver.diagnosis.rules.pods.starting import never_started
from archiver.model import Json
from archiver.model.log import Log
from archiver.model.pod import Pod
from archiver.times import SECOND

Finding = Suspect | Victim
_KEPT_IN_A_LOOP = TELLING - {Cause.OOM_KILLED, Cause.GPU_OUT_OF_MEMORY}


def examine(case: Case, pod: Pod) -> list[Finding]:
    detail = case.details[pod.uid]
    if found := never_started(pod, detail, case.events_of(pod)) or disruption(case, pod):
        return [found]
    own: list[Finding] = []
    beside: list[Suspect] = []
    for spec in specs(detail.manifest):
        if (log := pod.log(spec["name"])) is None:
            continue
        if log.container == pod.main_container or not (main_log(pod) or is_native_sidecar(spec)):
            own += _of_container(case, pod, log)
        elif not _was_shut_down(case, pod, spec, log):
            found_beside = (each for each in _of_container(case, pod, log) if isinstance(each, Suspect))
            beside += (replace(each, tier=Tier.BESIDE) for each in found_beside)
    return [*with_node_faults(case, pod, [_with_sidecars(each, beside) for each in own]), *beside]


def as_crash_loop(last: Suspect, times: int) -> Suspect:
    """The suspect that has failed so many times in a row. A cause that says what is wrong stays."""
    how = f"keeps crashing ({times} times in a row)" if times > 1 else "keeps crashing"
    cause = last.cause if last.cause in _KEPT_IN_A_LOOP else Cause.CRASH_LOOP
    return replace(last, cause=cause, deed=f"{how}; last it {last.deed}", is_looping=True)


def _was_shut_down(case: Case, pod: Pod, spec: Json, log: Log) -> bool:
    """Whether a sidecar was stopped because the pod's work was over. The kubelet does that to every native one."""
    sidecars = {each["name"] for each in specs(case.details[pod.uid].manifest) if is_native_sidecar(each)}
    main = main_log(pod)
    workers = [main] if main else [each for each in pod.logs if each.container not in sidecars and each.started_at]
    if not workers or not all(each.finished_at for each in workers):
        return False
    is_after = (log.finished_at or case.now) >= max(each.finished_at or 0 for each in workers)
    return is_after and (is_native_sidecar(spec) or log.exit_code in STOP_CODES)


def _with_sidecars(finding: Finding, beside: Sequence[Suspect]) -> Finding:
    """A sidecar that serves a mount or a proxy takes that with it when it dies."""
    if not (isinstance(finding, Suspect) and finding.cause in (Cause.STORAGE, Cause.NETWORK)):
        return finding
    dead = next((each for each in beside if each.log and each.log.exit_code and each.at <= finding.at + SECOND), None)
    if dead is None:
        return finding
    deed = f"{finding.deed.rstrip('.')}, after its container {dead.container} {dead.deed}"
    return replace(finding, deed=deed, evidence=[*finding.evidence, dead.evidence[0]])


def _of_container(case: Case, pod: Pod, newest: Log) -> list[Finding]:
    """Judges a container by its newest attempt, or by the last that failed while it keeps failing."""
    if not (crashes := crash_loop(case, pod, newest)):
        return Examination(case, pod, newest).findings()
    last = Examination(case, pod, crashes[0])
    found = last.findings()
    victims = [each for each in found if isinstance(each, Victim)]
    own = next((each for each in found if isinstance(each, Suspect)), None)
    if own is None and victims and crashes[1:]:
        # After one rank's crash the others are out of step with it, and every restart only misses its peers.
        firsts = Examination(case, pod, crashes[-1]).findings()
        began = next((each for each in firsts if isinstance(each, Suspect) and each.tier <= Tier.RAISED), None)
        if began:
            return [replace(began, deed=f"{began.deed.rstrip('.')}, and could not join its peers again"), *victims]
    if own is None and victims:
        deed, evidence = f"failed with {shortened(victims[0].sign.words)}", victims[0].all_evidence
        own = replace(last.exited(Tier.DOUBTFUL), deed=deed, evidence=evidence, sign=victims[0].sign)
    looping = as_crash_loop(own or last.exited(), len(crashes))
    back_off = [from_event(each) for each in case.events_of(pod) if each.reason == "BackOff"][-1:]
    return [replace(looping, evidence=[*looping.evidence, *back_off]), *victims]
