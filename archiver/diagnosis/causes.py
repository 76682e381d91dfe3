"""Names the causes, which both the signatures and the rules give."""

from enum import StrEnum, auto


class Cause(StrEnum):
    """Names why a run failed. The words are public, and docs/diagnosis.md explains each."""

    NONE = auto()
    EXCEPTION = auto()
    OOM_KILLED = auto()
    GPU_OUT_OF_MEMORY = auto()
    SIGNAL = auto()
    HANG = auto()
    CRASH_LOOP = auto()
    EXIT_CODE = auto()
    EVICTED = auto()
    DEADLINE = auto()
    UNSCHEDULABLE = auto()
    IMAGE = auto()
    CONFIG = auto()
    HARDWARE = auto()
    NETWORK = auto()
    NODE_LOST = auto()
    PREEMPTED = auto()
    DISK_FULL = auto()
    SHARED_MEMORY = auto()
    DIVERGED = auto()
    PROBE = auto()
    STORAGE = auto()
    UNKNOWN = auto()


# These say what was wrong, where the others only say how a process ended. So they explain a vaguer error that follows.
TELLING = frozenset(
    {
        Cause.OOM_KILLED,
        Cause.GPU_OUT_OF_MEMORY,
        Cause.HARDWARE,
        Cause.NETWORK,
        Cause.NODE_LOST,
        Cause.PREEMPTED,
        Cause.DISK_FULL,
        Cause.SHARED_MEMORY,
        Cause.DIVERGED,
        Cause.PROBE,
        Cause.STORAGE,
        Cause.IMAGE,
        Cause.CONFIG,
    }
)
