"""`conversations`: those that Codex and Claude Code began outside Jupyter."""

from argparse import Namespace

from . import common, server, sessions
from .common import Commands


def register(commands: Commands) -> None:
    parser = common.add(commands, "conversations", conversations)
    parser.add_argument(
        "id", nargs="?", metavar="ID", help="go on with this one; the start of its id will do"
    )
    parser.add_argument("--agent", help="the definition to go on with (default: the listed one)")


def conversations(arguments: Namespace) -> None:
    """List the conversations begun outside Jupyter in this project, or make a session of one."""
    running = server.require()
    found = running.get("conversations")
    if arguments.id:
        chosen = sessions.pick(found["conversations"], arguments.id, "conversation")
        agent = arguments.agent or chosen["agent"]
        found = running.post("sessions", agent=agent, conversation=chosen["id"])
    if arguments.json:
        common.print_json(found)
    elif arguments.id:
        print(f"The session {found['id']} goes on with it. Open that in JupyterLab's sidebar.")
    elif found["conversations"]:
        common.print_table(
            ("CONVERSATION", "AGENT", "UPDATED", "FOLDER", "TITLE"),
            [
                (
                    c["id"],
                    c["agent"],
                    common.local_time(c["time"]),
                    c["cwd"] or ".",
                    c["title"][:60],
                )
                for c in found["conversations"]
            ],
        )
    else:
        print("Codex and Claude Code hold no conversation for this project's folders.")
