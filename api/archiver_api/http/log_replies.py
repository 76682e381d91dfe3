"""Turns a pod's log or a merged one into a streamed reply, for whichever route was asked."""

from archiver.logs.reading.following import LogText, Source
from archiver.logs.reading.rendering import Form
from archiver_api.context import Archive
from archiver_api.http.streaming import Stream


def log_reply(archive: Archive, text: LogText, most_bytes: int | None = None) -> Stream:
    def content(memory: int) -> Source:
        source = text.source(archive.live_logs, memory)
        return _at_most(most_bytes, source) if most_bytes else source

    lane = archive.budget.lane(follows=text.follows, searches=text.reading.selection.grep is not None)
    media_type = "application/x-ndjson" if text.reading.form is Form.JSON else "text/plain"
    headers = {"Log-Completeness": completeness} if (completeness := text.completeness) else {}
    return Stream(archive, lane, content, media_type, headers, text.losses, aborts_on_loss=True)


def _at_most(size: int, source: Source) -> Source:
    for data in source:
        if callable(data):
            yield data
            continue
        yield data[:size]
        if (size := size - len(data)) <= 0:
            return
