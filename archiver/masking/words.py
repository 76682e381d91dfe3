"""Finds where a value ends in a script, in JSON or in YAML, without knowing which of them the text is."""

import re
from typing import NamedTuple

_QUOTED = re.compile(
    r"""[bfr$]?(?:
        "{3}(?P<a>(?:[^"]|"(?!""))*+)"{3}
      | "(?P<b>(?:[^"\\]|\\.)*+)"
      | '(?P<c>(?:[^']|'\\''|'"'"')*+)'
      | \\"(?P<d>(?:[^\\]|\\\\\\.|\\[^"])*+)\\"  # in a string that is itself quoted
      | \\{3}"(?P<e>[^"\\]*+)\\{3}"
    )""",
    re.VERBOSE | re.DOTALL,
)
# Punctuation may be part of a password, so it ends a value only where what follows reads as more of the text.
_BARE = re.compile(
    r"""(?:
        [^\s"'`\\;&|,)\]}<$\[{]++
      | \[redacted\] | \$\([^()\n]*+\) | \$?\{\{[^{}\n]*+\}\} | \$\{[^{}\n]*+\} | \{[^{}\s"']*+\}
      | (?<![^=\s])`[^`\n]*+`
      | [$\[{]
      | \\(?![\r\n"'n]|u0026|\\+").
      | <(?!/)
      | (?!&&|\|\||&amp;)[;&|,](?![\s"'\\]|$|[\w.-]{1,40}(?:\ \w{1,20})?=|(?<=[;|])[a-z./][\w./-]{0,40}\s)
      | [)\]}]++(?![\s"'\\,;:&|]|$)
    )++""",
    re.VERBOSE,
)
_STRAY_QUOTE = re.compile(r"""\\{0,3}["'](?=\w)""")


class Word(NamedTuple):
    """A value without its quotes, and the place after them."""

    start: int
    end: int
    after: int
    quoted: bool


def read_word(text: str, at: int) -> Word:
    """The value that begins here. It is empty if there is none."""
    if quoted := _QUOTED.match(text, at):
        return Word(*quoted.span(quoted.lastgroup or 0), quoted.end(), quoted=True)
    if stray := _STRAY_QUOTE.match(text, at):  # as in a message that was cut short
        at = stray.end()
    end = bare.end() if (bare := _BARE.match(text, at)) else at
    return Word(at, end, end, quoted=False)
