"""Finds the errors in the last lines of a log. Several ranks may write to it at once, each with its prefix."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import islice, takewhile

from archiver.diagnosis.rules import messages
from archiver.diagnosis.rules.messages import OF_PEERS, Kind
from archiver.times import SECOND

_PREFIX = re.compile(r"(?:\[(?:rank|default)\d+\]: ?|\[\d+(?:,\d+)?\]<std\w+>: ?|\(\w+ pid=\d+[^)]{0,40}\) )+")
_BAR = re.compile(r"[^|]{0,200}%\|[^|]*+\|[^\]]*+\]")
_NUMBER = re.compile(r"[\s\d.e+%-]+")
_TRACEBACK = "Traceback (most recent call last)"
_FRAME = re.compile(r'[\s|]+File "(?P<file>[^"]*)", line \d+, in (?P<function>\S+)')
_ANY_CLASS = re.compile(r"[\s|]*(?:[\w<>]++\.)*+(?:_?[A-Z][A-Za-z0-9]*[a-z]\w*+|error|timeout|gaierror)(?::|$)")
_ERROR_CLASS = re.compile(
    r"(?<![\w.$])(?:[\w$]++\.)*+_?(?=[A-Z])\w{0,80}(?:Error|Exception|Interrupt|Exit)(?::(?= |$)|$)"
)
_LINKS = {"The above exception was the direct cause": True, "During handling of the above exception": False}
_GOES_ON = re.compile(r"Dist\w+Error|NCCL error|errors_impl|XGBoostError|Py4J|SparkException|XlaRuntime|:\s*$")
_WRAPS = re.compile(r"Py4JJavaError|ProcessRaisedException|PythonException|RayTaskError")
_OUTERMOST = ("<module>", "_run_module_as_main")
_IN_A_COLLECTIVE = ("/torch/distributed/", "/xgboost/collective", "/horovod/")
_AT_ONCE = SECOND // 2


@dataclass(frozen=True)
class Line:
    """Holds one cleaned line of a log, with its number and its stamp."""

    number: int
    stamp: int
    text: str


class Weight(Enum):
    """Says how likely it is that an error ended its process."""

    MENTION = auto()
    CAUGHT = auto()  # a traceback that a handler may have printed
    FATAL = auto()


@dataclass(frozen=True)
class Sign:
    """Describes one error that was found in a log."""

    kind: Kind
    weight: Weight
    line: Line
    words: str  # the line without its prefix, or a progress bar before it
    writer: str  # the prefix, which tells the ranks that share a log apart
    began: int
    signal: int | None = None
    detail: Sequence[Line] = ()  # the frame that raised it, or the error that it wraps


@dataclass
class _Traceback:
    began: int
    ignored: bool
    link: bool | None  # it is chained to the sign before it: as its wrapper, or as an error in its handler
    frames: list[tuple[Line, re.Match[str]]] = field(default_factory=list)


class ErrorFinder:
    """Sorts a log's last lines into `signs` of errors and `ordinary` lines, following each writer's tracebacks."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines
        self._open: dict[str, _Traceback] = {}
        self._links: dict[str, bool] = {}
        self._newest: dict[str, int] = {}  # each writer's last exception, as an index of `signs`
        self.signs: list[Sign] = []
        self.ordinary: list[Line] = []
        for index in range(len(lines)):
            self._read(index)

    def _read(self, index: int) -> None:
        line = self._lines[index]
        writer, text = _split(line.text)
        traceback = self._open.get(writer)
        if _TRACEBACK in text:
            ignored = index > 0 and "Exception ignored" in self._lines[index - 1].text
            wrapped = text.startswith(("Original ", "Caused by: ")) or self._is_announced(line, writer)
            link = True if wrapped else self._links.pop(writer, None)
            self._open[writer] = _Traceback(line.stamp, ignored, link)
        elif traceback and (frame := _FRAME.match(text)):
            traceback.frames.append((line, frame))
        elif traceback and (words := _exception_in(text)):
            del self._open[writer]
            if not traceback.ignored:
                self._add_exception(index, writer, words, traceback)
        elif text.startswith(tuple(_LINKS)):
            self._links[writer] = next(wraps for start, wraps in _LINKS.items() if text.startswith(start))
        elif text[:1].isspace() and "what():" not in text:
            pass
        elif not (messages.is_noteworthy(text) and self._add_message(index, writer, text)) and text:
            self.ordinary.append(line)

    def _add_exception(self, index: int, writer: str, words: str, traceback: _Traceback) -> None:
        frames, kind = traceback.frames, self._kind(index, writer, words)
        if kind is Kind.NETWORK and frames and any(part in frames[-1][1]["file"] for part in _IN_A_COLLECTIVE):
            kind = Kind.LOST
        weight = Weight.FATAL if frames and frames[0][1]["function"] in _OUTERMOST else Weight.CAUGHT
        own = [line for line, frame in frames if "-packages/" not in frame["file"] and "/lib/" not in frame["file"]]
        number = messages.signal_in(words)
        sign = Sign(kind, weight, self._lines[index], words, writer, traceback.began, detail=own[-1:])
        self._add(replace(sign, kind=Kind.KILLED, signal=number) if number else sign, traceback.link)

    def _add(self, sign: Sign, link: bool | None) -> None:
        place = self._newest.get(sign.writer)
        if link is None or place is None:
            self._newest[sign.writer] = len(self.signs)
            self.signs.append(sign)
            return
        first = self.signs[place]
        weight = Weight.FATAL if Weight.FATAL in (first.weight, sign.weight) else first.weight
        if link and sign.kind in OF_PEERS and first.kind is not Kind.GPU_MEMORY:
            chosen = sign  # the library knows best what its own low-level error meant
        elif first.kind is sign.kind is Kind.RAISED:
            chosen = replace(sign, detail=[*sign.detail, first.line])
        else:
            chosen = sign if first.kind in (Kind.RELAYED, Kind.NETWORK) and sign.kind is not Kind.RAISED else first
        self.signs[place] = replace(chosen, weight=weight, began=first.began)

    def _add_message(self, index: int, writer: str, text: str) -> bool:
        line = self._lines[index]
        sign = Sign(Kind.RAISED, Weight.MENTION, line, text.strip(), writer, line.stamp)
        if number := messages.signal_in(text):
            self.signs.append(replace(sign, kind=Kind.KILLED, weight=Weight.FATAL, signal=number))
        elif messages.is_fatal(text):
            words = sign.words.removeprefix("what():").removeprefix('Exception in thread "main"').strip()
            self._add(replace(sign, kind=self._kind(index, writer, text), weight=Weight.FATAL, words=words), None)
        elif (found := _ERROR_CLASS.search(text)) and not _NUMBER.fullmatch(text, found.end()):  # not a metric
            following = self._lines[index + 1].text if index + 1 < len(self._lines) else ""
            weight = Weight.CAUGHT if following.startswith("\tat ") else Weight.MENTION
            sign = replace(sign, kind=self._kind(index, writer, text), weight=weight, words=text[found.start() :])
            if text.startswith("Caused by: ") or (text.startswith(": ") and self._is_announced(line, writer)):
                self._add(sign, False)
            elif weight is Weight.CAUGHT:
                self._add(sign, None)
            else:
                self.signs.append(sign)
        elif kind := messages.kind_of_line(text):
            self.signs.append(replace(sign, kind=kind))
        else:
            return False
        return True

    def _is_announced(self, line: Line, writer: str) -> bool:
        """Whether an exception just before this line says that its message is another's traceback."""
        last = self.signs[self._newest[writer]] if writer in self._newest else None
        return last is not None and line.number - last.line.number <= 4 and bool(_WRAPS.search(last.words))

    def _kind(self, index: int, writer: str, text: str) -> Kind:
        """Some errors say what they are about only on their later lines."""
        if _GOES_ON.search(text):
            end = self._lines[index].stamp + _AT_ONCE
            later = takewhile(
                lambda line: line.stamp <= end and _TRACEBACK not in line.text, self._lines[index + 1 : index + 60]
            )
            own = (rest for prefix, rest in (_split(line.text) for line in later) if prefix in (writer, ""))
            text = " ".join([text, *islice(own, 30)])
        return messages.kind_of_error(text)


def _split(text: str) -> tuple[str, str]:
    """Splits a line into its writer's prefix and the rest, and drops a progress bar that they are glued to."""
    if "%|" in text and (bar := _BAR.match(text)):
        text = text[bar.end() :] if text[bar.end() :].strip() else text.lstrip()
    found = _PREFIX.match(text) or (_PREFIX.search(text) if _TRACEBACK in text else None)
    return (found[0].rstrip(), text[found.end() :]) if found else ("", text)


def _exception_in(text: str) -> str | None:
    """The exception that a line inside a traceback names, if any. Other threads' lines may fall there too."""
    if text[:1].isspace() and not text.lstrip().startswith("| "):
        return None
    found = _ERROR_CLASS.search(text)
    if _ANY_CLASS.match(text) and ((found and found.start() < 8) or not messages.is_progress(text)):
        return text.lstrip(" |") if found or not text.startswith(("Warning", "Info", "Note")) else None
    return text[found.start() :] if found else None
