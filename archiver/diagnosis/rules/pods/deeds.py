"""Words what a process did, to follow its pod's name in a summary."""

from archiver.diagnosis.rules.case import Cause, shortened
from archiver.diagnosis.signatures.signs import Sign, signal_name

_DEEDS = {
    Cause.GPU_OUT_OF_MEMORY: "ran out of GPU memory",
    Cause.OOM_KILLED: "had a process killed for running out of memory",
    Cause.HARDWARE: "hit a fault of its hardware",
    Cause.NETWORK: "hit a fault of the network",
    Cause.DISK_FULL: "ran out of disk space",
    Cause.SHARED_MEMORY: "ran out of shared memory",
    Cause.DIVERGED: "diverged",
    Cause.STORAGE: "hit a fault of its storage",
    Cause.IMAGE: "cannot run its image",
    Cause.CONFIG: "failed on how it is set up",
}


def deed_of(sign: Sign, cause: Cause) -> str:
    if cause in _DEEDS:
        return f"{_DEEDS[cause]}: {shortened(sign.words, 120 if cause is Cause.GPU_OUT_OF_MEMORY else 200)}"
    if cause is Cause.SIGNAL:
        return f"had a process killed by {signal_name(sign.signal) if sign.signal else 'a signal'}"
    sequel = f", which led to {shortened(sign.sequel, 120)}" if sign.sequel else ""
    return f"raised {shortened(sign.words).rstrip('.') if sequel else shortened(sign.words)}{sequel}"
