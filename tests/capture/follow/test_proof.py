"""Each rule of the proof, by the number that it has in docs/design/completeness.md.

The container starts at second 10.
"""

import re
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest

from archiver import capture
from archiver.capture.completeness import end, identity, middle, start
from archiver.capture.completeness.facts import (
    Arrival,
    Border,
    Ending,
    FileEnd,
    FolderHistory,
    Heads,
    LastFile,
    Observed,
    Pace,
    Polls,
    StalledRead,
    StreamEnd,
)
from archiver.capture.completeness.identity import Whose
from archiver.times import SECOND


def at(seconds):
    return int(seconds * SECOND)


NEW = Observed(started_at=at(10))
WATCHED = replace(NEW, start_was_watched=True)
READ = replace(NEW, lines=5, file_head=at(11), last_timestamp=at(20))
EXITED = replace(READ, exited=True, finished_at=at(21))
GONE = replace(READ, pod_is_gone=True, may_have_restarted=True)
REMOVED = FolderHistory(is_removed=True, last_entered=1, blind_seconds=0.2, blind_before={1: 0.2})
CLEAN = StreamEnd(Ending.CLEAN, at(22), Pace(silence=1))
BEHIND = replace(CLEAN, pace=Pace(lag=1, burst=10**6, total=10**6))
BEHIND_A_STEADY_KUBELET = replace(BEHIND, kubelet_was_steady=True)
NOTICED = replace(EXITED, exit_noticed_at=at(22))
READ_LATE = StreamEnd(Ending.CLEAN, at(99), Pace(lag=79), False, arrival=Arrival(at(22), Pace(lag=1.5, burst=99)))
IN_THE_EXITS_SECOND = replace(CLEAN, at=at(21.5))

CASES = [
    ("S1", start.of_stream(NEW, at(99), at(11.5)), None),
    ("S1", start.of_stream(NEW, at(99), at(11.6)), "late_start"),
    ("S2", start.of_stream(WATCHED, at(14), at(13)), None),
    ("S2", start.of_stream(WATCHED, at(14.1), at(13)), "late_start"),
    ("S2", start.of_stream(NEW, at(14), at(13)), "late_start"),
    ("S2", start.of_stream(replace(NEW, empty_until=at(50)), at(54), at(55)), None),
    ("S3", start.of_stream(replace(NEW, finished_at=at(11)), at(99), None), None),
    ("S3", start.of_stream(replace(NEW, finished_at=at(12)), at(99), None), "late_start"),
    ("S4", start.of_full_first_file(READ, at(14), unwatched=at(2)), None),
    ("S4", start.of_full_first_file(READ, at(12), unwatched=at(2)), "late_start"),
    ("S5", start.of_node_files(NEW, at(99), at(50), 4, 5, live_is_full=False), None),
    ("S5", start.of_node_files(NEW, at(99), at(50), 4, 5, live_is_full=True), "late_start"),
    ("S5", start.of_node_files(NEW, at(99), at(50), 5, 5, live_is_full=False), "late_start"),
    ("S7", start.of_stream(replace(NEW, empty_until=at(50)), at(52), at(30)), "late_start"),
    ("S7", start.of_stream(replace(NEW, empty_until=at(50)), at(52), at(51)), "late_start"),
    ("S7", start.of_stream(replace(NEW, empty_until=at(50), polled_empty_at=at(11)), at(52), at(51)), "late_start"),
    ("S7", start.of_stream(replace(NEW, empty_until=at(50), polled_empty_at=at(49)), at(52), at(51)), None),
    ("S7", start.of_stream(replace(NEW, empty_until=at(50), polled_empty_at=at(49)), at(49), at(30)), "late_start"),
    ("S7", start.of_stream(replace(NEW, empty_until=at(50), polled_empty_at=at(50)), at(53), at(49)), None),
    ("S7", start.of_stream(replace(NEW, empty_until=at(50)), at(52), at(5)), "late_start"),
    ("S7", start.of_stream(replace(NEW, empty_until=at(12)), at(52), at(13)), None),
    ("S7", start.of_stream(replace(NEW, empty_until=at(19)), at(20), at(13.3)), "late_start"),
    ("S7", start.of_stream(replace(NEW, empty_until=at(50)), at(52), at(11)), None),
    ("S7", start.of_node_files(replace(NEW, empty_until=at(50)), at(52), at(30), 5, 5, False), "late_start"),
    ("M1", middle.of_resumed_file(READ, [at(5), at(11)]), None),
    ("M1", middle.of_resumed_file(READ, [at(30)]), "rotated"),
    ("M2", middle.of_resumed_line(READ, True, None), None),
    ("M2", middle.of_resumed_line(READ, False, at(21)), "resume_failed"),
    ("M3", middle.of_file_end(READ, FileEnd.CROSSED, CLEAN, at(21)), None),
    ("M3", middle.of_file_end(EXITED, FileEnd.ENDED, CLEAN, at(21)), None),
    ("M3", middle.of_file_end(EXITED, FileEnd.ENDED, IN_THE_EXITS_SECOND, at(21)), None),
    ("M3", middle.of_file_end(EXITED, FileEnd.ENDED, replace(BEHIND_A_STEADY_KUBELET, at=at(21.5)), 1), "end_unseen"),
    ("M3", middle.of_file_end(READ, FileEnd.ENDED, CLEAN, at(21)), "end_unseen"),
    ("M3", middle.of_file_end(EXITED, FileEnd.ENDED, StreamEnd(Ending.FAILED), at(21)), "rotated"),
    ("M3", middle.of_file_end(EXITED, FileEnd.CROSSED_SOMEWHERE, CLEAN, at(21)), "end_unseen"),
    ("M3", middle.of_file_end(EXITED, FileEnd.CROSSED_FURTHER, CLEAN, at(21)), "rotated"),
    ("M4", middle.of_file_end(EXITED, FileEnd.SILENT, StreamEnd(Ending.NOT_YET), at(21)), "end_unseen"),
    ("M5", middle.of_late_flush(READ, False, StalledRead(Ending.CLEAN, True, True), None), None),
    ("M5", middle.of_late_flush(READ, True, None, None), None),
    ("M5", middle.of_late_flush(READ, False, None, None), "end_unseen"),
    ("M5", middle.of_late_flush(READ, False, StalledRead(Ending.FAILED, True, True), None), "end_unseen"),
    ("M5", middle.of_late_flush(READ, False, StalledRead(Ending.CLEAN, False, True), None), "end_unseen"),
    ("M5", middle.of_late_flush(READ, False, StalledRead(Ending.CLEAN, True, False), None), "end_unseen"),
    ("M6", middle.of_border(READ, Border.WATCHED, at(99)), None),
    ("M6", middle.of_border(READ, Border.UNWATCHED, at(22.9)), None),
    ("M6", middle.of_border(READ, Border.UNWATCHED, at(23)), "rotated"),
    ("M6", middle.of_border(READ, Border.FILES_SKIPPED, at(20)), "lines_skipped"),
    ("M6", middle.of_border(READ, Border.UNWATCHED, at(2)), "rotated"),
    ("M7", middle.of_full_file(READ, Polls.DONE, False), None),
    ("M7", middle.of_full_file(READ, Polls.BLIND, False), "end_unseen"),
    ("M8", middle.of_node_border(READ, False, at(21)), "rotated"),
    ("M9", middle.of_left_node_file(READ, True, at(21)), "lines_skipped"),
    ("M10", middle.of_damaged_node_file(READ), "damaged_file"),
    ("E2", end.of_lost_stream(EXITED, CLEAN, True), None),
    ("E2", end.of_lost_stream(READ, StreamEnd(Ending.OWN_FILES_GONE), True), None),
    ("E2", end.of_lost_stream(EXITED, StreamEnd(Ending.OTHER_FILES_GONE), True), "end_unseen"),
    ("E2", end.of_lost_stream(EXITED, replace(CLEAN, at=at(19.9)), True), "end_unseen"),
    ("E2", end.of_lost_stream(EXITED, replace(CLEAN, reader_was_steady=False), True), "end_unseen"),
    ("E2", end.of_lost_stream(EXITED, replace(CLEAN, arrival=Arrival(at(19.9), CLEAN.pace)), True), "end_unseen"),
    ("E2", end.of_lost_stream(EXITED, IN_THE_EXITS_SECOND, True), "end_unseen"),
    ("E2", end.of_lost_stream(EXITED, replace(IN_THE_EXITS_SECOND, began_after_exit=True), True), None),
    ("E2", end.of_lost_stream(EXITED, replace(IN_THE_EXITS_SECOND, repeats_an_end=True), True), None),
    ("E2", end.of_lost_stream(EXITED, replace(CLEAN, at=at(19.9), repeats_an_end=True), True), "end_unseen"),
    ("E2", end.of_lost_stream(EXITED, replace(IN_THE_EXITS_SECOND, refused_at=at(21.7)), True), None),
    ("E2", end.of_lost_stream(EXITED, replace(IN_THE_EXITS_SECOND, refused_at=at(21.8)), True), "end_unseen"),
    ("E2", end.of_lost_stream(EXITED, BEHIND, True), "end_unseen"),
    ("E2", end.of_lost_stream(EXITED, BEHIND_A_STEADY_KUBELET, True), None),
    ("E3", end.of_lost_stream(NEW, None, False), "never_read"),
    ("E3", end.of_unreadable_log(READ), "end_unseen"),
    ("E4", end.of_node_files(EXITED, True, LastFile.SMALL, 9), None),
    ("E4", end.of_node_files(EXITED, True, LastFile.FULL, 1.1), "end_unseen"),
    ("E4", end.of_node_files(EXITED, True, LastFile.ROTATED, 0), "end_unseen"),
    ("E4", end.of_node_files(READ, False, LastFile.SMALL, 0), "end_unseen"),
    ("E5", end.of_departed_pod(replace(GONE, may_have_restarted=False), 1), None),
    ("E5", end.of_departed_pod(GONE, 1), "end_unseen"),
    ("E5", end.of_departed_pod(GONE, 1, FolderHistory(last_entered=2, blind_before={2: 0.2})), None),
    ("E6", end.of_departed_pod(GONE, 1, REMOVED), None),
    ("E6", end.of_departed_pod(GONE, 1, replace(REMOVED, is_removed=False)), "end_unseen"),
    ("E6", end.of_departed_pod(GONE, 1, replace(REMOVED, blind_before={2: 0.2})), "end_unseen"),
    ("E6", end.of_departed_pod(GONE, 1, replace(REMOVED, blind_seconds=0.6)), "end_unseen"),
    ("E7", end.of_crashed_node(EXITED, file_predates_the_boot=True), "end_unseen"),
    ("E7", end.of_crashed_node(READ), None),
    ("E7", end.of_crashed_node(READ, file_predates_the_boot=True), "end_unseen"),
    ("E7", end.of_crashed_node(replace(EXITED, was_found_dead=True)), "end_unseen"),
    ("E8", end.of_lost_stream(NOTICED, READ_LATE, True), None),
    ("E8", end.of_lost_stream(NOTICED, replace(READ_LATE, arrival=None), True), "end_unseen"),
    ("E8", end.of_lost_stream(NOTICED, replace(READ_LATE, ending=Ending.FAILED), True), "end_unseen"),
    ("E8", end.of_lost_stream(NOTICED, replace(READ_LATE, arrival=Arrival(at(21.9), Pace())), True), "end_unseen"),
    ("E8", end.of_lost_stream(NOTICED, replace(READ_LATE, arrival=Arrival(at(22), BEHIND.pace)), True), "end_unseen"),
    ("E8", end.of_lost_stream(replace(EXITED, exit_noticed_at=at(25)), READ_LATE, True), "end_unseen"),
    ("E8", end.of_lost_stream(replace(EXITED, exit_noticed_at=at(10)), READ_LATE, True), "end_unseen"),
    ("E8", end.of_lost_stream(replace(NOTICED, clocks_disagree=True), READ_LATE, True), "end_unseen"),
    ("E2", end.of_lost_stream(replace(EXITED, clocks_disagree=True), CLEAN, True), "end_unseen"),
    ("E10", end.of_skipped_log(READ), "skipped"),
    ("I2", identity.of_last_file(replace(GONE, finished_at=at(21))), None),
    ("I2", identity.of_last_file(replace(GONE, finished_at=at(21)), read_a_successor=True), "foreign_lines"),
    ("I2", identity.of_last_file(replace(GONE, finished_at=at(19), file_head=at(19.5))), None),
    (
        "I2",
        identity.of_last_file(replace(GONE, finished_at=at(19), file_head=at(19.5), last_timestamp=at(20.4))),
        "foreign_lines",
    ),
    ("I2", identity.of_last_file(replace(GONE, successor_since=at(10.5))), "foreign_lines"),
    # The restart's first line has a timestamp before its reported start.
    (
        "I2",
        identity.of_last_file(replace(GONE, finished_at=at(17), file_head=at(18.9), successor_since=at(19))),
        "foreign_lines",
    ),
]


@pytest.mark.parametrize(("rule", "gap", "reason"), CASES, ids=[case[0] for case in CASES])
def test_whole_or_which_gap(rule, gap, reason):
    assert (gap and gap.reason) == reason
    if gap:
        assert gap.known_loss == (reason in ("lines_skipped", "damaged_file", "skipped"))
        assert gap.after_line == (0 if reason in ("late_start", "never_read") else 5)


@pytest.mark.parametrize(
    ("seen", "is_the_first", "passed_over"),
    [
        ({}, True, []),
        ({1: 0.2}, True, [0]),
        ({1: 0.6}, True, []),
        ({1: 0.2}, False, []),
        ({1: 9, 4: 0.2}, False, [2, 3]),
        ({0: 0.2, 2: 9, 4: 0.2}, True, [3]),
    ],
)
def test_an_attempt_was_passed_over_only_if_its_file_could_not_have_been_missed(seen, is_the_first, passed_over):
    folder = FolderHistory(blind_before=seen, is_the_first=is_the_first)
    assert [number for number in range(6) if end.was_passed_over(folder, number)] == passed_over


@pytest.mark.parametrize(
    ("attempt", "restart_is_reported", "heads", "writer"),
    [
        (0, False, Heads(at(21.5), None, has_previous=False), Whose.OWN),
        (0, True, Heads(at(23), at(23)), Whose.OWN),
        (0, True, Heads(None, at(21.5)), Whose.PROBABLY_OWN),
        (0, True, Heads(at(30), at(21.5)), Whose.PROBABLY_OWN),
        (0, True, Heads(at(30), at(11)), Whose.UNKNOWN),  # the restart's file may have been rotated
        (0, True, Heads(None, None), Whose.UNKNOWN),
        (0, True, Heads(at(21.5), at(21.5)), Whose.FOREIGN),
        (0, False, Heads(at(21.5), at(11)), Whose.FOREIGN),
        (0, False, Heads(at(21.5), None), Whose.FOREIGN),
        (0, False, Heads(at(21.5), at(21.5)), Whose.UNKNOWN),
        (1, False, Heads(at(21.5), at(7)), Whose.OWN),
        (1, False, Heads(at(21.5), at(9)), Whose.UNKNOWN),
        (1, False, Heads(at(21.5), None), Whose.UNKNOWN),
        (1, False, Heads(at(21.5), None, has_previous=False), Whose.UNKNOWN),
    ],
)
def test_what_the_kubelets_logs_tell_of_a_file_from_the_exits_second(attempt, restart_is_reported, heads, writer):
    seen = replace(EXITED, successor_since=at(22) if restart_is_reported else None)
    assert identity.whose_by_the_kubelet(seen, attempt, at(21.5), heads) is writer


@pytest.mark.parametrize(
    ("facts", "head", "opened_at", "allowed"),
    [
        ({}, 21.5, 22, True),
        ({}, 20.9, 22, False),
        ({}, 21.5, 19.9, False),
        ({"clocks_disagree": True}, 21.5, 19.9, True),
        ({"may_have_restarted": False}, 21.5, 22, False),
        ({"may_restart_at_once": False}, 21.5, 22, False),
        ({"may_restart_at_once": False}, 22.1, 23, True),
        ({"successor_since": at(23)}, 21.5, 22, True),
        ({"successor_since": at(24)}, 21.5, 25, False),
    ],
)
def test_when_the_times_allow_a_restart(facts, head, opened_at, allowed):
    seen = replace(EXITED, **{"may_have_restarted": True, **facts})
    assert identity.times_allow_a_restart(seen, at(head), at(opened_at)) is allowed


def test_only_a_second_clean_read_after_the_exit_with_nothing_new_confirms_the_end():
    truths = (False, True)
    cases = [*product(truths, Ending, truths, truths)]
    assert [case for case in cases if end.is_confirmed(*case)] == [(True, Ending.CLEAN, False, True)]


@pytest.mark.parametrize(
    ("ending", "went_on", "taken_back"),
    [
        (Ending.NOT_YET, True, True),
        (Ending.CLEAN, False, False),
        (Ending.CLEAN, None, True),
        (Ending.FAILED, None, False),
    ],
)
def test_what_a_silent_stream_does_next_may_take_its_gap_back(ending, went_on, taken_back):
    assert middle.silence_was_the_end(ending, went_on) is taken_back


def test_the_manual_and_the_code_have_the_same_rules_and_no_follower_makes_a_gap_itself():
    folder = Path(capture.__file__).parent
    manual = (Path(__file__).parents[3] / "docs" / "design" / "completeness.md").read_text()
    code = "".join(file.read_text() for file in (folder / "completeness").glob("*.py"))
    assert set(re.findall(r"^\| ([SMEIC]\d+) \|", manual, re.MULTILINE)) == set(re.findall(r"\b[SMEIC]\d+\b", code))
    assert [
        file for file in folder.rglob("*.py") if "completeness" not in file.parts and "Gap(" in file.read_text()
    ] == []
