"""The one entry to masking."""

from collections.abc import Collection, Sequence

from archiver.masking.manifests import Walk
from archiver.masking.names import Names
from archiver.masking.quotations import Quotations
from archiver.masking.texts import Texts
from archiver.model import Json


class Masker:
    """Masks secrets by their names, their places and their shapes.

    Masking what is masked already changes nothing, so it can run both at capture and as data is served. One instance
    may be shared by threads, and should be kept, since it remembers the strings that it has seen.

    `extra_names` are more names of secrets. Letter case and separators do not count, and `*` stands for anything.
    """

    def __init__(self, extra_names: Sequence[str] = ()) -> None:
        self._names = Names(extra_names)
        self._texts = Texts(self._names)

    def manifest(self, manifest: Json) -> Json:
        """A masked copy of a pod or an owner, without `managedFields` and the packed copies of itself."""
        return self.separate(manifest)[0]

    def secrets(self, manifest: Json) -> frozenset[str]:
        """The values that `manifest` masks."""
        return self.separate(manifest)[1]

    def separate(self, manifest: Json) -> tuple[Json, frozenset[str]]:
        """The masked copy and the masked values, from one pass."""
        walk = Walk(self._names, self._texts)
        return walk.manifest(manifest), frozenset(walk.secrets)

    def text(self, text: str, secrets: Collection[str] = (), hashes: Collection[str] = ()) -> str:
        """A masked message. The given secrets are masked too, wherever it quotes them, and so are the hashed ones."""
        return self._texts.mask(text, Quotations(secrets, hashes) if secrets or hashes else None).text
