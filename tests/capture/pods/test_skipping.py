"""The annotation that asks to be skipped, on a pod that is being captured."""

import pytest

from tests.support.waiting import eventually

SKIPPED = (b"first\n", "partial", [(1, "skipped")])


def annotate(pod, value="true"):
    pod.edit(lambda pod: pod["metadata"].update(annotations={"experiment-archiver/skip": value}))


def phase(archiver):
    return eventually(lambda: (run := archiver.get("/e").json())["finished_at"] and run["phase"])


@pytest.mark.parametrize("value", ["true", "True"])
def test_it_ends_the_log_and_the_run_still_gets_its_end(cluster, begun, archiver, value):
    pod, attempt = begun()
    annotate(pod, value)
    archiver.ended()
    attempt.write(b"private\n")
    attempt.exit(1, message="private")
    assert (phase(archiver), archiver.result(), cluster.open_follows()) == ("Failed", SKIPPED, 0)
    assert "private" not in archiver.get("/e/pods/p").text + archiver.get("/e/diagnosis").text


def test_it_holds_when_it_was_set_while_nothing_watched(begun, archiver):
    pod, attempt = begun()
    archiver.stop()
    annotate(pod)
    attempt.write(b"private\n")
    archiver.start()
    assert archiver.result() == SKIPPED
    attempt.exit()
    assert phase(archiver) == "Succeeded"


def test_it_holds_for_later_attempts(begun, archiver):
    pod, attempt = begun(restart_policy="OnFailure")
    annotate(pod)
    attempt.exit(1)
    pod.start().write(b"private\n")
    later = archiver.ended(logs=2)["logs"][1]
    assert (later["bytes"], later["completeness"], later["gaps"][0]["reason"]) == (0, "partial", "skipped")
