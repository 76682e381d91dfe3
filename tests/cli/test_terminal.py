from archiver.cli.terminal import ScreenFilter, table


def test_a_log_keeps_its_colours_and_loses_every_other_sequence_however_it_is_split():
    given = "\x1b[31mré\x1b[0m\x1b[2J\x1b]0;title\x07\r\t\u009b2J\n".encode()
    for size in range(1, len(given)):
        screen = ScreenFilter()
        shown = b"".join(screen.feed(given[at : at + size]) for at in range(0, len(given), size))
        assert shown.decode() == "\x1b[31mré\x1b[0m]0;title\r\t2J\n"


def test_a_table_spells_out_control_characters():
    assert table(["A", "B"], [["x\x1b[2J\n", None]]).splitlines()[1] == r"x\x1b[2J\n  -"
