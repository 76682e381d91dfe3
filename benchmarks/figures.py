"""Gathers each run's results, and gives their medians with the lowest and the highest."""

import sys
from collections import defaultdict
from statistics import median


def _number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _spread(values):
    return f"{_number(median(values))} ({_number(min(values))} to {_number(max(values))})"


def _table(headings, rows):
    lines = [f"| {' | '.join(row)} |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]]) if rows else ""


class Figures:
    def __init__(self):
        self._pairs, self._values = defaultdict(list), defaultdict(list)

    def ratio(self, work, beside, ours, theirs, unit, target=None):
        """Both sides come from the same run."""
        print(f"  {work}: {_number(ours)} {unit} beside {_number(theirs)} ({beside})", file=sys.stderr)
        self._pairs[work, beside, unit, target].append((ours, theirs))

    def value(self, name, value, unit):
        print(f"  {name}: {_number(value)} {unit}", file=sys.stderr)
        self._values[name, unit].append(value)

    def report(self):
        ratios = []
        for (work, beside, unit, target), pairs in self._pairs.items():
            each = [ours / theirs for ours, theirs in pairs]
            sides = [f"{_number(median(side))} {unit}" for side in zip(*pairs, strict=True)]
            goal = f"{target}{', missed' * (median(each) > target)}" if target else ""
            ratios.append([work, beside, *sides, _spread(each), goal])
        values = [[name, f"{_spread(each)} {unit}"] for (name, unit), each in self._values.items()]
        tables = (
            _table(["Work", "Beside", "Ours", "Theirs", "Ratio", "Target"], ratios),
            _table(["Figure", "Value"], values),
        )
        return "\n\n".join(filter(None, tables))
