"""Keeps keyed hashes of masked values, by which a later text that quotes one can be masked too.

The values themselves are never stored. A stored set is one line: `KEY LENGTH:HASH LENGTH:HASH ...`, in hexadecimal. The
key is random, so no table of known hashes helps, and a hash has only 32 bits, so it fits countless other values too.
"""

import hashlib
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator

from archiver.masking.spans import Span

_KEY = secrets.token_bytes(16)  # one for each process, so that the pods of one job have the same line
_MOST_VALUES = 256
_LONGEST = 1000  # no longer value fits into a quote


def hash_values(values: Iterable[str]) -> str | None:
    kept = sorted((value for value in values if len(value) <= _LONGEST), key=lambda value: (len(value), value))
    entries = [f"{len(value):x}:{_hash(_KEY, value).hex()}" for value in kept[:_MOST_VALUES]]
    return " ".join([_KEY.hex(), *entries]) if entries else None


class HashedValues:
    """Finds the values of some stored sets in a text."""

    def __init__(self, stored: Iterable[str]) -> None:
        self._hashes = defaultdict[tuple[bytes, int], set[bytes]](set)
        for key, *entries in map(str.split, stored):
            for length, _, digest in (entry.partition(":") for entry in entries):
                self._hashes[bytes.fromhex(key), int(length, 16)].add(bytes.fromhex(digest))

    def __bool__(self) -> bool:
        return bool(self._hashes)

    def find(self, text: str) -> Iterator[Span]:
        for (key, length), hashes in self._hashes.items():
            for start in range(len(text) - length + 1):
                if _hash(key, text[start : start + length]) in hashes:
                    yield start, start + length


def _hash(key: bytes, value: str) -> bytes:
    return hashlib.blake2s(value.encode(errors="replace"), key=key, digest_size=4).digest()
