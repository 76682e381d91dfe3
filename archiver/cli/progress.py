"""A progress bar on stderr, if that is a terminal. Rich is slow to import, so this is imported where it is used."""

import sys

from rich import console, progress


def progress_bar() -> progress.Progress:
    return progress.Progress(
        progress.BarColumn(),
        progress.DownloadColumn(binary_units=True),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not sys.stderr.isatty(),
    )
