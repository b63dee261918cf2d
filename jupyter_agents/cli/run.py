"""`run`: one turn in a new session, streamed to this terminal."""

import sys
import time
from argparse import BooleanOptionalAction, Namespace
from collections.abc import Iterator

from ..core.errors import Invalid
from . import common, server, trust
from .common import Commands, Json

_POLL = 0.05


def register(commands: Commands) -> None:
    parser = common.add(commands, "run", run)
    parser.add_argument("agent", metavar="AGENT", help="a definition's name, such as codex")
    parser.add_argument("prompt", metavar="PROMPT", help="`-` reads it from standard input")
    parser.add_argument("--background", action="store_true", help="print the session's id and go")
    parser.add_argument(
        "--trust",
        action=BooleanOptionalAction,
        help="the answer, if asked whether this folder's own hooks and settings may run",
    )


def run(arguments: Namespace) -> int:
    """Give an agent a prompt in this folder, and follow its turn.

    The session shows in JupyterLab, where its approvals are answered. Ctrl+C interrupts the turn.
    The exit code is 0 when the turn completes.

    `run -- COMMAND` instead runs any command here, as a terminal session whose changes can be
    undone. The exit code is the command's.
    """
    running = server.require()
    text = sys.stdin.read() if arguments.prompt == "-" else arguments.prompt
    if not text.strip():  # The server would say so only once there is a session.
        raise Invalid("The prompt is empty.")
    cwd = common.project_path(running.root, ".")
    session = running.post("sessions", agent=arguments.agent, cwd=cwd)["id"]
    route = f"sessions/{session}"
    turn = running.post(f"{route}/prompts", text=text)["turn"]
    if arguments.background:
        if arguments.trust is not None:
            trust.see_through_launch(running, session, arguments.trust)
        if arguments.json:
            common.print_json({"session": session, "turn": turn})
        else:
            print(session)
        return 0
    try:
        trust.see_through_launch(running, session, arguments.trust)
        for event in _events(running, route, turn):
            if event["type"] == "request":
                link = f"{running.url}lab?agent-session={session}"
                about = event.get("command") or event.get("plan") or ""
                _aside(f"{event['title']} {about}\nAnswer at {link}")
            elif event["type"] == "text" and not arguments.json:
                print(common.plain(event["text"]), end="", flush=True)
            elif event["type"] == "tool" and event["status"] != "running":
                _aside(f"[{event['status']}] {event['title']}")
    except KeyboardInterrupt:
        running.post(f"{route}/stop")
        raise
    ended = running.get(f"{route}/turns/{turn}")
    if arguments.json:
        common.print_json({"session": session, **ended})
    else:
        print()
        if changes := common.changes_of(ended):
            common.print_table(("CHANGE", "PATH"), changes)
    for task in common.tasks_of(running.get("sessions")["sessions"], session):
        _aside(f"[{task['task']['state']}] Task {task['id']}: {task['title']}")
    if ended["state"] != "completed":
        _aside(ended["error"] or f"The turn was {ended['state']}.")
    return int(ended["state"] != "completed")


def _events(running: server.Server, route: str, turn: str) -> Iterator[Json]:
    after = 0
    while True:
        page = running.get(f"{route}/events", after=after)
        for event in page["events"]:
            after = event["seq"]
            if event["turn"] == turn:
                if event["type"] == "turn" and event["state"] not in ("queued", "running"):
                    return
                yield event
        if not page["more"]:
            time.sleep(_POLL)


def _aside(text: str) -> None:
    print(f"\n{common.plain(text)}", file=sys.stderr, flush=True)
