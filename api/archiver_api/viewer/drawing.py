"""Turns a window of stored lines into what a terminal would show of them.

What a line shows depends on its neighbours: an earlier one may have set a colour, and a later one may draw over it. So
each log's part of the window is played together with some lines on either side.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from rich.color import Color
from rich.style import Style

from archiver.logs.reading.fetching import Fetcher
from archiver.logs.reading.reader import LogReader, Selection
from archiver.logs.reading.windows import WindowLine
from archiver.model import Json
from archiver.model.log import Log, PodLog
from archiver.threads import map_ahead, stop_if_abandoned
from archiver_api.viewer.terminal import REACH, Span, Terminal

_LINES_BEFORE = 2000  # for all logs of a window together
_MEMORY = 16 << 20  # of raw text, likewise
_LONGEST_RAW, _LONGEST_SHOWN = 256 << 10, 8 << 10
# Each control takes some microseconds to play. The first limit is for a window, and the second is left to any line.
_MOST_CONTROLS, _FEWEST_CONTROLS = 300_000, 128
_RETURNS = re.compile(rb"\r\r+")
_AT_ONCE = 4
_CONTROLS = re.compile(rb"[\x1b\r\x08\x07]")
_SWITCHES = "bold", "dim", "italic", "underline"


@dataclass(frozen=True)
class Drawn:
    """What one stored line shows. Each of `styles` is a start, an end and a look, with places counted in UTF-16."""

    text: str
    is_cut: bool
    styles: Sequence[tuple[int, int, Json]] = ()


@dataclass
class Drawing:
    """What the lines of a window show, by log and number. Those that were drawn over are left out."""

    lines: dict[tuple[int, int], Drawn] = field(default_factory=dict)
    goes_up: bool = False  # the cursor went up, so lines before the window may show something else by now


def draw(fetcher: Fetcher, entries: Sequence[PodLog], window: Sequence[WindowLine]) -> Drawing:
    """Plays each log's lines of the window on a terminal of its own."""
    by_log = defaultdict(list)
    for line in window:
        by_log[line.log].append(line)

    def of_one(lines: list[WindowLine]) -> Drawing:
        return _draw_log(fetcher, entries[lines[0].log].log, lines, len(by_log))

    whole = Drawing()
    for part in map_ahead(of_one, by_log.values(), max(0, min(_AT_ONCE, len(by_log) - 1))):
        whole.lines |= part.lines
        whole.goes_up |= part.goes_up
    return whole


def _draw_log(fetcher: Fetcher, log: Log, lines: list[WindowLine], among: int) -> Drawing:
    first, last = lines[0].number, lines[-1].number
    start, end = max(1, first - max(REACH, _LINES_BEFORE // among)), min(log.lines, last + REACH)
    longest = min(_LONGEST_RAW, max(2048, _MEMORY // (among * (end - start + 1))))
    raw, cut = _raw_lines(fetcher, log, start, end, longest, _MOST_CONTROLS // among)
    stored = {(each.log, each.number): Drawn(each.text.decode(errors="replace"), each.is_cut) for each in lines}
    first_control = next((number for number, text in raw.items() if _CONTROLS.search(text)), None)
    if first_control is None:
        return Drawing(stored)
    begin = max(start, min(first, first_control - REACH))
    terminal = Terminal(at_start=begin == 1)
    for number in range(begin, end + 1):
        stop_if_abandoned()
        terminal.feed(number, raw.get(number, b"").decode(errors="replace"))
    shown, drawing = terminal.shown(first, last), Drawing(goes_up=terminal.has_gone_up)
    for line in lines:
        if line.is_lost or line.number not in raw:
            drawing.lines[line.log, line.number] = stored[line.log, line.number]
        elif line.number in shown:
            drawing.lines[line.log, line.number] = _drawn(shown[line.number], line.number in cut)
    return drawing


def _raw_lines(
    fetcher: Fetcher, log: Log, start: int, end: int, longest: int, most_controls: int
) -> tuple[dict[int, bytes], set[int]]:
    """The lines by their numbers, and which were cut. A long line that redraws itself loses its start instead."""
    raw: dict[int, bytes] = {}
    cut: set[int] = set()

    def keep(number: int, text: bytes, length: int) -> None:
        if len(text) > length and (redraw := text.find(b"\r", -length, -length // 8)) >= 0:
            text = text[redraw:]
            cut.discard(number)
        elif len(text) > length:
            text = text[:length]
            cut.add(number)
        raw[number] = text

    reader = LogReader(fetcher, Selection(from_line=start, limit=end - start + 1), on_hole=lambda _: None)
    for passage in reader.passages(log):
        if not passage.lines:
            continue
        if passage.number > end:
            break
        for number, part in enumerate(passage.lines.each(), passage.number):
            text = raw.get(number, b"") + part
            keep(number, _RETURNS.sub(b"\r", text) if b"\r\r" in text else text, longest)
    if sum(map(_count_controls, raw.values())) > most_controls:
        for number in raw:
            while _count_controls(raw[number]) > max(_FEWEST_CONTROLS, most_controls // len(raw)):
                keep(number, raw[number], len(raw[number]) // 2)
    return raw, cut


def _count_controls(text: bytes) -> int:
    return len(text) - len(text.translate(None, b"\x1b\r\x08\x07"))


def _drawn(spans: list[Span], is_cut: bool) -> Drawn:
    texts, styles, room, place = [], [], _LONGEST_SHOWN, 0
    for text, style in spans:
        kept = text[: max(0, room)]
        room -= len(text)
        end = place + len(kept.encode("utf-16-le")) // 2
        if kept and (look := _look(style)):
            styles.append((place, end, look))
        texts.append(kept)
        place = end
    return Drawn("".join(texts), is_cut or room < 0, styles)


def _look(style: Style) -> Json:
    look: Json = {name: True for name in _SWITCHES if getattr(style, name)}
    colours = {"colour": style.color, "background": style.bgcolor}
    return look | {name: _colour(each) for name, each in colours.items() if each and not each.is_default}


def _colour(colour: Color) -> int | str:
    """One of the eight colours that the page's theme defines, or else `#rrggbb`."""
    return colour.number % 8 if colour.number is not None and colour.number < 16 else colour.get_truecolor().hex
