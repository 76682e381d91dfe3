"""Walks a manifest of any kind. No rule asks where in it a value lies, so a template is masked just as its pod is."""

import re
from typing import Any

from archiver.masking import arguments
from archiver.masking.names import Names, Secrecy
from archiver.masking.quotations import Quotations
from archiver.masking.spans import MASK
from archiver.masking.texts import Texts
from archiver.masking.values import secret_in
from archiver.model import Json

# Copies of the manifest, in forms that cannot be looked into.
_COPIES = ("kubectl.kubernetes.io/last-applied-configuration", "ARGO_TEMPLATE")
_DROPPED = frozenset({*_COPIES, "compressedNodes", "managedFields"})
# These name other objects, and pods are found by them.
_IDENTITIES = frozenset(
    {"name", "generateName", "namespace", "uid", "nodeName", "secretName", "topologyKey", "matchLabelKeys"}
)
_OBJECT_NAME = re.compile(r"[a-z0-9./-]*+")
# In these a `key` picks an entry or a node, and a `value` is what it is compared with.
_SELECTORS = ("Ref", "Selector", "items", "tolerations", "matchExpressions", "matchFields")
_LABELS = frozenset({"labels", "matchLabels", "nodeSelector"})
_VALUES = frozenset({"value", "default", "values"})


class Walk:
    """One pass over one manifest, which gathers the secrets that it masks."""

    def __init__(self, names: Names, texts: Texts) -> None:
        self._names, self._texts = names, texts
        self._quotations: Quotations | None = None
        self.secrets: set[str] = set()

    def manifest(self, manifest: Any) -> Json:
        if not isinstance(manifest, dict):
            return {}
        # The status comes last, as its messages may quote the secrets of the rest.
        masked = self._map({field: each for field, each in manifest.items() if field != "status"}, "", Secrecy.NONE)
        if "status" in manifest:
            self._quotations = Quotations(self.secrets)
            masked["status"] = self._any(manifest["status"], "status", Secrecy.NONE)
        return {field: masked[field] for field in manifest if field in masked}

    def _any(self, value: Any, field: str, secrecy: Secrecy) -> Any:
        if isinstance(value, str):
            return self._string(value, field, secrecy)
        if isinstance(value, dict):
            return self._map(value, field, secrecy)
        if isinstance(value, list):
            return self._list(value, field, secrecy)
        if type(value) is int and secrecy > Secrecy.DOUBTFUL and value > 999:  # YAML makes a number of a PIN
            self.secrets.add(str(value))
            return MASK
        return value

    def _string(self, text: str, field: str, secrecy: Secrecy) -> str:
        if secrecy and (span := secret_in(text, (0, len(text)), secrecy)):
            self.secrets.update([text[span[0] :]], self._texts.mask(text).secrets)
            return text[: span[0]] + MASK
        is_message = self._quotations and (" " in text or field.lower().endswith(("message", "error")))
        masked, secrets = self._texts.mask(text, self._quotations if is_message else None)
        self.secrets.update(secrets)
        # What is left of the value may now be taken for a secret, and a second pass must find nothing.
        if secrets and secrecy and (span := secret_in(masked, (0, len(masked)), secrecy)):
            return masked[: span[0]] + MASK
        return masked

    def _list(self, items: list[Any], field: str, secrecy: Secrecy) -> list[Any]:
        kept = [each for each in items if not (isinstance(each, dict) and each.get("name") in _COPIES)]
        return [self._any(each, field, secrecy) for each in self._command_line(kept)]

    def _command_line(self, items: list[Any]) -> list[Any]:
        if not any(isinstance(each, str) for each in items):
            return items
        words = [each if isinstance(each, str) else str(each) if type(each) is int else "" for each in items]
        masked = arguments.mask(words, self._names, self._texts, self.secrets)
        return [new if new != word else item for item, word, new in zip(items, words, masked, strict=True)]

    def _map(self, fields: Json, parent: str, inherited: Secrecy) -> Json:
        command, args = fields.get("command"), fields.get("args")
        # A flag may end the one, and its value begin the other.
        if isinstance(command, list) and isinstance(args, list):
            line = self._command_line(command + args)
            fields = {**fields, "command": line[: len(command)], "args": line[len(command) :]}
        label = next((fields[each] for each in ("name", "key") if isinstance(fields.get(each), str)), "")
        masked: Json = {}
        for field, value in fields.items():
            if field in _DROPPED or (field == "value" and label in _COPIES):
                continue
            if field in ("data", "stringData") and fields.get("kind") == "Secret" and isinstance(value, dict):
                masked[field] = {name: self._any(each, "", Secrecy.CERTAIN) for name, each in value.items()}
            elif field in _IDENTITIES and isinstance(value, str) and _OBJECT_NAME.fullmatch(value):
                masked[field] = value
            else:
                masked[field] = self._any(value, str(field), self._secrecy(str(field), label, parent, inherited))
        return masked

    def _secrecy(self, field: str, label: str, parent: str, inherited: Secrecy) -> Secrecy:
        """What the field's own name, the name beside it and the name above it say of its value."""
        if field in _IDENTITIES or (parent in _LABELS and "k8s.io/" in field):
            return Secrecy.NONE
        if field == "key" or field in _VALUES:
            if parent.endswith(_SELECTORS):
                return Secrecy.NONE
            if field == "key":
                return Secrecy.LIKELY if parent == "annotations" else Secrecy.DOUBTFUL
            if label:
                return max(self._names.secrecy(self._texts.mask(label).text), min(inherited, Secrecy.DOUBTFUL))
            return inherited
        # A map with a secret's name also holds such things as a user's name.
        below = Secrecy.DOUBTFUL if inherited > Secrecy.DOUBTFUL else Secrecy.NONE
        return max(self._names.secrecy(field), below)
