"""The stored form of a run's record and of a removal's note. Every version that was ever written must stay readable."""

import gzip
import json
import zlib
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from archiver.errors import DamagedError, first_line
from archiver.model.record import Record, RemovalNote

T = TypeVar("T")

# Raised only for a change that an older reader would misread. A reader ignores fields that it does not know.
FORMAT_VERSION = 1

_RECORD, _NOTE = TypeAdapter(Record), TypeAdapter(RemovalNote)


def encode_record(record: Record) -> bytes:
    """The same record always gives the same bytes, so a writer can tell that nothing has changed."""
    return gzip.compress(_encode(record), compresslevel=6, mtime=0)


def decode_record(data: bytes) -> Record:
    try:
        return _decode(_RECORD, gzip.decompress(data))
    except (OSError, EOFError, zlib.error) as error:
        raise DamagedError(f"it does not decompress: {first_line(error)}") from None


def encode_note(note: RemovalNote) -> bytes:
    return _encode(note)


def decode_note(data: bytes) -> RemovalNote:
    return _decode(_NOTE, data)


def _encode(content: Record | RemovalNote) -> bytes:
    return json.dumps({"format": FORMAT_VERSION, **vars(content)}, default=vars, separators=(",", ":")).encode() + b"\n"


def _decode(form: TypeAdapter[T], text: bytes) -> T:
    try:
        content = json.loads(text)
        if (version := content["format"]) > FORMAT_VERSION:
            raise DamagedError(f"it has format version {version}, which needs a newer archiver")
        return form.validate_python(content)
    except ValidationError as error:
        raise DamagedError(f"its field {'.'.join(map(str, error.errors()[0]['loc']))} is wrong or missing") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise DamagedError("it is not JSON with a format version") from None
