"""Takes off what launchers and ranks put before a line, and reads from it which process wrote the line."""

from archiver.diagnosis.formats.lines import SEVERAL_HOSTS, TRACEBACK, UNNAMED, Process
from archiver.diagnosis.patterns import Pattern

_ADDRESS = r"\d+\.\d+\.\d+\.\d+"
_RANK = r"\[rank\d+\]: ?"  # PyTorch
_LOCAL_RANK = r"\[(?:default|trainer|worker)\d+\]: ?"  # torchrun --tee
_MPI = r"(?:\w{3} \w{3} +\d+ [\d:]+ \d{4})?\[(?:[\w.@-]+,)?\d+\]<std\w+>: ?"  # mpirun --tag-output, horovodrun
_ACTOR = r"\((?:(?:[^()]{0,120}(?:\([^()]*\)[^()]{0,80})* )?pid=\d+[^()]{0,60}|raylet(?:, ip=[\d.]+)?)\)(?: |$)"  # Ray
_HOST = rf"(?:[a-z0-9][a-z0-9.-]*-\d+(?:\.[a-z][a-z0-9.-]*)?|{_ADDRESS}):(?: |$)"  # pdsh, as DeepSpeed uses it
_TAGS = f"(?:{_RANK}|{_LOCAL_RANK}|{_MPI}|{_ACTOR})"
_PREFIX = Pattern(f"^(?:{_HOST}{_TAGS}*|{_TAGS}+)")
_GLUED_PREFIX = Pattern(f"{_TAGS}+")
_BAR = Pattern(r"^[^|]{0,200}%\|[^|]*\|[^\]]*\]")

_RANK_IN_PREFIX = Pattern(r"\[rank(\d{1,9})\]", r"[\[,](\d{1,9})\]<std")
_HOST_IN_PREFIX = Pattern(r"^([a-z0-9.-]+):", r"ip=([\d.a-f:]+)")
# A rank in any other process group than the default one is not the global rank.
_RANK_IN_TEXT = Pattern(r"^(?:\[[^\]]*\] ?)?\[(?:PG (?:ID )?0 (?:PG GUID 0\(default_pg\) )?)?Rank (\d{1,9})\]")
_HOST_IN_TEXT = Pattern(r"(?:^|\] )([\w.-]+):\d+:\d+ \[\d+\] .*NCCL WARN", r"^\[([a-z][\w.-]+):\d+\] ")


def split_prefix(text: str) -> tuple[str, str]:
    """Splits a line into its writer's prefix and the rest, and drops a progress bar that they are glued to."""
    writer, text = _split(text)
    if "%|" in text and (bar := _BAR.search(text)) and text[bar.end() :].strip():
        inner, text = _split(text[bar.end() :])
        writer = inner or writer
    return writer, text


def _split(text: str) -> tuple[str, str]:
    found = _PREFIX.search(text) or (_GLUED_PREFIX.search(text) if TRACEBACK in text else None)
    return (found[0].rstrip(), text[found.end() :]) if found else ("", text)


def process_of(writer: str, text: str) -> Process:
    """The process that wrote a line. Where the line has no prefix, NCCL and Open MPI still name it themselves."""
    rank = (writer and _RANK_IN_PREFIX.first(writer)) or ("Rank " in text and _RANK_IN_TEXT.first(text))
    host = (writer and _HOST_IN_PREFIX.first(writer)) or _HOST_IN_TEXT.first(text)
    host = SEVERAL_HOSTS if writer and "across cluster]" in text else host  # Ray leaves out repeated lines
    return Process(host, int(rank) if rank else None) if rank or host else UNNAMED
