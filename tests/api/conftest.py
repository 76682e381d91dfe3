import pytest


@pytest.fixture
def api(threaded, database, database_url, folder_storage):
    return threaded("api", database=database_url, storage=folder_storage.location)
