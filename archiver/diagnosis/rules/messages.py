"""Recognises what the libraries of distributed training print on a failure. It uses RE2, as anyone may write a log."""

import signal
from enum import Enum, auto
from typing import Any

import re2


class Kind(Enum):
    """Says what an error message is about: the process itself, its child, or a peer."""

    RAISED = auto()  # an error of its own
    GPU_MEMORY = auto()
    KILLED = auto()  # a shell or a launcher reports the death of its child
    TIMEOUT = auto()  # it waited for its peers in vain
    LOST = auto()  # a peer went away
    ASIDE = auto()  # a background thread or an agent complains of a peer, as it does in a hung rank too
    NETWORK = auto()  # a peer, or any other server, cannot be reached
    STOPPED = auto()  # it was told to stop
    RELAYED = auto()  # a launcher's echo of a failure that was printed before


OF_PEERS = (Kind.TIMEOUT, Kind.LOST, Kind.ASIDE)


def _any_of(*patterns: str) -> Any:
    return re2.compile("|".join(f"(?:{each})" for each in patterns).encode())


# The first kind that matches counts.
_KINDS = {
    Kind.RELAYED: _any_of(
        r"ChildFailedError|ProcessRaisedException|subprocess\.CalledProcessError|Child failed with exit"
    ),
    Kind.STOPPED: _any_of(
        r"KeyboardInterrupt|SignalException|SystemExit|RECEIVED SIGNAL (TERM|INT)|Received .{0,20}death signal"
    ),
    Kind.GPU_MEMORY: _any_of(
        r"(CUDA|HIP|XPU)( error:)? out of memory|torch\.(cuda\.)?OutOfMemoryError",
        r"cudaErrorMemoryAllocation|Cuda failure (2 )?'out of memory'|CUDA_ERROR_OUT_OF_MEMORY",
        r"CU(BLAS|DNN|SOLVER|SPARSE)_STATUS_ALLOC_FAILED|cupy\.cuda\.memory\.OutOfMemoryError",
        r"OOM when allocating tensor.*GPU|RESOURCE_EXHAUSTED: (Out of memory|Failed to allocate)",
    ),
    # These come wrapped in NCCL's errors too.
    Kind.RAISED: _any_of(
        r"CUDA error: |ncclUnhandledCudaError|ncclInvalid(Usage|Argument)|Duplicate GPU detected",
        r"EADDRINUSE|[Aa]ddress already in use",
    ),
    Kind.ASIDE: _any_of(
        r"Rendezvous(Connection|Closed)Error|failed to send a keep-alive heartbeat",
        r"\[c10d\] (recvValue|recvVector|sendBytes) failed|Failed to check the .should dump. flag",
        r"Received a dump signal due to a collective timeout from +rank|Observed flight recorder dump signal",
    ),
    Kind.TIMEOUT: _any_of(
        r"Timed out waiting \d+ms for (recv|send) operation|gloo.*([Tt]imed out|[Tt]imeout)",
        r"Watchdog caught collective operation timeout|Timeout at NCCL work|Some NCCL operations have failed or timed",
        r"Heartbeat monitor timed out|watchdog got stuck for|collective timeout from this local rank",
        r"failed to pass monitoredBarrier|Timed out (after \d+ seconds waiting for clients|initializing process group)",
        r"RendezvousTimeoutError|DistStoreError|Socket Timeout|wait timeout after \d+ms|client socket has timed out",
        r"is stalled for longer than \d+ seconds",
        r"DeadlineExceededError.*([Cc]ollective|coordination|[Bb]arrier)|Collective has timed out|Barrier timed out",
        r"(collective|rabit)/.*([Tt]imeout|[Tt]imed out)",
    ),
    Kind.LOST: _any_of(
        r"gloo/.*(Connection (closed|reset|refused)|Broken pipe|Read error|[Ww]ritev? |Socket (unexpectedly )?closed)",
        r"Gloo connectFullMesh failed|Connection closed by (remote )?peer|Application timeout caused pair closure",
        r"Dist(Network|Backend)Error|nccl(Remote|System|Internal)Error|NCCL communicator was aborted",
        r"remote process exited|NCCL error in: |NCCL WARN (NET/IB ?: Got|Net ?: Call to (recv|send))",
        r"Horovod has been shut down|HorovodInternalError|ORTE has lost communication",
        r"errors_impl\.(Unavailable|Aborted)Error|Collective ops is aborted|Some workers are unhealthy",
        r"set to ERROR in coordination service|Polled an error from coordination service",
        r"Coordination agent is set to ERROR",
        r"JAX distributed service detected fatal errors|Cluster check alive failed",
        r"XGBoostError.*(collective|rabit)/|(Allreduce|Allgather|Broadcast) failed",
        r"ExecutorLostFailure|FetchFailedException|Lost executor \d+|Driver .{0,80}disassociated",
        r"Max number of executor failures|Exit as unable to send heartbeats to driver",
        r"ray\.exceptions\.(RayActor|ActorDied|NodeDied|WorkerCrashed)Error",
    ),
    Kind.NETWORK: _any_of(
        r"Connection(Reset|Refused|Aborted)?Error|BrokenPipeError|Connection (reset by peer|refused|timed out)",
        r"socket\.(timeout|gaierror)|java\.net\.(Connect|Socket|SocketTimeout|UnknownHost)Exception|StatusCode\.UNAVAILABLE",
    ),
}
# Without an exception around them, these are also printed by processes that go on.
_NEED_AN_EXCEPTION = (Kind.RELAYED, Kind.GPU_MEMORY, Kind.RAISED, Kind.NETWORK)

_FATAL = _any_of(
    r"^ *what\(\): |thread terminated with exception: |Check failed: |^panic: |panicked at |Fatal Python error: ",
    r"^F\d{4} \d\d:|^\[F\d+ \d\d:|^\S+ \S+ F \S+:\d+\] |A fatal error has been detected by the Java Runtime",
    r"^Exception in thread \"main\" ",
)
_SIGNAL_WORDS = {
    b"Killed": signal.SIGKILL,
    b"Segmentation fault": signal.SIGSEGV,
    b"Aborted": signal.SIGABRT,
    b"Bus error": signal.SIGBUS,
    b"Illegal instruction": signal.SIGILL,
    b"Floating point exception": signal.SIGFPE,
}
_WORDS = b"|".join(_SIGNAL_WORDS).decode()
_KILL = _any_of(
    rf"(?:^|[^\pL ] ?)({_WORDS})(?: \(core dumped\))? *$",
    rf"line \d+: +\d+ (?:Done .*)?({_WORDS})\b|Fatal Python error: ({_WORDS})",
    r"failed \(exitcode: -(\d+)\)|exited on signal (\d+)|exits with return code = -(\d+)",
    r"(?:terminated with signal|died with <Signals\.) ?(SIG[A-Z]+)",
)
_NOTEWORTHY = _any_of(
    *(each.pattern.decode() for each in (*_KINDS.values(), _FATAL, _KILL)), r"Error|Exception|Traceback"
)
_PROGRESS = _any_of(
    r"(?i:\b(epoch|step|iter|iteration|batch|round)s?\b\W{0,3}\d|loss\W{1,3}\d)|\d(it/s|s/it)|\d%\||^\[\d+\]\s",
    r"Finished task \d|Job \d+ finished",
)


def _found(pattern: Any, text: str) -> bool:
    return pattern.search(text.encode()) is not None


def is_noteworthy(text: str) -> bool:
    """Whether the line may be part of an error. Most lines are not, and need no closer look."""
    return _found(_NOTEWORTHY, text)


def is_progress(text: str) -> bool:
    return _found(_PROGRESS, text)


def is_fatal(text: str) -> bool:
    """Whether these are the last words of a process that is not Python's, or of Python's native code."""
    return _found(_FATAL, text)


def kind_of_error(text: str) -> Kind:
    return next((kind for kind, pattern in _KINDS.items() if _found(pattern, text)), Kind.RAISED)


def kind_of_line(text: str) -> Kind | None:
    return None if (kind := kind_of_error(text)) in _NEED_AN_EXCEPTION else kind


def signal_in(text: str) -> int | None:
    found = _KILL.search(text.encode())
    word = found and next(filter(None, found.groups()))
    if not word:
        return None
    return int(word[:3]) if word.isdigit() else _SIGNAL_WORDS.get(word) or getattr(signal, word.decode(), None)


def signal_name(number: int) -> str:
    return next((each.name for each in signal.Signals if each == number), f"signal {number}")
