"""Launchers' pods, from the simulated cluster to the API."""

import hashlib

from tests.support.waiting import eventually

SHOWN, LABEL = "manual__2026-01-05T00:00:00+00:00", "manual__2026-01-05T0000000000-2a9f640fe"


def ids(archiver, **query):
    return sorted(run["id"].partition(".")[0] for run in archiver.get("", **query).json()["items"])


def test_a_run_id_as_airflow_shows_it_finds_its_runs(cluster, archiver):
    long = ["x" * 60 + f":{end}" for end in "ab"]
    mangled = [f"{'x' * 53}-{hashlib.md5(each.encode()).hexdigest()[:9]}" for each in long]
    for dag, label in zip(("train", "score", "a", "b"), (LABEL, LABEL, *mangled), strict=True):
        cluster.create_pod(dag, labels={"dag_id": dag, "run_id": label, "task_id": "fit"}, containers=["base"])
    eventually(lambda: len(ids(archiver)) == 4)
    for pasted in (SHOWN, SHOWN.upper(), f" {SHOWN}", LABEL, "2026-01-05T00:00"):
        assert ids(archiver, contains=pasted) == ["score", "train"]
    assert [ids(archiver, contains=each) for each in (f"train/{SHOWN}", long[1], "%", "SCO")] == [
        ["train"],
        ["b"],
        [],
        ["score"],
    ]
    links = (f"experiment=score/{SHOWN}", f"experiment={SHOWN}&pod=score", f"experiment={long[0]}")
    places = [archiver.http.get(f"/go?{query}").headers["Location"] for query in links]
    assert ["=score." in places[0], "=score." in places[1], "=a." in places[2]] == [True] * 3
    assert "archived as score.manual__2026" in archiver.request(f"/{SHOWN}").json()["detail"]


def test_tektons_main_container_is_the_step_that_failed(cluster, archiver):
    steps = ["step-fetch", "step-build", "step-push"]
    pod = cluster.create_pod("p", labels={"tekton.dev/taskRun": "e"}, containers=steps)
    texts = [b"fetched\n", b"no compiler\n", b"Skipping step because a previous step failed\n"]
    for attempt, text, code in zip([pod.start(step) for step in steps], texts, (0, 1, 1), strict=True):
        attempt.write(text)
        attempt.exit(code)
    assert archiver.ended(logs=3)["main_container"] == "step-build"
    assert archiver.log() == b"no compiler\n"
    eventually(lambda: archiver.get("/e").json()["finished_at"])
    assert archiver.get("/e/diagnosis").json()["culprit"]["container"] == "step-build"
