import pytest

from archiver.capture.follow.proof.identity import Whose, whose
from archiver.capture.follow.target import Target
from archiver.capture.pods.history import TrackedPod
from archiver.records import Attempt
from archiver.times import SECOND
from tests.support.records import START, new_writer


def at(seconds):
    return seconds and START + int(seconds * SECOND)


@pytest.mark.parametrize(
    ("finished", "next_start", "stamps", "expected"),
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
def test_lines_of_a_container_that_started_at_ten(finished, next_start, stamps, expected):
    pod = TrackedPod("u", "n", "p")
    pod.attempts["main", 0] = Attempt("main", 0, at(10), at(finished))
    if next_start:
        pod.attempts["main", 1] = Attempt("main", 1, at(next_start))
    assert whose(Target(pod, new_writer(), None, prompt=False), *map(at, stamps)) is expected
