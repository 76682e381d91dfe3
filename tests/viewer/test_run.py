"""A run's page where the run is large or long, and what it compares."""

import re

from playwright.sync_api import expect

from tests.diagnosis.staging import LOST, at, traceback
from tests.support.records import event_record
from tests.viewer.staging import large_run, owned, run_named, write


def test_200_pods_are_folded_behind_the_culprit_and_can_be_sorted_and_filtered(page, shared):
    records = large_run(shared.database, shared.name, 200)
    write(shared.database, events=[event_record(records[5].uid, "FailedMount", type="Warning")])
    page.goto(shared.address())
    pods = page.get_by_role("region", name="Pods")
    expect(pods.locator("tbody tr")).to_have_text([re.compile("worker-197 began here"), re.compile("199 . worker")])
    expect(page.locator(".lanes .label")).to_have_count(2)
    expect(page.locator(".lanes .mark.is-warning")).to_have_count(1)
    expect(page.locator("tr.warning")).to_contain_text("FailedMount")
    expect(page.get_by_role("region", name="Events")).to_contain_text("400 earlier Normal Events are left out")
    pods.get_by_role("button", name="199").click()
    page.locator(".lanes .label").nth(150).scroll_into_view_if_needed()
    expect(page.locator(".axis")).to_be_in_viewport()
    page.get_by_label("Filter by name, node or phase").fill("gpu-24")
    for _ in range(2):
        pods.get_by_role("button", name="Rank").click()
    page.reload()
    expect(pods.locator(".name")).to_have_text([f"worker-{n}" for n in range(199, 191, -1)])


def test_dates_namesakes_and_all_that_a_diagnosis_says(page, shared):
    run = run_named(shared.database, shared.name)
    run.pod("w", {1: "early"}, 1)
    run.pod("w", {200_000: traceback("ValueError: bad")}, 1, created_at=at(100))
    found = shared.api.get(f"/{shared.name}/diagnosis").json()
    warning = {"kind": "diverged", "text": "The loss became nan", "pod": "w", "line": 2}
    culprit = {**found["evidence"][0], "rank": 1, "process_rank": 17}
    found |= {"node": "gpu-7", "advice": "Drain gpu-7.", "warnings": [warning], "culprit": culprit}
    page.route("**/diagnosis?*", lambda route: route.fulfill(json=found))
    page.goto(shared.address())
    for words in ("Node at fault: gpu-7", "rank 17", "Drain gpu-7.", "The loss became nan"):
        expect(page.get_by_role("region", name="Diagnosis")).to_contain_text(words)
    expect(page.get_by_role("row", name="w (1 of 2)").first).to_contain_text("2027-01-15 08:00:02")
    page.get_by_role("link", name="line 2", exact=True).click()
    expect(page.locator(".line.chosen time")).to_have_text("2027-01-17 15:33:20.000")
    expect(page.get_by_label("Which log").locator(":checked")).to_have_text("w (2 of 2)")


def test_a_run_that_has_no_pods(page, shared):
    run_named(shared.database, shared.name).waiting("p", None)
    state = shared.api.get(f"/{shared.name}").json()
    suspended = {"run": state | {"reason": "Suspended", "pod_count": 0}, "others": [], "unwatched": []}
    page.route("**/state*", lambda route: route.fulfill(json=suspended))
    page.route("**/pods?*", lambda route: route.fulfill(json={"items": [], "next_cursor": None}))
    page.goto(shared.address())
    expect(page.locator("h1")).to_have_text(f"{shared.name} Pending Suspended")
    expect(page.get_by_role("region", name="Pods")).to_contain_text("The run is suspended")


def test_a_run_is_compared_with_the_last_that_worked(page, shared):
    run = run_named(shared.database, shared.name)
    for number, (rate, claim, code) in enumerate([(1, "v0", 0), (2, "v1", 0), (3, "v1", 1), (4, "v2", 1)]):
        args = [*(f"--flag-{n}" for n in range(30)), f"--lr={rate}", "--last"]
        container = {"name": "main", "args": args, "env": [{"name": "HF_TOKEN", "value": "[redacted]"}]}
        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
        manifest = {"spec": {"containers": [container], "volumes": volumes}}
        run.pod("w", {number: "ran"}, code, manifest=manifest, **owned(shared.name, number))
    page.goto(shared.address())
    compare = page.get_by_role("region", name="Compare")
    expect(compare.locator("th")).to_have_text(["Setting", "w of run 4", "w of run 2"])
    expect(compare.locator("mark")).to_have_text(["--lr=4", "--lr=2", "v2", "v1"])
    expect(compare.locator(".masked")).to_contain_text("env[HF_TOKEN]")
    page.get_by_label("Other run").select_option("3")
    page.reload()
    expect(compare.locator("th").last).to_have_text("w of run 3")
    page.get_by_label("Another experiment").fill(shared.name)
    page.keyboard.press("Enter")
    expect(compare.locator("th").last).to_have_text("w of run 2")


def test_no_pod_seems_to_end_before_the_failure_began_because_a_status_has_whole_seconds(page, shared):
    run = run_named(shared.database, shared.name)
    run.pod("culprit", {4.6: traceback("ValueError: bad")}, 1, end=4)
    run.pod("victim", {4.7: traceback(LOST)}, 1, end=4)
    run.pod("done", {1: "saved"}, 0, end=2)
    page.goto(shared.address())
    expect(page.locator(".lanes .flag")).to_have_count(1)
    widths = page.locator(".lanes a.bar").evaluate_all("bars => bars.map((bar) => parseFloat(bar.style.width))")
    assert widths[0] == widths[1] > 2 * widths[2]
