"""`pack` and `unpack`: a project with its history and sessions, to hand over or to get back."""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import msgspec
from rich.filesize import decimal

from ..core.errors import Refusal
from . import common, history
from .common import Commands, Json

SHOWN = 10  # of a list of paths


def register(commands: Commands) -> None:
    place = "a folder, or an fsspec address such as s3://bucket/name"
    parser = history.locating(common.add(commands, "pack", pack))
    parser.add_argument("destination", metavar="DEST", help=place)
    sessions = parser.add_mutually_exclusive_group()
    sessions.add_argument(
        "--session",
        action="append",
        metavar="ID",
        help="pack this session and its tasks, and only those named so; default: all",
    )
    sessions.add_argument(
        "--no-sessions", action="store_const", const=[], dest="session", help="pack no session"
    )
    parser.add_argument("--runs", action="store_true", help="also the cells that people ran")
    parser.add_argument("--preview", action="store_true", help="only say what it would hold")
    parser.add_argument("--yes", action="store_true", help="do not ask")

    parser = common.add(commands, "unpack", unpack)
    parser.add_argument("source", metavar="SOURCE", help=place)
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="a new or empty one")
    parser.add_argument("--preview", action="store_true", help="only check every piece")
    parser.add_argument("--yes", action="store_true", help="do not ask")
    parser.add_argument("--state-dir", type=Path, help="default: the server's `state_dir` setting")


def pack(arguments: Namespace) -> int:
    """Pack the project with its history and sessions, for a colleague or another machine.

    It first says what the pack will hold and, on a terminal, asks.
    """
    project = history.project_of(arguments)
    order = {
        "destination": _place(arguments.destination),
        "sessions": arguments.session,
        "peoples_runs": arguments.runs,
    }
    receipt = project.post("pack", **order, preview=True)
    _describe(receipt["holds"], arguments)
    if not arguments.preview:
        _confirm("Pack this?", arguments)
        # A session that began meanwhile is not one that was agreed to.
        order["sessions"] = [session["id"] for session in receipt["holds"]["sessions"]]
        receipt = project.post("pack", **order)
    if arguments.json:
        common.print_json(receipt)
    elif not arguments.preview:
        print(
            *map(common.plain, receipt["warnings"]), sep="\n", end="\n" * bool(receipt["warnings"])
        )
        print(f"Packed. {decimal(receipt['sent'])} was written.")
    return 1 if receipt["warnings"] else 0


def unpack(arguments: Namespace) -> None:
    """Make a project with its history and sessions from a pack or a backup. It needs no server."""
    from ..packs import places, unpacking

    state_dir = history.state_dir(arguments)
    unpacking.check_folder(arguments.folder, state_dir)
    unpacker = unpacking.Unpacker(places.at(_place(arguments.source)))
    offer = unpacker.offer
    _say(
        f"A {offer.kind} of “{offer.name[:200]}” from {common.local_time(offer.time)}: "
        f"{decimal(offer.bytes)}, with {_count(offer.sessions, 'session')}.",
        arguments,
    )
    if arguments.preview:
        unpacker.check()
        _say("Every piece is as it was written.", arguments)
        return common.print_json(msgspec.to_builtins(offer)) if arguments.json else None
    _confirm(f"Unpack it into {arguments.folder}?", arguments)
    unpacked = unpacker.unpack(arguments.folder, state_dir)
    if arguments.json:
        return common.print_json(msgspec.to_builtins(unpacked))
    heading = "Git's own hooks, settings and links can run programs, so these are not in use"
    _list(heading, unpacked.set_aside, arguments)
    files = _count(unpacked.files, "file")
    return _say(f"Unpacked {files}. Start `jupyter lab` in {unpacked.folder}.", arguments)


def _describe(holds: Json, arguments: Namespace) -> None:
    _say(
        f"The pack holds {_count(holds['files'], 'file')} ({decimal(holds['bytes'])}) and "
        f"{_count(holds['earlier_versions'], 'earlier version')}. Whoever gets it can read it all.",
        arguments,
    )
    sessions = [f"{session['id']}  {session['title']}" for session in holds["sessions"]]
    _list("Sessions, with all that was said and printed in them", sessions, arguments, None)
    deleted = set(holds["deleted"])
    sensitive = [path + " (deleted)" * (path in deleted) for path in holds["sensitive"]]
    heading = "Files that may hold secrets, with their earlier versions"
    _list(heading, sensitive, arguments, None)
    _list("Deleted files, whose contents it has", holds["deleted"], arguments)
    _list("Large files, without their earlier versions", holds["large"], arguments)
    if runs := holds["peoples_runs"]:
        _say(f"It has the code of {_count(runs, 'run')} of cells by people.", arguments)
    left_out = [f"{entry['path']}: {entry['reason']}" for entry in holds["left_out"]]
    left_out += [f"The private copy of the session {id}" for id in holds["copies_left_out"]]
    if others := holds["sessions_left_out"]:
        left_out.insert(0, _count(others, "other session"))
    if runs := holds["peoples_runs_left_out"]:
        left_out.insert(0, f"{_count(runs, 'run')} of cells by people; --runs packs them")
    _list("Left out", left_out, arguments)


def _list(
    heading: str, lines: Sequence[str], arguments: Namespace, most: int | None = SHOWN
) -> None:
    if lines:
        shown = [f"  {line}" for line in lines[:most]]
        if more := len(lines) - len(shown):
            shown.append(f"  and {more:,} more, which --json lists")
        for line in (f"{heading}:", *shown):
            _say(line, arguments)


def _say(line: str, arguments: Namespace) -> None:
    text = common.plain(line).replace("\n", "\\n")
    print(text, file=sys.stderr if arguments.json else sys.stdout, flush=True)


def _confirm(question: str, arguments: Namespace) -> None:
    if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() and not arguments.yes:
        print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise Refusal("Nothing was written.")


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def _place(given: str) -> str:
    """A server has another working folder than this command."""
    return given if "://" in given else os.path.abspath(os.path.expanduser(given))
