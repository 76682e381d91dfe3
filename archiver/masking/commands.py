"""Finds secrets by their place in the command lines of well-known programs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from archiver.masking.names import Secrecy
from archiver.masking.spans import Budget, Span
from archiver.masking.values import looks_random, secret_in
from archiver.masking.words import read_word


@dataclass(frozen=True)
class _Program:
    """Where a program takes a secret, besides the flags whose names say so."""

    flags: tuple[str, ...] = ()
    user_flags: tuple[str, ...] = ()  # these take USER:PASSWORD
    joined_only: bool = False  # `-pSECRET`, where `-p` by itself asks for it
    after: tuple[tuple[str, int], ...] = ()  # a word, and how many operands later the secret stands


_LOGIN = _Program(after=(("login", 1),))
_PROGRAMS = {
    "curl": _Program(user_flags=("-u", "-U", "--user", "--proxy-user"), flags=("-b",)),
    "lftp": _Program(user_flags=("-u",)),
    "etcdctl": _Program(user_flags=("--user",)),
    "login": _Program(flags=("-p", "-k")),  # of any program
    "sshpass": _Program(flags=("-p",)),
    "redis-cli": _Program(flags=("-a",), after=(("AUTH", 1),)),
    "openssl": _Program(flags=("-k", "-K", "-passin", "-passout")),
    "ldapsearch": _Program(flags=("-w",)),
    "htpasswd": _Program(after=(("htpasswd", 3),)),
    "mc": _Program(after=(("set", 4), ("add", 4))),
    "ngrok": _Program(after=(("authtoken", 1), ("add-authtoken", 1))),
    **dict.fromkeys(("http", "https"), _Program(user_flags=("-a",))),
    **dict.fromkeys(("wandb", "huggingface-cli", "hf", "vault", "cargo", "swanlab", "comet"), _LOGIN),
    **dict.fromkeys(("mysql", "mysqldump", "mysqladmin", "mariadb", "7z"), _Program(("-p",), joined_only=True)),
    **dict.fromkeys(("mongo", "mongosh", "mongodump", "mongorestore", "mongoimport", "mongoexport"), _Program(("-p",))),
    **dict.fromkeys(("twine", "cqlsh", "cypher-shell", "beeline"), _Program(("-p",))),
    **dict.fromkeys(("sqlcmd", "bcp", "zip", "unzip", "mosquitto_pub", "mosquitto_sub"), _Program(("-P",))),
    **dict.fromkeys(("ossutil", "obsutil"), _Program(("-k",))),
}
_PROGRAM = re.compile(rf"""(?<![\w.-])({"|".join(_PROGRAMS)})(?=[ \t]|\\?["'],)""")
_BETWEEN = re.compile(r"""(?:[ \t]|\\\r?\n)++|(?:\\?["'])?,\s*+(?=\\?["'])""")
_OPERATOR = re.compile(r"[;&|#]|\d?>|<(?!<<)")
_SHORT_FLAGS = re.compile(r"-[a-zA-Z]{2,6}")
_FLAGS_WITH_VALUE = ("--host", "--entity", "--token-name", "--registry", "--api", "-address", "-method")
_PROSE = frozenset({"failed", "first", "to", "and", "or", "is", "with", "for", "required", "succeeded", "successful"})
_JOINED_QUOTE = re.compile(r"""\\?["'](?![\s,;)\]]|$)""")


def find(text: str) -> Iterator[Span]:
    """The secrets in the command lines that a text holds."""
    budget = Budget(text)
    for program in _PROGRAM.finditer(text):
        spans = [program.span(), *_arguments(text, program.end(), budget)]
        for n, (start, end) in _in_command(_PROGRAMS[program[1]], [text[start:end] for start, end in spans]):
            yield spans[n][0] + start, spans[n][0] + end


def find_in_list(words: Sequence[str]) -> Iterator[tuple[int, Span]]:
    """The secrets in a command line that is split already, each with the number of its word."""
    firsts: dict[str, int] = {}
    for n, word in enumerate(words):
        if (name := word.rpartition("/")[2]) in _PROGRAMS:
            firsts.setdefault(name, n)
    for name, first in firsts.items():
        for n, span in _in_command(_PROGRAMS[name], [name, *words[first + 1 :]]):
            yield first + n, span


def _arguments(text: str, at: int, budget: Budget) -> Iterator[Span]:
    while (between := _BETWEEN.match(text, at)) and not _OPERATOR.match(text, between.end()):
        word = read_word(text, between.end())
        span = word.start, word.end
        is_lead = not word.quoted and (text.endswith((":", "="), *span) or word.end - word.start == 2)
        if is_lead and _JOINED_QUOTE.match(text, word.end):  # user:"password" or -p'password'
            word = read_word(text, word.end)
            span = span[0], word.after
        budget.spend(word.after - at + 4)
        if word.after == between.end():
            return
        yield span
        at = word.after


def _in_command(program: _Program, words: Sequence[str]) -> Iterator[tuple[int, Span]]:
    places = dict(program.after)
    operands_left = places.get(words[0], 0)
    for n in range(1, len(words)):
        word, previous = words[n], words[n - 1]
        spans: Sequence[Span | None] = ()
        if previous in program.flags:
            spans = [_secret(word, 0, Secrecy.DOUBTFUL if program.joined_only else Secrecy.CERTAIN)]
        elif _last_flag(previous) in program.user_flags:
            spans = _in_user(word, 0)
        elif start := _joined_value(word, program.flags):
            spans = [_secret(word, start, Secrecy.CERTAIN)]
        elif start := _joined_value(word, program.user_flags):
            spans = _in_user(word, start)
        elif word in places:
            operands_left = places[word]
        elif word.startswith(("-", "<<<")) or previous in _FLAGS_WITH_VALUE:
            continue
        elif operands_left:
            operands_left -= 1
            if not operands_left and word not in _PROSE and "://" not in word:
                spans = [_secret(word, 0, Secrecy.LIKELY)]
        elif words[0] == "login" and previous in ("login", "<<<") and not re.search(r"[.:/]", word):
            spans = [_secret(word, 0, Secrecy.DOUBTFUL)]
        yield from ((n, span) for span in spans if span)


def _last_flag(word: str) -> str:
    """Of `-sSu`, only `-u` can take the next word."""
    return f"-{word[-1]}" if _SHORT_FLAGS.fullmatch(word) else word


def _joined_value(word: str, flags: Sequence[str]) -> int:
    """Where the value begins in `-pVALUE` or `--user=VALUE`, or 0."""
    for flag in flags:
        if word.startswith(f"{flag}="):
            return len(flag) + 1
        if len(flag) == 2 < len(word) and word.startswith(flag) and not word.startswith("-pass") and word not in flags:
            return 2
    return 0


def _secret(word: str, start: int, secrecy: Secrecy) -> Span | None:
    if word.startswith("--", start):
        return None
    inner = read_word(word, start)
    return secret_in(word, inner[:2] if inner.quoted and inner.after == len(word) else (start, len(word)), secrecy)


def _in_user(word: str, start: int) -> list[Span | None]:
    """Some services take a token in the user's place."""
    user, colon, password = word[start:].partition(":")
    is_token = looks_random(user) or bool(colon and not password)
    return [
        secret_in(word, (start, start + len(user)), Secrecy.CERTAIN) if is_token else None,
        _secret(word, start + len(user) + 1, Secrecy.CERTAIN) if colon else None,
    ]
