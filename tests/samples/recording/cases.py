"""The runs to record: each one's pods, its planted fault and the diagnosis that it should get."""

import itertools
import json
from dataclasses import dataclass

PORTS = itertools.count(23456)  # one for each run, since the last run's port may still be in TIME_WAIT


@dataclass
class Pod:
    name: str
    rank: int
    container: str
    command: list[str]
    env: dict[str, str]


@dataclass
class Case:
    pods: list[Pod]
    cause: str
    culprit: str | None
    quote: str | None
    planted: str
    may_abstain: bool = False


def kubeflow(container: str, commands: list[list[str]], faults: dict[int, str], **env: str) -> list[Pod]:
    """A master and its workers. `faults` maps a rank to the name of its fault, which the scripts read from FAULT."""
    env |= {"WORLD_SIZE": str(len(commands)), "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(next(PORTS))}
    return [
        Pod(
            f"worker-{rank - 1}" if rank else "master-0",
            rank,
            container,
            command,
            env | {"FAULT": faults.get(rank, "")},
        )
        for rank, command in enumerate(commands)
    ]


def ddp(faults: dict[int, str], size: int = 3, shell: str | None = None) -> list[Pod]:
    command = ["bash", "-c", shell] if shell else ["python", "train.py"]
    return kubeflow("pytorch", [command] * size, faults, GLOO_SOCKET_IFNAME="lo")


def torchrun(faults: dict[int, str], nodes: int, per_node: int = 1) -> list[Pod]:
    """A node's fault strikes its last child."""
    command = f"exec torchrun --nnodes={nodes} --nproc-per-node={per_node} --node-rank=$RANK"
    command += " --master-addr=$MASTER_ADDR --master-port=$MASTER_PORT train.py"
    return kubeflow("pytorch", [["sh", "-c", command]] * nodes, faults, GLOO_SOCKET_IFNAME="lo")


def xgboost(faults: dict[int, str]) -> list[Pod]:
    return kubeflow("xgboost", [["python", "boost.py"]] * 3, faults)


def tensorflow(faults: dict[int, str]) -> list[Pod]:
    cluster = {"worker": [f"127.0.0.1:{2222 + rank}" for rank in range(3)]}
    pods = []
    for rank in range(3):
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": rank}})
        env = {"TF_CONFIG": config, "FAULT": faults.get(rank, "")}
        pods.append(Pod(f"worker-{rank}", rank, "tensorflow", ["python", "mirrored.py"], env))
    return pods


def spark(faults: dict[int, str]) -> list[Pod]:
    """The driver has rank 0, and an executor's rank is its id."""
    envs = [
        {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_DIRS": ".", "FAULT": faults.get(rank, "")} for rank in range(3)
    ]
    return [
        Pod("driver-0", 0, "spark-kubernetes-driver", ["spark-submit", "etl.py"], envs[0]),
        *(Pod(f"executor-{n}", n, "spark-kubernetes-executor", ["sh", "executor.sh"], envs[n]) for n in (1, 2)),
    ]


CASES = {
    "ddp-exception-in-progress-bar": Case(
        ddp({0: "progress-bar"}), "exception", "master-0", "ZeroDivisionError",
        "Rank 0 divides by zero while its tqdm bar holds an unfinished line.",
    ),
    "ddp-exception-lingers": Case(
        ddp({1: "linger"}), "exception", "worker-0", "loss is not finite",
        "Rank 1 raises, but a non-daemon thread keeps it alive until the others time out.",
    ),
    "ddp-exception-chained": Case(
        ddp({2: "chained"}), "exception", "worker-1", "no class for label",
        "Rank 2 raises a LookupError while it handles a KeyError.",
    ),
    "ddp-exception-everywhere": Case(
        ddp(dict.fromkeys(range(3), "shape")), "exception", None, "shapes cannot be multiplied",
        "Every rank feeds the model a batch of the wrong width at the same step.",
    ),
    "ddp-exception-after-caught": Case(
        ddp({1: "caught", 2: "label"}), "exception", "worker-1", "out of bounds",
        "Rank 1 logs a caught traceback and goes on; later rank 2 meets a label that is out of range.",
    ),
    "ddp-healthy-caught": Case(
        ddp({1: "caught"}), "none", None, None,
        "Rank 1 logs a caught traceback, and the run completes.",
    ),
    "ddp-dataloader-exception": Case(
        ddp({1: "loader-exception"}), "exception", "worker-0", "FileNotFoundError",
        "A DataLoader worker of rank 1 opens a file that is missing.",
    ),
    "ddp-killed-behind-tee": Case(
        ddp({1: "SIGKILL"}, shell="python train.py 2>&1 | tee train-$RANK.log"), "signal", "worker-0", None,
        "Rank 1 gets SIGKILL; every rank is piped into tee, so every exit code is 0.", may_abstain=True,
    ),
    "ddp-killed-in-wrapper": Case(
        ddp({2: "SIGKILL"}, shell="python train.py || { echo 'training failed'; exit 1; }"),
        "signal", "worker-1", "Killed",
        "Rank 2 gets SIGKILL under a shell that reports it and exits with 1, as the others do.",
    ),
    "ddp-exit-code": Case(
        ddp({2: "exit"}), "exit_code", "worker-1", None,
        "Rank 2 calls sys.exit(3) and prints nothing.",
    ),
    "ddp-abort": Case(
        ddp({0: "SIGABRT"}), "signal", "master-0", None,
        "Rank 0 calls abort().",
    ),
    "ddp-never-joins": Case(
        ddp({1: "absent"}), "hang", "worker-0", None,
        "Rank 1 hangs before it joins the rendezvous.",
    ),
    "ddp-hang-four-ranks": Case(
        ddp({0: "hang"}, size=4), "hang", "master-0", "Timed out",
        "Rank 0 of four hangs in a training step.",
    ),
    "ddp-hang-two-ranks": Case(
        ddp({1: "hang", 3: "hang"}, size=4), "hang", None, "Timed out",
        "Ranks 1 and 3 of four hang in the same training step.",
    ),
    "torchrun-exception": Case(
        torchrun({1: "label"}, nodes=2, per_node=2), "exception", "worker-0", "out of bounds",
        "The second child of node 1 (global rank 3) meets a label that is out of range.",
    ),
    "torchrun-segfault": Case(
        torchrun({0: "SIGSEGV"}, nodes=2), "signal", "master-0", "SIGSEGV",
        "The child of node 0 reads a null pointer.",
    ),
    "torchrun-hang": Case(
        torchrun({2: "hang"}, nodes=3), "hang", "worker-1", "Timed out",
        "The child of node 2 hangs in a training step.",
    ),
    "xgboost-exception": Case(
        xgboost({1: "exception"}), "exception", "worker-0", "KeyError",
        "A training callback of rank 1 looks up a metric that does not exist.",
    ),
    "xgboost-killed": Case(
        xgboost({2: "SIGKILL"}), "signal", "worker-1", None,
        "Rank 2 gets SIGKILL between two boosting rounds.",
    ),
    "tensorflow-exception": Case(
        tensorflow({2: "exception"}), "exception", "worker-2", "InvalidArgumentError",
        "Worker 2 reshapes a batch to a size that does not fit.",
    ),
    "tensorflow-killed": Case(
        tensorflow({1: "SIGKILL"}), "signal", "worker-1", None,
        "Worker 1 gets SIGKILL between two steps.",
    ),
    "spark-task-exception": Case(
        spark({2: "exception"}), "exception", "executor-2", "ValueError",
        "A Python task raises on executor 2 only, and the driver aborts the job with no retry.",
    ),
}  # fmt: skip
