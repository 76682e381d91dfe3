import base64
import random

import pytest
import re2

from archiver.logs import block_filter


def allows(bits, literal):
    places = (bit % (8 * len(bits)) for bit in block_filter.probes(literal))
    return all(bits[place // 8] >> place % 8 & 1 for place in places)


@pytest.mark.parametrize("size", range(12))
def test_every_part_of_a_text_is_allowed(size):
    text = b"Xid 79: gone"[:size]
    bits = block_filter.of_text(text)
    assert all(allows(bits, text[start:end].swapcase()) for start in range(size) for end in range(start, size + 1))


def test_the_stored_form_never_changes():
    assert block_filter.of_text(b"NCCL WARN retrying\n").hex() == "10002200430082020a128904006104011030820118"


def test_few_absent_trigrams_are_allowed():
    choose = random.Random(0)
    bits = block_filter.of_text(choose.randbytes(50_000).hex().encode())
    absent = [bytes(choose.choices(b"ghijklmnopqrstuvwxyz", k=3)) for _ in range(2000)]
    assert len(bits) < 6000
    assert sum(allows(bits, each) for each in absent) < 0.06 * len(absent)


def test_a_filter_is_bounded_whatever_the_text():
    noise = random.Random(0).randbytes(1 << 20)
    assert [len(block_filter.of_text(text)) <= 32 << 10 for text in (noise, base64.b64encode(noise))] == [True] * 2


def test_every_letter_that_re2_takes_for_an_ascii_one_is_folded():
    others = "".join(chr(code) for code in range(0x80, 0x20000) if not 0xD800 <= code < 0xE000)
    lookalikes = re2.findall("(?i)[ -~]", others)
    assert lookalikes
    for each in lookalikes:
        assert allows(block_filter.of_text((each * 3).encode()), (each.casefold() * 3).encode())
