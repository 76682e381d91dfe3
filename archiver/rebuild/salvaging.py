"""Compares the storage's objects with those that the records list, and brings back the text of the others."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from archiver.capture.delivery.anchors import DISORDER, Trail
from archiver.capture.delivery.writer import size_on_node
from archiver.catalog import Database
from archiver.catalog.ingest import lost_blocks, restoring, salvaged
from archiver.catalog.query.blocks import in_object, spans
from archiver.errors import DamagedError, ObjectRefusedError, RejectedError
from archiver.logs import block
from archiver.logs.layout import fetch, key_in, log_of_object
from archiver.logs.reading.fetching import Fetcher
from archiver.model.log import Anchor, Block, Cursor, Span
from archiver.model.record import IndexedBlock, LogName
from archiver.objects import Listed, Storage
from archiver.rebuild import joining
from archiver.rebuild.inventory import Keys
from archiver.rebuild.report import Report

_BATCH = 500


class Salvager:
    """Reads only the objects that no record lists, one at a time."""

    def __init__(self, database: Database, storage: Storage, report: Report) -> None:
        self._database, self._storage, self._report = database, storage, report

    def salvage(self, keys: Keys) -> None:
        for name, group in groupby(self._unlisted(keys), key=lambda each: log_of_object(each.key)):
            assert name is not None
            lengths = dict(group)
            if restoring.removed_among(self._database, [name.pod_uid]):
                restoring.leave_to_sweep(self._database, lengths)
                continue
            try:
                self._extend(name, lengths)
            except ObjectRefusedError as error:
                self._report.refusal(error)
            except RejectedError as error:
                self._report.fault("object", min(lengths), f"the database refuses it: {error}")
        self._report.require_no_refusals()
        for log in salvaged.unsettled_logs(self._database):
            index = spans(self._database, log.id)
            last, cursor = (index[-1], self._cursor(log.id, index)) if index else (None, Cursor())
            salvaged.settle(self._database, log.id, joining.settled(log.state, last, cursor))
            self._report.salvaged_logs += 1
            self._report.progress("logs settled", self._report.salvaged_logs, None)

    def _unlisted(self, keys: Keys) -> Iterator[Listed]:
        """On the way, it names the objects that a record lists and the storage lacks."""
        after = ""
        for batch in keys.in_batches(_BATCH, partial(self._report.progress, "objects")):
            yield from self._compare(batch, after, batch[-1].key)
            after = batch[-1].key
        self._compare([], after, None)

    def _compare(self, stored: Sequence[Listed], after: str, last: str | None) -> list[Listed]:
        lengths = dict(stored)
        for key, length in salvaged.listed_objects(self._database, after, last):
            if (found := lengths.pop(key, None)) != length:
                cause = "it is missing" if found is None else f"it has {found} bytes, where its record says {length}"
                self._report.fault("object", key, cause)
                if stored_blocks := in_object(self._database, key):
                    cut = [each.span.position for each in stored_blocks if each.offset + each.length > (found or 0)]
                    lost_blocks.mark(self._database, stored_blocks, cut)
        return [Listed(*each) for each in lengths.items()]

    def _extend(self, name: LogName, lengths: dict[str, int]) -> None:
        found = [each for key in lengths for each in self._blocks_in(key)]
        if not (joined := joining.join(salvaged.sealed_end(self._database, name), found)):
            return
        # The catalog needs a block for every byte. One that cannot be read is served as any damaged block is.
        folder = min(lengths).rpartition("/")[0]
        index = [
            IndexedBlock(each, key_in(folder, each.position, "lost"), 0, 1) if isinstance(each, Span) else each
            for each in joined
        ]
        holes = [each for each in joined if isinstance(each, Span)]
        for hole in holes:
            self._report.fault("log", folder, f"no object has its {hole.size} bytes from byte {hole.position}")
        used = {each.key: lengths.get(each.key, each.length) for each in index}
        salvaged.add_text(self._database, name, used, index, [joining.gap_for(hole) for hole in holes])

    def _blocks_in(self, key: str) -> Iterator[IndexedBlock]:
        offset = 0
        try:
            if not (data := fetch(self._storage, key)):
                raise DamagedError("it is empty")
            for each in block.split(data):
                yield IndexedBlock(each.span, key, offset, len(each.data))
                offset += len(each.data)
        except DamagedError as error:
            self._report.fault("object", key, error)

    def _cursor(self, log_id: int, index: Sequence[Span]) -> Cursor:
        """Where a follower would go on. It takes the log for one file, and notes a gap if that has been rotated."""
        last, fetcher, trail, open_line = index[-1], Fetcher(self._database, self._storage), Trail(), None
        # The anchor needs the last line from its start, and the lines before it that may have its stamp.
        begun = [span for span in index if span.line_count] or [last]
        first = next((span for span in begun if span.max_stamp >= last.max_stamp - DISORDER), begun[-1])
        for each in fetcher.forward(log_id, first.position, last.end):
            if isinstance(each, Block):
                trail.add(lines := block.decode(each))
                open_line = lines.stamps[-1] if lines.unfinished else None
        # If the end cannot be read, this matches no line. So only what is stamped later is stored, after a gap.
        anchor = trail.anchor() if isinstance(each, Block) else None
        size = size_on_node(last.end, last.lines_before + last.line_count)
        return Cursor(index[0].min_stamp, size, anchor or Anchor(last.max_stamp, 1, 1, 0), open_line=open_line)
