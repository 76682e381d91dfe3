import time

from archiver.times import SECOND, now


def eventually(check, timeout=30, retry_on=(AssertionError,)):
    """The first truthy result of `check()`. A failed assertion in it means "not yet", until the time is up."""
    deadline, pause = time.monotonic() + timeout, 0.005
    while True:
        last_try = time.monotonic() >= deadline
        try:
            result = check()
        except retry_on:
            if last_try:
                raise
        else:
            if result:
                return result
            if last_try:
                raise AssertionError(f"{check.__qualname__} still gives {result!r} after {timeout} s")
        time.sleep(pause)
        pause = min(pause * 2, 0.1)


def until_later(seconds):
    """The rules of completeness compare clocks, so for them the time itself is the condition."""
    moment = now() + seconds * SECOND
    eventually(lambda: now() > moment)


def until_the_next_second():
    until_later(1 - now() % SECOND / SECOND)
