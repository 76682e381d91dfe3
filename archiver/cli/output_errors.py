"""Ends a command quietly when its reader has had enough, and with one line when its output cannot be written."""

import contextlib
import errno
import os
import signal
import sys
from collections.abc import Iterator

from archiver.errors import ArchiverError

_CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


@contextlib.contextmanager
def guarded_output(may_stop_early: bool) -> Iterator[None]:
    """A closed pipe, as after `| head`, is no failure if the command `may_stop_early`. An unfinished `prune` is one."""
    try:
        try:
            yield
        except BrokenPipeError:
            _drop_output()
            sys.exit(0 if may_stop_early else 128 + signal.SIGPIPE)
        finally:
            try:
                sys.stdout.flush()
            except BrokenPipeError:  # the work is done, so its own status stands
                _drop_output()
    except OSError as error:
        if error.errno not in _CANNOT_WRITE:
            raise
        _drop_output()
        raise ArchiverError(f"Cannot write the output: {error.strerror}. Make room, or send it elsewhere.") from None


def _drop_output() -> None:
    """Otherwise Python tries to write it again at its exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
