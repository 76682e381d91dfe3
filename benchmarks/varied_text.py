"""Output of many kinds, with hashes, paths, ids and prose, which gives a block far more trigrams than one template."""

import base64
import json
import random
import re
import sysconfig
import uuid
from functools import cache
from pathlib import Path
from pydoc_data.topics import topics

from benchmarks.text import training_lines

_WORDS = re.findall(r"[A-Za-z_]{2,}", " ".join(topics.values()))  # as often as English about programs has them
_LIBRARY = Path(sysconfig.get_path("stdlib"))
_FILES = sorted(str(each.relative_to(_LIBRARY)) for pattern in ("*.py", "*/*.py") for each in _LIBRARY.glob(pattern))


@cache
def job_lines(seed, size):
    """About so many bytes of one job's lines. Each job has all the kinds, in a mix of its own."""
    choose = random.Random(seed)
    weights = [usual * choose.lognormvariate(0, 1) for usual in _KINDS.values()]
    lines, written = [], 0
    while written < size:
        for kind in choose.choices(list(_KINDS), weights, k=1000):
            lines.append(f"{kind(choose, len(lines))}\n".encode())
            written += len(lines[-1])
    return lines


def _words(choose, count):
    return " ".join(choose.choices(_WORDS, k=count))


def _hash(choose, digits):
    return f"{choose.getrandbits(4 * digits):0{digits}x}"


def _clock(step):
    return f"2027-01-15 {step // 36000 % 24:02d}:{step // 600 % 60:02d}:{step // 10 % 60:02d},{step * 37 % 1000:03d}"


def _trainer(choose, step):
    return training_lines(100_000)[step % 100_000][:-1].decode()


def _json(choose, step):
    figures = {name: round(choose.random(), 5) for name in ("loss", "kl", "reward", "entropy")}
    return json.dumps({"time": _clock(step), "level": "info", "step": step, **figures})


def _progress(choose, step):
    bar = ("█" * (step % 1000 // 100)).ljust(10)
    return f"Epoch {step // 1000}: {step % 1000 // 10:3d}%|{bar}| {step % 1000}/1000 [{choose.uniform(1, 9):.2f}it/s]"


def _nccl(choose, step):
    rank, peer = choose.randrange(8), choose.randrange(64)
    where = f"gpu-node-{choose.randrange(200)}:{choose.randrange(9999)} [{rank}]"
    way = f"{rank} -> {peer} via NET/IB/{rank}/GDRDMA"
    return f"{where} NCCL INFO Channel {step % 16:02d} : {way} comm 0x7f{_hash(choose, 10)}"


def _download(choose, step):
    path = (
        f"s3://datasets/{choose.choice(_WORDS).lower()}/{uuid.UUID(_hash(choose, 32))}/part-{step % 9999:05d}.parquet"
    )
    return f"{_clock(step)} INFO fetched {path} sha256:{_hash(choose, 64)} in {choose.expovariate(2):.3f} s"


def _warning(choose, step):
    place = f"/opt/conda/lib/python3.11/{choose.choice(_FILES)}:{choose.randrange(3000)}"
    return f"{place}: {choose.choice(['User', 'Future', 'Deprecation'])}Warning: {_words(choose, 10)}"


def _sample(choose, step):
    return f"{_clock(step)} INFO sample {step}: {_words(choose, 25)}"


def _request(choose, step):
    peer, request = f"10.{choose.randrange(4)}.{choose.randrange(256)}.{choose.randrange(256)}", choose.randbytes(15)
    return f'{peer} "POST /v1/{choose.choice(_WORDS).lower()} HTTP/1.1" 200 id={base64.b64encode(request).decode()}'


_KINDS = {_trainer: 40, _json: 15, _progress: 15, _nccl: 8, _download: 5, _warning: 4, _sample: 4, _request: 2}
