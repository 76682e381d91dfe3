from playwright.sync_api import expect

from archiver.times import SECOND
from tests.support import damage
from tests.support.records import START, lines_of, pod_record, store_log

GAP = "Lines are or may be missing here: their object is missing from the storage, or damaged"
ENDED = {"phase": "Succeeded", "finished_at": START + SECOND}


def test_a_lost_log_is_named_and_the_others_are_shown(page, threaded, database, database_url, folder_storage):
    api = threaded("api", database=database_url, storage=folder_storage.location)
    store_log(database, pod_record("sound", **ENDED), lines_of(b"one\ntwo\n", step=3 * SECOND))
    store_log(database, pod := pod_record("<b>lost", **ENDED), lines_of(b"one\n", START + SECOND))
    damage.seal_all(database, folder_storage)
    damage.remove(*damage.objects_of(folder_storage, pod))
    page.goto(f"{api.url}/?experiment=e")
    expect(page.get_by_label("Diagnosis")).to_contain_text("Not read: <b>lost/main. The object")
    expect(page.locator(".head .verdict")).to_have_text("partial")
    expect(page.get_by_role("row", name="lost").locator(".verdict")).to_have_text("partial")
    page.goto(f"{api.url}/?experiment=e&view=log")
    expect(page.locator(".line .text")).to_have_text(["one", GAP, "This line cannot be read", "two"])
    expect(page.locator(".losses")).to_contain_text("The log of <b>lost/main (attempt 0) lacks lines from line 1.")
    expect(page.locator("footer .verdict")).to_have_text("partial")
    page.get_by_label("Search the whole log").fill("one")
    page.keyboard.press("Enter")
    expect(page.locator(".matches [role=status]")).to_contain_text("1 matching line · Some lines of <b>lost cannot be")
