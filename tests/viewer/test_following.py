"""Following keeps a log's last line in view, and only the reader stops it."""

import re

from playwright.sync_api import expect

from archiver.model.pod import Attempt
from tests.diagnosis.staging import at, traceback
from tests.real_cluster.conftest import servers, start
from tests.support.archivers import LABELS, numbers
from tests.support.records import append_of, later, lines_of, new_writer, pod_record, store_log
from tests.support.waiting import eventually
from tests.viewer.staging import fail, nested_bars, write

__all__ = ["servers", "start"]


def line(page, text):
    return page.locator(".line .text").get_by_text(text, exact=True)


def expect_following(page, pressed="true"):
    expect(page.get_by_role("button", name="Follow")).to_have_attribute("aria-pressed", pressed)


def test_bursts_a_failed_request_and_an_end_of_300_lines_at_once(page, shared):
    writer = store_log(shared.database, record := pod_record(experiment=shared.name), numbers(1, 10), close=False)
    page.goto(shared.address("&view=log&pod=p"))
    for last in (310, 610, 5610, 5620):
        if last == 5610:
            page.route("**/lines?*", lambda route: route.abort(), times=1)
        write(shared.database, appends=[append_of(writer, numbers(writer.lines + 1, last))])
        expect(line(page, str(last))).to_be_in_viewport()
        expect_following(page)
    fail(shared.database, record, writer, numbers(1, 300) + f"{traceback('ValueError: bad')}\n".encode())
    expect(line(page, "ValueError: bad")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Go to failure")).to_be_visible()


def test_live_nested_bars_are_redrawn_in_place(page, shared):
    text = nested_bars(2, 150)
    cut = text.index(b"step: 120/150") + 16
    writer = store_log(shared.database, pod_record(experiment=shared.name), b"start\n" + text[:cut], close=False)
    page.goto(shared.address("&view=log&pod=p"))
    expect(page.locator(".line .text")).to_have_text(["start", "epoch: 0/2\nstep: 120/150"])
    write(shared.database, appends=[append_of(writer, text[cut:] + b"done\n")])
    expect(page.locator(".line .text")).to_have_text(["start", "epoch: 2/2", "done"])


def test_a_reader_who_has_scrolled_up_stays_there_through_growth_back_and_reload(page, shared):
    writer = store_log(shared.database, pod_record(experiment=shared.name), numbers(1, 2000), close=False)
    page.goto(shared.address("&view=log&pod=p"))
    expect(line(page, "2000")).to_be_in_viewport()
    page.locator(".port").evaluate("port => port.scrollBy(0, -1010)")
    expect_following(page, "false")
    top = line(page, "1930").bounding_box()["y"]
    write(shared.database, appends=[append_of(writer, numbers(2001, 4000))])
    expect(page.locator("footer")).to_contain_text("of 4,000")
    assert line(page, "1930").bounding_box()["y"] == top
    page.locator("#trail a").nth(1).click()
    expect(page.get_by_role("region", name="Pods")).to_be_visible()
    for returning in (page.go_back, page.reload):
        returning()
        expect(line(page, "1930")).to_be_in_viewport()
        eventually(lambda: abs(line(page, "1930").bounding_box()["y"] - top) < 2)


def test_one_pod_through_a_restart(page, shared):
    writer = store_log(shared.database, record := pod_record(experiment=shared.name), b"first try\n", close=False)
    page.goto(shared.address("&view=log&pod=p"))
    expect(line(page, "first try")).to_be_visible()
    attempts = Attempt("main", 0, at(0), at(1), 1, "Error", None, "c0"), Attempt("main", 1, at(2), container_id="c1")
    second = append_of(new_writer(record.uid, attempt=1), lines_of(b"second try\n", at(3)))
    write(shared.database, pods=[later(record, attempts=attempts)], appends=[append_of(writer, close=True), second])
    expect(line(page, "second try")).to_be_in_viewport()
    expect_following(page)
    page.go_back()
    expect(line(page, "first try")).to_be_visible()
    expect(page.get_by_role("link", name="Go to attempt 1")).to_be_visible()


def test_a_restart_and_an_outage_of_the_server_on_the_real_cluster(page, start, servers, namespace):
    server = start("serve", *servers)
    script = (
        "if [ -e /state/ran ]; then echo second; until [ -e /state/end ]; do sleep 0.1; done; echo meanwhile;"
        " sleep 600; else touch /state/ran; echo first; until [ -e /state/crash ]; do sleep 0.1; done;"
        " exit 3; fi"
    )
    container = namespace.container(script, volumeMounts=[{"name": "state", "mountPath": "/state"}])
    volumes = [{"name": "state", "emptyDir": {}}]
    namespace.run("p", "", LABELS, containers=[container], volumes=volumes, restartPolicy="OnFailure")
    server.has(b"first\n")
    page.goto(f"{server.url}/?experiment=e&view=log&pod=p")
    expect(line(page, "first")).to_be_visible()
    namespace.kubectl("exec", "p", "--", "touch", "/state/crash")
    expect(line(page, "second")).to_be_in_viewport(timeout=90_000)
    server.kill()
    expect(page.locator("#stale")).to_contain_text(re.compile("Out of date since .* cannot be reached"))
    expect(line(page, "second")).to_be_visible()
    namespace.kubectl("exec", "p", "--", "touch", "/state/end")
    server.start()
    expect(line(page, "meanwhile")).to_be_in_viewport(timeout=90_000)
    expect(page.locator("#stale")).to_be_empty()
    expect_following(page)
