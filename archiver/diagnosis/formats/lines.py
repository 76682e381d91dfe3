"""Defines a log's lines, as they are stored and as they read once their wrapping is gone."""

from dataclasses import dataclass

from archiver.diagnosis.patterns import Pattern
from archiver.masking.quotations import IN_A_SECRET

TRACEBACK = "Traceback (most recent call last)"
_LONGEST_LINE = 4000
_LONGEST_WORD = 100
_PROGRESS = Pattern(
    r"(?i:\b(epoch|step|iter|iteration|batch|round|tick|trial|update|global_step)s?\b[^\w\n]{0,8}\d|loss\W{1,3}\d)",
    r"\d ?(it/s|s/it|m?s/step)|\d%\||^\[\d+\]\s+[\w']+[- ][\w-]+: ?\d",
    r"Finished task \d|Job \d+ finished",
)
_MISHAP = Pattern(r"Error|Exception|\b(ERROR|WARN|WARNING|FATAL)\b|(?i:\b(failed|stopping|terminating)\b)|^wandb: ")


@dataclass(frozen=True, slots=True)
class Line:
    """Holds one cleaned line of a log, with its number and its stamp."""

    number: int
    stamp: int
    text: str


@dataclass(frozen=True, slots=True)
class Process:
    """Holds what a log says of who a process is. Any part may be missing."""

    host: str | None = None  # a pod's name or address, or a node's name
    rank: int | None = None  # the global rank
    role: str | None = None  # with `index`, a task of TensorFlow or JAX, or an executor of Spark
    index: int | None = None


UNNAMED = Process()
SEVERAL_HOSTS = "*"  # the host of an error that is printed once for all the processes that had it


@dataclass(frozen=True, slots=True)
class Plain:
    """Holds what one process printed on one line, without prefixes, boxes or JSON around it."""

    line: Line  # what to quote
    text: str
    writer: str = ""  # the prefix, which tells the processes that share a log apart
    process: Process = UNNAMED


def clipped(text: str) -> str:
    """Keeps both ends of a very long line, since an error may be glued to the end of a progress bar."""
    half = _LONGEST_LINE // 2
    return text if len(text) <= _LONGEST_LINE else f"{start_of(text, half)} ... {_end_of(text, half)}"


def start_of(text: str, length: int) -> str:
    """Never cuts inside what may be a secret. Quotes are masked later, and half a secret would not be recognised."""
    if len(text) <= length:
        return text
    space = text.rfind(" ", max(1, length - _LONGEST_WORD), length + 1)
    if space > 0:
        return text[:space]
    start = text[:length]
    return start.rstrip(IN_A_SECRET) if text[length] in IN_A_SECRET else start


def _end_of(text: str, length: int) -> str:
    return start_of(text[: -2 * length : -1], length)[::-1]


def is_progress(text: str) -> bool:
    """Whether the line shows that the work goes on. One that says at which step it failed does not."""
    return _PROGRESS.is_in(text) and not _MISHAP.is_in(text)
