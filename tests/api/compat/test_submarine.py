import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from archiver_api.compat.submarine import _as_strings
from tests.support import strategies
from tests.support.records import START, pod_record, store_log

ENVELOPE = {"status": "OK", "code": 200, "success": True, "message": None, "attributes": {}}


@given(st.lists(st.sampled_from([b"\n", b"\n", b"a", b'"', b"\\", b"\xff", "é".encode()])).map(b"".join), st.data())
def test_a_log_split_anywhere_becomes_its_lines_without_the_last_blank_ones(text, data):
    lines = json.loads(b"[" + b"".join(_as_strings(iter(strategies.split_bytes(data.draw, text)))) + b"]")
    kept = text.decode(errors="replace").rstrip("\n")
    assert lines == (kept.split("\n") if kept else [])


@pytest.fixture
def get(api, database):
    for role in ("worker", "master"):
        store_log(
            database,
            pod_record(f"{role}-0", role=role, phase="Succeeded", finished_at=START),
            f"{role}\n\nend\n\n".encode(),
        )
    store_log(database, pod_record(experiment="running"))
    return lambda path: api.http.get(f"/api/v1/experiment/{path}")


def test_the_three_routes(get):
    content = [{"podName": f"{role}-0", "podLog": [role, "", "end"]} for role in ("master", "worker")]
    assert get("logs/e").json() == {**ENVELOPE, "result": {"experimentId": "e", "logContent": content}}
    assert list(get("logs/e").json()["result"]["logContent"][0]) == ["podName", "podLog"]
    assert get("e").json() == {**ENVELOPE, "result": {"experimentId": "e", "status": "Succeeded"}}
    assert get("logs?status=SUCCEEDED").json()["result"] == [
        {"experimentId": "e", "logContent": [each | {"podLog": []} for each in content]}
    ]
    assert len(get("logs").json()["result"]) == 2
    missing = {"status": "NOT_FOUND", "code": 404, "success": None, "message": "Not found experiment.", "result": None}
    assert (get("logs/nope").status_code, get("nope").json()) == (404, ENVELOPE | missing)
