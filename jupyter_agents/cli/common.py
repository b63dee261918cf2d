"""What the commands share: their options, and printing that a file name cannot hijack."""

import argparse
import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core import names
from ..core.errors import Invalid
from ..core.text import counted, extent, package_change, variable_change

if TYPE_CHECKING:
    Commands = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = Any
Json = dict[str, Any]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def add(
    commands: Commands,
    name: str,
    command: Callable[[argparse.Namespace], int | None],
    *,
    data: bool = True,
) -> argparse.ArgumentParser:
    """The function's docstring is the command's help."""
    text = command.__doc__ or ""
    parser = commands.add_parser(name, help=text.partition("\n")[0], description=text)
    parser.set_defaults(command=command)
    if data:
        parser.add_argument("--json", action="store_true", help="print JSON")
    return parser


def project_path(root: Path, given: str) -> str:
    """A path from the command line, as the project names it. It need not exist any more."""
    absolute = Path(os.path.abspath(given))
    # A link has versions of its own, so only the folders above it are followed.
    for real in (absolute.parent.resolve() / absolute.name, absolute.resolve()):
        if real.is_relative_to(root):
            return names.from_disk("/".join(real.relative_to(root).parts))
    raise Invalid(f"{given} is outside the project, {root}.")


def tasks_of(sessions: list[Json], parent: str) -> list[Json]:
    return [each for each in sessions if each["task"] and each["task"]["parent"] == parent]


def changes_of(turn: Json) -> list[tuple[str, str]]:
    """All that a turn changed, each as its kind and its subject."""
    return [
        *((c["kind"], c["path"] + extent(c.get("files"))) for c in turn["changes"]),
        *((f"{c['kind']} outside", c["path"] + extent(c.get("files"))) for c in turn["outside"]),
        *(
            ("package", package_change(p["name"], p["before"], p["after"]))
            for p in turn["packages"]
        ),
        *(
            (
                "variable",
                variable_change(*map(v.get, ("name", "notebook", "kind", "before", "after"))),
            )
            for v in turn["variables"]
        ),
    ]


def plain(text: str) -> str:
    """Text from agents and files must not drive the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(headings), *([plain(str(c)).replace("\n", "\\n") for c in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(
            "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        )


def local_time(iso: str) -> str:
    return datetime.fromisoformat(iso).astimezone().strftime("%Y-%m-%d %H:%M:%S")


def report(outcome: Json, arguments: argparse.Namespace) -> int:
    """Print what an undo or a restore did. The exit code is 1 when any of it could not be done."""
    if arguments.json:
        print_json(outcome)
    else:
        rows = [(a["action"], a["path"], a["note"] or a["cause"] or "") for a in outcome["actions"]]
        for key, word in (("skipped", "skipped"), ("conflicts", "conflict"), ("failed", "failed")):
            rows += [(word, entry["path"], entry["reason"]) for entry in outcome[key]]
        for each in outcome.get("variables", []):
            change = f"{each['before'] or 'nothing'} -> {each['after'] or 'nothing'}"
            word = "variable" if each["status"] == "applied" else each["status"]
            rows.append((word, f"{each['name']} in {each['notebook']}", each["reason"] or change))
        if rows:
            print_table(("WHAT", "PATH", ""), rows)
        for warning in outcome.get("warnings", []):
            print(plain(warning))
        if forgotten := len(outcome.get("turns", [])):
            print(f"The agent forgets {counted(forgotten, 'turn')}.")
        if outcome.get("turn"):
            print(f"The prompt was sent, as the turn {outcome['turn']}.")
        if arguments.preview:
            print("This is a preview. Nothing was changed.")
        elif "turns" in outcome or outcome["applied"] or any(row[0] == "variable" for row in rows):
            print(f"To take this back: jupyter agents restore --undo {outcome['id']}")
        else:
            print("Nothing was changed.")
    return 0 if outcome["complete"] else 1
