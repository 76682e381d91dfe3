"""Plays a log's lines as a terminal would, to find what stays on the screen and in which colours.

A terminal emulator does not fit here: it has a fixed width, and forgets from which stored line a row came. So Rich
decodes the colours, and this module moves the cursor. Each row is shown with the last stored line that reached it.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby

from rich.ansi import AnsiDecoder
from rich.style import Style

REACH = 64  # the screen's height: the cursor cannot go back to a row above these
_WIDEST_JUMP = 500  # a move to the right stops at this column, so that a few bytes cannot make a huge row
_PLAIN = Style.null()
_CONTROL = re.compile(
    r"(\r++|\x08++|\x07++|\x1b(?:\[[0-?]*+[ -/]*+[@-~]?|\][^\x07\x1b\r]{0,2048}+(?:\x07|\x1b\\)?|[ -/]*+[0-~]?))"
)
_COMMAND = re.compile(r"\x1b\[([0-9;:]{0,64})([A-GJKm])")

Span = tuple[str, Style]


@dataclass
class _Row:
    line: int
    characters: list[str] = field(default_factory=list)
    styles: list[Style] = field(default_factory=list)
    is_redrawn: bool = False

    def write(self, column: int, text: str, style: Style) -> None:
        self.is_redrawn |= column < len(self.characters)
        missing = column - len(self.characters)
        self.characters += " " * missing
        self.styles += [_PLAIN] * missing
        self.characters[column : column + len(text)] = text
        self.styles[column : column + len(text)] = [style] * len(text)

    def erase_from(self, column: int) -> None:
        del self.characters[column:], self.styles[column:]

    def text(self) -> str:
        text = "".join(self.characters)
        return text.rstrip(" ") if self.is_redrawn else text  # bars wipe themselves out with spaces

    def spans(self) -> list[Span]:
        text, spans, start = self.text(), [], 0
        for style, same in groupby(self.styles[: len(text)]):
            end = start + len(list(same))
            spans.append((text[start:end], style))
            start = end
        return spans


class Terminal:
    """Is fed the lines of one log in their order, and then tells what each of them leaves on the screen."""

    def __init__(self, at_start: bool) -> None:
        """Unless it begins `at_start` of the log, there are rows above the first whose text is not known."""
        self._rows: list[_Row] = []
        self._row = self._column = self._line = 0
        self._unknown_above = 0 if at_start else REACH
        self._style = _PLAIN
        self.has_gone_up = False

    def feed(self, number: int, text: str) -> None:
        """Plays one stored line, which is given without its newline."""
        self._line = number
        self._go_to(self._row)
        for index, part in enumerate(_CONTROL.split(text)):
            if index % 2:
                self._obey(part)
            elif part:
                self._rows[self._row].write(self._column, part, self._style)
                self._column += len(part)
        self._row, self._column = self._row + 1, 0

    def shown(self, first: int, last: int) -> dict[int, list[Span]]:
        """The rows of the lines with these numbers, joined by newlines. A line that was drawn over has no entry."""
        end = len(self._rows)
        while end > self._row and not self._rows[end - 1].text():
            end -= 1
        lines: dict[int, list[Span]] = {}
        for row in self._rows[:end]:
            if row.line in lines:
                lines[row.line] += [("\n", _PLAIN), *row.spans()]
            elif first <= row.line <= last:
                lines[row.line] = row.spans()
        return lines

    def _go_to(self, row: int) -> None:
        """The rows from there down now belong to the present line, so lines keep the order of the screen."""
        row = max(row, len(self._rows) - REACH, -self._unknown_above)
        if row < 0:
            self._rows[:0] = [_Row(self._line) for _ in range(-row)]
            self._unknown_above, row = self._unknown_above + row, 0
        self._rows += [_Row(self._line) for _ in range(row + 1 - len(self._rows))]
        self._row = row
        for each in self._rows[row:]:
            each.line = self._line

    def _obey(self, control: str) -> None:
        if control[0] == "\r":
            self._column = 0
        elif control[0] == "\b":
            self._column = max(0, self._column - len(control))
        elif command := _COMMAND.fullmatch(control):
            given, letter = command.groups()
            number = int(given) if given.isdigit() else 0
            if letter == "m":
                self._style = _restyled(self._style, given)
            elif letter in "JK":
                self._erase(letter, number)
            else:
                self._move(letter, number or 1)

    def _move(self, letter: str, count: int) -> None:
        if letter in "AF":
            self.has_gone_up = True
            self._go_to(self._row - count)
        elif letter in "BE":
            self._go_to(min(self._row + count, len(self._rows)))
        columns = {"C": self._column + count, "D": self._column - count, "G": count - 1, "E": 0, "F": 0}
        self._column = max(0, min(columns.get(letter, self._column), max(self._column, _WIDEST_JUMP)))

    def _erase(self, letter: str, mode: int) -> None:
        """Clearing the whole screen is not obeyed, as a terminal keeps those rows in its scrollback."""
        row = self._rows[self._row]
        if mode == 0:
            row.erase_from(self._column)
            if letter == "J":
                del self._rows[self._row + 1 :]
        elif letter == "K" and mode == 1:
            row.write(0, " " * (self._column + 1), _PLAIN)
        elif letter == "K":
            row.erase_from(0)


@lru_cache(1024)
def _restyled(style: Style, codes: str) -> Style:
    decoder = AnsiDecoder()
    decoder.style = style
    decoder.decode_line(f"\x1b[{re.sub(':+', ';', codes) or 0}m")
    return decoder.style
