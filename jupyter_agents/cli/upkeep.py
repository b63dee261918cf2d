"""`search`, `rename`, `archive` and `delete`: looking after the running server's sessions."""

from argparse import Namespace

from ..core.errors import Conflict
from . import common, server
from .common import Commands
from .sessions import pick_session

_SESSION = "its id, or the start of it"


def register(commands: Commands) -> None:
    parser = common.add(commands, "search", search)
    parser.add_argument("words", nargs="+", metavar="WORD")
    parser.add_argument("--limit", type=int, default=30, help="matches to print, up to 200")
    parser.add_argument("--start", default="", help="go on from an earlier search")
    parser = common.add(commands, "rename", rename, data=False)
    parser.add_argument("session", type=_named, metavar="SESSION", help=_SESSION)
    parser.add_argument("title", metavar="TITLE")
    parser = common.add(commands, "archive", archive, data=False)
    parser.add_argument("session", type=_named, metavar="SESSION", help=_SESSION)
    parser.add_argument("--undo", action="store_true", help="bring it back")
    parser.add_argument("--force", action="store_true", help="even if that ends background jobs")
    parser = common.add(commands, "delete", delete, data=False)
    parser.add_argument("session", type=_named, metavar="SESSION", help=_SESSION)
    parser.add_argument("--force", action="store_true", help="even if that ends background jobs")


def search(arguments: Namespace) -> None:
    """Find words in all sessions' titles and transcripts, newest first."""
    asked = {"query": " ".join(arguments.words), "limit": arguments.limit, "start": arguments.start}
    found = server.require().get("search", **asked)
    if arguments.json:
        return common.print_json(found)
    common.print_table(
        ("SESSION", "TIME", "IN", "TEXT"),
        [(each["session"], "", "title", each["title"]) for each in found["titles"]]
        + [
            (m["session"], common.local_time(m["time"]), m["kind"], _text(m["snippet"]))
            for m in found["matches"]
        ],
    )
    return print(f"For more, add: --start {found['next']}") if found["next"] else None


def rename(arguments: Namespace) -> None:
    """Give a session another title."""
    running = server.require()
    running.send("PATCH", _path(running, arguments.session), {"title": arguments.title})


def archive(arguments: Namespace) -> None:
    """Stop a session and put it away. Its transcript stays."""
    running = server.require()
    path = _path(running, arguments.session, ending=not (arguments.undo or arguments.force))
    running.post(f"{path}/archive", archived=not arguments.undo)


def delete(arguments: Namespace) -> None:
    """Stop a session and erase its transcript for good. Files and their history stay."""
    running = server.require()
    running.send("DELETE", _path(running, arguments.session, ending=not arguments.force))


def _named(given: str) -> str:
    """An unset shell variable must not mean the latest session."""
    if not given:
        raise ValueError(given)
    return given


def _text(snippet: list[common.Json]) -> str:
    return "".join(part["text"] for part in snippet)[:100]


def _path(running: server.Server, prefix: str, ending: bool = False) -> str:
    path = f"sessions/{pick_session(running, prefix)['id']}"
    if ending and (jobs := running.get(f"{path}/jobs")["jobs"]):
        listed = common.plain(", ".join(f"`{job['command']}`" for job in jobs))
        raise Conflict(f"That would end its background jobs: {listed}. Add --force to go on.")
    return path
