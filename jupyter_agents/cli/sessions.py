"""`list`, `show`, `export`, `undo` and `rewind`: the running server's sessions."""

import os
from argparse import Namespace
from pathlib import Path

from ..core import names
from ..core.errors import Invalid, Missing
from . import common, server
from .common import Commands, Json

SESSION_HELP = "its id, or the start of it (default: the latest)"
_NOT_SAID = ("queued", "cancelled", "rewound")


def register(commands: Commands) -> None:
    parser = common.add(commands, "list", list_sessions)
    parser.add_argument("--archived", action="store_true", help="those that were put away")
    for name, command in (("show", show), ("export", export)):
        parser = common.add(commands, name, command)
        parser.add_argument("session", nargs="?", metavar="SESSION", help=SESSION_HELP)
        if command is export:
            parser.add_argument(
                "--hand-in",
                action="store_true",
                help="print a page that shows whose each change was",
            )
    parser = common.add(commands, "undo", undo)
    parser.add_argument("session", nargs="?", metavar="SESSION", help=SESSION_HELP)
    parser.add_argument("turn", nargs="?", metavar="TURN", help="default: the last with changes")
    parser.add_argument("--path", action="append", help="only this file or folder; may be repeated")
    parser.add_argument("--preview", action="store_true", help="only say what would change")
    parser = common.add(commands, "rewind", rewind)
    parser.add_argument("session", nargs="?", metavar="SESSION", help=SESSION_HELP)
    parser.add_argument("turn", nargs="?", metavar="TURN", help="default: the last prompt")
    parser.add_argument("--text", help="a prompt to send in its place")
    parser.add_argument("--preview", action="store_true", help="only say what would change")
    parser.add_argument(
        "--end-jobs", action="store_true", help="even if that ends earlier turns' commands"
    )


def list_sessions(arguments: Namespace) -> None:
    """List the project's sessions."""
    found = server.require().get("sessions")
    found["sessions"] = [s for s in found["sessions"] if s["archived"] == arguments.archived]
    if arguments.json:
        return common.print_json(found)
    return common.print_table(
        ("SESSION", "AGENT", "STATE", "UPDATED", "TITLE"),
        [
            (s["id"], s["agent"], _state(s), common.local_time(s["updated"]), s["title"])
            for s in found["sessions"]
        ],
    )


def show(arguments: Namespace) -> None:
    """Show a session's state, its turns and tasks, and the last reply with its changes."""
    running = server.require()
    session, turns = _load(running, arguments.session)
    tasks = common.tasks_of(running.get("sessions")["sessions"], session["id"])
    if arguments.json:
        return common.print_json({**session, "turns": turns, "tasks": tasks})
    print(common.plain(f"{session['title']} ({session['agent_title']}, {_state(session)})"))
    if session["error"]:
        print(common.plain(session["error"]))
    common.print_table(
        ("TURN", "STATE", "BY", "CHANGES", "PROMPT"),
        [
            (
                t["id"],
                _standing(t),
                t["author"]["name"],
                len(common.changes_of(t)),
                t["prompt"][:60],
            )
            for t in turns
        ],
    )
    if tasks:
        print()
        rows = [(t["id"], t["agent"], t["task"]["state"], t["title"]) for t in tasks]
        common.print_table(("TASK", "AGENT", "STATE", "TITLE"), rows)
    for turn in [turn for turn in turns if _standing(turn) not in _NOT_SAID][-1:]:
        listed = "\n".join(f"{kind}: {subject}" for kind, subject in common.changes_of(turn))
        for part in filter(None, (turn["reply"], turn["error"], listed)):
            print(f"\n{common.plain(part)}")
    return None


def _standing(turn: Json) -> str:
    return "rewound" if turn["rewound"] else str(turn["state"])


def _state(session: Json) -> str:
    return f"task {session['task']['state']}" if session["task"] else str(session["state"])


def export(arguments: Namespace) -> None:
    """Print a session's conversation as Markdown or, with --json, every event of its transcript."""
    running = server.require()
    path = f"sessions/{pick_session(running, arguments.session)['id']}"
    if arguments.json and arguments.hand_in:
        raise Invalid("Give either --json or --hand-in.")
    if arguments.json:
        common.print_json(running.get(f"{path}/export", format="json"))
    else:
        route = "hand-in" if arguments.hand_in else "export"
        print(common.plain(running.text(f"{path}/{route}")), end="")


def undo(arguments: Namespace) -> int:
    """Take back a turn's changes, and keep everything since."""
    running = server.require()
    session, turns = _load(running, arguments.session)
    changing = [
        t
        for t in reversed(turns)
        if arguments.turn or ((common.changes_of(t) or t["variables"]) and not t["rewound"])
    ]
    turn = pick(changing, arguments.turn, "turn" if arguments.turn else "turn with changes")
    paths = arguments.path and [_undo_path(running.root, turn, p) for p in arguments.path]
    route = f"sessions/{session['id']}/turns/{turn['id']}/undo"
    return common.report(running.post(route, paths=paths, preview=arguments.preview), arguments)


def rewind(arguments: Namespace) -> int:
    """Take back a turn and all later ones, and have the agent forget them.

    People's work stays. `restore --undo` brings back the turns' work and the conversation.
    """
    running = server.require()
    session, turns = _load(running, arguments.session)
    prompts = [
        t
        for t in turns
        if t["origin"] == "prompt" and not t["joined"] and _standing(t) not in _NOT_SAID
    ]
    turn = pick((turns if arguments.turn else prompts)[::-1], arguments.turn, "turn")
    route = f"sessions/{session['id']}/turns/{turn['id']}/rewind"
    outcome = running.post(
        route, text=arguments.text, preview=arguments.preview, end_jobs=arguments.end_jobs
    )
    return common.report(outcome, arguments)


def _undo_path(root: Path, turn: Json, given: str) -> str:
    """A path outside the project must be one that the turn changed, or a folder that holds one."""
    try:
        return common.project_path(root, given)
    except Invalid:
        absolute = Path(os.path.abspath(given))
        real = names.from_disk(str(absolute.parent.resolve() / absolute.name))
        if any(Path(change["path"]).is_relative_to(real) for change in turn["outside"]):
            return real
        raise


def pick_session(running: server.Server, prefix: str | None) -> Json:
    """To archive a session makes it the most recently active, but nobody means that one."""
    found = [each for each in running.get("sessions")["sessions"] if prefix or not each["archived"]]
    return pick(found, prefix, "session")


def _load(running: server.Server, prefix: str | None) -> tuple[Json, list[Json]]:
    session = pick_session(running, prefix)
    return session, running.get(f"sessions/{session['id']}/turns")["turns"]


def pick(latest_first: list[Json], prefix: str | None, what: str) -> Json:
    found = [each for each in latest_first if each["id"].startswith(prefix or "")]
    if not found:
        raise Missing(f"There is no {what}{f' {prefix!r}' if prefix else ''}.")
    if prefix and len(found) > 1:
        raise Missing(f"More than one {what} starts with {prefix!r}.")
    return found[0]
