"""Rotation, through the log API."""

import random
from itertools import takewhile

import pytest

from archiver.capture.logapi.requests import LogRequests
from archiver.times import SECOND, now
from tests.capture.conftest import MAX_SIZE
from tests.support.archivers import LABELS, numbers
from tests.support.waiting import eventually


def filling(n):
    """More than a file's worth."""
    return numbers(1000 * n, 1000 * n + MAX_SIZE // 100, 60)


def follows(cluster):
    return sum("follow=true" in path for path in cluster.requests)


def polls_since_the_last_follow(cluster):
    latest = takewhile(lambda path: "follow=true" not in path, reversed(cluster.requests))
    return sum("limitBytes" in path for path in latest)


@pytest.mark.parametrize("old_kubelet", [False, True])
@pytest.mark.parametrize("unfinished", [b"", b"half a ", b"y" * 40_000], ids=len)
def test_a_follower_that_keeps_up(cluster, begun, archiver, old_kubelet, unfinished):
    cluster.faults.exit_noticed_after = 1
    cluster.faults.silent_at_rotation = old_kubelet
    (_, attempt), text = begun(), b"first\n"
    for n in (1, 2):
        attempt.write(filling(n))
        archiver.has(text := text + filling(n))
        attempt.write(unfinished)
        attempt.rotate()
        text += unfinished
    attempt.write(b"line\nlast\n")
    attempt.exit()
    archiver.assert_whole(text + b"line\nlast\n")


@pytest.mark.parametrize("seed", range(3))
def test_a_follower_that_falls_several_files_behind(cluster, begun, archiver, seed):
    (_, attempt), text, choose = begun(), b"first\n", random.Random(seed)
    attempt.write(filling(0))
    archiver.has(text := text + filling(0))
    with cluster.faults.paused_logs(follows_only=True):
        for n in range(1, 4):
            opened = follows(cluster)
            attempt.rotate()
            attempt.write(part := filling(n) + choose.choice([b"", b"split "]))
            text += part
            # The first poll confirms whose the new stream is, and the second shows that it has been answered.
            eventually(lambda: follows(cluster) > opened and polls_since_the_last_follow(cluster) > 1)  # noqa: B023
    if choose.random() < 0.5:
        archiver.has(filling(3))
    attempt.exit()
    archiver.assert_whole(text)


def two_files_behind(cluster, archiver, attempt, last_file):
    """The first file's stream stays on it. Returns the text before the last file, which finishes a line."""
    cluster.faults.exit_noticed_after = 1
    cluster.faults.silent_at_rotation = True
    attempt.write(filling(0))
    archiver.has(filling(0))
    with cluster.faults.paused_logs(follows_only=True):
        attempt.write(b"unread...\n")
        for part in (filling(1) + b"split", last_file):
            opened = follows(cluster)
            attempt.rotate()
            attempt.write(part)
            eventually(lambda: follows(cluster) > opened and polls_since_the_last_follow(cluster) > 1)  # noqa: B023
    eventually(lambda: b"split" in archiver.log())
    return b"first\n" + filling(0) + b"unread...\n" + filling(1) + b"split"


@pytest.mark.parametrize("ending", [b"\n", b"...\n"], ids=len)
def test_a_file_keeps_its_end_if_a_later_one_begins_with_the_same_bytes(cluster, begun, archiver, ending):
    _, attempt = begun()
    text = two_files_behind(cluster, archiver, attempt, ending + b"last\n")
    attempt.exit()
    archiver.assert_whole(text + ending + b"last\n")


def test_no_lines_are_joined_where_such_an_end_stays_in_doubt(cluster, begun, archiver):
    _, attempt = begun()
    text = two_files_behind(cluster, archiver, attempt, b"...\n") + b"...\n"
    attempt.exit()
    gap = filling(0).count(b"\n") + 2, "rotated"
    assert archiver.result() == (text.replace(b"unread...", b"unread"), "unverified", [gap])


def test_a_file_that_is_rotated_away_while_it_is_being_opened_is_admitted(cluster, begun, archiver, monkeypatch):
    _, attempt = begun()
    attempt.write(filling(1))
    archiver.has(filling(1))
    plain_open, rotations = LogRequests.open, [filling(3)]

    async def open_and_rotate(self, follow, *args, **options):
        stream = await plain_open(self, follow, *args, **options)
        if follow and rotations:
            attempt.rotate()
            attempt.write(rotations.pop())
        return stream

    monkeypatch.setattr(LogRequests, "open", open_and_rotate)
    with cluster.faults.paused_logs(follows_only=True):
        opened = follows(cluster)
        attempt.rotate()
        attempt.write(filling(2))
        eventually(lambda: follows(cluster) > opened + 1 and polls_since_the_last_follow(cluster) > 1)
    archiver.has(filling(3))
    attempt.exit()
    assert archiver.result() == (b"first\n" + filling(1) + filling(3), "unverified", [(402, "rotated")])


def test_a_container_that_writes_nothing_after_a_rotation(cluster, begun, archiver):
    _, attempt = begun()
    attempt.write(filling(1))
    archiver.has(filling(1))
    attempt.rotate()
    attempt.exit()
    archiver.assert_whole(b"first\n" + filling(1))


def test_a_rotation_while_the_archiver_is_down_is_admitted(begun, archiver):
    _, attempt = begun()
    archiver.stop()
    attempt.write(filling(1))
    attempt.rotate()
    attempt.write(b"last\n")
    attempt.exit()
    archiver.start()
    assert archiver.result() == (b"first\nlast\n", "unverified", [(1, "rotated")])


def test_a_cut_before_the_old_file_was_read_to_its_end_is_admitted(cluster, begun, archiver):
    _, attempt = begun()
    attempt.write(filling(1))
    archiver.has(filling(1))
    with cluster.faults.paused_logs(follows_only=True):
        opened = follows(cluster)
        attempt.write(b"unread\n")
        attempt.rotate()
        attempt.write(b"last\n")
        eventually(lambda: follows(cluster) > opened)
        cluster.faults.cut(watches=False)
    archiver.has(b"last\n")
    attempt.exit()
    text, completeness, gaps = archiver.result()
    assert (text, completeness) in [
        (b"first\n" + filling(1) + rest, "unverified") for rest in (b"last\n", b"unread\nlast\n")
    ]
    assert gaps[0][0] >= filling(1).count(b"\n") + 1


def test_a_full_file_whose_pod_goes_before_the_last_poll_is_not_called_complete(cluster, begun, archiver):
    pod, attempt = begun()
    attempt.write(filling(1))
    archiver.has(filling(1))
    cluster.faults.kubelet_down = True
    attempt.rotate()
    attempt.write(b"unseen\n")
    attempt.exit()
    pod.remove()
    assert archiver.result()[1] == "unverified"


def test_a_pause_after_the_last_poll_gets_a_gap_since_a_file_may_lie_in_it(cluster, begun, archiver):
    pod, attempt = begun()
    pod.remove(keep_files=True)
    eventually(lambda: archiver.pods()[0]["deleted_at"])
    attempt.write(filling(1))
    archiver.has(filling(1))
    with cluster.faults.paused_logs():
        attempt.write(b"before\n")
        attempt.rotate()
        attempt.write(b"after\n", timestamp=now() + 3 * SECOND)
    archiver.has(b"after\n")
    attempt.exit()
    text, completeness, gaps = archiver.result()
    assert (text, completeness) == (b"first\n" + filling(1) + b"before\nafter\n", "unverified")
    assert (text.count(b"\n") - 1, "rotated") in gaps


def test_nodes_that_rotate_sooner_than_the_setting_says_double_nothing(cluster, serve, caplog):
    archiver = serve(kubelet_log_max_size="10Mi")
    attempt = cluster.create_pod("p", labels=LABELS).start("main")
    attempt.write(filling(1))
    archiver.has(filling(1))
    attempt.rotate()
    attempt.write(rest := numbers(1, 5000, 60))
    eventually(lambda: "--kubelet-log-max-size" in caplog.text)
    attempt.exit()
    assert archiver.result()[:2] == (filling(1) + rest, "unverified")
