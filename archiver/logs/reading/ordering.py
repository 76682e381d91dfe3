"""The one order of lines from several logs, which the merged log and the viewer's windows share.

A clock can be set back, so a line may have an earlier stamp than the line before it. Each log must still keep its own
order. So lines are ordered by their *merge time*: the newest stamp in their log up to and including them. Lines with
the same merge time come in the order of their logs. Neither depends on where a reader begins, or in which direction.
"""

from itertools import accumulate

import numpy as np


def merge_times(stamps: list[int], newest: int) -> list[int]:
    """The merge times of consecutive lines of one log. `newest` is the newest stamp of the lines before them."""
    if not stamps or (stamps[0] >= newest and stamps == sorted(stamps)):
        return stamps
    return list(accumulate(stamps, max, initial=newest))[1:]


def merged_order(times: list[int]) -> list[int]:
    """The indexes of lines in merged order. `times` has the merge times of one log, then of the next, and so on."""
    order: list[int] = np.argsort(np.fromiter(times, np.int64, len(times)), kind="stable").tolist()
    return order
