"""Many lines share a second, so each second is parsed once."""

from archiver.times import parse_time

_LAST = 2**62  # so that the difference of any two stamps fits the block format


class Seconds(dict[tuple[bytes, bytes], int]):
    """From a stamp's date and time, and its zone, to nanoseconds. Raises `ValueError` for what is no time."""

    def __missing__(self, key: tuple[bytes, bytes]) -> int:
        at = parse_time(b"".join(key).decode())
        if not 0 <= at < _LAST:
            raise ValueError("the stamp is out of range")
        if len(self) > 16:
            self.clear()
        self[key] = at
        return at
