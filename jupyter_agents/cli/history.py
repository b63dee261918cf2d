"""`history`, `restore`, `check` and `adopt`: the commands that also work with no server."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from rich.filesize import decimal

from ..core import state
from ..core.errors import Invalid
from ..core.text import one_line
from . import common, server
from .common import Commands, Json

if TYPE_CHECKING:
    from .offline import Offline


def register(commands: Commands) -> None:
    parser = locating(common.add(commands, "history", history))
    parser.add_argument("path", nargs="?", metavar="PATH")
    parser.add_argument("--limit", type=int, default=100, help="how many versions (default 100)")

    parser = locating(common.add(commands, "restore", restore))
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files or folders")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--version", metavar="ID", help="put one file back to this version")
    source.add_argument("--checkpoint", metavar="ID", help="put the paths, or the project, back")
    source.add_argument("--undo", metavar="ID", help="take back a restore or an undo")
    parser.add_argument("--preview", action="store_true", help="only say what would change")

    locating(common.add(commands, "check", check))
    parser = locating(common.add(commands, "adopt", adopt, data=False))
    parser.add_argument("store", metavar="STORE", help="its id, as JupyterLab's sidebar gives it")


def history(arguments: Namespace) -> None:
    """List a file's versions or, with no path, the project's checkpoints."""
    project = project_of(arguments)
    if arguments.path is None:
        found = project.get("history/checkpoints")
        headings = ("CHECKPOINT", "TIME", "LABEL", "BY")
        rows = [
            (
                c["id"],
                c["time"],
                c["label"] or "Before a turn" * (c["kind"] == "turn"),
                _author(c["author"]),
            )
            for c in found["checkpoints"]
        ]
    else:
        path = common.project_path(project.root, arguments.path)
        found = project.get("history/versions", path=path, limit=arguments.limit)
        headings = ("VERSION", "TIME", "SIZE", "BY")
        rows = [(v["id"], v["time"], _size(v), _writer(v)) for v in found["versions"]]
    if arguments.json:
        common.print_json(found)
    elif rows:
        shown = [(id, common.local_time(time), what, by) for id, time, what, by in rows]
        common.print_table(headings, shown)
    else:
        print("Nothing is recorded of that path." if arguments.path else "There is no checkpoint.")


def restore(arguments: Namespace) -> int:
    """Bring back deleted paths, a version or a checkpoint.

    With paths alone, it brings back what was deleted there and overwrites nothing.
    Every restore can itself be undone.
    """
    project, preview = project_of(arguments), arguments.preview
    paths = [common.project_path(project.root, path) for path in arguments.paths] or None
    if arguments.undo:
        if paths:
            raise Invalid("`--undo` takes back a whole restore, so it takes no paths.")
        outcome = project.post(f"history/restores/{arguments.undo}/undo", preview=preview)
    elif arguments.version or arguments.checkpoint:
        source = {"version": arguments.version, "checkpoint": arguments.checkpoint}
        outcome = project.post("history/restores", **source, paths=paths, preview=preview)
    elif paths:
        outcome = project.post("history/recoveries", paths=paths, preview=preview)
    else:
        raise Invalid(
            "Name deleted paths, a `--version` or a `--checkpoint`. `history` lists them."
        )
    return common.report(outcome, arguments)


def check(arguments: Namespace) -> int:
    """Read back all that history has stored, and name what is damaged."""
    result = project_of(arguments).post("history/check")
    if arguments.json:
        common.print_json(result)
    else:
        damaged = [(d["version"], d["path"], d["reason"]) for d in result["damaged"]]
        if damaged:
            common.print_table(("VERSION", "PATH", "DAMAGE"), damaged)
        for problem in result["problems"]:
            print(problem)
        repaired = result["repaired"]
        print(
            f"{result['versions']} versions checked, {len(damaged)} damaged, {repaired} repaired."
        )
    return 0 if result["ok"] else 1


def adopt(arguments: Namespace) -> None:
    """Give a project that was moved its old sessions and history. Stop Jupyter first."""
    store = state.adopt(state_dir(arguments), arguments.store, arguments.project.resolve())
    print(f"{store.root} now has the store {store.id}.")


def locating(parser: ArgumentParser) -> ArgumentParser:
    parser.add_argument("--project", type=Path, default=Path(), help="default: this folder's")
    parser.add_argument("--state-dir", type=Path, help="default: the server's `state_dir` setting")
    return parser


def state_dir(arguments: Namespace) -> Path:
    from .offline import configured_state_dir

    return Path(arguments.state_dir or configured_state_dir())


def project_of(arguments: Namespace) -> "server.Server | Offline":
    folder = arguments.project.resolve()
    if running := server.find(folder):
        return running
    from .offline import Offline

    return Offline(state_dir(arguments), folder)


def _size(version: Json) -> str:
    return "deleted" if version["deleted"] else decimal(version["size"])


def _writer(version: Json) -> str:
    author, command = _author(version["author"]), version["command"]
    return f"{author}: {one_line(command, 60)}" if command else author


def _author(author: Json) -> str:
    who = author.get("agent") or author.get("name") or "unknown"
    sure = author.get("certainty") in (None, "exact") or author["kind"] == "unknown"
    return who if sure else f"{who} ({author['certainty']})"
