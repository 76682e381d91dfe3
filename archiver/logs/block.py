"""The stored format of log text, and `Lines`, the form in which it is held in memory.

A block is a skippable zstd frame with the timestamps, followed by a plain zstd frame with the log's own bytes. So `zstd
-dc` prints a stored object as the original log. docs/reference/storage-format.md has the layout. Every version that was
ever written must stay readable.
"""

import struct
import threading
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import sub
from typing import TYPE_CHECKING

import zstandard

from archiver.errors import DamagedError
from archiver.model.log import Block, Span

# numpy is imported where a block is decoded. An agent only encodes, and is spared its memory.
if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

FORMAT_VERSION = 1
BLOCK_SIZE = 1 << 20  # large enough to compress well, small enough to read for one line
_SKIPPABLE_MAGIC = 0x184D2A5A
_SIGNATURE = b"EXAR"
_FRAME = struct.Struct("<II")  # magic, length of what follows
_HEADER = struct.Struct(
    "<4sBBQQIIq"
)  # signature, version, flags, position, lines before, size, timestamps, first timestamp
_CRC = struct.Struct("<I")
_CONTINUES = 1
_DELTA = "<i8"
_FEW_LINES = 256


@dataclass(frozen=True, slots=True)
class Lines:
    """Consecutive lines as one byte string, with a timestamp for each, so that most work never touches single lines.

    If `continues` is set, the first line began in earlier text. The last line may lack its newline.
    """

    text: bytes
    timestamps: list[int]
    continues: bool = False

    def __bool__(self) -> bool:
        return bool(self.text)

    @property
    def begun(self) -> int:
        """How many lines begin here."""
        return len(self.timestamps) - self.continues

    @property
    def unfinished(self) -> bool:
        return bool(self.text) and not self.text.endswith(b"\n")

    def each(self) -> list[bytes]:
        """The lines without their newlines."""
        return self.text.split(b"\n")[: len(self.timestamps)]

    def offset(self, index: int) -> int:
        """Where the line at `index` starts, or the end of the text if there is no such line."""
        return offset_of_line(self.text, len(self.timestamps), index)

    def before(self, offset: int) -> "Lines":
        if offset >= len(self.text):
            return self
        if offset <= 0:
            return NO_LINES
        return Lines(self.text[:offset], self.timestamps[: self.text.count(b"\n", 0, offset - 1) + 1], self.continues)

    def after(self, offset: int) -> "Lines":
        if offset <= 0:
            return self
        if offset >= len(self.text):
            return NO_LINES
        timestamps = self.timestamps[self.text.count(b"\n", 0, offset) :]
        return Lines(self.text[offset:], timestamps, self.text[offset - 1] != ord("\n"))

    def pieces(self, size: int) -> Iterator["Lines"]:
        """Parts of at most `size` bytes. Only a line that is longer than that is cut."""
        rest = self
        while len(rest.text) > size:
            end = rest.text.rfind(b"\n", 0, size) + 1 or size
            yield rest.before(end)
            rest = rest.after(end)
        if rest:
            yield rest


NO_LINES = Lines(b"", [])


def offset_of_line(text: bytes, count: int, index: int) -> int:
    """Looks from the nearer end of a text that has `count` lines."""
    if index >= count:
        return len(text)
    if index * 2 <= count:
        return len(text) - len(text.split(b"\n", index)[-1])
    return len(text.rsplit(b"\n", count - index + text.endswith(b"\n"))[0]) + 1


def join(parts: Sequence[Lines]) -> Lines:
    parts = [part for part in parts if part]
    if len(parts) < 2:
        return parts[0] if parts else NO_LINES
    timestamps = parts[0].timestamps.copy()
    for part in parts[1:]:
        timestamps += part.timestamps[1:] if part.continues else part.timestamps
    return Lines(b"".join(part.text for part in parts), timestamps, parts[0].continues)


@dataclass(frozen=True)
class Passage:
    """Consecutive lines together with the line number of the first."""

    number: int  # of the first, counted from 1
    lines: Lines

    def picked(self, stretches: Sequence[tuple[int, int]]) -> Iterator["Passage"]:
        """The lines from each start index up to its end."""
        lines = self.lines
        texts = lines.each() if stretches else []
        for start, end in stretches:
            text = b"\n".join(texts[start:end]) + (b"" if end == len(texts) and lines.unfinished else b"\n")
            yield Passage(self.number + start, Lines(text, lines.timestamps[start:end], lines.continues and start == 0))


class _Codecs(threading.local):
    """A zstd context is costly to make and must not be shared between threads."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self.decompressor = zstandard.ZstdDecompressor()


_codecs = _Codecs()


def encode(lines: Lines, position: int, lines_before: int) -> Block:
    timestamps = lines.timestamps
    flags = _CONTINUES if lines.continues else 0
    header = _HEADER.pack(
        _SIGNATURE, FORMAT_VERSION, flags, position, lines_before, len(lines.text), len(timestamps), timestamps[0]
    )
    index = header + _pack_deltas(timestamps)
    text = _codecs.compressor.compress(lines.text)
    checksum = _CRC.pack(zlib.crc32(text, zlib.crc32(index)))
    data = b"".join((_FRAME.pack(_SKIPPABLE_MAGIC, len(index) + _CRC.size), index, checksum, text))
    return Block(Span(position, len(lines.text), lines_before, lines.begun, min(timestamps), max(timestamps)), data)


def decode(block: Block) -> Lines:
    text, timestamps, goes_on = decode_parts(block)
    return Lines(text, timestamps.tolist(), goes_on)


def decode_parts(block: Block) -> tuple[bytes, "NDArray[np.int64]", bool]:
    """The fields of its `Lines`, with the timestamps in an array, which takes a fifth of a list's memory."""
    index, text = _open(block)
    return decompress(text, block.span.size), _timestamps(block, index), continues(block)


def decode_timestamps(block: Block) -> "NDArray[np.int64]":
    return _timestamps(block, _open(block)[0])


def _timestamps(block: Block, index: bytes) -> "NDArray[np.int64]":
    *_, count, first = _HEADER.unpack_from(index)
    if not 0 < count <= block.span.size:
        raise DamagedError("a block has more timestamps than text")
    return _unpack_deltas(index[_HEADER.size :], first, count)


def decode_text(block: Block) -> bytes:
    """The text alone, for a reader that has no use for timestamps."""
    return decompress(_open(block)[1], block.span.size)


def continues(block: Block) -> bool:
    """Whether the block's first line began in an earlier block. The block must have passed `check`."""
    return bool(_HEADER.unpack_from(block.data, _FRAME.size)[2] & _CONTINUES)


def split(data: bytes) -> Iterator[Block]:
    """Splits an object into its blocks without asking the database. Raises `DamagedError` at the first bad one."""
    while data:
        try:
            text_start = _FRAME.size + _FRAME.unpack_from(data)[1]
            _, _, _, position, lines_before, size, _, _ = _HEADER.unpack_from(data, _FRAME.size)
            # Only the end of the text's frame tells where the next block begins.
            frame = _codecs.decompressor.decompressobj()
            frame.decompress(data[text_start:])
        except (struct.error, zstandard.ZstdError):
            raise DamagedError("a block is cut short or does not decompress") from None
        own = data[: len(data) - len(frame.unused_data)]
        data = frame.unused_data
        _, timestamps, goes_on = decode_parts(Block(Span(position, size, lines_before, 0, 0, 0), own))
        yield Block(
            Span(position, size, lines_before, len(timestamps) - goes_on, int(timestamps.min()), int(timestamps.max())),
            own,
        )


def check(block: Block) -> None:
    _open(block)


def _open(block: Block) -> tuple[bytes, bytes]:
    data = block.data
    span = block.span
    if len(data) < _FRAME.size + _HEADER.size + _CRC.size:
        raise DamagedError("a block is cut short")
    magic, length = _FRAME.unpack_from(data)
    signature, version, _, position, lines_before, size, _, _ = _HEADER.unpack_from(data, _FRAME.size)
    if (magic, signature) != (_SKIPPABLE_MAGIC, _SIGNATURE):
        raise DamagedError("a block does not start with its signature")
    if version != FORMAT_VERSION:
        raise DamagedError(f"a block has format version {version}, which needs a newer archiver or is damage")
    end = _FRAME.size + length
    index = data[_FRAME.size : end - _CRC.size]
    checksum = data[end - _CRC.size : end]
    text = data[end:]
    if len(index) < _HEADER.size or checksum != _CRC.pack(zlib.crc32(text, zlib.crc32(index))):
        raise DamagedError("a block fails its checksum")
    if (position, lines_before, size) != (span.position, span.lines_before, span.size):
        raise DamagedError("a block is not the one that the database lists at its place")
    return index, text


def compress(text: bytes) -> bytes:
    """Compresses text to keep in memory.

    The result is copied, because zstandard allocates as much as the input's size.
    """
    return bytes(memoryview(_codecs.compressor.compress(text)))


def decompress(frame: bytes, size: int) -> bytes:
    try:
        if zstandard.frame_content_size(frame) == size:
            return _codecs.decompressor.decompress(frame)
    except zstandard.ZstdError as error:
        raise DamagedError(f"a block does not decompress: {error}") from None
    raise DamagedError("a block has the wrong size")


def _pack_deltas(timestamps: list[int]) -> bytes:
    if len(timestamps) == 1:
        return b""
    words = struct.pack(f"<{len(timestamps) - 1}q", *map(sub, timestamps[1:], timestamps))
    # Byte planes put the deltas' high bytes, nearly all zero, side by side.
    planes = [words[n::8] for n in range(8)]
    if len(timestamps) < _FEW_LINES:
        return _codecs.compressor.compress(b"".join(planes))
    packer = _codecs.compressor.compressobj(len(words))
    # A flush gives each plane its own code table.
    packed = [packer.compress(plane) + packer.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK) for plane in planes]
    return b"".join(packed) + packer.flush()


def _unpack_deltas(packed: bytes, first: int, count: int) -> "NDArray[np.int64]":
    import numpy as np

    if count == 1:
        return np.array([first], _DELTA)
    planes = np.frombuffer(decompress(packed, 8 * (count - 1)), np.uint8).reshape(8, -1)
    return np.cumsum(np.concatenate(([first], np.frombuffer(planes.T.tobytes(), _DELTA))))
