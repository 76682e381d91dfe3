import json

from tests.support.archivers import LABELS, command


def doctor(*flags, env=None):
    done = command("doctor", "-o", "json", *flags, env=env)
    return done.returncode, "\n".join(" ".join(each.values()) for each in json.loads(done.stdout)["items"])


def test_a_first_look_makes_nothing_and_says_what_would_be_archived(cluster, tmp_path):
    cluster.create_pod("p", labels=LABELS)
    cluster.create_pod("backup", owner=cluster.owner("Job", "backup", "batch/v1"))
    status, said = doctor("--kubeconfig", cluster.kubeconfig, "--data-dir", tmp_path / "data")
    assert (status, (tmp_path / "data").exists(), "warning" in said) == (0, False, False)
    for words in ("1 of the 2 present pods", "label: default/e (1)", "left out: 1", "rotation ok"):
        assert words in said


def test_each_problem_has_its_remedy_and_hides_no_other(cluster, tmp_path):
    cluster.create_pod("p")
    cluster.faults.forbid("get", "pods/log")
    (tmp_path / "file").touch()
    stores = "--database", "postgresql://127.0.0.1:1/x", "--storage", tmp_path / "file/objects"
    status, said = doctor("--kubeconfig", cluster.kubeconfig, *stores, "--kubelet-log-max-size", "50Mi")
    problems = [line.split()[0] for line in said.splitlines() if line.split()[1] == "problem"]
    assert (status, problems) == (1, ["database", "storage", "rights", "rotation"])
    assert "--kubelet-log-max-size 10485760" in said


def test_on_real_services_it_changes_nothing(testbed, namespace, postgres_url, bucket, threaded):
    stores = {"database": testbed.pooled(postgres_url), "storage": f"s3://{bucket.name}/logs"}
    flags = (
        "--kubeconfig",
        testbed.kubeconfig,
        "--namespace",
        namespace.name,
        *(f"--{k}={v}" for k, v in stores.items()),
    )
    namespace.run("p", "true", LABELS)
    status, said = doctor(*flags)
    assert (status, bucket.keys(), "is empty" in said, "1 of the 1" in said) == (0, [], True, True)
    threaded("api", **stores).stop()
    keys, (status, said) = bucket.keys(), doctor(*flags)
    assert (status, bucket.keys(), "belong together" in said) == (0, keys, True)
    assert "archive problem" in doctor(*flags, f"--storage=s3://{bucket.name}/other")[1]
