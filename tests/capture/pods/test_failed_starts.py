"""A container that has run, although the runtime says that its start has failed."""

import pytest

from tests.support.archivers import LABELS
from tests.support.waiting import eventually


def cut_short(pod):
    """As containerd 1.6 reports a start during which the kubelet has died."""
    message = 'failed to start containerd task "078ffc15": context canceled: unknown'
    failure = {"reason": "StartError", "message": message, "startedAt": "1970-01-01T00:00:00Z"}
    pod["status"]["containerStatuses"][0]["state"]["terminated"].update(failure)


@pytest.mark.parametrize("with_agent", [False, True])
@pytest.mark.parametrize("text", [b"", b"one\ntwo\n"], ids=len)
def test_its_lines_are_kept(cluster, serve, archiver, with_agent, text):
    if with_agent:
        serve(role="agent", server=archiver.url, node=cluster.node, pod_logs=cluster.pod_logs)
    pod = cluster.create_pod("p", labels=LABELS)
    eventually(archiver.pods)
    pod.delays_statuses = True
    (attempt := pod.start(report=False)).write(text)
    attempt.exit(128, report=False)
    pod.delays_statuses = False
    pod.edit(cut_short)
    verdict = ("complete", []) if with_agent else ("unverified", [(0, "late_start")])
    eventually(lambda: archiver.result() == (text, *verdict))
    assert eventually(lambda: archiver.get("/e").json()["cause"]) == "config"
