"""A block's filter: a Bloom filter of the trigrams in its text, which lets a search pass over the block unread.

Filters are stored, so nothing here may change what a text hashes to. docs/architecture.md has the format.
"""

import numpy as np
from numpy.typing import NDArray

from archiver.logs import block
from archiver.model.log import Block

_MATCHES_ALL = b"\xff"
_FOLD = np.uint32(0xDFDFDF)  # keeps three bytes, each without the bit that tells `a` from `A`
# The only letters outside ASCII that RE2 takes for ASCII letters when it ignores case: the Kelvin sign and the long s.
_LOOKALIKES = (("\u212a".encode(), b"k"), ("\u017f".encode(), b"s"))
_HASH, _HASH_BITS = np.uint32(0x9E3779B1), 20
_PROBES = np.array([0x85EBCA6B, 0xC2B2AE35], np.uint32)
_WORDS_AT_ONCE = 1 << 15  # so that the arrays stay in the processor's cache
_ONE_PAGE = 7900  # PostgreSQL tests a value in place while its row fits in a page
_LARGEST = 32 << 10


def of_block(stored: Block) -> bytes:
    """Makes a block's filter. Raises `DamagedError` if the block cannot be read.

    A line is searched with the block in which it ends. So a block that begins within a line, and lacks some of that
    line's trigrams, gets a filter that rules nothing out.
    """
    text = block.decode_text(stored)
    return _MATCHES_ALL if block.continues(stored) else of_text(text)


def of_text(text: bytes) -> bytes:
    """Ten bits for each distinct trigram, and fewer where there are very many."""
    seen = np.zeros(1 << _HASH_BITS, np.bool_)
    text = _plain(text)
    for start in range(4):  # four passes over whole words are quicker than one over overlapping words
        words = np.frombuffer(memoryview(text)[start:], "<u4", max(0, len(text) - start) // 4)
        for first in range(0, len(words), _WORDS_AT_ONCE):
            seen[_hashed(words[first : first + _WORDS_AT_ONCE]).astype(np.intp)] = True
    seen[_hashed(_words(text[-3:]))] = True  # the last trigram begins no whole word
    hashes = np.flatnonzero(seen).astype(np.uint32)
    size = max(1, min(len(hashes) * 5 // 4, max(_ONE_PAGE, len(hashes) // 2), _LARGEST))
    bits = np.zeros(8 * size, np.bool_)
    bits[_probed(hashes) % len(bits)] = True
    return np.packbits(bits, bitorder="little").tobytes()


def probes(literal: bytes) -> frozenset[int]:
    """The bits that are set in the filter of any text that has this literal, each modulo the filter's length."""
    return frozenset(_probed(_hashed(_words(_plain(literal)))).tolist())


def _plain(text: bytes) -> bytes:
    for lookalike, letter in _LOOKALIKES:
        if lookalike[:1] in text:  # one byte is found far faster than several
            text = text.replace(lookalike, letter)
    return text


def _words(text: bytes) -> NDArray[np.uint32]:
    return np.array([int.from_bytes(text[start : start + 3], "little") for start in range(len(text) - 2)], np.uint32)


def _hashed(words: NDArray[np.uint32]) -> NDArray[np.uint32]:
    hashes = words & _FOLD
    hashes *= _HASH
    hashes >>= 32 - _HASH_BITS
    return hashes


def _probed(hashes: NDArray[np.uint32]) -> NDArray[np.uint32]:
    return (np.outer(hashes, _PROBES).ravel() >> 8).astype(np.uint32)
