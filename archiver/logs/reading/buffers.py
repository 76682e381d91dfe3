"""Bounds the memory for what all the readers of a process have fetched and not yet used."""

import threading
import time
from collections import OrderedDict
from typing import Any, Generic, TypeVar

T = TypeVar("T")

CAPACITY = 96 << 20  # a lone reader can keep a whole block of each of 64 logs
# A reader that has been still for more seconds leaves its share to the others. In a crowd, a merge of many logs takes
# many seconds to come round to each.
_BUSY_FOR = 30.0


class BufferPool:
    """Keeps readers' buffers between their steps. When it is full it drops the one that has lain there longest.

    A reader can fetch again all that it keeps here. So one that stalls costs the others nothing, and pays for it with
    one more fetch.
    """

    def __init__(self, capacity: int = CAPACITY) -> None:
        self.capacity, self.size = capacity, 0
        self._kept: OrderedDict[object, tuple[Any, int]] = OrderedDict()
        self._busy: OrderedDict[int, float] = OrderedDict()
        self._lock = threading.RLock()  # the garbage collector may close a reader while its thread holds this

    def share(self, reader: object, among: int) -> int:
        """How many bytes the reader of one log may keep. All busy readers, and at least `among`, get equal parts."""
        with self._lock:
            self._busy[id(reader)] = at = time.monotonic()
            self._busy.move_to_end(id(reader))
            while next(iter(self._busy.values())) < at - _BUSY_FOR:
                self._busy.popitem(last=False)
            return self.capacity // max(among, len(self._busy))

    def leave(self, reader: object) -> None:
        with self._lock:
            self._busy.pop(id(reader), None)

    def put(self, key: object, value: object, size: int) -> None:
        with self._lock:
            self._kept[key] = value, size
            self.size += size
            while self.size > self.capacity:
                self.take(next(iter(self._kept)))

    def take(self, key: object) -> Any:
        with self._lock:
            value, size = self._kept.pop(key, (None, 0))
            self.size -= size
            return value


class Buffer(Generic[T]):
    """Gives a reader one place in the pool. What was put there may have been dropped by the time it is wanted."""

    def __init__(self, pool: BufferPool) -> None:
        self._pool = pool

    def put(self, value: T, size: int) -> None:
        self._pool.put(self, value, size)

    def take(self) -> T | None:
        value: T | None = self._pool.take(self)
        return value
