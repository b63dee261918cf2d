"""Which of a Python kernel's earlier runs a run depends on, by the variables that they share.

Where the code leaves a doubt, the earlier run is taken: one run too many does no harm.
"""

import ast
import builtins
import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from . import calls
from .names import (
    FUNCTIONS,
    MAGIC,
    at_once,
    changed_by,
    is_target,
    locals_of,
    parameters_of,
    parse,
    read_by,
    root_of,
    stored,
    surely_set,
)

# What a module holds is followed like a variable, under a name that no variable can have.
_FIGURE = "<figure>"
_GIVEN = {*dir(builtins), "display", "get_ipython"}
_KEEPS_FIGURES = re.compile(r"%matplotlib +(?!inline)\w|\b(matplotlib|mpl)\.use\(|switch_backend\(")
_SETS_ANY_NAME = re.compile(r"import \*|%run\b|%store\b|\bexec\(|\bglobals\(\)")


class Ran(NamedTuple):
    code: str
    failed: bool = False
    # For an undo or a redo: each variable that it gave the value that it had after so many runs.
    restored: Mapping[str, int] = {}


class Needs(NamedTuple):
    places: list[int]  # in order, ending with the last run
    unexplained: list[str]  # variables that those runs read, and that none of the runs set
    mixed: list[str]  # variables that one of those runs changes, although that was undone


@dataclass
class _Effects:
    read: set[str] = field(default_factory=set)
    replaced: set[str] = field(default_factory=set)  # What these held before no longer matters.
    changed: set[str] = field(default_factory=set)  # perhaps, or in place


class _Statement(NamedTuple):
    nodes: list[ast.AST]
    used: set[str]
    assigned: set[str]
    surely_assigned: set[str]


@functools.lru_cache(1024)
def _statements(code: str, failed: bool) -> list[_Statement] | None:
    """Most runs repeat earlier code, so what depends on the code alone is worked out once."""
    if (body := parse(code)) is None:
        return None
    if failed and body and not hasattr(body[-1], "body"):
        body = body[:-1]  # The last statement, at least, did not end.
    lines = [] if "\r" in code or MAGIC.search(code) else code.encode(errors="replace").split(b"\n")
    found = []
    for each in body:
        if lines and not each.col_offset and not getattr(each, "decorator_list", None):
            *first, last = lines[each.lineno - 1 : each.end_lineno]
            found.append(_studied_once(b"\n".join([*first, last[: each.end_col_offset]]).decode()))
        else:
            found.append(_studied(each))
    return found


@functools.lru_cache(8192)
def _studied_once(statement: str) -> _Statement:
    """A cell that is edited and run again keeps most of its statements."""
    return _studied(ast.parse(statement).body[0])


def _studied(statement: ast.stmt) -> _Statement:
    # A function's body reads variables only when it is called.
    head = isinstance(statement, FUNCTIONS) and [statement.args, *statement.decorator_list]
    return _Statement(
        at_once(statement),
        read_by(head or [statement]),
        set(stored(statement, in_place=False)),
        surely_set(statement),
    )


def of_last(runs: Sequence[Ran]) -> Needs:
    kernel = _Kernel()
    *earlier, last = [kernel.run(each.code, each.failed) for each in runs]
    wanted, places, explained = set(last.read), [len(earlier)], set(_GIVEN)
    undone: dict[int, set[str]] = defaultdict(set)  # wanted as they were after so many runs
    mixed: set[str] = set()
    for place, effects in reversed(list(enumerate(earlier))):
        wanted |= undone.pop(place + 1, set())
        for name in wanted & runs[place].restored.keys():
            wanted.remove(name)
            undone[min(runs[place].restored[name], place)].add(name)
        if not wanted.isdisjoint(touched := effects.replaced | effects.changed):
            places.append(place)
            wanted = (wanted - effects.replaced) | effects.read
            mixed.update(*(names & touched for names in undone.values()))
    lost = undone.pop(0, set())  # as before a restart
    if any(_SETS_ANY_NAME.search(runs[place].code) for place in places):
        wanted.clear()
    explained |= kernel.assigned
    unexplained = sorted(name for name in (wanted - explained) | lost if name.isidentifier())
    return Needs(places[::-1], unexplained, sorted(mixed))


class _Kernel:
    """What the runs so far have left behind."""

    def __init__(self) -> None:
        self.assigned: set[str] = set()
        self._modules: dict[str, str] = {}  # each imported name's full name
        self._called: dict[str, _Effects] = {}  # what using a function, class or instance does
        self._changing: set[str] = set()  # functions and methods that change their arguments
        self._stateful: set[str] = set()
        self._sharing: dict[str, set[str]] = {}  # names for one object, or for parts of one
        self._settings: set[str] = set()
        self._seeded: set[str] = set()
        self._keeps_figures = False  # By default, a notebook closes its figures after each cell.

    def run(self, code: str, failed: bool) -> _Effects:
        effects = _Effects()
        self._keeps_figures |= bool(_KEEPS_FIGURES.search(code))
        try:
            for statement in (body := _statements(code, failed)) or ():
                self._statement(statement, effects)
        except RecursionError:
            body = None
        magics = [found[3] for found in MAGIC.finditer(code) if found[3]]
        if body is None and not failed:  # Another language's cell, such as `%%sql`.
            effects.read |= set(re.findall(r"\w+", code)) & self.assigned
        for magic in magics:
            effects.read |= (
                set(re.findall(r"[{$](\w+)", magic)) & self.assigned
            ) - effects.replaced
            if calls.SETTING_MAGIC.match(magic):
                effects.replaced.add(f"<setting {magic}>")
        own = {name for name in effects.replaced | effects.changed if name.startswith("<setting")}
        effects.read |= self._settings - own
        self._settings |= own
        if failed:
            return _Effects(effects.read, set(), effects.replaced | effects.changed)
        return effects

    def _statement(self, statement: _Statement, effects: _Effects) -> None:
        nodes, used, assigned, surely_assigned = statement
        now, later = _Effects(), self._through_calls(used)
        self._note_imports(nodes)
        self.assigned |= assigned
        for node in nodes:
            self._change(node, now)
        now.changed |= later.changed | ((used | later.read) & self._stateful)
        now.changed = now.changed.union(*(self._sharing.get(name, ()) for name in now.changed))
        effects.read |= (used | later.read | now.read | now.changed) - effects.replaced
        effects.replaced |= now.replaced | surely_assigned
        effects.changed |= now.changed | assigned
        for node in nodes:
            self._bind(node)

    def _through_calls(self, names: set[str]) -> _Effects:
        found, pending = _Effects(), [*names]
        while pending:
            if called := self._called.get(pending.pop()):
                pending += called.read - found.read
                found.read |= called.read
                found.changed |= called.changed
        return found

    def _note_imports(self, nodes: list[ast.AST]) -> None:
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    full = alias.name if alias.asname else alias.name.partition(".")[0]
                    self._modules[alias.asname or full] = package + full

    def _change(self, node: ast.AST, effects: _Effects) -> None:
        """Add what this one node changes in place."""
        match node:
            case ast.AugAssign(ast.Name(name)):
                effects.changed.add(name)
            case ast.Assign() | ast.AugAssign() | ast.Delete():
                for target in _targets(node):
                    inside = is_target(target) and not isinstance(target, ast.Name)
                    owner = root_of(target) if inside else None
                    if owner and owner in self._modules:
                        effects.replaced.add(_setting(node))
                    elif owner:
                        effects.changed.add(owner)
            case ast.ImportFrom(names=[ast.alias("*")]):
                effects.replaced.add(_setting(node))
            case ast.For():
                inner = _Effects()
                if not self._sharing.keys().isdisjoint(read_by([node.iter])):  # It may be axes.
                    self._sharing |= {name: {name} for name in stored(node.target)}
                for child in (each for line in node.body for each in at_once(line)):
                    self._change(child, inner)
                if not inner.changed.isdisjoint(stored(node.target)):
                    effects.changed |= self._variables([node.iter])
            case ast.Expr(ast.Call() as call):
                self._called_for_effect(calls.first_of_chain(call), effects)
            case ast.Call():
                self._call(node, effects)

    def _call(self, call: ast.Call, effects: _Effects) -> None:
        name, owner = calls.name_of(call), root_of(call.func)
        given = [calls.keyword(call, "ax"), calls.keyword(call, "out")]
        given += call.args[:1] if name in calls.FIRST_ARGUMENT else []
        if name in self._changing:
            given += [*call.args, *(each.value for each in call.keywords)]
        if any(given):
            effects.changed |= self._variables(filter(None, given))
        full = self._modules.get(owner or "")
        if full is None and isinstance(call.func, ast.Attribute):
            if changed_by(call) or name in self._changing or name.endswith("_"):
                effects.changed |= {owner} if owner else set()
            if name == "sample" and not calls.keyword(call, "random_state"):
                effects.changed |= self._seeded & {"<random numpy>"}
        elif full:
            state = f"<random {full.partition('.')[0]}>"
            if name.endswith("seed"):
                self._seeded.add(state)
                effects.replaced.add(state)
            elif state in self._seeded and "rand" in f"{full}.{ast.unparse(call.func)}":
                effects.changed |= set() if name in calls.STATEFUL else {state}
            elif full.startswith(("scipy", "sklearn", "torch")):  # These draw without saying so.
                effects.read |= self._seeded
            if self._keeps_figures and full.startswith(("matplotlib.pyplot", "seaborn")):
                fresh = name in ("figure", "subplots")
                (effects.replaced if fresh else effects.changed).add(_FIGURE)
        elif name == "exec":
            effects.replaced.add(_setting(call))

    def _called_for_effect(self, call: ast.Call, effects: _Effects) -> None:
        """Nothing keeps this call's value, so it either shows something or changes something."""
        name, owner = calls.name_of(call), root_of(call.func)
        if full := self._modules.get(owner or ""):
            if calls.SETTING.match(name):
                effects.replaced.add(_setting(call))
            elif full.partition(".")[0] not in calls.WELL_KNOWN:
                effects.changed |= self._variables(call.args)
        elif owner and isinstance(call.func, ast.Attribute):
            methods = {node.attr for node in ast.walk(call.func) if isinstance(node, ast.Attribute)}
            on_axes = "ax" in owner.lower() or owner in self._sharing
            looks = name in calls.LOOKING or name.startswith("to_")
            if not looks and (on_axes or methods.isdisjoint(calls.DRAWING)):
                effects.changed.add(owner)

    def _variables(self, nodes: Iterable[ast.AST]) -> set[str]:
        return (read_by(nodes) - self._modules.keys() - self._called.keys()) & self.assigned

    def _bind(self, node: ast.AST) -> None:
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            self._forget(node.name)
            self._called[node.name] = self._when_called(node)
        elif isinstance(node, ast.Assign):
            names, value = (
                {name for each in node.targets for name in stored(each, False)},
                node.value,
            )
            maker = calls.name_of(value) if isinstance(value, ast.Call) else ""
            shared = self._shared_with(value) | (names if maker in calls.SHARING else set())
            shared = shared.union(*(self._sharing.get(name, ()) for name in shared))
            lasting = isinstance(value, ast.Lambda) or maker[:1].isupper() or maker == "partial"
            uses = read_by([value]) if isinstance(value, ast.Lambda) else set()
            uses |= read_by([value]) & self._called.keys() if lasting else set()
            for name in names:
                self._forget(name)
                self._called |= {name: _Effects(uses)} if uses else {}
            if maker in calls.STATEFUL or isinstance(value, ast.GeneratorExp):
                self._stateful |= names
            if shared:
                group = shared | set(stored(node))
                self._sharing |= dict.fromkeys(group, group)

    def _shared_with(self, value: ast.AST) -> set[str]:
        """The variables whose objects this value is, holds or is a view of."""
        match value:
            case ast.Name(name):
                return set() if name in self._modules else {name}
            case ast.Attribute(inner) | ast.Subscript(inner, ast.Slice() | ast.Constant()):
                return self._shared_with(inner)
            case ast.Subscript(inner, ast.Tuple()):
                return self._shared_with(inner)
            case ast.Call(ast.Attribute(inner, method)) if method in calls.SHARING:
                return self._shared_with(inner)
            case ast.List(items) | ast.Tuple(items) | ast.Dict(values=items):
                return {item.id for item in items if isinstance(item, ast.Name)}
        return set()

    def _forget(self, name: str) -> None:
        self._sharing.pop(name, set()).discard(name)
        self._modules.pop(name, None)
        self._called.pop(name, None)
        self._stateful.discard(name)

    def _when_called(self, definition: ast.AST) -> _Effects:
        found = _Effects(read_by([definition]))
        for function in (node for node in ast.walk(definition) if isinstance(node, FUNCTIONS)):
            inner, assigned = _Effects(), self.assigned
            self.assigned = assigned | locals_of(function)
            for node in ast.walk(function):
                self._change(node, inner)
            self.assigned = assigned
            if not inner.changed.isdisjoint(parameters_of(function)):
                self._changing.add(function.name)
            set_inside = {name for line in function.body for name in stored(line, in_place=False)}
            outer = (inner.changed | inner.replaced | set_inside) - locals_of(function)
            found.changed |= outer
            self.assigned |= outer & set_inside
        return found


def _targets(node: ast.Assign | ast.AugAssign | ast.Delete) -> list[ast.AST]:
    tops = [node.target] if isinstance(node, ast.AugAssign) else node.targets
    return [inner for top in tops if not isinstance(top, ast.Name) for inner in ast.walk(top)]


def _setting(node: ast.AST) -> str:
    """Running the same statement again replaces what it did before."""
    return f"<setting {ast.unparse(node)}>"
