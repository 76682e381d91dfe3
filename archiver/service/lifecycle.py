"""What every long-running process does: it listens, tunes itself, and runs until a signal comes."""

import asyncio
import contextlib
import ctypes
import errno
import gc
import ipaddress
import logging
import os
import resource
import signal
import socket
import stat
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

import uvloop

from archiver.errors import ArchiverError, SettingsError
from archiver.kube.access import Right, check_rights
from archiver.kube.client import Cluster
from archiver.model.run import ClusterIdentity
from archiver.settings import Settings

logger = logging.getLogger(__name__)

_NEW_OBJECTS = 10_000  # between two collections of garbage

_MALLOC_OPTIONS = {
    -8: 2,  # M_ARENA_MAX: each thread's own heap would keep the largest blocks that it ever held
    -3: 4 << 20,  # M_MMAP_THRESHOLD
    -1: 16 << 20,  # M_TRIM_THRESHOLD
}


def make_data_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # logs are not for every user of the machine
    except OSError as error:
        raise SettingsError(f"Cannot make the folder {folder}: {error.strerror}. Choose another --data-dir.") from None


def keep_files_private(settings: Settings) -> None:
    """Keeps other accounts from reading the archive's files, also in a folder that is open to them.

    With `--auth`, the group keeps its rights, since Kubernetes hands a volume on by its group.
    """
    closed = 0o077 if settings.auth is None else 0o007
    os.umask(os.umask(closed) | closed)
    places = [settings.data_dir / "spool", Path(settings.storage_location)]  # a bucket's address is no path that exists
    if (file := settings.database_url.removeprefix("sqlite:///")) != settings.database_url:
        places += [Path(f"{file}{end}") for end in ("", "-wal", "-shm")]
    for place in places:  # earlier releases created these readable by everyone
        with contextlib.suppress(OSError):
            if (mode := place.stat().st_mode) & 0o007:
                place.chmod(stat.S_IMODE(mode) & ~0o007)


def watched_scope(settings: Settings, identity: ClusterIdentity, cluster_name: str) -> str:
    """A sentence for the archiver's own log, so that a wrong context or namespace is seen at once."""
    names = ", ".join(settings.namespace)
    where = f"the namespace{'s' if len(settings.namespace) > 1 else ''} {names}" if names else "all namespaces"
    told_by = f"kube-system has the UID {identity.uid}" if identity.uid else "known only by its name and its address"
    return "".join(
        [
            f"Watching {where} of the cluster {cluster_name} ({told_by})",
            f", for pods with {settings.selector}" if settings.selector else "",
        ]
    )


def allow_many_files() -> None:
    """Raises the limit on open files, because each open log is a connection or a file."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def tune_garbage_collector() -> None:
    """By default Python would walk all the modules, and thousands of open streams, many times in a start burst."""
    gc.freeze()
    gc.set_threshold(_NEW_OBJECTS)


def tune_malloc() -> None:
    """Has glibc keep freed memory for the next buffer.

    Buffers of a block's size come and go all the time. glibc would hand each back, and fault it in again.
    """
    with contextlib.suppress(AttributeError):  # another C library
        for option, value in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)


def is_loopback(host: str) -> bool:
    return ipaddress.ip_address(_resolve(host)[1]).is_loopback


def _resolve(host: str) -> tuple[socket.AddressFamily, str]:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError):
        raise SettingsError(f"--host {host!r} is not an address of this machine. Give 127.0.0.1 or 0.0.0.0.") from None
    return family, str(address[0])


def listen(host: str, port: int) -> socket.socket:
    family, address = _resolve(host)
    try:
        return socket.create_server((address, port), family=family, dualstack_ipv6=address == "::", backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ArchiverError(f"Port {port} on {host} is in use. Stop what has it, or give another --port.") from None
        raise SettingsError(f"Cannot listen on {host}:{port}: {error.strerror}. Change --host or --port.") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def first_of(failures: BaseException) -> BaseException:
    """Picks from a group of exceptions the first that has a message for the user."""
    ours = failures.subgroup(ArchiverError) if isinstance(failures, ExceptionGroup) else None
    return first_of(ours.exceptions[0]) if ours else failures


def _report_unhandled(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Logs what no code has handled, except two things that uvloop reports when a TLS connection is lost.

    It leaves the failed future of an abandoned handshake behind, and it may write to a transport that has been closed.
    Whoever made the request learns of the lost connection anyway.
    """
    error, future, transport = (context.get(name) for name in ("exception", "future", "transport"))
    is_left_behind = isinstance(error, ConnectionError) and future is not None and not isinstance(future, asyncio.Task)
    wrote_too_late = isinstance(error, RuntimeError) and transport is not None and "the handler is closed" in str(error)
    if not (is_left_behind or wrote_too_late):
        loop.default_exception_handler(context)


def run_until_signalled(serve: Callable[[], Awaitable[None]], stop: Callable[[], None]) -> None:
    """Runs `serve`, and calls `stop` at SIGTERM or SIGINT."""

    async def run() -> None:
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(_report_unhandled)
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, stop)
        await serve()

    allow_many_files()
    tune_malloc()
    tune_garbage_collector()
    uvloop.run(run())


async def check_namespaces(
    cluster: Cluster, names: Sequence[str], rights: Sequence[Right], has_worked_before: Callable[[], Awaitable[bool]]
) -> None:
    """Checks the rights for capture. A refused namespace may just have been deleted, and its Role with it.

    So the start fails only if all namespaces are refused, and capture has never worked in any of them.
    """
    refused: dict[str, SettingsError] = {}
    for name in names or [""]:
        try:
            await check_rights(cluster, [name] if name else [], rights)
        except SettingsError as error:
            refused[name] = error
    if len(refused) == len(names or [""]) and not await has_worked_before():
        raise next(iter(refused.values()))
    for name, refusal in refused.items():
        logger.warning("%s Or, if %s has been deleted, take it out of --namespace. It is tried again.", refusal, name)
