"""The one way to run blocking work beside the event loop."""

import asyncio
import contextlib
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Any, TypeVar

S = TypeVar("S")
T = TypeVar("T")

_BACKGROUND = 10
_spare_threads = threading.Semaphore(8)  # for all readers together; enough to hide an object store's latency
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


async def in_thread(function: Callable[..., T], *args: Any) -> T:
    """Like `asyncio.to_thread`, but a call that hangs neither fills a shared pool nor holds up the exit."""
    return await asyncio.wrap_future(_begin(function, *args))


class AbandonedError(Exception):
    """Nobody waits for the result any more."""


@contextlib.contextmanager
def abandonable() -> Iterator[threading.Event]:
    """Work that is begun within stops at its next `stop_if_abandoned` once the event is set, as it is at the end."""
    token = _abandoned.set(event := threading.Event())
    try:
        yield event
    finally:
        event.set()
        _abandoned.reset(token)


def stop_if_abandoned() -> None:
    """A thread cannot be cancelled, so long work in one asks between its steps."""
    if (event := _abandoned.get()) and event.is_set():
        raise AbandonedError


def begin_if_spare(function: Callable[[S], T], item: S, background: bool = True) -> Callable[[], T]:
    """Gives what waits for the result. If the process has no spare thread, that does the work itself."""
    if not _spare_threads.acquire(blocking=False):
        return partial(function, item)
    future = _begin(copy_context().run, partial(_in_background, function) if background else function, item)
    future.add_done_callback(lambda _: _spare_threads.release())
    return future.result


def map_ahead(function: Callable[[S], T], items: Iterable[S], ahead: int) -> Iterator[T]:
    """Like `map`, while spare threads work on up to so many of the items that follow."""
    begun: deque[Callable[[], T]] = deque()
    for item in items:
        stop_if_abandoned()
        begun.append(begin_if_spare(function, item, background=False) if ahead else partial(function, item))
        if len(begun) > ahead:
            yield begun.popleft()()
    while begun:
        yield begun.popleft()()


def _in_background(function: Callable[[S], T], item: S) -> T:
    """A large search takes every core that it gets, and must not hold up capture or a follower."""
    if sys.platform == "linux":  # elsewhere a priority is the whole process's
        with contextlib.suppress(OSError):
            os.nice(_BACKGROUND)
    return function(item)


def _begin(function: Callable[..., T], *args: Any) -> Future[T]:
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function(*args))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
