"""Each cause that a log can show, in the wordings of several libraries, beside what healthy runs print like it."""

import pytest

from tests.diagnosis.sketching import STEPS, judge, pod, verdict
from tests.diagnosis.staging import LOST, traceback

NCCL = "torch.distributed.DistBackendError: NCCL error in: NCCLUtils.hpp:275, unhandled system error\nLast error:\n"
WARN = "host:7:9 [0] misc/a.cc:72 NCCL WARN "
GPUS = {"resources": {"limits": {"nvidia.com/gpu": "8", "memory": "64Gi"}}}
RAISED = {
    "hardware": [
        "RuntimeError: CUDA error: uncorrectable NVLink error detected during the execution",
        "torch.AcceleratorError: CUDA error: Invalid access of peer GPU memory over nvlink or a hardware error",
        "jaxlib.xla_extension.XlaRuntimeError: INTERNAL: CUDA_ERROR_ECC_UNCORRECTABLE",
        "pynvml.NVMLError_GpuIsLost: GPU is lost",
        "RuntimeError: No CUDA GPUs are available",
        "RuntimeError: Unexpected error from cudaGetDeviceCount(). Error 802: system not yet initialized",
    ],
    "disk_full": [
        "OSError: [Errno 122] Disk quota exceeded",
        "safetensors_rust.SafetensorError: Error while serializing: IoError(Os { code: 28, kind: StorageFull })",
        "RuntimeError: [enforce fail at inline_container.cc:424] . unexpected pos 704 vs 598",
        "tensorflow.python.framework.errors_impl.ResourceExhaustedError: /out/ckpt; No space left on device",
        "OSError: Not enough disk space. Needed: 80 GiB",
    ],
    "shared_memory": [
        "RuntimeError: unable to write to file </torch_18692_1954506624>: No space left on device (28)",
        "RuntimeError: unable to allocate shared memory(shm) for file </torch_7_8_9>: No space left on device (28)",
        f"{NCCL}Error while creating shared memory segment /dev/shm/nccl-WU88OE (size 9637888)",
    ],
    "storage": [
        "OSError: [Errno 116] Stale file handle: '/data/shard-7'",
        "OSError: [Errno 107] Transport endpoint is not connected: '/bucket/a'",
        "OSError: [Errno 5] Input/output error",
        "ConnectionAbortedError: [Errno 103] Software caused connection abort: '/bucket/a'",
    ],
    "diverged": [
        "FloatingPointError: Loss became infinite or NaN at iteration=412!",
        "FloatingPointError: Minimum loss scale reached (0.0001). Your loss is probably exploding.",
        "Exception: Current loss scale already at minimum - cannot decrease scale anymore. Exiting run.",
        "ValueError: The loss returned in `training_step` is nan.",
        "RuntimeError: Function 'MulBackward0' returned nan values in its 0th output.",
        "tensorflow.python.training.basic_session_run_hooks.NanLossDuringTrainingError: NaN loss during training.",
        "RuntimeError: Rank 5, iteration 9: Unexpected result nan (message='found NaN in local forward loss')",
        "RuntimeError: Non-finite loss at step 400",
    ],
    "network": [
        "socket.gaierror: [Errno -3] Temporary failure in name resolution",
        'botocore.exceptions.EndpointConnectionError: Could not connect to the endpoint URL: "https://s3"',
        f"{NCCL}Bootstrap : no socket interface found",
    ],
    "exception": [
        "ValueError: Input X contains NaN.",
        "RuntimeError: CUDA error: an illegal memory access was encountered",
        "RuntimeError: CUDA error: unspecified launch failure",
        "FileNotFoundError: [Errno 2] No such file or directory: '/data/gpu_is_fine.txt'",
        "KeyError: 'nan_loss_count'",
        "ValueError: the loss is information that this model lacks",
    ],
}
PRINTED = [
    ("hardware", traceback("RuntimeError: CUDA error: unknown error") + "\nNVRM: Xid (PCI:0000:3b:00): 79, pid=1", 1),
    (
        "exception",
        "terminate called after throwing an instance of 'c10::DistBackendError'\n"
        "  what():  watchdog thread terminated with exception: CUDA error: misaligned address",
        134,
    ),
    (
        "shared_memory",
        traceback("OSError: [Errno 28] No space left on device").replace("/app/train", "/lib/multiprocessing/heap"),
        1,
    ),
    ("diverged", "Loss is nan, stopping training", 1),
    ("disk_full", "tar: data/a.jpg: Cannot write: No space left on device\ntar: Exiting with failure status", 2),
    ("network", "curl: (6) Could not resolve host: data.example", 6),
    ("config", "/bin/bash: line 1: torchrun: command not found", 127),
    ("hardware", "Unable to determine the device handle for GPU0000:03:00.0: Unknown Error", 255),
    (
        "shared_memory",
        "ERROR: Unexpected bus error encountered in worker. This might be caused by insufficient shared memory (shm).\n"
        + traceback("RuntimeError: DataLoader worker (pid(s) 12) exited unexpectedly"),
        1,
    ),
    (
        "shared_memory",
        f"{WARN}Call to posix_fallocate failed : No space left on device\n"
        + traceback("RuntimeError: NCCL error in: ProcessGroupNCCL.cpp:825, unhandled system error"),
        1,
    ),
    ("gpu_out_of_memory", "2026-01-01 10:00:00 ERROR training failed: CUDA out of memory. Tried to allocate 2 GiB", 1),
    ("signal", "Fatal Python error: Segmentation fault\n\nThread 0x7f (most recent call first):", 139),
    (
        "signal",
        traceback("joblib.TerminatedWorkerError: A worker died. The exit codes of the workers are {SIGKILL(-9)}"),
        1,
    ),
    ("signal", "[rank: 1] Child process with PID 12 terminated with code -9. Forcefully terminating all others", 137),
]
HEALTHY = [
    "WARNING the optional upload failed\n" + traceback("PermissionError: [Errno 13] Permission denied"),
    "WARNING urllib3 Retrying (Retry(total=4)) after connection broken by 'ConnectionResetError(104)'",
    "WARNING cannot write the cache: [Errno 28] No space left on device",
    "[deepspeed] OVERFLOW! Rank 0 Skipping step. Attempted loss scale: 65536, reducing to 32768",
    "WARNING loss is nan, skipping this batch",
    "Batch size 512 failed, trying batch size 256: CUDA out of memory",
    f"{WARN}NET/IB : mlx5_0:1 Got async event : port error\n{WARN}NET/IB : mlx5_0:1 Got async event : port active",
    "[W socket.cpp:601] [c10d] The IPv6 network addresses of (m, 23456) cannot be retrieved (gai error: -2).",
    "[W 2026-01-01] Trial 3 failed with parameters: {}\n" + traceback("ValueError: diverged", "_run_trial"),
    "ECC errors: 0, Xid: none, errors: 0\nMean Absolute Error: 0.25",
    "(raylet) 1 Workers (tasks / actors) killed due to memory pressure (OOM), at node (IP: 10.0.0.1)",
    f"Exception in thread Thread-4:\n{traceback('BrokenPipeError: [Errno 32] Broken pipe', '_bootstrap_inner')}",
]


@pytest.mark.parametrize(("cause", "error"), [(cause, each) for cause, errors in RAISED.items() for each in errors])
def test_an_exception_gets_its_cause_and_its_peer_is_not_blamed(cause, error):
    culprit = pod("worker-1", {40: traceback(error, prefix="[rank9]: ")}, 1, end=50, spec=GPUS)
    found = judge(pod("worker-0", {**STEPS, 41: traceback(LOST)}, 1), culprit)
    assert (found.cause, found.culprit.pod, found.culprit.process_rank) == (cause, "j-worker-1", 9), found.summary
    assert found.node == ("node-worker-1" if cause == "hardware" else None)


@pytest.mark.parametrize(("cause", "text", "code"), PRINTED)
def test_last_words_that_are_no_exception_give_the_cause(cause, text, code):
    assert verdict(pod("worker-0", {**STEPS, 40: text}, code)) == (cause, "worker-0")


@pytest.mark.parametrize("text", HEALTHY)
def test_a_look_alike_is_no_cause_in_a_healthy_run_and_hides_none_in_a_failed_one(text):
    for phase, code in (("Running", None), ("Succeeded", 0)):
        found = judge(pod("worker-0", {**STEPS, 40: text}, code), phase=phase)
        assert (found.cause, found.warnings) == ("none", [])
    quiet = pod("worker-1", {5: text}, deleted=205)
    assert verdict(pod("worker-0", {5: text, **STEPS, 190: "step 4 loss 0.6"}, 3, end=200), quiet) == (
        "exit_code",
        "worker-0",
    )


def test_a_missing_gpu_is_no_fault_of_the_node_if_the_pod_asked_for_none():
    found = judge(pod("worker-0", {5: traceback("RuntimeError: No CUDA GPUs are available")}, 1))
    assert (found.cause, found.node, found.advice) == ("exception", None, None)


def test_a_shared_volume_that_fills_has_no_culprit():
    errors = "OSError: [Errno 28] No space left on device", "OSError: [Errno 122] Disk quota exceeded: '/out/b'"
    pods = (pod(f"worker-{n}", {40 + n: traceback(error)}, 1) for n, error in enumerate(errors))
    assert verdict(*pods) == ("disk_full", None)


def test_advice_quotes_the_runs_own_limit_or_is_not_given():
    assert "64Gi" in judge(pod("worker-0", STEPS, 137, why="OOMKilled", spec=GPUS)).advice
    assert judge(pod("worker-0", STEPS, 137, why="OOMKilled")).advice is None


@pytest.mark.parametrize(
    ("form", "values", "line"),
    [
        ("step {n} loss {value}", "0.9 0.8 nan nan nan", 3),
        ("Epoch {n}: 100%|██| 9/9 [00:01<00:00, 5it/s, train_loss={value}]", "0.9 inf nan.0 nan.0", 2),
        ('{{"step": {n}, "loss": {value}, "loss_scale": 1.0}}', "0.9 NaN NaN NaN", 2),
        ("9/9 - 1s - loss: {value} - accuracy: 0.1 - val_loss: {value}", "0.9 nan nan nan", 2),
        ("[{n}]\ttrain-logloss:{value}", "0.9 nan nan nan", 2),
        ("step {n} loss {value}", "nan nan nan 0.9 0.8", None),
        ("step {n} loss {value}", "0.9 0.8 0.7 nan", None),
        ("step {n} loss 0.5 val_loss {value} best_loss inf aux_loss nan", "nan nan nan nan", None),
        ("{{'loss': 0.5, 'grad_norm': {value}}}", "inf inf nan nan", None),
    ],
)
def test_only_a_training_loss_that_stays_not_finite_is_a_divergence(form, values, line):
    log = {10 + n: form.format(n=n, value=value) for n, value in enumerate(values.split())}
    found = judge(pod("worker-0", log, 0), phase="Succeeded")
    assert (found.cause, [(each.kind, each.line) for each in found.warnings]) == (
        "none",
        [("diverged", line)] * bool(line),
    )


def test_an_error_about_nan_after_the_loss_has_diverged_is_that_divergence():
    error = traceback("ValueError: Input contains NaN.")
    assert verdict(pod("worker-0", {**STEPS, 35: "step 4 loss nan", 40: error}, 1)) == ("diverged", "worker-0")


def test_a_log_that_goes_on_for_minutes_has_survived_its_traceback_in_whatever_words():
    folds = {60 * n: f"fold {n}: auc 0.9" for n in range(1, 8)}
    assert verdict(pod("worker-0", {5: traceback("ImportError: no plots"), **folds}, 0), phase="Succeeded")[0] == "none"
