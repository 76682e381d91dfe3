"""Masks a command line that is given as a list, where a secret and its flag are separate items."""

import re
from collections import defaultdict
from collections.abc import Iterator

from archiver.masking import commands
from archiver.masking.names import Names, Secrecy
from archiver.masking.spans import MASK, Span, cover
from archiver.masking.texts import ROUNDS, Texts
from archiver.masking.values import secret_in

_NAME = re.compile(r"[\w./:-]+")
_ASSIGNMENT = re.compile(r"(?:--?[\w-]++=(?=[\w.-]++=.*[^=]$))?\+*+([\w.-]++)=")
_SCRIPT_FLAG = re.compile(r"-[a-z]{0,5}c")
_SCRIPT = re.compile(r"\s(?:&&|\|\|?|--?[a-z]|python|torchrun|bash|sh\s|exec\s|\./|\w++=)|;\s|\n.")
_SETTERS = frozenset({"set", "config", "modify"})


def mask(words: list[str], names: Names, texts: Texts, secrets: set[str]) -> list[str]:
    """The masked words. What the masks hide is added to `secrets`."""
    for _ in range(ROUNDS):
        spans = defaultdict(list)
        for n, span in (*commands.find_in_list(words), *_by_name(words, names)):
            spans[n].append(span)
        masked = []
        for n, word in enumerate(words):
            covered, hidden = cover(word, spans[n]) if n in spans else (word, [])
            result = texts.mask(covered)
            secrets.update(hidden, result.secrets)
            masked.append(result.text)
        if masked == words:
            return masked
        words = masked
    return [MASK] * len(words)


def _by_name(words: list[str], names: Names) -> Iterator[tuple[int, Span]]:
    sets_settings = False  # as `aws configure set NAME VALUE` does
    for n, (previous, word) in enumerate(zip(["", *words], words, strict=False)):
        is_name = previous.startswith("-") or (sets_settings and not previous.isalpha())
        is_value = is_name and _NAME.fullmatch(previous) and not word.startswith("--")
        if is_value and (span := secret_in(word, (0, len(word)), names.secrecy(previous))):
            yield n, span
        sets_settings = sets_settings or previous in _SETTERS
        # With no shell to split it, the value is all the rest of the item, whatever characters it has.
        if (assignment := _ASSIGNMENT.match(word)) and (secrecy := names.secrecy(assignment[1])) > Secrecy.DOUBTFUL:
            is_script = (_SCRIPT_FLAG.fullmatch(previous) and " " in word) or _SCRIPT.search(word)
            if not is_script and (span := secret_in(word, (assignment.end(), len(word)), secrecy)):
                yield n, span
