import json

import pytest

from archiver.capture.redaction import MASK, redact, redact_any


def container(**fields):
    return redact({"metadata": {}, "spec": {"containers": [{"name": "main", **fields}]}})["spec"]["containers"][0]


@pytest.mark.parametrize(
    "name", ["HF_TOKEN", "CLEARML_API_SECRET_KEY", "apiKey", "db.password", "PGPASSWORD", "AWS_CREDENTIALS", "KEY2"]
)
def test_a_variable_with_a_secret_name_is_masked(name):
    assert container(env=[{"name": name, "value": "hunter2"}])["env"] == [{"name": name, "value": MASK}]


@pytest.mark.parametrize("name", ["TOKENIZER_PATH", "MAX_TOKENS", "KEYBOARD", "MONKEY", "EPOCHS"])
def test_other_variables_are_kept(name):
    assert container(env=[{"name": name, "value": "12"}])["env"] == [{"name": name, "value": "12"}]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["--api-key", "hunter2", "--max-tokens", "9"], ["--api-key", MASK, "--max-tokens", "9"]),
        (["--api-key=hunter2 more"], [f"--api-key={MASK}"]),
        (["--use-token", "--epochs", "3"], ["--use-token", "--epochs", "3"]),
        (["-c", "train --token hunter2 --lr 1"], ["-c", f"train --token {MASK} --lr 1"]),
        (["export HF_TOKEN='hunter 2'; run"], [f"export HF_TOKEN={MASK}; run"]),
        (["--conf", "spark.hadoop.fs.s3a.secret.key=hunter2"], ["--conf", f"spark.hadoop.fs.s3a.secret.key={MASK}"]),
        (["--conf=s3.secret=hunter2"], [f"--conf=s3.secret={MASK}"]),
        (['{"password": "hunter2", "lr": 1}'], [f'{{"password": {MASK}, "lr": 1}}']),
        (["postgres://me:hunter@2@db:5432/x"], [f"postgres://me:{MASK}@db:5432/x"]),
        (["http://db:5432/x@y"], ["http://db:5432/x@y"]),
    ],
)
def test_arguments(given, expected):
    assert container(args=given)["args"] == container(command=given)["command"] == expected


def test_a_flag_that_ends_the_command_with_its_value_in_the_arguments():
    assert container(command=["train", "--password"], args=["hunter2", "x"])["args"] == [MASK, "x"]


def test_copies_of_the_manifest_are_dropped_and_references_kept():
    reference = {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "hf", "key": "token"}}}
    annotations = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2", "a/auth-token": "hunter2", "a/b": "c"}
    env = [{"name": "ARGO_TEMPLATE", "value": "hunter2"}, reference]
    pod = {
        "metadata": {"managedFields": [{"manager": "hunter2"}], "annotations": annotations},
        "spec": {"initContainers": [{"env": env}], "ephemeralContainers": [{"args": ["--key", "hunter2"]}]},
        "status": {"message": "a\0b"},
    }
    redacted = redact(pod)
    assert "hunter2" not in json.dumps(redacted)
    assert redacted["spec"]["initContainers"][0]["env"] == [reference]
    assert redacted["metadata"] == {"annotations": {"a/auth-token": MASK, "a/b": "c"}}
    assert redacted["status"]["message"] == "a\ufffdb"


def test_an_owner_of_any_shape():
    spec = {
        "sparkConf": {"spark.hadoop.fs.s3a.secret.key": "hunter2", "spark.executor.cores": "4"},
        "arguments": {"parameters": [{"name": "api-token", "value": "hunter2"}, {"name": "lr", "value": "0.1"}]},
        "env": [{"key": "HF_TOKEN", "value": "hunter2"}, 7, None],
        "runtimeEnvYAML": "env_vars:\n  WANDB_API_KEY: hunter2\n",
        "args": ["--password", "hunter2", {"a": 1}],
        "tolerations": [{"key": "nvidia.com/gpu", "value": "yes"}],
    }
    redacted = redact_any({"metadata": {"managedFields": ["hunter2"]}, "spec": spec})
    assert "hunter2" not in json.dumps(redacted)
    assert (redacted["spec"]["tolerations"], redacted["spec"]["sparkConf"]["spark.executor.cores"]) == (
        spec["tolerations"],
        "4",
    )
