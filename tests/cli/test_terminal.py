import pytest

from archiver.cli.tables import runs_for_a_screen
from archiver.cli.terminal import ScreenFilter, table
from archiver.client import Experiment


def test_a_log_keeps_its_colours_and_loses_every_other_sequence_however_it_is_split():
    given = "\x1b[31mré\x1b[0m\x1b[2J\x1b]0;title\x07\r\t\u009b2J\n".encode()
    for size in range(1, len(given)):
        screen = ScreenFilter()
        shown = b"".join(screen.feed(given[at : at + size]) for at in range(0, len(given), size))
        assert shown.decode() == "\x1b[31mré\x1b[0m]0;title\r\t2J\n"


def test_a_table_spells_out_control_characters():
    assert table(["A", "B"], [["x\x1b[2J\n", None]]).splitlines()[1] == r"x\x1b[2J\n  -"


@pytest.mark.parametrize("width", [20, 60, 80, 200])
def test_runs_fit_a_screen_and_their_ids_stay_whole(width):
    fields = {"id": "bert-large-tuning", "namespace": "research", "run": 1, "phase": "Failed", "cause": "exception"}
    run = Experiment._of(
        fields | {"created_at": "2020-01-01T00:00:00Z", "summary": "it raised " * 9, "cluster": "default"}
    )
    head, row = runs_for_a_screen([run], width).splitlines()
    assert row.split()[0] == run.id
    assert max(len(head), len(row)) <= max(width, 34)
    assert ("exception" in row, "research" in row) == (width >= 60, width >= 80)
