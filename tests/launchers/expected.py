"""What the archive must hold of each launch in `flows/`, from the real launcher and from its recorded pods alike."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from tests.launchers.launchpad import USER

OK, FAILED = "Succeeded", "Failed"


class Pod(NamedTuple):
    work: str | None  # the title in its log
    role: str | None
    index: int | None
    main_container: str
    phase: str


@dataclass(frozen=True)
class Run:
    id: str  # a format, filled with the launcher's own ids
    phase: str
    pods: list[Pod]
    user: str | None = None
    spare: tuple[str, int] | None = None  # the role and index of a pod that the launcher makes only now and then

    def without_spare(self, pods):
        return [pod for pod in pods if (pod["role"], pod["index"]) != self.spare]


def tries(title, role, main_container, *phases, index=None):
    return [Pod(f"{title} try {n}", role, index, main_container, phase) for n, phase in enumerate(phases, 1)]


def _shards(*phases):
    return [Pod(f"shard {index}", "shard", index, "base", phase) for index, phase in enumerate(phases)]


def _metaflow(phase, *more):
    shards = tries("shard 0", "fit_shard", "fit-shard", FAILED, phase) + tries("shard 1", "fit_shard", "fit-shard", OK)
    return Run("TrainFlow.{run}", phase, [*shards, *more], USER)


def _dagster_in_pods(phase, of_pod):
    return Run("{run}", phase, [Pod(None, None, None, "dagster", of_pod), *tries("fit", "fit", "dagster", OK, OK)])


def _prefect(phase, *of_pods):
    return Run("{run}", phase, tries("train", None, "prefect-job", *of_pods))


def _spark(phase, **fields):
    executors = [
        Pod(f"task try {n}", "executor", n, "spark-kubernetes-executor", each) for n, each in ((1, FAILED), (2, phase))
    ]
    return Run("{run}", phase, [Pod("driver", "driver", None, "spark-kubernetes-driver", phase), *executors], **fields)


_DAY_5 = "manual__2026-01-05T0000000000-2a9f640fe"
_PIPES = "dagster-pipes-execution"
_PREPARE, _SCORE = Pod("prepare", "prepare", None, "dagster", OK), tries("score", "score", _PIPES, OK)

RUNS = {
    "airflow": {
        "retried": Run(
            "nightly_recommenda..odel_train.manual__2026-01-05T00-6055a244b4",
            OK,
            tries("prepare", "prepare", "base", OK) + tries("fit", "fit", "base", FAILED, OK),
        ),
        "mapped": Run(f"score.{_DAY_5}", OK, _shards(OK, OK)),
        "failed": Run(f"broken.{_DAY_5}", FAILED, tries("fit", "fit", "base", FAILED, FAILED)),
        "failed shard": Run("score.manual__2026-01-06T0000000000-a2ca6b530", FAILED, _shards(FAILED, OK)),
    },
    "dagster": {
        "job retried": Run("{run}", OK, [_PREPARE, *tries("fit", "fit", "dagster", FAILED, OK)]),
        "job failed": Run("{run}", FAILED, tries("fit", "fit", "dagster", FAILED, FAILED)),
        "pipes retried": Run("{run:.18}", OK, tries("fit_model", "fit-model", _PIPES, FAILED, OK)),
        "pipes failed": Run("{run:.18}", FAILED, tries("fit_model", "fit-model", _PIPES, FAILED, FAILED)),
        "job, then pipes": Run("{run}", OK, [_PREPARE, *_SCORE]),
        "pipes, then job": Run("{run:.18}", OK, _SCORE + tries("report", "report", "dagster", OK)),
        "executor retried": _dagster_in_pods(OK, OK),
        "executor failed": _dagster_in_pods(FAILED, FAILED),
        "executor failed quietly": _dagster_in_pods(FAILED, OK),
    },
    "prefect": {
        "retried": _prefect(OK, OK, OK),
        "failed quietly": _prefect(FAILED, OK, OK),
        "watched, retried": _prefect(OK, FAILED, OK),
        "watched, failed": _prefect(FAILED, FAILED, FAILED),
    },
    "metaflow": {"retried": _metaflow(OK, Pod("end", "end", None, "end", OK)), "failed": _metaflow(FAILED)},
    # A driver that is giving up may still replace its last executor, and then deletes the new one.
    "spark": {"retried": _spark(OK), "failed": _spark(FAILED, spare=("executor", 3))},
}


def check_runs(archiver, launcher, launches):
    """Returns each launch's run and its pods, as the API gives them."""
    assert launches.keys() == RUNS[launcher].keys()
    runs = {run["id"]: run for run in archiver.get("", platform=launcher).json()["items"]}
    wanted_ids = {launch: RUNS[launcher][launch].id.format(**said["ids"]) for launch, said in launches.items()}
    assert runs.keys() == set(wanted_ids.values())
    found = {}
    for launch, wanted in RUNS[launcher].items():
        run, pods = runs[wanted_ids[launch]], archiver.pods(wanted_ids[launch])
        assert (run["run"], run["user"]) == (1, wanted.user), launch
        assert Counter(map(place_of, wanted.without_spare(pods))) == Counter(pod[1:] for pod in wanted.pods), launch
        assert (run["phase"], run["finished_at"] is not None) == (wanted.phase, True), launch
        assert launches[launch]["succeeded"] == (wanted.phase == OK), launch
        found[launch] = run, pods
    _check_finding(archiver, {wanted_ids[launch]: _shown(**said["ids"]) for launch, said in launches.items()})
    return found


def place_of(pod):
    return tuple(pod[name] for name in Pod._fields[1:])


def _shown(run, workflow=None, name=None):
    return {run, name, workflow and f"{workflow}/{run}"} - {None}


def _check_finding(archiver, shown):
    """Each id that the launcher shows leads to the runs that have it, and to no other."""
    for text in set().union(*shown.values()):
        meant = {experiment for experiment, texts in shown.items() if text in texts}
        assert {run["id"] for run in archiver.get("", contains=text).json()["items"]} == meant, text
        reply = archiver.http.get("/go", params={"experiment": text})
        assert reply.status_code == 302, text
        assert parse_qs(urlsplit(reply.headers["Location"]).query)["experiment"][0] in meant, text
