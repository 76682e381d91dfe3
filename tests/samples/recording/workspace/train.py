"""PyTorch DDP over Gloo. FAULT names what goes wrong on this rank."""

import ctypes
import logging
import os
import signal
import sys
import threading
import time
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

RANK = int(os.environ["RANK"])
LAST_CHILD = int(os.getenv("LOCAL_RANK", "0")) == int(os.getenv("LOCAL_WORLD_SIZE", "1")) - 1
FAULT = os.environ["FAULT"] if LAST_CHILD else ""
CLASSES = {"cat": 0, "dog": 1, "bird": 2}
log = logging.getLogger()


class Samples(Dataset):
    def __len__(self):
        return 160

    def __getitem__(self, index):
        if FAULT == "loader-exception" and index == 100:
            Path(f"data/{index:05}.npy").read_bytes()
        return torch.randn(16), index % 3


def upload_metrics():
    try:
        raise ConnectionResetError(104, "Connection reset by peer")
    except OSError:
        log.exception("could not upload metrics, going on")


def encode(label):
    try:
        return CLASSES[label]
    except KeyError:
        raise LookupError(f"no class for label {label!r}")  # noqa: B904 (the implicit chain is the sample)


def prepare(inputs, labels):
    match FAULT:
        case "progress-bar":
            inputs *= 1 / len(labels[labels > 2])
        case "linger":
            threading.Thread(target=time.sleep, args=[3600]).start()
            raise FloatingPointError("loss is not finite: nan")
        case "chained":
            labels[0] = encode("ferret")
        case "shape":
            inputs = inputs[:, :12]
        case "label":
            labels[0] = 7
        case "exit":
            sys.exit(3)
        case "hang":
            time.sleep(3600)
        case "SIGKILL":
            os.kill(os.getpid(), signal.SIGKILL)
        case "SIGABRT":
            os.abort()
        case "SIGSEGV":
            ctypes.string_at(0)
    return inputs, labels


def main():
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    log.info("rank %d/%s starting, torch %s", RANK, os.environ["WORLD_SIZE"], torch.__version__)
    model = torch.nn.Linear(16, 3)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    if FAULT == "absent":
        time.sleep(3600)
    dist.init_process_group("gloo", timeout=timedelta(seconds=8))
    model = DistributedDataParallel(model)
    loader = DataLoader(Samples(), batch_size=16, num_workers=int(FAULT == "loader-exception"))
    for epoch in range(2):
        bar = tqdm(total=len(loader), desc=f"epoch {epoch}", disable=RANK != 0)
        for step, (inputs, labels) in enumerate(loader):
            if (epoch, step) == (0, 3) and FAULT == "caught":
                upload_metrics()
            if (epoch, step) == (1, 5):
                inputs, labels = prepare(inputs, labels)
            loss = torch.nn.functional.cross_entropy(model(inputs), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            time.sleep(0.05)
            bar.update()
        bar.close()
        print(f"epoch {epoch} done, loss={loss.item():.4f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
