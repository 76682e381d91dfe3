"""Checks the patterns that the settings give for the lines of logs."""

import re2

_LONGEST_PATTERN, _LARGEST_PROGRAM = 1000, 5000
_QUIET = re2.Options()
_QUIET.log_errors = False


def sound_pattern(text: str) -> str:
    if odd := next((each for each in text if not each.isprintable() and each != "\t"), None):
        raise ValueError(f"{text!r} has an invisible character. Remove it, or write it as \\x{{{ord(odd):x}}}")
    try:
        compiled = re2.compile(text, _QUIET)
    except re2.error as error:
        said = error.args[0].decode(errors="replace")
        raise ValueError(
            f"{text!r} is not a pattern: {said}. Use the syntax of RE2, which has no lookaround or backreferences"
        ) from None
    if len(text) > _LONGEST_PATTERN or compiled.programsize > _LARGEST_PROGRAM:
        raise ValueError(f"{text[:60]!r} is too large a pattern. Split it, or write * for a long repetition")
    if compiled.search(""):
        raise ValueError(f"{text!r} matches every line. Give words that the error has")
    return text
