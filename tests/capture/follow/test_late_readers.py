"""A reader that comes late: the kubelet's count of the log's files, and the kernel's time of a stream's end."""

from dataclasses import replace

import httpx
import pytest

from archiver.capture.completeness import start
from archiver.capture.completeness.facts import FolderSize, Observed
from archiver.capture.completeness.start import never_rotated
from archiver.capture.logapi.requests import sizes_in
from archiver.runtime.timings import Timings
from archiver.times import SECOND, now, parse_time
from tests.capture.conftest import MAX_SIZE
from tests.support.archivers import LABELS
from tests.support.waiting import eventually, until_later, until_the_next_second

LATE = [(0, "late_start")]


def test_only_a_lone_file_of_this_attempt_that_is_not_full_proves_the_start():
    seen, lone = Observed(started_at=10 * SECOND), FolderSize(1, 99, 9 * SECOND)
    assert never_rotated(seen, lone, 100)
    others = None, replace(lone, files=2), replace(lone, size=100), replace(lone, container_since=12 * SECOND)
    assert not any(never_rotated(seen, folder, 100) for folder in others)
    assert not never_rotated(replace(seen, successor_since=11 * SECOND), lone, 100)


@pytest.mark.parametrize("allowed", [True, False])
def test_the_kubelets_count_proves_a_late_start_unless_the_file_has_rotated(cluster, serve, allowed):
    cluster.faults.allows_node_stats = allowed
    names = "written", "silent", "rotated", "rotated-and-silent"
    attempts = {name: cluster.create_pod(name, labels=LABELS).start(started_ago=60) for name in names}
    for name in names[2:]:
        attempts[name].write(b"x" * MAX_SIZE + b"\n")
        attempts[name].rotate()
    for name in names[::2]:
        attempts[name].write(b"early\n")
    archiver = serve()
    eventually(lambda: cluster.open_follows() >= len(names))
    for name, attempt in attempts.items():
        attempt.write(b"late\n")
        archiver.has(b"late\n", name)
        attempt.exit()
    assert [archiver.result(name)[2] for name in names] == [[] if allowed else LATE] * 2 + [LATE] * 2
    assert sum("stats/summary" in path for path in cluster.requests) <= (len(names) if allowed else 1)


def test_a_real_kubelet_counts_the_rotated_files(testbed, namespace):
    tls = testbed.admin_tls
    for name, script in (("quiet", "echo one"), ("loud", "head -c 11000000 /dev/zero | tr '\\0' x")):
        namespace.run(name, f"{script}; sleep 600")
    namespace.wait("quiet", "Running")
    port = namespace.get("localhost", "node")["status"]["daemonEndpoints"]["kubeletEndpoint"]["Port"]
    uids = [namespace.get(name)["metadata"]["uid"] for name in ("quiet", "loud")]
    status = namespace.get("quiet")["status"]["containerStatuses"][0]
    seen = Observed(started_at=parse_time(status["state"]["running"]["startedAt"]))

    def check():
        sizes = sizes_in(httpx.get(f"https://127.0.0.1:{port}/stats/summary", verify=tls, trust_env=False).json())
        quiet, loud = (sizes.get((uid, "main")) for uid in uids)
        return loud and loud.files == 2 and loud.size > 10 << 20 and never_rotated(seen, quiet, 10 << 20)

    eventually(check, 120, (httpx.TimeoutException,))


def paused_after_the_first_line(cluster, watcher):
    attempt = (pod := cluster.create_pod("p", labels=LABELS)).start()
    attempt.write(b"first\n")
    watcher.has(b"first\n")
    watcher.pause()
    return pod, attempt


@pytest.mark.parametrize("last", [b"", b"last\n"], ids=len)
def test_a_paused_watcher_proves_an_end_that_arrived_with_the_exit(cluster, process, last):
    cluster.faults.exit_noticed_after = 1
    watcher = process("serve", "--kubeconfig", cluster.kubeconfig)
    pod, attempt = paused_after_the_first_line(cluster, watcher)
    attempt.write(last)
    attempt.exit(143)
    eventually(lambda: not cluster.open_follows())
    pod.remove()
    until_later(3)
    watcher.resume()
    watcher.assert_whole(b"first\n" + last)


@pytest.mark.parametrize("kernel_tells", [True, False])
def test_a_cut_that_waited_through_a_pause_is_no_end(cluster, process, tmp_path, kernel_tells):
    (tmp_path / "sitecustomize.py").write_text("import socket; socket.TCP_INFO = -1")
    env = {} if kernel_tells else {"PYTHONPATH": str(tmp_path)}
    watcher = process("serve", "--kubeconfig", cluster.kubeconfig, env=env)
    pod, attempt = paused_after_the_first_line(cluster, watcher)
    attempt.write(b"second\n")
    until_later(0.2)
    until_the_next_second()
    cluster.faults.cut(clean=True, watches=False)
    attempt.write(b"unseen\n")
    attempt.exit()
    pod.remove()
    until_later(3)
    watcher.resume()
    assert watcher.result() == (b"first\nsecond\n", "unverified", [(2, "end_unseen")])


def test_a_paused_watcher_proves_the_end_on_a_real_cluster(testbed, namespace, process):
    watcher = process("serve", "--kubeconfig", testbed.kubeconfig, "--namespace", namespace.name)
    names = [f"p{n}" for n in range(3)]
    for name in names:
        namespace.run(name, "echo first; sleep 10; echo last; sleep 0.01", LABELS)
    for name in names:
        watcher.has(b"first\n", name)
    watcher.pause()
    for name in names:
        namespace.wait(name, "Succeeded")
    until_later(1)  # the streams must end by the exits, and not with the kubelet's word that their files are gone
    namespace.delete(*names)
    until_later(3)
    watcher.resume()
    results = [watcher.result(name) for name in names]
    assert {text for text, *_ in results} == {b"first\nlast\n"}
    assert "complete" in {completeness for _, completeness, _ in results}  # a busy kubelet may notice an exit too late


def test_a_stream_that_was_cut_long_before_it_is_read_does_not_show_the_log_empty_until_then(cluster, archiver):
    pod = cluster.create_pod("p", labels=LABELS)
    eventually(archiver.pods)
    pod.delays_statuses = True
    attempt = pod.start()
    eventually(lambda: cluster.open_follows(pod))  # opened on the Event, and left unread
    cluster.faults.cut(clean=True, watches=False)
    eventually(lambda: not cluster.open_follows(pod))
    attempt.write(b"lost\n")
    attempt.rotate()
    until_later(5)
    pod.delays_statuses = False
    pod.report()
    eventually(lambda: cluster.open_follows(pod))
    attempt.write(b"kept\n")
    attempt.exit()
    assert archiver.result("p") == (b"kept\n", "unverified", LATE)


def test_a_cut_that_is_read_after_the_exit_is_no_end(cluster, archiver, monkeypatch):
    monkeypatch.setattr("archiver.kube.client.last_arrival", lambda _: None)  # as when the end is received at once
    pod = cluster.create_pod("p", labels=LABELS)
    eventually(archiver.pods)
    pod.delays_statuses = True
    (attempt := pod.start()).write(b"first\n")
    eventually(lambda: cluster.open_follows(pod))  # opened on the Event, and left unread
    until_later(0.2)
    cluster.faults.cut(clean=True, watches=False)
    until_later(2)
    attempt.write(b"unseen\n")
    attempt.exit()
    until_later(1)
    pod.delays_statuses = False
    pod.report()
    pod.remove()
    assert archiver.result("p") == (b"first\n", "unverified", [(1, "end_unseen")])


@pytest.mark.parametrize("timings", [Timings(empty_log_note_period=0)])
@pytest.mark.parametrize("then", ["it exits", "its stream is cut", "its stream breaks"])
def test_a_log_that_has_long_been_empty_keeps_its_start(cluster, archiver, then):
    attempt = (pod := cluster.create_pod("p", labels=LABELS)).start()
    eventually(lambda: cluster.open_follows(pod))
    until_later(5.5)
    text = b"" if then == "it exits" else b"only\n"
    if text:
        cluster.faults.cut(clean=then == "its stream is cut", watches=False)
        eventually(lambda: cluster.open_follows(pod))
        until_later(0.5)
        attempt.write(text)
    attempt.exit()
    archiver.assert_whole(text)


def writes_while_its_stream_hangs(cluster):
    attempt = (pod := cluster.create_pod("p", labels=LABELS)).start()
    eventually(lambda: cluster.open_follows(pod))
    cluster.faults.hang(watches=False)
    attempt.write(b"lost\n")
    return attempt


@pytest.mark.parametrize("timings", [Timings(stream_silence_timeout=6)])
def test_the_silence_of_a_stream_that_hangs_does_not_prove_the_start(cluster, archiver):
    attempt = writes_while_its_stream_hangs(cluster)
    until_later(5)
    attempt.rotate()
    attempt.write(b"kept\n")
    archiver.has(b"kept\n")
    attempt.exit()
    assert archiver.result("p") == (b"kept\n", "unverified", LATE)


@pytest.mark.parametrize("timings", [Timings(stream_silence_timeout=2)])
def test_probes_that_find_a_later_file_empty_do_not_prove_the_start(cluster, archiver):
    attempt = writes_while_its_stream_hangs(cluster)
    attempt.rotate()
    eventually(lambda: sum("tailLines=1" in path for path in cluster.requests) > 1, 60)
    attempt.exit()
    assert archiver.result("p") == (b"", "unverified", LATE)


@pytest.mark.parametrize("later_cuts", [0, 1])
def test_a_stream_that_hangs_and_breaks_just_after_a_rotation_does_not_prove_the_start(cluster, archiver, later_cuts):
    attempt = writes_while_its_stream_hangs(cluster)
    until_later(5.5)
    attempt.rotate()
    attempt.write(b"kept\n")
    cluster.faults.cuts_after = [0] * later_cuts
    cluster.faults.cut(watches=False)
    archiver.has(b"kept\n")
    attempt.exit()
    assert archiver.result("p") == (b"kept\n", "unverified", LATE)


def test_a_second_stream_that_hangs_does_not_vouch_for_the_first(cluster, archiver):
    with cluster.faults.paused_logs(follows_only=True):
        attempt = (pod := cluster.create_pod("p", labels=LABELS)).start()
        attempt.write(b"lost\n")
        eventually(lambda: cluster.open_follows(pod))
        until_later(5.5)
        cluster.faults.cut(watches=False)
        eventually(lambda: cluster.open_follows(pod))
        until_later(2)
        attempt.rotate()
        attempt.write(b"kept\n")
        cluster.faults.hang(watches=False)
    cluster.faults.cut(watches=False)
    archiver.has(b"kept\n")
    attempt.exit()
    assert archiver.result("p") == (b"kept\n", "unverified", LATE)


def test_streams_that_are_cut_before_their_first_byte_do_not_show_the_log_empty(cluster, archiver):
    cluster.faults.cuts_after = [0] * 1000
    attempt = cluster.create_pod("p", labels=LABELS).start()
    attempt.write(b"lost\n")
    until_later(5.5)
    with cluster.faults.down():
        attempt.rotate()
        attempt.write(b"kept\n")
        cluster.faults.cuts_after = []
    archiver.has(b"kept\n")
    attempt.exit()
    assert archiver.result("p") == (b"kept\n", "unverified", LATE)


def test_a_log_that_is_polled_while_it_is_empty_keeps_its_start(cluster, archiver):
    cluster.faults.inotify_exhausted = True
    attempt = cluster.create_pod("p", labels=LABELS).start()
    until_later(5.5)
    attempt.write(b"only\n", timestamp=now() - SECOND)  # by a slow clock, so it seems older than the last poll
    archiver.has(b"only\n")
    attempt.exit()
    archiver.assert_whole(b"only\n")


def test_a_read_that_is_cut_before_its_first_byte_is_no_empty_log(cluster, serve):
    attempt = cluster.create_pod("p", labels=LABELS).start()
    attempt.write(b"only\n")
    attempt.exit()
    cluster.faults.cuts_after = [0]
    serve().assert_whole(b"only\n")
    assert not cluster.faults.cuts_after


@pytest.mark.parametrize("timings", [Timings(status_timeout=0, log_refused_timeout=1)])
def test_a_restart_that_is_reported_late_is_not_taken_for_a_rotation(cluster, begun, archiver):
    pod, first = begun(restart_policy="OnFailure")
    until_later(1.3)
    pod.delays_statuses = True
    with cluster.faults.paused_logs():
        first.exit(1)
        (second := pod.start()).write(b"second\n")
    until_later(1)
    pod.delays_statuses = False
    second.exit()
    archiver.ended(logs=2)
    assert [archiver.log(attempt=number) for number in (0, 1)] == [b"first\n", b"second\n"]


@pytest.mark.parametrize("is_in_time", [False, True])
def test_a_start_that_is_reported_after_the_restart_gets_no_lines_of_that(cluster, archiver, monkeypatch, is_in_time):
    if is_in_time:
        monkeypatch.setattr(start, "_WATCHED_DELAY", 600 * SECOND)
    pod = cluster.create_pod("p", labels=LABELS, restart_policy="OnFailure")
    with cluster.faults.down():
        first = pod.start(started_ago=7)
        pod.delays_statuses = True
        first.write(b"first\n", timestamp=first.started_at)
        first.exit(1)
        (second := pod.start()).write(b"second\n")
    eventually(lambda: cluster.open_follows(pod))
    until_later(0.5)
    pod.delays_statuses = False
    pod.report()
    archiver.has(b"first\n", attempt=0)
    second.exit()
    archiver.ended(logs=2)
    assert [archiver.log(attempt=number) for number in (0, 1)] == [b"first\n", b"second\n"]


def test_a_successors_lines_that_were_taken_on_trust_are_named_and_the_own_ones_added(cluster, archiver, monkeypatch):
    monkeypatch.setattr(start, "_WATCHED_DELAY", 600 * SECOND)
    pod = cluster.create_pod("p", labels=LABELS, restart_policy="OnFailure")
    with cluster.faults.down():
        (first := pod.start()).write(b"first\n")
        pod.delays_statuses = True
        first.exit(1)
        pod.start().write(b"second\n", timestamp=now() + 60 * SECOND)  # as if it came after the opening
    archiver.has(b"second\n")
    pod.delays_statuses = False
    pod.report()
    eventually(lambda: len(archiver.pods()[0]["logs"]) == 2)
    cluster.faults.cut(watches=False)
    archiver.has(b"second\nfirst\n", attempt=0)
    assert "foreign_lines" in [gap["reason"] for gap in archiver.pods()[0]["logs"][0]["gaps"]]
