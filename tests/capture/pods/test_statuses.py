import pytest

from archiver.capture.pods.statuses import restarts


@pytest.mark.parametrize(("action", "expected"), [("Restart", False), ("RestartAllContainers", True)])
def test_another_containers_rule_may_restart_all_of_a_pod_that_never_restarts(action, expected):
    watcher = {"name": "watcher", "restartPolicy": "Never", "restartPolicyRules": [{"action": action}]}
    spec = {"restartPolicy": "Never", "initContainers": [{"name": "setup"}], "containers": [{"name": "main"}, watcher]}
    assert [restarts({"spec": spec}, name, 0) for name in ("setup", "main")] == [expected] * 2
