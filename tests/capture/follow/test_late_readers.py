"""A reader that comes late, and the kubelet's count of the log's files."""

import ssl
from dataclasses import replace

import httpx
import pytest

from archiver.capture.follow.logapi.folder_sizes import sizes_in
from archiver.capture.follow.proof.facts import FolderSize, Observed
from archiver.capture.follow.proof.start import never_rotated
from archiver.times import SECOND, parse_time
from tests.capture.conftest import MAX_SIZE
from tests.support.archivers import LABELS
from tests.support.waiting import eventually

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
    folder = testbed.pod_logs.parent
    tls = ssl.create_default_context(cafile=folder / "ca.crt")
    tls.load_cert_chain(folder / "admin.crt", folder / "admin.key")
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
