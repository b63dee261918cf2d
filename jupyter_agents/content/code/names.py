"""The variables that Python code reads and sets."""

import ast
import functools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from . import calls

# IPython's own lines, such as `%cd data`, `!ls` and `files = !ls`. `%time x = 1` is Python.
MAGIC = re.compile(r"(?m)^([ \t]*)(?:%time(?:it)? +(?=\w)|(\w+ *= *)?([%!](?![ =]).*)$)")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_CONDITIONAL = (ast.If, ast.For, ast.AsyncFor, ast.While, ast.Try, ast.Match)


class Names(NamedTuple):
    read: frozenset[str] = frozenset()  # before the code itself has set them
    written: frozenset[str] = frozenset()


@functools.lru_cache(1024)
def parse(code: str) -> list[ast.stmt] | None:
    """The statements, with IPython's own lines left out. None if this is no Python."""

    def plain(magic: re.Match[str]) -> str:
        return magic[1] + (f"{magic[2]}None" if magic[2] else "pass" if magic[3] else "")

    for text in (code, MAGIC.sub(plain, code)):
        try:
            return ast.parse(text).body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    return None


@functools.lru_cache(4096)
def names_in(code: str) -> Names:
    body = parse(code) or []
    try:
        written = {name for statement in body for name in stored(statement)}
        for node in (inner for statement in body for inner in at_once(statement)):
            if isinstance(node, ast.Call) and (owner := changed_by(node)):
                written |= {owner} - calls.USUAL_MODULES
        return Names(frozenset(read_by(body)), frozenset(written))
    except RecursionError:
        return Names()


def changed_by(call: ast.Call) -> str | None:
    """The variable whose method this is, if the method is one that changes its object."""
    in_place = getattr(calls.keyword(call, "inplace"), "value", False) is True
    changes = in_place or calls.name_of(call) in calls.CHANGING
    return root_of(call.func) if changes and isinstance(call.func, ast.Attribute) else None


def at_once(node: ast.AST) -> list[ast.AST]:
    """The statements and calls in a node, in order, apart from those in functions and classes."""
    found: list[ast.AST] = []
    pending = [node]
    while pending:
        if isinstance(inner := pending.pop(), ast.stmt | ast.Call):
            found.append(inner)
        if not isinstance(inner, (*FUNCTIONS, ast.ClassDef, ast.Name, ast.Constant)):
            pending += reversed([*ast.iter_child_nodes(inner)])
    return found


def read_by(block: Iterable[ast.AST]) -> set[str]:
    """The names from outside that these statements use, in the bodies of their functions too."""
    read: set[str] = set()
    known: set[str] = set()
    for node in block:
        read |= _free(node) - known
        known |= surely_set(node)
    return read


def surely_set(node: ast.AST) -> set[str]:
    """The names that have a new value once this statement has ended, whichever way it went."""
    if isinstance(node, ast.With):
        return {name for inner in (*node.items, *node.body) for name in surely_set(inner)}
    return set() if isinstance(node, _CONDITIONAL) else set(stored(node, in_place=False))


def stored(node: ast.AST, in_place: bool = True) -> Iterator[str]:
    """With `in_place`, `df["x"] = 1` stores to `df`."""
    if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        yield node.name
    elif isinstance(node, ast.alias):
        yield (node.asname or node.name).partition(".")[0]
    elif is_target(node):
        if name := root_of(node) if in_place or isinstance(node, ast.Name) else None:
            yield name
    elif not isinstance(node, (ast.Lambda, *_COMPREHENSIONS)):
        if isinstance(node, ast.ExceptHandler) and node.name:
            yield node.name
        for child in ast.iter_child_nodes(node):
            yield from stored(child, in_place)


def is_target(node: ast.AST) -> bool:
    """Whether a name, an attribute or an item is assigned to or deleted here."""
    single = isinstance(node, ast.Name | ast.Attribute | ast.Subscript)
    return single and not isinstance(getattr(node, "ctx", None), ast.Load)


def root_of(node: ast.AST) -> str | None:
    """`df` for `df.loc[0].x`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def locals_of(function: ast.FunctionDef | ast.AsyncFunctionDef) -> set[str]:
    declared = [node.names for node in ast.walk(function) if isinstance(node, ast.Global)]
    assigned = {name for inner in function.body for name in stored(inner, in_place=False)}
    return parameters_of(function) | assigned.difference(*declared)


def parameters_of(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> set[str]:
    return {node.arg for node in ast.iter_child_nodes(function.args) if isinstance(node, ast.arg)}


def _free(node: ast.AST) -> set[str]:
    match node:
        case ast.Name(id, ctx):
            return set() if isinstance(ctx, ast.Store) else {id}
        case ast.Constant():
            return set()
        case ast.AugAssign(ast.Name(id), _, value):
            return {id} | _free(value)
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            inner = read_by(node.body) - locals_of(node) - {node.name}
            return inner | read_by([node.args, *node.decorator_list])
        case ast.Lambda(args, body):
            return _free(args) | (_free(body) - parameters_of(node))
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            own = {name for each in node.generators for name in stored(each.target)}
            inner = {name for child in ast.iter_child_nodes(node) for name in _free(child)}
            return _free(node.generators[0].iter) | (inner - own)
        case ast.For() | ast.AsyncFor():
            return read_by([node.iter, node.target, *node.body]) | read_by(node.orelse)
        case ast.If(test, body, orelse):
            return read_by([test, *body]) | read_by(orelse)
        case ast.ExceptHandler(_, name, _):
            return read_by(ast.iter_child_nodes(node)) - {name}
        case ast.With() | ast.AsyncWith() | ast.While() | ast.Try() | ast.ClassDef():
            return read_by(ast.iter_child_nodes(node))
    return {name for child in ast.iter_child_nodes(node) for name in _free(child)}
