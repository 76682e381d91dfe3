import pytest

from archiver.capture.completeness.identity import Whose, whose
from archiver.capture.pods.snapshot import PodFeed, PodSnapshot
from archiver.capture.target import Target
from archiver.model.pod import Attempt
from archiver.runtime.timings import Timings
from archiver.times import SECOND
from tests.support.records import START, new_writer


def at(seconds):
    return seconds and START + int(seconds * SECOND)


@pytest.mark.parametrize(
    ("finished", "next_start", "timestamps", "expected"),
    [
        (None, None, (10.5, 99), Whose.PROBABLY_OWN),
        (None, None, (15, 99), Whose.UNKNOWN),
        (None, None, (5, 6), Whose.FOREIGN),
        (20, None, (15, 29), Whose.OWN),
        (20, None, (20.5, 20.6), Whose.PROBABLY_OWN),
        (20, None, (20.9, 22.1), Whose.FOREIGN),
        (20, None, (21.5, 21.6), Whose.FOREIGN),
        (20, 30, (21.5, 21.6), Whose.OWN),
        (20, 21, (21.5, 21.6), Whose.FOREIGN),
        (None, 21, (21.1, 21.2), Whose.FOREIGN),
    ],
)
def test_lines_of_a_container_that_started_at_ten(finished, next_start, timestamps, expected):
    attempts = {("main", 0): Attempt("main", 0, at(10), at(finished))}
    if next_start:
        attempts["main", 1] = Attempt("main", 1, at(next_start))
    target = Target(PodFeed(PodSnapshot("u", "n", "p", attempts=attempts)), new_writer(), None, Timings())
    assert whose(target.observed(), *map(at, timestamps)) is expected
