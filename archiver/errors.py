"""Errors that a user may meet. Each message gives the cause and the remedy in a line or two."""


class ArchiverError(Exception):
    exit_status = 1


class SettingsError(ArchiverError):
    """Wrong usage or settings: trying again cannot help."""

    exit_status = 2


class NotFoundError(ArchiverError):
    pass


class ConflictError(ArchiverError):
    pass


class UnauthorizedError(ArchiverError):
    pass


class ForbiddenError(ArchiverError):
    pass


class BusyError(ArchiverError):
    pass


class BadParameterError(ArchiverError):
    pass


class UnavailableError(ArchiverError):
    """Something that the archiver depends on is away, and may come back."""


class DatabaseError(UnavailableError):
    pass


class StorageError(UnavailableError):
    pass


class ClusterError(UnavailableError):
    def __init__(self, message: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


class RejectedError(ArchiverError):
    """The database is there, and will not take these values."""


class DamagedError(ArchiverError):
    """Stored bytes are missing, or are not what was written."""


def first_line(error: BaseException) -> str:
    """A library's message, cut to what fits inside one of ours."""
    lines = str(error).strip().splitlines()
    return " ".join(lines[0].split()).rstrip(".") if lines else type(error).__name__
