"""Which of a notebook's outputs no longer follow from its code, by what its kernel has run."""

import ast
import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...content.notebooks import Cell, source
from .run_log import CellRun, Runs

_MAGIC = re.compile(r"(?m)^([ \t]*)(?:%time(?:it)? +(?=\w+ *=)|[%!].*$)")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_LOCAL = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# Methods that change their object, in Python itself and in the usual libraries for models.
_CHANGING = (
    *("add", "append", "clear", "extend", "insert", "pop", "remove", "sort", "update"),
    *("compile", "fit", "fit_transform", "load_state_dict", "partial_fit", "set_params", "train"),
)
_LIBRARIES = ("np", "numpy", "os", "pd", "re", "tf", "torch")  # `np.sort(x)` leaves `np` as it is.


class Standing(NamedTuple):
    """Of a cell whose last run is known."""

    seconds: float | None
    edited: int | None  # the place of a cell that has been edited since: its own, or an input's


class _Names(NamedTuple):
    read: frozenset[str] = frozenset()  # before the code itself has set them
    written: frozenset[str] = frozenset()


def standings(cells: Sequence[Cell], runs: Runs, python: bool) -> dict[int, Standing]:
    """By each cell's place. Inputs are followed only in Python."""
    codes = {at: source(cell) for at, cell in enumerate(cells) if cell.get("cell_type") == "code"}
    present = set(codes.values())
    causes = _edited_inputs(codes, runs) if python else {}
    found = {}
    for at, code in codes.items():
        count = cells[at].get("execution_count")
        if not (run := runs.get(count) if isinstance(count, int) else None):
            continue
        if run.code == code:
            found[at] = Standing(run.seconds, causes.get(run))
        elif run.code not in present:  # Otherwise the count is from before a restart.
            found[at] = Standing(run.seconds, at)
    return found


def _edited_inputs(codes: dict[int, str], runs: Runs) -> dict[CellRun, int]:
    """A run's inputs are the runs that had last set the names that it read."""
    present = set(codes.values())
    ran = {run.code for run in runs.values()}
    causes: dict[CellRun, int] = {}
    setters: dict[str, CellRun] = {}

    @functools.cache
    def rewritten(name: str) -> int | None:
        """The cell that sets it now, and preferably one that has not been run as it is."""
        places = [at for at, code in codes.items() if name in _names(code).written]
        return min(places, key=lambda at: codes[at] in ran, default=None)

    for run in runs.values():
        names = _names(run.code)
        for name in sorted(names.read & setters.keys()):
            setter = setters[name]
            cause = causes.get(setter) if setter.code in present else rewritten(name)
            if cause is not None:
                causes.setdefault(run, cause)
        setters |= dict.fromkeys(names.written, run)
    return causes


@functools.lru_cache(4096)
def _names(code: str) -> _Names:
    try:
        module = ast.parse(_MAGIC.sub(lambda m: m[1] + "pass" * (not m[0].endswith(" ")), code))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return _Names()
    read: set[str] = set()
    written: set[str] = set()
    for statement in module.body:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        loaded = {name.id for name in names if isinstance(name.ctx, ast.Load)}
        loaded |= {name for node in ast.walk(statement) for name in _updated(node)}
        read |= loaded - written - _bound_within(statement)
        written.update(_written(statement))
    return _Names(frozenset(read), frozenset(written))


def _updated(node: ast.AST) -> list[str]:
    augmented = isinstance(node, ast.AugAssign) and node.target
    return [augmented.id] if isinstance(augmented, ast.Name) else []


def _bound_within(statement: ast.stmt) -> set[str]:
    """Parameters, and the variables of loops and comprehensions."""
    bound = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(node, ast.For | ast.comprehension):
            bound.update(_written(node.target))
        elif isinstance(node, ast.FunctionDef):
            bound.update(name for inner in node.body for name in _written(inner, in_place=False))
    return bound


def _changed_by(call: ast.Call) -> str | None:
    if not isinstance(owner := call.func, ast.Attribute):
        return None
    asked = any(k.arg == "inplace" and getattr(k.value, "value", 0) is True for k in call.keywords)
    if not (asked or owner.attr in _CHANGING):
        return None
    while isinstance(owner, ast.Attribute | ast.Subscript):
        owner = owner.value
    return owner.id if isinstance(owner, ast.Name) and owner.id not in _LIBRARIES else None


def _written(node: ast.AST, in_place: bool = True) -> Iterator[str]:
    """With `in_place`, `df["x"] = 1` and `model.fit(x)` write `df` and `model`."""
    if isinstance(node, _SCOPES):
        yield node.name
    elif isinstance(node, ast.alias):
        yield (node.asname or node.name).partition(".")[0]
    elif isinstance(getattr(node, "ctx", None), ast.Store | ast.Del) and not hasattr(node, "elts"):
        while in_place and isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        if isinstance(node, ast.Name):
            yield node.id
    elif in_place and isinstance(node, ast.Call) and (changed := _changed_by(node)):
        yield changed
    elif not isinstance(node, _LOCAL):
        for child in ast.iter_child_nodes(node):
            yield from _written(child, in_place)
