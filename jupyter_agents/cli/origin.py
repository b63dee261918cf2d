"""`origin`: how a file or a cell's output was made."""

from argparse import Namespace

from ..core import origin_words
from . import common, history
from .common import Commands


def register(commands: Commands) -> None:
    parser = history.locating(common.add(commands, "origin", origin))
    parser.add_argument("path", metavar="PATH")
    parser.add_argument("--cell", help="a cell's number or id, to ask about its output")
    parser.add_argument("--version", metavar="ID", help="default: the present one")
    parser.add_argument("--export", action="store_true", help="write its runs as a new notebook")


def origin(arguments: Namespace) -> None:
    """Say how a file, or a cell's output, was made."""
    project = history.project_of(arguments)
    asked = {"path": common.project_path(project.root, arguments.path)}
    asked |= {name: value for name in ("cell", "version") if (value := getattr(arguments, name))}
    if arguments.export:
        found = project.post("history/origin/notebook", **asked)
        said = f"Wrote {project.root / found['path']}"
    else:
        found = project.get("history/origin", **asked)
        said = origin_words.whole(found)
    if arguments.json:
        common.print_json(found)
    else:
        print(common.plain(said))
