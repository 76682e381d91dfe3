"""Marks the blocks that a reader has found missing or damaged, so that their log and their run read `partial`.

The mark goes again once a reader finds the block sound, as after a restore from a backup.
"""

from collections.abc import Collection, Iterable, Sequence

import sqlalchemy as sa

from archiver.catalog.database import Database
from archiver.catalog.ingest.news import News
from archiver.catalog.ingest.summary import take_in
from archiver.catalog.rows import GAPS, columns
from archiver.catalog.tables import blocks, logs, objects, pods
from archiver.model.log import Gap, GapReason, Span, StoredBlock


def mark(database: Database, checked: Sequence[StoredBlock], lost: Collection[int]) -> None:
    """Takes blocks of one log that are all young or in one object, and the positions of those that are lost."""
    log_id, key = checked[0].log_id, checked[0].key
    own = blocks.c.log_id == log_id
    # A block that has been sealed meanwhile is no longer the one that was checked.
    its_object = sa.select(objects.c.id).filter_by(key=key).scalar_subquery()
    in_place = blocks.c.object_id == its_object if key else blocks.c.object_id.is_(None)
    with database.writing() as connection:
        its_run = sa.select(pods.c.experiment_id).join(logs).where(logs.c.id == log_id)
        if (run_id := connection.scalar(its_run.with_for_update(of=logs, key_share=True))) is None:
            return
        flags = [{"start": block.span.position, "lost": block.span.position in lost} for block in checked]
        connection.execute(blocks.update().where(own, in_place, blocks.c.position == sa.bindparam("start")), flags)
        marked = sa.select(*columns(Span, blocks)).where(own, blocks.c.lost).order_by(blocks.c.position)
        gaps = _gaps(Span(*row) for row in connection.execute(marked))
        connection.execute(logs.update().filter_by(id=log_id), {"lost_gaps": GAPS.dump_python(gaps) or None})
        news = News()
        news[run_id].logs = True
        take_in(connection, news)


def _gaps(spans: Iterable[Span]) -> tuple[Gap, ...]:
    """One for each run of lost blocks."""
    gaps: list[Gap] = []
    end = None
    for span in spans:
        after_line, start = span.lines_before, span.min_stamp
        if span.position == end:
            before = gaps.pop()
            after_line, start = before.after_line, before.start or start
        gaps.append(Gap(after_line, start, span.max_stamp, GapReason.OBJECT_LOST, known_loss=True))
        end = span.end
    return tuple(gaps)
