"""Splits a shell script into simple commands. Only the plainest syntax is understood."""

import re
from typing import NamedTuple

_LONGEST = 20_000
_PIECE = re.compile(
    r"""'(?P<single>[^']*)'
      | "(?P<double>(?:[^"\\$`]|\\[^\n]|\$(?=["|)/\ ]))*+)"
      | \\(?P<escaped>[^\n])
      | (?P<plain>[\w@%+=:,./^!-]+)
      | (?P<pattern>[*?\[\]{}~])
      | (?P<variable>\$[A-Za-z_]\w*(?![\[:\w])|"(?:[^"\\$`]|\$[A-Za-z_]\w*+(?![\[:]))*+")""",
    re.VERBOSE,
)
_END = r"(?=[ \t\n;|]|&&|\Z)"
# Output may go nowhere or to the other stream. Input may come from a file, but not from /dev/tcp.
_REDIRECTION = re.compile(
    rf"(?:[12]?> ?/dev/null|2>&1|1?>&2|< ?(?!/dev/)[\w./-]+){_END}|[ \t]+|\\\n(?= )"
)
_SEPARATOR = re.compile(r"&&|\|\||[;|\n]")


class Word(NamedTuple):
    text: str  # without its quotes
    pattern: bool = (
        False  # The shell may replace it with the names of files, or with several words.
    )
    variable: bool = False


def commands(script: str) -> list[list[Word]] | None:
    """None if the script holds anything else, such as a substitution or output to a file."""
    found: list[list[Word]] = [[]]
    at = 0
    while at < len(script) <= _LONGEST:
        if skipped := _REDIRECTION.match(script, at):
            at = skipped.end()
        elif separator := _SEPARATOR.match(script, at):
            at = separator.end()
            found.append([])
        else:
            word, end = _word(script, at)
            if end == at or not re.compile(_END).match(script, end):
                return None
            found[-1].append(word)
            at = end
    return [words for words in found if words] or None


def _word(script: str, at: int) -> tuple[Word, int]:
    text, kinds = "", set()
    while (piece := _PIECE.match(script, at)) and (kind := piece.lastgroup):
        text += re.sub(r'\\(["\\$`])', r"\1", piece[kind]) if kind == "double" else piece[kind]
        kinds.add(kind)
        at = piece.end()
    return Word(text, "pattern" in kinds, "variable" in kinds), at
