"""Adds to a diagnosis which other pods held GPUs on the node where one ran out of memory."""

from collections.abc import Sequence
from dataclasses import replace

from archiver.diagnosis.rules.case import Diagnosis, Evidence, listed
from archiver.diagnosis.rules.pods.manifests import is_gpu
from archiver.model.pod import Neighbour


def with_neighbours(diagnosis: Diagnosis, node: str, neighbours: Sequence[Neighbour]) -> Diagnosis:
    holders = [(each, gpus) for each in neighbours if (gpus := _gpus(each))]
    if not holders:
        return diagnosis
    evidence = [
        Evidence(
            "neighbour", f"{each.namespace}/{each.name}, of the experiment {each.experiment}, held {gpus} on {node}."
        )
        for each, gpus in holders[:16]
    ]
    summary = f"{diagnosis.summary}; {listed(each.name for each, _ in holders)} also held GPUs on {node}"
    return replace(diagnosis, summary=summary, evidence=[*diagnosis.evidence, *evidence])


def _gpus(neighbour: Neighbour) -> str:
    amounts = (each.get("limits") or each.get("requests") or {} for each in neighbour.resources.values())
    held = ((name, str(amount)) for each in amounts for name, amount in each.items() if is_gpu(name))
    return ", ".join(f"{amount} {name}" for name, amount in held if amount != "0")
