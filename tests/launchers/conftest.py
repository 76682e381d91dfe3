import pytest

pytest.register_assert_rewrite("tests.launchers.expected", "tests.launchers.recording")

# It installs the launchers, so it runs only when it is named, as by `make test-launchers`.
collect_ignore = ["test_launchers.py"]
