"""Objects in an S3 bucket, reached with the standard AWS_* variables."""

import contextlib
from collections.abc import Iterator

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, ParamValidationError

from archiver.errors import SettingsError, StorageError, first_line

_CONFIG = Config(
    # Many S3-compatible stores reject the checksums that boto3 would add. Blocks carry their own.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
    connect_timeout=5,
    read_timeout=30,
    retries={"mode": "standard", "total_max_attempts": 2},
    max_pool_connections=32,
)
_CREDENTIALS = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a role, that may get, put, delete and list there."


class S3Storage:
    """Keeps objects under one prefix of an S3 bucket."""

    def __init__(self, location: str) -> None:
        self.location = location
        self._bucket, _, prefix = location.removeprefix("s3://").partition("/")
        self._prefix = "".join(f"{part}/" for part in prefix.split("/") if part)
        try:
            self._client = boto3.session.Session().client("s3", config=_CONFIG)
        except (BotoCoreError, ValueError) as error:
            raise SettingsError(f"Cannot set up S3: {first_line(error)}. Check the AWS_* variables.") from error

    def put(self, key: str, data: bytes) -> None:
        with self._translated():
            self._client.put_object(Bucket=self._bucket, Key=self._prefix + key, Body=data)

    def get(self, key: str, offset: int = 0, length: int | None = None) -> bytes | None:
        wanted = f"bytes={offset}-{'' if length is None else offset + length - 1}"
        with self._translated():
            try:
                return self._client.get_object(Bucket=self._bucket, Key=self._prefix + key, Range=wanted)["Body"].read()
            except ClientError as error:
                if _code(error) not in ("NoSuchKey", "InvalidRange"):
                    raise
                return None if _code(error) == "NoSuchKey" else b""

    def written_at(self, key: str) -> str | None:
        with self._translated():
            try:
                return self._client.head_object(Bucket=self._bucket, Key=self._prefix + key)["LastModified"].isoformat()
            except ClientError as error:
                if _code(error) not in ("404", "NoSuchKey"):
                    raise
                return None

    def delete(self, key: str) -> None:
        with self._translated():
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + key)

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError) as error:
            raise StorageError(f"Cannot use the storage {self.location}: {self._explain(error)}") from error

    def _explain(self, error: BotoCoreError | ClientError) -> str:
        if isinstance(error, NoCredentialsError):
            return f"no credentials were found. {_CREDENTIALS}"
        if isinstance(error, ParamValidationError):
            return f"{self._bucket!r} is not a bucket name. Correct --storage."
        if isinstance(error, BotoCoreError):
            return f"{first_line(error)}. Check AWS_ENDPOINT_URL and that the service is up."
        if _code(error) == "NoSuchBucket":
            return f"the bucket {self._bucket} does not exist. Create it, or correct --storage."
        if error.response.get("ResponseMetadata", {}).get("HTTPStatusCode") in (401, 403):
            return f"access was refused ({_code(error)}). {_CREDENTIALS}"
        return f"{first_line(error)}. Check the service's own log."


def _code(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")
