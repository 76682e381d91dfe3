"""The alerts, played by Prometheus's own tool."""

import subprocess

import pytest
import yaml

from tests.deploy.conftest import CHART

UP, GONE = "1x30", "1x5 stale"
ANY_WATCHER = {'archiver_watch_age_seconds{resource="events"}': UP}


def watching(cluster="east", namespace="", selector="", pod="a"):
    labels = f'run_cluster="{cluster}", run_namespace="{namespace}", selector="{selector}", pod="{pod}"'
    return f'archiver_watching{{archive="0a1b", {labels}}}'


def assert_firing(testbed, tmp_path, alert, series, expected, interval="1m", at="20m"):
    """`expected` has the labels of each alert that must fire."""
    query = f'count by (run_cluster, run_namespace, selector) (ALERTS{{alertname="{alert}", alertstate="firing"}})'
    samples = [{"labels": labels, "value": 1} for labels in expected]
    case = {
        "interval": interval,
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [{"expr": query, "eval_time": at, "exp_samples": samples}],
    }
    plan = {"rule_files": [str(CHART / "files" / "alerts.yaml")], "evaluation_interval": interval, "tests": [case]}
    (tmp_path / "test.yaml").write_text(yaml.safe_dump(plan))
    done = subprocess.run(
        ["promtool", "test", "rules", tmp_path / "test.yaml"],
        env=testbed.env,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        pytest.param({watching(): UP, watching(pod="b"): GONE}, [], id="a replica"),
        pytest.param({watching(): UP, watching("west"): GONE}, ['{run_cluster="west"}'], id="a cluster"),
        pytest.param(
            {watching(namespace="a"): UP, watching(namespace="b"): "0x30"},
            ['{run_cluster="east", run_namespace="b"}'],
            id="a namespace that is refused",
        ),
        pytest.param(
            {watching(selector="team=a"): UP, watching(selector="team=b"): GONE},
            ['{run_cluster="east", selector="team=b"}'],
            id="a selector",
        ),
        pytest.param({watching(): UP, watching(namespace="a"): GONE}, [], id="a scope that was widened"),
    ],
)
def test_archiver_down_fires_for_each_scope_that_nothing_watches(testbed, tmp_path, series, expected):
    assert_firing(testbed, tmp_path, "ArchiverDown", series | ANY_WATCHER, expected)


def test_it_fires_if_no_archiver_has_ever_been_up(testbed, tmp_path):
    assert_firing(testbed, tmp_path, "ArchiverDown", {"up": UP}, ["{}"])


@pytest.mark.parametrize(("free", "expected"), [("600-1x300", ["{}"]), ("400x300", [])])
def test_a_filling_volume_is_told_days_ahead(testbed, tmp_path, free, expected):
    series = {"archiver_disk_free_bytes": free, "archiver_disk_size_bytes": "1000x300"}
    assert_firing(testbed, tmp_path, "ArchiverVolumeFilling", series, expected, "5m", "20h")
