"""Finds secrets in fixed turns of shell, Python and SQL, where no name stands before them."""

import re
from collections.abc import Iterator

from archiver.masking.names import Names, Secrecy
from archiver.masking.spans import Budget, Span
from archiver.masking.values import secret_in
from archiver.masking.words import read_word

# Each pattern ends where the secret begins. The plain word before it spares most texts the search.
_LEADS = (
    ("earer ", re.compile(r"\b[Bb]earer ++(?![a-z]{1,14}\b(?![-_]))")),
    ("login(", re.compile(r"""\blogin\((?=\\?["'][^"']{1,200}+["']\))""")),
    ("login(", re.compile(r"""\blogin\([^(),\n]{1,80}+, ?(?=\\?["'])""")),
    ("Auth(", re.compile(r"""Auth\([^(),\n]{1,80}+, ?(?=\\?["'])""")),
    ("IDENTIFIED", re.compile(r"IDENTIFIED (?:WITH \w++ )?BY ++")),
    ("identified", re.compile(r"identified (?:with \w++ )?by ++(?=')")),
    ("machine ", re.compile(r"\blogin ++\S{1,80}+(?:\s|\\n)++password ++")),  # a .netrc
    ("http-basic.", re.compile(r"\bconfig http-basic\.[\w-]++ ++\S{1,80}+ ++")),
)
_ECHO = re.compile(r"""\b(?:echo(?: ++-[ne]++)?|printf(?: ++["']?%s(?:\\n)?["']?)?) ++""")
_RECEIVER = re.compile(
    r" *+(?:\| *+base64 (?:-d|--decode) *+)?"
    r"(?:\|(?!\|)\s*+(?P<command>[^\n;&|]{1,200})|>>? *+(?P<file>[^\s;&|]{1,200}))"
)
_READS_SECRET = re.compile(r"\blogin\b|\bchpasswd\b|\bkinit\b|\bsudo -S|-stdin\b|--passphrase-fd|--with-token")
_SECRET_FILE = re.compile(r"pgpass|passwd-s3fs|id_(?:rsa|ed25519|ecdsa)(?!\.pub)")


def find(text: str, names: Names) -> Iterator[Span]:
    budget = Budget(text)
    for sign, lead in _LEADS:
        for found in lead.finditer(text) if sign in text else ():
            word = read_word(text, found.end())
            budget.spend(word.after - found.end())
            yield from filter(None, [secret_in(text, word[:2], Secrecy.LIKELY)])
    for echo in _ECHO.finditer(text) if "echo" in text or "printf" in text else ():
        word = read_word(text, echo.end())
        budget.spend(word.after - echo.end())
        if receiver := _RECEIVER.match(text, word.after):
            secrecy = _secrecy_of_input(text[word.start : word.end], receiver, names)
            yield from filter(None, [secret_in(text, word[:2], secrecy)])


def _secrecy_of_input(value: str, receiver: re.Match[str], names: Names) -> Secrecy:
    """What it says of an echoed value that it goes to this command or file."""
    if receiver["command"]:
        return Secrecy.LIKELY if _READS_SECRET.search(receiver["command"]) and value != "y" else Secrecy.NONE
    if _SECRET_FILE.search(receiver["file"]):
        return Secrecy.LIKELY
    if re.search(r"[\s{]|://|=.*[^=]$", value[:200]):  # a file of settings, which the other rules look into
        return Secrecy.NONE
    return names.secrecy(receiver["file"].rpartition("/")[2])
