"""What holds of masking for any input."""

import copy
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from archiver.masking import MASK, Masker
from tests.masking.test_texts import ORDINARY, PLACES

masker = Masker(["acme*"])
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)

PIECES = [
    *"\"'\\ \n\t=:;,&|@/$(){}[]<>-`#\0\ud800",
    *("token", "password", "--key", "key_id", "curl ", "-u", "-p", "wandb ", "login", "echo ", "Bearer ", "https://"),
    *("name", "value", "acme", "set", "hunter2", "aB3aB3aB3aB3", "true", "${", "$A", ": ", MASK),
]
FIELDS = ["metadata", "status", "message", "name", "key", "value", "command", "args", "env", "annotations", "password"]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | texts | st.sampled_from(PIECES),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=5),
    max_leaves=15,
)


@seeded
@given(st.dictionaries(st.sampled_from(FIELDS), values, max_size=4))
def test_any_manifest_is_left_unchanged_and_masked_once_for_all(manifest):
    before = copy.deepcopy(manifest)
    masked = masker.manifest(manifest)
    assert manifest == before
    assert masker.manifest(masked) == masked


@seeded
@given(texts, st.lists(texts, max_size=3))
def test_any_text_is_masked_once_for_all(text, secrets):
    masked = masker.text(text, secrets)
    assert masker.text(masked, secrets) == masker.text(masked) == masked


@seeded
@given(
    st.sampled_from(PLACES),
    st.text(string.ascii_letters + string.digits, min_size=8, max_size=40).map("x7{}".format),
    st.sampled_from(ORDINARY),
    st.sampled_from(ORDINARY),
)
def test_a_secret_is_found_among_ordinary_lines(place, secret, first, last):
    script = f"{first}\n{place}\n{last}"
    manifest = {"args": [script.replace("§", secret)]}
    assert masker.manifest(manifest) == {"args": [script.replace("§", MASK)]}
    assert masker.secrets(manifest) == {secret}


@pytest.mark.parametrize("piece", ["key_id=", "curl ", "tokens:\n "])
def test_a_text_that_would_be_read_over_and_over_is_masked_whole(piece):
    text = "".join(piece + " " * n * piece.endswith("\n ") for n in range(600))
    assert masker.text(text) == MASK


@pytest.mark.parametrize(
    "piece",
    ["a", "a-", " ", "\\", "://a:", "@", "token=", 'token="', "token=(", "token ", "key>", "key: a ", "echo ", "ghp_"],
)
def test_a_long_hostile_text(piece):
    """Work that grew with the square of the length would not end here."""
    masked = masker.text("password=" + piece * (100_000 // len(piece)) + "@")
    assert masker.text(masked) == masked
