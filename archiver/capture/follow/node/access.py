"""Finds out whether an agent may read its node's log files. CRI-O's are only for root, and SELinux may forbid all."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

_SAMPLE = 50
_REFUSED = "Run the agent as root, and under SELinux with a type that may read there, such as spc_t"


class UnreadableFilesError(Exception):
    """Says why an agent cannot read a log. With `of_the_node`, it will not read the node's other logs either."""

    def __init__(self, problem: str, of_the_node: bool = True) -> None:
        super().__init__(problem)
        self.of_the_node = of_the_node

    @classmethod
    def refused(cls, error: PermissionError) -> "UnreadableFilesError":
        return cls(f"{error.filename}: {error.strerror}. {_REFUSED}")


def try_some_files(pod_logs: Path) -> bool:
    """Whether it found any. It raises if one is refused, so that no pod has to lose its log to show that."""
    found = False
    try:
        for path in islice(_files(pod_logs, depth=2), _SAMPLE):
            os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
            found = True
    except PermissionError as error:
        raise UnreadableFilesError.refused(error) from None
    except OSError:
        pass  # a pod has just been removed
    return found


def _files(folder: Path, depth: int) -> Iterator[Path]:
    """Unlike `glob`, it raises where a folder is refused."""
    for path in folder.iterdir():
        if depth and path.name != "lost+found" and path.is_dir():
            yield from _files(path, depth - 1)
        elif not depth and path.suffix == ".log":
            yield path
