"""Where there is no guard: which of the files that history has no copy of a command names.

This reads a shell's words, and cannot know what a program does. It errs on the side of asking.
"""

import contextlib
import os
import re
import shlex
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from ...agents.shell import programs
from ...agents.shell.syntax import Word
from ...core.names import to_disk

# Most commands that name the folder they run in are harmless, such as `pip install .`.
_SWEEPING = re.compile(r"\b(rm|mv|rsync|shred|trash|rmtree|git\s+(clean|stash))\b|-delete\b")
_PATTERN = re.compile(r"[*?[]")
_INNER_WORD = re.compile(r"""[^\s'"`=,:;()<>|&{}]+""")


def sizes(root: Path, unprotected: list[str]) -> dict[str, int]:
    """The unprotected paths that only their size keeps out of history, by absolute path."""
    found = {}
    for file in (root / to_disk(path) for path in unprotected):
        with contextlib.suppress(OSError):
            if stat.S_ISREG((status := file.lstat()).st_mode) and os.access(file, os.R_OK):
                found[str(file)] = status.st_size
    return found


def named(command: str, cwd: Path, files: dict[str, int]) -> list[str]:
    """The `files` that the command may change: by name, by a pattern, or through a folder."""
    found: set[str] = set()
    inside: defaultdict[str, list[str]] = defaultdict(list)
    for file in files:
        for path in (file, *map(str, Path(file).parents)):
            inside[path].append(file)
    folders = {str(cwd)}  # in which the command may be, after any `cd`
    passes_names = re.search(r"\bxargs\b|\$\(|`", command) is not None  # as `ls | xargs rm` does
    for words, targets in _parts(command):
        if words[:1] == ["cd"]:
            folders |= {_absolute(folder, word) for folder in folders for word in words[1:2]}
        if words and (passes_names or not programs.only_reads([*map(Word, words)])):
            # A word may be a script, or an option with a value.
            targets += [*words, *(inner for word in words for inner in _INNER_WORD.findall(word))]
        sweeping = _SWEEPING.search(command if passes_names else " ".join(words)) is not None
        if sweeping and words[:1] == ["git"]:
            targets.append(".")
        for folder in list(folders)[:16]:
            for path in {_absolute(folder, word) for word in targets if word}:
                for match in _expand(path, inside) if _PATTERN.search(path) else [path]:
                    if match in inside and (sweeping or not Path(folder).is_relative_to(match)):
                        found.update(inside[match])
    return sorted(found)


def may_change(command: str, cwd: Path) -> list[str]:
    """Each word that may be a path which the command writes to, or a folder in which it works."""
    found: list[str] = []
    for words, targets in _parts(command):
        if words and (words[0] == "cd" or not programs.only_reads([*map(Word, words)])):
            targets += [each for word in words[1:] for each in (word, *_INNER_WORD.findall(word))]
        found += [_absolute(str(cwd), word) for word in targets]
    return found


def _parts(command: str) -> Iterator[tuple[list[str], list[str]]]:
    """Each simple command's words, and the files to which it sends its output."""
    reader = shlex.shlex(command, posix=True, punctuation_chars="();<>|&\n`")
    reader.whitespace, reader.whitespace_split, reader.commenters = " \t\r", True, ""
    try:
        tokens = list(reader)
    except ValueError:  # as for an apostrophe in a here-document
        tokens = ["sh", command]
    words: list[str] = []
    targets: list[str] = []
    for before, token in zip(["", *tokens], [*tokens, ";"], strict=True):
        if token and not token.strip(reader.punctuation_chars):
            if not ({"<", ">"} & set(token)) or "(" in token:
                yield words, targets
                words, targets = [], []
        elif before.strip("&|") in (">", ">>", "<>"):
            targets.append(token)
        elif before != "<":
            words.append(token)


def _absolute(folder: str, word: str) -> str:
    word = re.sub(r"^(~|\$\{?HOME\}?)(?=/|$)", lambda _: str(Path.home()), word)
    return os.path.normpath(os.path.join(folder, re.sub(r"^\$\{?PWD\}?", ".", word)))


def _expand(pattern: str, paths: Iterable[str]) -> list[str]:
    depth = pattern.count("/")
    return [pattern, *(p for p in paths if p.count("/") == depth and fnmatchcase(p, pattern))]
