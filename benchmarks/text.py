"""Output as a training loop writes it. Every measurement in it is random, so it compresses as real output does."""

import random
from functools import cache


@cache
def training_lines(count, seed=0):
    choose = random.Random(seed)
    return [_line(choose, step) for step in range(1, count + 1)]


def _line(choose, step):
    loss, kind = 0.5 + 40 / (step + 10) ** 0.5 + choose.random() / 4, choose.random()
    if kind < 0.01:
        text = f"INFO saved /checkpoints/step-{step}/model-{choose.getrandbits(48):012x}.safetensors"
    elif kind < 0.02:
        text = f"WARNING the data loader waited {choose.uniform(1, 9):.2f} s for shard {choose.randrange(4096):05d}"
    elif kind < 0.07:
        text = f"INFO eval step={step} val_loss={loss:.5f} accuracy={choose.random():.4f} f1={choose.random():.4f}"
    else:
        text = (
            f"INFO epoch={step // 5000} step={step} loss={loss:.6f} lr={3e-4 * 0.99999**step:.4e} "
            f"grad_norm={choose.lognormvariate(0, 0.5):.4f} tokens/s={choose.gauss(52_000, 3000):.1f} "
            f"mem={choose.uniform(58, 64):.2f}GiB"
        )
    return f"[trainer] {text}\n".encode()
