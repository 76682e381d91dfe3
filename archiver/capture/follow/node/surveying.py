"""Finds a stored log's marks in the node's files, and takes the checksum of the files' text between them."""

import asyncio
import contextlib
import zlib
from collections import deque
from collections.abc import AsyncGenerator, Sequence
from itertools import pairwise

from archiver.capture.delivery.anchors import Seeker
from archiver.capture.follow.node.files import READ_ERRORS, NodeFile
from archiver.capture.follow.node.parser import RecordParser
from archiver.capture.follow.proof.facts import Sighting, Survey
from archiver.logs.lines import Lines
from archiver.model.log import Mark


async def survey(files: Sequence[NodeFile], marks: Sequence[Mark], has_the_start: bool) -> Survey:
    """`files` are oldest first, and stay unread. With `has_the_start`, the oldest is the log's first."""
    offsets = await _find(files, marks) | ({0: 0} if has_the_start else {})
    crcs = await _checksums(files, marks, offsets)
    sightings = (Sighting(offsets[n], crcs.get(n)) if n in offsets else None for n in range(len(marks)))
    return Survey(tuple(sightings), files[0].head)


async def _find(files: Sequence[NodeFile], marks: Sequence[Mark]) -> dict[int, int]:
    """The offsets of the marks that the files have, by each mark's index."""
    heads = [file.head for file in files]
    sought = {
        index: (heads.index(mark.file_head), Seeker(mark.anchor))
        for index, mark in enumerate(marks)
        if mark.anchor and mark.file_head is not None and heads.count(mark.file_head) == 1
    }
    offsets: dict[int, int] = {}
    starts: dict[int, int] = {}
    position = 0
    async with contextlib.aclosing(_text_of(files)) as text:
        async for number, lines in text:
            starts.setdefault(number, position)
            position += len(lines.text)
            for index, (its_file, seeker) in list(sought.items()):
                if its_file == number:
                    seeker.feed(lines)
                if seeker.found:
                    offsets[index] = starts[number] + seeker.skipped_size
                if seeker.done or its_file < number:
                    del sought[index]
            if not sought:
                break
    return offsets


async def _checksums(files: Sequence[NodeFile], marks: Sequence[Mark], offsets: dict[int, int]) -> dict[int, int]:
    """By the index of the mark at which each stretch ends."""
    neighbours = ((first, last) for first, last in pairwise(sorted(offsets)) if last == first + 1)
    left = deque(last for first, last in neighbours if offsets[first] <= offsets[last])
    crcs = {last: marks[last - 1].crc for last in left}
    position = 0
    async with contextlib.aclosing(_text_of(files)) as text:
        async for _, lines in text:
            for last in left:
                start, end = (max(0, offsets[index] - position) for index in (last - 1, last))
                crcs[last] = zlib.crc32(lines.text[start:end], crcs[last])
            position += len(lines.text)
            while left and offsets[left[0]] <= position:
                left.popleft()
            if not left:
                break
    return {last: crc for last, crc in crcs.items() if last not in left}


async def _text_of(files: Sequence[NodeFile]) -> AsyncGenerator[tuple[int, Lines]]:
    """Lines with their file's index. It stops at a hole or at damage, because no later offset would be true."""
    for number, file in enumerate(files):
        if file.follows_a_hole:
            return
        parser = RecordParser()
        with contextlib.closing(file.copy()) as copy:
            try:
                while data := copy.read():
                    for lines in parser.feed(data):
                        if lines is None:
                            return
                        yield number, lines
                    await asyncio.sleep(0)
            except READ_ERRORS:
                return
        if parser.in_record:
            return
