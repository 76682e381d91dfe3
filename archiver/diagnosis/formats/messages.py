"""Finds where an error's message begins on a line, and which of the following lines belong to it."""

from collections.abc import Sequence

from archiver.diagnosis.formats.lines import TRACEBACK, Plain, is_progress
from archiver.diagnosis.patterns import Pattern
from archiver.times import SECOND

WRAPPED_BY_NEXT = "The above exception was the direct cause"
HANDLED_BY_NEXT = "During handling of the above exception"

_NAMED_CLASS = Pattern(
    r"(?:^|[^\w.$])((?:[\w$]+\.)*_?(?:[A-Z]\w*)?"
    r"(?:Error|Exception|ExceptionGroup|Interrupt|Exit)(?:\(\w+\))?(?:: |:?$))"
)
_ANY_CLASS = Pattern(r"^(?:[\w<>]+\.)*(?:_?[A-Z][A-Za-z0-9]*[a-z]\w*|error|timeout|gaierror)(?::|$)")
_A_NUMBER = Pattern(r"^[\s\d.e+%-]+$", r"^ *-?\d+\.\d+(?:[,;|%]| [|(-])")
_NEW_RECORD = Pattern(
    r"^\[?(?:\d{2,4}[-/]\d\d[-/]\d\d|\d\d:\d\d:\d\d|[IWEF]\d{3,4} |[IWEF] \w+\.c)",
    r"^\[?(?:INFO|WARN|WARNING|ERROR|DEBUG|CRITICAL)\b|^wandb: |^\{|^\+ |^time=|NCCL INFO |Warning: ",
    r"^(?:Killed|Aborted|Segmentation fault|Bus error|terminate called)|line \d+: +\d+ ",
)
_STACK = Pattern(r"^\s+(?:File \"|at [\w.$<]|\.\.\. \d+ more)|^frame #\d|^goroutine \d|^stack backtrace")
_GOES_ON = Pattern(r":\s*$|errors_impl|root error|Executor|SparkException|Stalled|stalled|lost communication")
_AT_ONCE = SECOND // 2
_FURTHEST, _MOST_KEPT = 150, 30  # lines; TensorFlow puts a stack between an error's name and its words


def class_in(text: str) -> str | None:
    """The text from the name of an error's class onwards, if it has one. A metric named `Error` is none."""
    found = _NAMED_CLASS.search(text)
    return text[found.start(1) :] if found and not _A_NUMBER.is_in(text[found.end(1) :]) else None


def exception_in(text: str) -> str | None:
    """The exception that a line inside a traceback names, if any. Other threads' lines may fall there too."""
    if text[:1].isspace():
        return None
    named = class_in(text)
    if _ANY_CLASS.is_in(text) and (named or not (is_progress(text) or text.startswith(("Warning", "Info", "Note")))):
        return text
    return named


def goes_on(text: str) -> bool:
    """Whether a message that begins like this says what is wrong only on its later lines."""
    return _GOES_ON.is_in(text)


def rest_of_message(lines: Sequence[Plain], index: int) -> list[Plain]:
    """The lines that go on with the message which begins at `index`, without any stack among them."""
    head = lines[index]
    is_long, in_stack = goes_on(head.text), False
    rest: list[Plain] = []
    for each in lines[index + 1 : index + _FURTHEST]:
        text = each.text
        if each.line.stamp > head.line.stamp + _AT_ONCE or len(rest) == _MOST_KEPT:
            break
        # A native library writes several lines at once, and only the first gets the rank's prefix.
        if each.writer != head.writer and not head.writer.startswith(each.writer):
            continue
        if not text.strip():
            if is_long:
                continue
            break
        if TRACEBACK in text or text.startswith((WRAPPED_BY_NEXT, HANDLED_BY_NEXT, "Caused by: ")):
            break
        if in_stack := (_STACK.is_in(text) or (in_stack and text.startswith(("    ", "\t")))):
            continue
        is_another_error = (named := class_in(text)) and len(named) == len(text) and (rest or not is_long)
        if is_another_error or _NEW_RECORD.is_in(text) or (is_progress(text) and not (is_long and not rest)):
            break
        rest.append(each)
    return rest
