"""The files and modules that code names."""

import ast
import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from . import calls
from .names import MAGIC, parse

_MOST = 50  # values of one expression
_APOSTROPHE = "'\"'\"'"  # between a shell's single quotes
_WORD = re.compile(
    rf"""(?P<quote>["'])(?P<quoted>(?:{_APOSTROPHE}|[^"'\n]){{1,300}})(?P=quote)"""
    r"|(?:[\w.*/+@~-]|\\[ ()&])+"
)
_BEFORE_OUTPUT = re.compile(
    r"(>|\s-o|--out\w*[ =]|%%writefile( -a)?"
    r"|\b(write|save|ggsave|png|pdf|svg|to_)[\w.]*\([^)]*)\s*$"
)
# Every cell is searched for these, and parsing it would take ten times as long.
_IMPORT = re.compile(r"(?m)(?:^|[;:])[ \t]*(?:from +\.*([\w.]+) +)?import +(\([^)]*\)|[^\n;#]+)")
_PATHS = ("Path", "PurePath", "join", "joinpath", "str", "resolve", "expanduser", "abspath")
_LISTINGS = ("glob", "iglob", "sorted", "list")


class Mention(NamedTuple):
    pattern: str  # a path as the code gives it, with `*` for any part that is not known
    writes: bool


class Mentions:
    """Follows paths through variables, from one piece of code to the next."""

    def __init__(self) -> None:
        self._texts: dict[str, list[str]] = {}  # what each variable may hold

    def in_code(self, code: str, python: bool = True) -> list[Mention]:
        """In the order in which the code gets to them."""
        if (body := parse(code) if python else None) is None:
            return in_words(code)
        found = [each for magic in MAGIC.finditer(code) for each in in_words(magic[3] or "")]
        with suppress(RecursionError):
            found += (each for statement in body for each in self._walk(statement))
        return [each for each in found if _could_be_path(each.pattern)]

    def _walk(self, node: ast.AST) -> Iterator[Mention]:
        if isinstance(node, ast.For):
            self._assign(node.target, node.iter)
        for loop in getattr(node, "generators", ()):
            self._assign(loop.target, loop.iter)
        for child in ast.iter_child_nodes(node):
            yield from self._walk(child)
        if isinstance(node, ast.Assign):
            for target in node.targets:
                self._assign(target, node.value)
        elif isinstance(node, ast.Call) and (name := calls.name_of(node)) not in calls.NOT_READING:
            given = [*node.args, *(each.value for each in node.keywords)]
            modes = [getattr(each, "value", None) for each in given]
            for_writing = any(isinstance(m, str) and re.fullmatch(r"[wax][bt+]*", m) for m in modes)
            writes = bool(calls.WRITING.match(name)) or (
                for_writing and name.lower().endswith(("open", "file"))
            )
            if isinstance(node.func, ast.Attribute) and name.startswith(
                ("read_", "write_", "open")
            ):
                given.append(node.func.value)
            if name in ("system", "run", "check_call", "check_output", "Popen"):
                yield from in_words(" ".join(self._values(node.args[0])) if node.args else "")
            elif name not in _LISTINGS:
                yield from (Mention(text, writes) for each in given for text in self._values(each))

    def _assign(self, target: ast.AST, value: ast.AST) -> None:
        if isinstance(target, ast.Name):
            self._texts[target.id] = self._values(value)

    def _values(self, node: ast.AST) -> list[str]:
        match node:
            case ast.Constant(str(text)):
                return [text]
            case ast.Name(name):
                return self._texts.get(name, [])
            case ast.List(items) | ast.Tuple(items) | ast.Dict(values=items):
                return [text for item in items[:_MOST] for text in self._values(item)][:_MOST]
            case ast.FormattedValue(value) | ast.Subscript(value, ast.Constant()):
                return self._values(value)
            case ast.JoinedStr(parts):
                return ["".join(each) for each in self._each_way(parts)]
            case ast.BinOp(left, ast.Add(), right):
                return ["".join(each) for each in self._each_way([left, right])]
            case ast.BinOp(left, ast.Div(), right):
                return self._joined([left, right])
            case ast.Call(function, args) if calls.name_of(node) in (*_PATHS, *_LISTINGS):
                owner = [function.value] if isinstance(function, ast.Attribute) else []
                return self._joined([*filter(self._values, owner), *args])
        return []

    def _joined(self, parts: Sequence[ast.AST]) -> list[str]:
        """An unknown start, such as `Path(__file__).parent`, is taken for the working folder."""
        known = list(itertools.dropwhile(lambda part: not self._values(part), parts))
        return [posixpath.join(*each) for each in self._each_way(known)]

    def _each_way(self, parts: Sequence[ast.AST]) -> list[tuple[str, ...]]:
        values = [self._values(part) for part in parts]
        ways = itertools.product(*(each or ["*"] for each in values)) if any(values) else ()
        return [way for way in itertools.islice(ways, _MOST) if sum(map(len, way)) < 1000]


def in_words(text: str) -> list[Mention]:
    """For a shell's command, and for languages that we do not parse."""
    found = []
    for word in _WORD.finditer(text):
        quoted = (word["quoted"] or "").replace(_APOSTROPHE, "'")
        pattern = quoted or word[0].replace("\\", "")
        if "(" in quoted and not re.search(r"\.\w+$", quoted):  # code, as after `python -c`
            found += in_words(quoted)
        elif _could_be_path(pattern) and re.search(r"[./]", pattern):
            before = text[max(word.start() - 100, 0) : word.start()].rpartition("\n")[2]
            found.append(Mention(pattern, bool(_BEFORE_OUTPUT.search(before))))
    return found


def imports(code: str) -> list[str]:
    """The full names of what Python code imports, with those that may be no module."""
    found: list[str] = []
    for package, listed in _IMPORT.findall(code) if "import" in code else ():
        names = re.findall(r"(?:^|,)[\s(]*([\w.]+)", listed)
        found += [package, *(f"{package}.{name}" for name in names)] if package else names
    return list(dict.fromkeys(found))


def _could_be_path(text: str) -> bool:
    return len(text) < 1000 and text.isprintable() and any(map(str.isalnum, text))
