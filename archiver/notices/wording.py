"""Words a notice for a chat. It quotes other people's text, which must not mention anyone or pose as a link."""

import html
import re
from urllib.parse import urlencode

from archiver.diagnosis import Cause, Diagnosis, WarningKind
from archiver.model.notice import NoticeType
from archiver.model.run import DEFAULT_CLUSTER, Run

_CONTROLS = re.compile("[\\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
# Mattermost reads `@channel` and Markdown's `[words](address)` in plain text, and has no escape for the first.
_MARKUP = re.compile(r"@|\](?=[(\[:])")
_ZERO_WIDTH_SPACE = "\u200b"


def link_to(run: Run, viewer: str) -> str:
    return f"{viewer}/?{urlencode({'experiment': run.name, 'namespace': run.namespace, 'run': run.number})}"


def text_of(kind: NoticeType, run: Run, found: Diagnosis, link: str) -> str:
    """What happened on one line, and the link on a second, since a chat shows no other field of a notice."""
    cluster = "" if run.cluster == DEFAULT_CLUSTER else f" in {run.cluster}"
    sentence = f"{run.namespace}/{run.name} run {run.number}{cluster} {kind.removeprefix('run.')}"
    if kind is NoticeType.STALLED:
        details = [each.text for each in found.warnings if each.kind is WarningKind.STALLED]
    elif found.cause is Cause.NONE:
        details = [each.text for each in found.warnings]
    else:
        details = [found.summary, *([found.advice] if found.advice else [])]
    if details:
        sentence += ": " + ". ".join([*(each.rstrip(".") for each in details[:-1]), details[-1]])
    return f"{escaped(sentence)}\n{html.escape(link, quote=False)}"


def escaped(text: str) -> str:
    """One line that Slack and Mattermost show as text."""
    inert = _MARKUP.sub(lambda found: found[0] + _ZERO_WIDTH_SPACE, _CONTROLS.sub(" ", text))
    return html.escape(inert, quote=False)
