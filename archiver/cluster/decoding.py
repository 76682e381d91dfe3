"""Reads the API server's JSON. A custom resource may be nested 10,000 deep, and Python's parser gives up at 1,000."""

import json
import re
from typing import Any

_DEEPEST = 200
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[][{}]')


def decode(data: bytes) -> Any:
    """Parses a reply or a watch event.

    Where the nesting is too deep to parse, the deepest parts become null. The other items of a list are whole.
    """
    try:
        return json.loads(data)
    except RecursionError:
        return json.loads(_shallow(data))


def _shallow(data: bytes) -> bytes:
    parts, kept_from, depth = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(data):
        if token[0] in (b"[", b"{"):
            depth += 1
            if depth == _DEEPEST:
                parts += [data[kept_from : token.start()], b"null"]
        elif token[0] in (b"]", b"}"):
            if depth == _DEEPEST:
                kept_from = token.end()
            depth -= 1
    if depth:
        raise ValueError("the brackets do not match")
    return b"".join([*parts, data[kept_from:]])
