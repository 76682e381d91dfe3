"""Masking in manifests: variables, command lines, owners and statuses."""

import json

import pytest

from archiver.masking import MASK, Masker

masker = Masker()


def container(**fields):
    return masker.manifest({"spec": {"containers": [{"name": "main", **fields}]}})["spec"]["containers"][0]


@pytest.mark.parametrize(
    "name",
    [
        *("HF_TOKEN", "CLEARML_API_SECRET_KEY", "apiKey", "db.password", "PGPASSWORD", "AWS_CREDENTIALS", "KEY2"),
        *("DB_PASS", "MYSQL_PWD", "GITHUB_PAT", "HFTOKEN", "API_KEYS", "SSHPASS", "DB_PW_PROD", "NEO4J_AUTH"),
        *("SECRET_KEY_BASE", "TOKEN_FOR_CI", "WANDBAPIKEY", "accesskey", "Authorization", "Cookie", "OBS_SK"),
    ],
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
        (["export HF_TOKEN='hunter 2'; run"], [f"export HF_TOKEN='{MASK}'; run"]),
        (["--conf", "spark.hadoop.fs.s3a.secret.key=hunter2"], ["--conf", f"spark.hadoop.fs.s3a.secret.key={MASK}"]),
        (["--conf=s3.secret=hunter2"], [f"--conf=s3.secret={MASK}"]),
        (['{"password": "hunter2", "lr": 1}'], [f'{{"password": "{MASK}", "lr": 1}}']),
        (["postgres://me:hunter@2@db:5432/x"], [f"postgres://me:{MASK}@db:5432/x"]),
        (["sh", "-c", "HF_TOKEN=hunter2 train"], ["sh", "-c", f"HF_TOKEN={MASK} train"]),
        (["HF_TOKEN=hunter2 python train.py"], [f"HF_TOKEN={MASK} python train.py"]),
        (["/usr/bin/curl", "-u", "me:hunter 2", "x"], ["/usr/bin/curl", "-u", f"me:{MASK}", "x"]),
        (["-H", "Authorization: Bearer hunter2"], ["-H", f"Authorization: Bearer {MASK}"]),
        (["wandb", "login", "--relogin", "hunter2"], ["wandb", "login", "--relogin", MASK]),
        (["aws", "configure", "set", "api_key", "hunter2"], ["aws", "configure", "set", "api_key", MASK]),
        (["--password", 123456, "--epochs", 3], ["--password", MASK, "--epochs", 3]),
        (["--token", "$(HF_TOKEN)", "-p", "8080"], ["--token", "$(HF_TOKEN)", "-p", "8080"]),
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
    }
    redacted = masker.manifest(pod)
    assert "hunter2" not in json.dumps(redacted)
    assert redacted["spec"]["initContainers"][0]["env"] == [reference]
    assert redacted["metadata"] == {"annotations": {"a/auth-token": MASK, "a/b": "c"}}


def test_an_owner_of_any_shape():
    spec = {
        "sparkConf": {"spark.hadoop.fs.s3a.secret.key": "hunter2", "spark.executor.cores": "4"},
        "arguments": {"parameters": [{"name": "api-token", "value": "hunter2"}, {"name": "lr", "value": "0.1"}]},
        "env": [{"key": "HF_TOKEN", "value": "hunter2"}, 7, None],
        "runtimeEnvYAML": "env_vars:\n  WANDB_API_KEY: hunter2\n",
        "args": ["--password", "hunter2", {"a": 1}],
        "tolerations": [{"key": "nvidia.com/gpu", "value": "yes"}],
    }
    redacted = masker.manifest({"metadata": {"managedFields": ["hunter2"]}, "spec": spec})
    assert "hunter2" not in json.dumps(redacted)
    assert (redacted["spec"]["tolerations"], redacted["spec"]["sparkConf"]["spark.executor.cores"]) == (
        spec["tolerations"],
        "4",
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PASS_COUNT", "three-passes"),
        ("PWD", "/app/trainer"),
        ("DATA_PATH", "s3://data/train"),
        ("GIT_SHA", "9f2c1e7ab04d5c3e8f6a1b2c3d4e5f6a7b8c9d0e"),
        ("CODE_VERSION", "9f2c1e7ab04d5c3e8f6a1b2c3d4e5f6a7b8c9d0e"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/var/secrets/google/key.json"),
        ("TOKEN_URL", "https://example.com/oauth2/token"),
        ("SECRET_NAME", "team-store"),
        ("USE_AUTH_TOKEN", "True"),
        ("HF_TOKEN", "$(TEAM_TOKEN)"),
        ("HF_TOKEN", ""),
        ("PROXY_BYPASS", "localhost"),
        ("AUTHOR", "me"),
    ],
)
def test_values_that_are_no_secrets_are_kept(name, value):
    assert container(env=[{"name": name, "value": value}])["env"] == [{"name": name, "value": value}]


@pytest.mark.parametrize("name", ["TOKEN_FILE", "VAULT_SECRET_ID", "OPENAI_KEYS", "ALERT_WEBHOOK_URL", "API_KEY"])
def test_a_random_value_is_masked_even_if_it_could_be_a_path(name):
    assert container(env=[{"name": name, "value": "/" + "aB3" * 8}])["env"][0]["value"] == MASK


@pytest.mark.parametrize("name", ["TEAM_HANDLE", "team-handle", "teamHandle", "example.com/team.handle", "ACME_X"])
def test_the_admin_adds_names(name):
    def pod(value):
        return {"env": [{"name": name, "value": value}], name: value, "args": [f"--{name}", value, f"a {name}={value}"]}

    assert Masker(["Team_Handle", "acme*"]).manifest(pod("hunter2")) == pod(MASK)
    assert Masker(["team", "", "-"]).manifest(pod("hunter2")) == pod("hunter2")


def pod_with(secret):
    main = {
        "name": "token-refresher",
        "image": "example.com/secret-agent:1",
        "command": ["curl", "-u"],
        "args": [f"me:{secret}"],
        "envFrom": [{"secretRef": {"name": "hf-5t8g9k2m4b"}}],
        "readinessProbe": {"httpGet": {"httpHeaders": [{"name": "X-Auth", "value": secret}]}},
        "lifecycle": {"postStart": {"exec": {"command": ["sh", "-c", f"wandb login {secret}"]}}},
    }
    spec = {
        "containers": [main],
        "automountServiceAccountToken": False,
        "tolerations": [{"key": "secret-pool", "value": "a"}],
        "volumes": [
            {"name": "a", "secret": {"secretName": "a", "defaultMode": 420, "items": [{"key": "k", "path": "p"}]}},
            {"name": "b", "flexVolume": {"options": {"password": secret}}},
        ],
    }
    labels = {"jobset.sigs.k8s.io/job-key": "9f2c1e7ab04d5c3e"}
    return {"metadata": {"labels": labels, "annotations": {"setup": f"DB_PASS={secret} run"}}, "spec": spec}


def test_a_template_is_masked_as_its_pod_is():
    assert masker.manifest(pod_with("hunter2")) == pod_with(MASK)
    assert masker.manifest({"spec": {"template": pod_with("hunter2")}}) == {"spec": {"template": pod_with(MASK)}}


def test_the_masked_values_are_listed():
    assert masker.secrets(pod_with("hunter2")) == {"hunter2"}
    assert masker.secrets(pod_with(MASK)) == set()


def test_a_status_that_quotes_a_secret():
    def pod(secret):
        state = {"terminated": {"message": f"cannot use {secret} here", "exitCode": 1}}
        return {"status": {"containerStatuses": [{"state": state}], "message": secret}, **pod_with(secret)}

    assert masker.manifest(pod("hunter2")) == pod(MASK)


def test_secrets_in_an_owners_own_fields():
    def owner(secret, pin):
        resource = {"kind": "Secret", "stringData": {"name": secret}}
        return {"spec": {"apiKeys": [secret], "password": pin, "token": {"value": secret}, "resources": [resource]}}

    assert masker.manifest(owner("hunter2", 123456)) == owner(MASK, MASK)


@pytest.mark.parametrize("text", [f'{{"password": {MASK}, "lr": 1}}', f"export HF_TOKEN={MASK} run", f"a://b:{MASK}@c"])
def test_what_an_earlier_release_masked_stays_as_it_is(text):
    assert container(args=[text])["args"] == [text]
