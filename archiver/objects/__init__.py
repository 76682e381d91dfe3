"""Object storage: one interface, with S3 and a folder behind it."""

from pathlib import Path

from archiver.objects.folder import FolderStorage
from archiver.objects.storage import Storage


def open_storage(location: str) -> Storage:
    if location.startswith("s3://"):
        from archiver.objects.s3 import S3Storage  # boto3 is slow to import

        return S3Storage(location)
    return FolderStorage(Path(location))


__all__ = ["Storage", "open_storage"]
