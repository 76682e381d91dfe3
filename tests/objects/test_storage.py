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
