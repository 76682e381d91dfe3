"""How many GPUs a pod holds."""

import re

from archiver.model import Json

# Whole devices. Slices and shares, such as nvidia.com/mig-1g.5gb or nvidia.com/gpu.shared, have no common unit.
_GPU = re.compile(r".+/gpu|gpu\.intel\.com/(i915|xe)")
_COUNT = re.compile(r"\d{1,4}", re.ASCII)


def gpus_in(manifest: Json) -> int:
    """As the scheduler counts: init containers take turns, and the others run together with the sidecars."""
    try:
        spec = manifest.get("spec") or {}
        inits = spec.get("initContainers") or ()
        together = [*(spec.get("containers") or ()), *(each for each in inits if each.get("restartPolicy") == "Always")]
        return max([sum(map(_of_container, together)), *map(_of_container, inits)])
    except (AttributeError, TypeError):  # a manifest that makes no sense must not keep its pod from being filed
        return 0


def _of_container(container: Json) -> int:
    resources = container.get("resources") or {}
    asked = (resources.get("requests") or {}) | (resources.get("limits") or {})
    return sum(int(count) for name, count in asked.items() if _GPU.fullmatch(name) and _COUNT.fullmatch(str(count)))
