import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from archiver.errors import StorageError
from archiver.objects import open_storage


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.testbed)])
def storage(request, folder_storage):
    return (
        open_storage(f"s3://{request.getfixturevalue('bucket').name}/a/b/") if request.param == "s3" else folder_storage
    )


def test_an_object_comes_back_whole_or_in_ranges(storage):
    storage.put("n/e/0.log.zst", b"0123456789")
    ranges = [(0, None), (2, 3), (8, 5), (10, 1)]
    assert [storage.get("n/e/0.log.zst", *each) for each in ranges] == [b"0123456789", b"234", b"89", b""]


def test_a_deleted_object_is_missing_and_its_neighbour_is_not(storage):
    for key in ("n/a", "n/b"):
        storage.put(key, b"x")
    for _ in range(2):
        storage.delete("n/a")
    assert (storage.get("n/a"), storage.get("n/b"), storage.get("never/there")) == (None, b"x", None)


def test_a_listing_has_every_object_in_the_order_of_its_key(storage):
    assert list(storage.listing()) == []
    keys = ["n/e-2/x", "n/e.1/x", "n/e/p/x", "n/e/run-1.json.gz", "n/e0/%2F"]
    for key in reversed(keys):
        storage.put(key, key.encode())
    assert list(storage.listing()) == [(key, len(key)) for key in keys]


def test_a_folder_that_cannot_be_written_says_so(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StorageError, match="--storage"):
        open_storage(str(tmp_path / "file")).put("a", b"x")


def test_a_missing_bucket_and_wrong_credentials_say_so(bucket, monkeypatch):
    with pytest.raises(StorageError, match=r"does not exist\. Create it"):
        open_storage("s3://no-such-bucket").get("a")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(StorageError, match="AWS_SECRET_ACCESS_KEY"):
        open_storage(f"s3://{bucket.name}").get("a")


def test_a_bucket_with_object_lock_and_encryption_takes_objects(bucket):
    client, name = bucket.client, f"{bucket.name}-locked"
    client.create_bucket(Bucket=name, ObjectLockEnabledForBucket=True)
    lock = {"ObjectLockEnabled": "Enabled", "Rule": {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}}
    client.put_object_lock_configuration(Bucket=name, ObjectLockConfiguration=lock)
    for asked, kind in ((("AES256", None), "AES256"), ((None, "testbed"), "aws:kms")):
        storage = open_storage(f"s3://{name}", *asked)
        storage.put("a", b"a run's record is written again under the same key")
        storage.put("a", b"0123456789")
        stored = client.head_object(Bucket=name, Key="a")
        assert (stored["ObjectLockMode"], stored["ServerSideEncryption"]) == ("GOVERNANCE", kind)
        assert storage.get("a", 2, 3) == b"234"
        storage.delete("a")
        assert storage.get("a") is None


@pytest.fixture
def store(monkeypatch):
    """A server that gives every request the error in `answer`, and keeps the requests' headers."""

    class Handler(BaseHTTPRequestHandler):
        def refuse(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.asked.append(self.headers)
            status, code, message = server.answer
            body = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode()
            self.send_response(status)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_PUT = do_DELETE = refuse  # noqa: N815
        protocol_version = "HTTP/1.1"

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_DEFAULT_REGION"):
            monkeypatch.setenv(name, "mock")
        yield server
        server.shutdown()


def test_a_store_may_answer_404_to_deleting_what_is_not_there(store):
    storage = open_storage("s3://logs")
    store.answer = 404, "NoSuchKey", "The specified key does not exist."
    storage.delete("a")
    store.answer = 404, "NoSuchBucket", ""
    with pytest.raises(StorageError, match="Create it"):
        storage.delete("a")


def test_a_refusal_is_passed_on_with_its_own_remedy(store):
    storage = open_storage("s3://logs")
    for code, call, remedy in (
        ("ExpiredToken", lambda: storage.get("a"), "Renew"),
        ("RequestTimeTooSkewed", lambda: storage.get("a"), "clock"),
        ("AccessDenied", lambda: storage.get("a"), "s3:ListBucket"),
        ("AccessDenied", lambda: storage.put("a", b""), "--storage-encryption"),
    ):
        store.answer = 403, code, "In the store's\nown words."
        with pytest.raises(StorageError, match=f"{code}: In the store's own words. .*{remedy}"):
            call()
    assert store.asked[-1]["Content-MD5"] == "1B2M2Y8AsgTpgAmY7PhCfg=="


@pytest.mark.parametrize(("given", "attempts"), [("", 2), ("1", 1)])
def test_the_number_of_attempts_can_be_set(store, monkeypatch, given, attempts):
    if given:
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", given)
    store.answer = 503, "SlowDown", ""
    with pytest.raises(StorageError, match="SlowDown"):
        open_storage("s3://logs").get("a")
    assert len(store.asked) == attempts
