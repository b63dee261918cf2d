"""`commit`: puts a session's changes into git."""

import os
import shlex
import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from ..core.errors import Conflict, Invalid
from ..core.git import Git
from . import common, server, sessions
from .common import Commands, Json


def register(commands: Commands) -> None:
    parser = common.add(commands, "commit", commit)
    parser.add_argument("session", nargs="?", metavar="SESSION", help=sessions.SESSION_HELP)
    parser.add_argument("turns", nargs="*", metavar="TURN", help="default: all that have ended")
    parser.add_argument("-m", "--message", help="default: a draft from the prompts")
    parser.add_argument("-e", "--edit", action="store_true", help="edit it in git's editor")
    parser.add_argument(
        "--whole",
        action="append",
        metavar="PATH",
        help="commit this file as it is now, with anyone's changes; may be repeated",
    )
    parser.add_argument(
        "--approve", action="append", metavar="KEY", help="let a hook run that an agent wrote"
    )
    parser.add_argument("--preview", action="store_true", help="only say what would be committed")


def commit(arguments: Namespace) -> int:
    """Commit the changes of a session, or of some turns, that were not undone.

    Your other changes stay, staged or not. The exit code is 1 if a file had to be left out.
    """
    running = server.require()
    route = f"sessions/{sessions.pick_session(running, arguments.session)['id']}"
    turns = running.get(f"{route}/turns")["turns"] if arguments.turns else []
    body = {
        "message": arguments.message,
        "turns": [sessions.pick(turns, start, "turn")["id"] for start in arguments.turns] or None,
        "whole": [common.project_path(running.root, path) for path in arguments.whole or ()],
        "approve": arguments.approve or [],
    }
    result = running.post(f"{route}/commit", **body, preview=True)
    if not (arguments.preview or result["unapproved"]):
        if arguments.edit and result["paths"]:
            body["message"] = _edited(result["message"])
        result = running.post(f"{route}/commit", **body)
    if arguments.json:
        common.print_json(result)
    elif result["unapproved"]:
        _print_unapproved(result["unapproved"])
    else:
        _print(result)
    return 1 if result["conflicts"] or result["unapproved"] else 0


def _edited(draft: str) -> str:
    editor = Git(Path.cwd())("var", "GIT_EDITOR")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "COMMIT_EDITMSG")
        file.write_text(draft + "\n", encoding="utf-8")
        if subprocess.run(f"{editor} {shlex.quote(os.fspath(file))}", shell=True).returncode:
            raise Conflict("The editor failed, so nothing was committed.")
        if not (message := file.read_text(encoding="utf-8", errors="replace").strip()):
            raise Invalid("The message is empty, so nothing was committed.")
    return message


def _print_unapproved(programs: list[Json]) -> None:
    said = ["Git would run these, which were written while an agent was at work:"]
    said += [f"\n{each['file']}:\n{each['text'].rstrip()}" for each in programs]
    flags = " ".join(f"--approve {each['key']}" for each in programs)
    said.append(f"\nNothing was committed. To let them run, add: {flags}")
    print(common.plain("\n".join(said)), file=sys.stderr)


def _print(result: Json) -> None:
    rows = [
        (file["kind"], file["path"], "Its other changes stay uncommitted." * file["in_part"])
        for file in result["files"]
    ]
    for key, word in (("skipped", "skipped"), ("conflicts", "left out")):
        rows += [(word, entry["path"], entry["reason"]) for entry in result[key]]
    if rows:
        common.print_table(("WHAT", "PATH", ""), rows)
    said = list(result["warnings"])
    if result["conflicts"]:
        said.append("`--whole PATH` commits a file as it is now, with anyone's changes.")
    if result["commit"]:
        said.append(f"Committed {result['commit'][:7]} on {result['branch'] or 'no branch'}.")
    elif result["paths"]:
        said += ["", result["message"], "", *result["trailers"], "", "This is a preview."]
    else:
        said.append("There is nothing to commit.")
    print(common.plain("\n".join(said)))
