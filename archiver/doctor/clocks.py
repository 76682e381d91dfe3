"""Judges how far this machine's clock is from another."""

from archiver.cluster.clock import NOTICEABLE
from archiver.doctor.findings import Finding, Result
from archiver.retention.clocks import TOLERANCE
from archiver.times import format_offset


def clock_finding(other: str, offset: int) -> Finding:
    """`other` is such as "the database's"."""
    if abs(offset) <= NOTICEABLE:
        return Finding("clock", Result.OK, f"This machine's clock agrees with {other}.")
    text = f"This machine's clock is {format_offset(offset)} {other}"
    if abs(offset) > TOLERANCE:
        return Finding("clock", Result.PROBLEM, f"{text}, so retention removes nothing. Set them right with NTP.")
    return Finding("clock", Result.WARNING, f"{text}. Set them right with NTP.")
