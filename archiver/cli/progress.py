"""A progress bar on stderr, if that is a terminal. Rich is slow to import, so this is imported where it is used."""

import sys

from rich import console, progress


def progress_bar(counts: str | None = None) -> progress.Progress:
    """It shows bytes, unless it is told what it `counts`."""
    things = progress.MofNCompleteColumn(), progress.TextColumn(counts or "")
    return progress.Progress(
        progress.BarColumn(),
        *(things if counts else [progress.DownloadColumn(binary_units=True)]),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not sys.stderr.isatty(),
    )
