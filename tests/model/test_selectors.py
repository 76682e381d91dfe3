import pytest

from archiver.errors import BadParameterError
from archiver.model.selectors import parse_selector

LABELS = {"app": "web", "example.com/tier": "1"}


@pytest.mark.parametrize(
    "text", ["", "app", "!gone", "app==web,example.com/tier=1", "gone!=x", "app in (db, web),gone notin (x)"]
)
def test_selectors_that_match(text):
    assert parse_selector("labelSelector", text)(LABELS)


@pytest.mark.parametrize(
    "text", ["gone", "!app", "app=", "app=web,gone=x", "app!=web", "app notin (web)", "gone in (x)"]
)
def test_selectors_that_do_not(text):
    assert not parse_selector("labelSelector", text)(LABELS)


@pytest.mark.parametrize("text", ["=", "a in (", "!a=b", "a b"])
def test_what_is_no_selector(text):
    with pytest.raises(BadParameterError, match="labelSelector"):
        parse_selector("labelSelector", text)
