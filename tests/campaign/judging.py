"""Compares what is stored with the truth."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise


@dataclass(frozen=True)
class Finding:
    """The judgement on one attempt. Its completeness is `missing` if it wrote something and has no entry."""

    pod: str
    attempt: int
    workload: str
    source: str
    completeness: str
    reasons: tuple[str, ...]
    lines: int
    lost: int
    doubled: int
    foreign: int
    exact: bool
    explained: bool  # its lines are in order, and whatever it lacks is stated

    @property
    def false_complete(self):
        return self.completeness == "complete" and not self.exact

    @property
    def is_fault(self):
        wrong_lines = bool(self.doubled or self.foreign) or not self.explained
        false_loss = self.completeness == "partial" and self.exact
        return self.false_complete or false_loss or wrong_lines or self.completeness == "capturing"


def complaints(findings, unseen, steady_agent):
    """All that fails a campaign. Where an agent stays up, so does any loss, and more than one log in 100 with a gap."""
    found = [each for each in findings if each.is_fault or (steady_agent and not each.exact)]
    in_doubt = sum(each.completeness != "complete" for each in findings)
    if steady_agent and unseen:
        found.append(f"{unseen} pods wrote something and are not in the archive")
    if steady_agent and 100 * in_doubt > len(findings):
        found.append(f"{in_doubt} of {len(findings)} logs are not complete")
    return found


def judge_pod(pod, run_completeness, stored, written, workload="?"):
    """A finding for each of a pod's attempts. `stored` and `written` have their texts, by number."""
    findings = []
    for log in pod["logs"]:
        kept, truth = stored[log["attempt"]], written.get(log["attempt"], b"")
        gaps_after, reasons = [gap["after_line"] for gap in log["gaps"]], tuple(gap["reason"] for gap in log["gaps"])
        explained = lacks_only_its_gaps(kept, truth, gaps_after) and (kept == truth or run_completeness != "complete")
        place = pod["uid"], log["attempt"], workload, log["source"]
        counts = log["lines"], *compare(kept, truth, gaps_after)
        findings.append(Finding(*place, log["completeness"], reasons, *counts, kept == truth, explained))
    # Another pod's gap must not excuse this one: in a run of its own, it would have been the only warning.
    warned = run_completeness != "complete" and any(log["completeness"] != "complete" for log in pod["logs"])
    for attempt, truth in written.items():
        if truth and attempt not in stored:
            counts = 0, *compare(b"", truth, [])
            findings.append(Finding(pod["uid"], attempt, workload, "none", "missing", (), *counts, False, warned))
    return findings


def compare(stored, truth, gaps_after):
    """Lines that are lost, doubled, and never written. Beside a gap, a part of a line may stand for the line."""
    written, kept = Counter(truth.split(b"\n")), stored.split(b"\n")
    cut = {n - 1 + side for n in gaps_after for side in (0, 1)}
    whole = Counter(
        line for n, line in enumerate(kept) if line and (line in written or n not in cut or line not in truth)
    )
    surplus = whole - written
    doubled = sum(count for line, count in surplus.items() if line in written)
    return sum(count for line, count in (written - whole).items() if line), doubled, surplus.total() - doubled


def lacks_only_its_gaps(stored, truth, gaps_after):
    """Whether the stretches between the gaps stand in the truth unbroken, in order, and with nothing else left out."""
    if not gaps_after:
        return stored == truth
    lines, cuts = stored.split(b"\n"), sorted(set(gaps_after))
    # The newline before a gap is left out, because the archiver adds one to a line that the gap has cut.
    first, *middle, last = (b"\n".join(lines[start:end]) for start, end in pairwise([0, *cuts, None]))
    if not truth.startswith(first):
        return False
    position = len(first)
    for stretch in middle:
        if (found := truth.find(stretch, position)) < 0:
            return False
        position = found + len(stretch)
    return truth.endswith(last, position)
