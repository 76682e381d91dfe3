import pytest

from tests.diagnosis.staging import Run


@pytest.fixture
def database_url(tmp_path):
    """The rules do not depend on the database."""
    return f"sqlite:///{tmp_path}/test.db"


@pytest.fixture
def run(database):
    return Run(database)
