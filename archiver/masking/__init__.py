"""Takes secrets out of manifests and messages, and leaves the rest readable."""

from archiver.masking.masker import Masker
from archiver.masking.spans import MASK

__all__ = ["MASK", "Masker"]
