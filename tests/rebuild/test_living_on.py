"""A rebuilt archive takes up the pods that outlived the database."""

import pytest

from archiver.catalog import tables
from tests.rebuild.conftest import sqlite_only
from tests.support.archivers import LABELS, numbers
from tests.support.waiting import eventually


@sqlite_only
@pytest.mark.parametrize("rotated", [False, True])
def test_a_running_pod_is_captured_again_with_each_line_once(archive, fresh, cluster, threaded, rotated):
    before = threaded(kubeconfig=cluster.kubeconfig, **archive.settings)
    attempt = cluster.create_pod("p", labels=LABELS).start()
    attempt.write(b"same\n" * 3)
    before.has(b"same\n")
    if rotated:
        attempt.rotate()
    attempt.write(numbers(1, 50) + b"same\n" * 3)
    before.has(b"50\n" + b"same\n" * 3)
    with archive.database.writing() as connection:
        connection.execute(tables.logs.update().values(seal_at=0))
    eventually(lambda: archive.keys(".zst"))
    attempt.write(b"same\nyoung\n")
    before.has(b"young\n")
    before.stop()

    assert fresh.rebuild() == []
    after = threaded(kubeconfig=cluster.kubeconfig, **fresh.settings)
    attempt.write(b"later\n")
    after.has(b"later\n")
    attempt.exit(0)
    text, completeness, gaps = after.result()
    assert text == b"same\n" * 3 + numbers(1, 50) + b"same\n" * 4 + b"young\nlater\n"
    assert (completeness, gaps) == ("unverified", [(0, "rebuilt"), *[(56, "rotated")] * rotated])
    (run,) = eventually(lambda: (items := after.get("").json()["items"])[0]["phase"] == "Succeeded" and items)
    assert (run["run"], run["platform"], run["labels"]) == (1, "label", LABELS)
