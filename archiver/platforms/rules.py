"""The rule table. The first row that matches gives the experiment, so outer platforms come first."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Rule:
    """`id`, `role`, `index` and `rank` list where to look, in order: `label:KEY`, `annotation:KEY` or `env:NAME`."""

    platform: str
    id: tuple[str, ...]
    id_pattern: str = ".*"
    requires: dict[str, str] = field(default_factory=dict)
    role: tuple[str, ...] = ()
    index: tuple[str, ...] = ()
    rank: tuple[str, ...] = ("env:RANK",)
    main_containers: tuple[str, ...] = ()


_TRAINING = "label:training.kubeflow.org/"
_KUBEFLOW = Rule(
    "kubeflow",
    id=(f"{_TRAINING}job-name", "label:mpi-job-name"),
    role=(f"{_TRAINING}replica-type", f"{_TRAINING}job-role", "label:replica-type", "label:mpi-job-role"),
    index=(f"{_TRAINING}replica-index", "label:replica-index"),
    main_containers=("tensorflow", "pytorch", "xgboost", "paddle", "jax", "mpi"),
)
# Up to training-operator 1.3 the labels had no prefix, and a plain Job has `job-name` too.
_OLD_KUBEFLOW = replace(_KUBEFLOW, id=("label:job-name",), requires={"label:group-name": "kubeflow.org"})

RULES = (
    replace(_KUBEFLOW, platform="submarine", id_pattern=r"experiment-\d+-\d+"),
    replace(_OLD_KUBEFLOW, platform="submarine", id_pattern=r"experiment-\d+-\d+"),
    _KUBEFLOW,
    _OLD_KUBEFLOW,
)
PLATFORMS = tuple(dict.fromkeys(rule.platform for rule in RULES))
