"""Which settings each command uses. Its `--help` shows only these, though it takes the others and ignores them."""

import os
from collections.abc import Mapping
from typing import Any

from archiver.errors import SettingsError
from archiver.settings.loading import flag_name

_DATABASE = {"data_dir", "database"}
_ARCHIVE = _DATABASE | {"storage", "storage_encryption", "storage_kms_key"}
_PROCESS = _DATABASE | {"migrate", "host", "port", "log_format", "log_level"}
_CLUSTER = {"kubeconfig", "context", "cluster"}
_CHOICE_OF_PODS = {"namespace", "selector", "experiment_label", "platform", "platform_rules", "user_label"}
_CAPTURE = _PROCESS | _CLUSTER | _CHOICE_OF_PODS | {"spool_size", "secret_name", "kubelet_log_max_size"}
_RETENTION = {"retention", "retention_failed", "retention_max_size", "retention_rules"}
_ACCESS = {"auth", "token", "read_token", "anonymous_namespace", "trust_cluster", "public_url"}
_DIAGNOSIS = {"signatures"}
_NOTICES = {"stall_after", "webhook", "webhook_event", "webhook_secret", "public_url"}

_WATCH = _CAPTURE | _NOTICES | _ARCHIVE | _RETENTION | {"retention_schedule", "step_gap"}
# The API needs the cluster for `--auth kubernetes`.
_API = (
    _PROCESS | _ARCHIVE | _CLUSTER | _ACCESS | {"user_label", "secret_name", "max_reads", "max_follows", "max_searches"}
)

USED_SETTINGS = {
    "serve": _WATCH | _API | _DIAGNOSIS,
    "watch": _WATCH | _DIAGNOSIS,
    "api": _API | _DIAGNOSIS,
    "agent": _CAPTURE | {"node", "pod_logs", "kubelet_log_max_files"},
    "demo": {"host", "port", "auth", "log_format"},
    "migrate": _DATABASE,
    "prune": _ARCHIVE | _RETENTION | {"namespace", "selector", "cluster"},
    "doctor": _ARCHIVE
    | _CLUSTER
    | _CHOICE_OF_PODS
    | {"migrate", "auth", "kubelet_log_max_size", "kubelet_log_max_files"},
    "verify": _ARCHIVE,
    "adopt": _ARCHIVE,
    "rebuild": _ARCHIVE,
    "rotate-key": _DATABASE,
}


SINGLE_FILTERS = "selector", "cluster"  # their flags come as lists, so that `prune` sees a second one


def check_prune_flags(flags: Mapping[str, Any]) -> None:
    """Refuses the flags that seem to narrow `prune` and would not, since it would then remove more than was meant."""
    for key in ("platform", "platform_rules", "experiment_label", "node"):
        if flags[key] is not None:
            raise SettingsError(
                f"prune does not keep to {flag_name(key)}, so it would remove other runs too. "
                "Drop it, and narrow the pass with --namespace, --selector or --cluster."
            )
    if flags["context"] and not flags["cluster"]:
        raise SettingsError("prune does not keep to --context. Name the cluster with --cluster, or drop the flag.")
    for key in SINGLE_FILTERS:
        if len(flags[key] or ()) > 1:
            raise SettingsError(f"{flag_name(key)} is given twice. Give it once; a selector's terms take commas.")
    for key in ("namespace", *SINGLE_FILTERS):
        values = flags[key] or ()
        if not values and os.environ.get(variable := f"ARCHIVER_{key.upper()}", "unset").strip() == "":
            raise SettingsError(f"{variable} is empty. Give it a value, or unset it to prune without it.")
        if any(not value.strip(", \t") for value in values):  # as from a script whose variable is not set
            raise SettingsError(f"{flag_name(key)} is empty. Give it a value, or leave it out to prune without it.")
