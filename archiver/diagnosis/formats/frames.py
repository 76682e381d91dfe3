"""Takes away what is drawn around a traceback, so that every traceback reads like Python's own."""

from archiver.diagnosis.formats.lines import TRACEBACK
from archiver.diagnosis.patterns import Pattern

MEMBER = "<a member of the group>"  # stands for the rule that Python draws above each member of an exception group

_RICH_FRAME = Pattern(r"^│ (\S+):(\d+) +in +(\S+)")
_GROUP_RULE = Pattern(r"^ *(?:\+-)?\+-{10,}( (?:\d+|\.\.\.) -+)?$")
_GROUP_MARGIN = Pattern(r"^ *[|+](?: |$)")
_LOG_LEAD = Pattern(r"\d.*[\]|:-] $")
_ZEROS = str.maketrans("123456789", "0" * 9)


class Unframer:
    """Follows one writer's lines through Rich's boxes, the margins of exception groups and a logger's lead."""

    def __init__(self) -> None:
        self._lead = ""  # what a logger puts before each line of a traceback, with every digit as 0
        self._indent = 0  # of a box, which Rich's log handler draws in the column of its messages
        self._in_group = False

    def plain(self, text: str) -> str:
        if TRACEBACK in text:
            self._note_start(text)
        if self._lead and text[: len(self._lead)].translate(_ZEROS).rstrip() == self._lead.rstrip():
            text = text[len(self._lead) :]
        if self._indent:
            self._indent *= not text[: self._indent].strip()
            text = text[self._indent :]
        if text.startswith(("│", "╰", "╭")) and TRACEBACK not in text:
            frame = _RICH_FRAME.search(text)
            return f'  File "{frame[1]}", line {frame[2]}, in {frame[3]}' if frame else "    │"
        return self._without_margin(text) if self._in_group else text

    def _note_start(self, text: str) -> None:
        before = text.partition(TRACEBACK)[0]
        self._in_group |= before.endswith("Exception Group ")
        if "╭" in before:
            margin = before.partition("╭")[0]
            self._indent = 0 if margin.strip() else len(margin)
        elif _LOG_LEAD.is_in(before):
            self._lead = before.translate(_ZEROS)

    def _without_margin(self, text: str) -> str:
        if rule := _GROUP_RULE.search(text):
            return MEMBER if rule[1] else ""
        if margin := _GROUP_MARGIN.search(text):
            return text[margin.end() :]
        self._in_group = False
        return text
