"""`schedule`: prompts that the running server sends later."""

import sys
from argparse import Namespace
from datetime import datetime, time, timedelta

from ..core.errors import Invalid, Missing, Refusal
from ..core.text import one_line
from . import common, server
from .common import Commands, Json
from .sessions import pick_session

_ACTIONS = {
    "edit": "change this schedule's prompt, time or permissions",
    "run": "run this schedule now",
    "pause": "pause this schedule",
    "resume": "resume this schedule",
    "delete": "delete this schedule",
}


def register(commands: Commands) -> None:
    parser = common.add(commands, "schedule", schedule)
    parser.add_argument(
        "words",
        nargs="*",
        metavar="[SESSION] PROMPT",
        help="the session is the latest by default; `-` reads the prompt from standard input",
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--session", help="its id, or the start of it")
    where.add_argument("--agent", help="start a new session of this agent, in this folder")
    when = parser.add_mutually_exclusive_group()
    when.add_argument("--at", metavar="TIME", help="once: the next 02:30, or 2030-01-31T02:30")
    when.add_argument("--cron", help="repeatedly: '0 9 * * MON-FRI' is 09:00 on weekdays")
    parser.add_argument("--timezone", metavar="ZONE", help="default: this machine's")
    parser.add_argument(
        "--permissions", choices=("read-only", "ask", "edit", "auto"), help="default: the session's"
    )
    actions = parser.add_mutually_exclusive_group()
    for name, help in _ACTIONS.items():
        actions.add_argument(f"--{name}", metavar="ID", help=help)


def schedule(arguments: Namespace) -> None:
    """Schedule a prompt, or with no arguments list the schedules.

    Each run is a turn of its session. The server must be running then, or the run is late.
    """
    running = server.require()
    action = next((name for name in _ACTIONS if getattr(arguments, name) is not None), None)
    if action:
        found = _change(running, action, arguments)
    elif arguments.at or arguments.cron or arguments.words not in ([], ["list"]):
        found = _add(running, arguments)
    else:
        return _list(running.get("schedules"), arguments)
    if arguments.json:
        common.print_json(found)
    else:
        print(common.plain(_described(found) if action != "delete" else f"Deleted {found['id']}."))
    return None


def _add(running: server.Server, arguments: Namespace) -> Json:
    *named, text = arguments.words or [""]
    if not (text and (arguments.at or arguments.cron)) or named[1:]:
        raise Invalid("Give one prompt, in quotes, and either --at or --cron.")
    fields = {**_times(arguments, None), "text": _text(text), "permissions": arguments.permissions}
    if arguments.agent:
        # A mistake in the time must not leave an empty session behind.
        running.get("schedule-times", **_times(arguments, None))
        cwd = common.project_path(running.root, ".")
        session = running.post("sessions", agent=arguments.agent, cwd=cwd)
    else:
        session = pick_session(running, named[0] if named else arguments.session)
    try:
        return running.post("schedules", session=session["id"], **fields)
    except Refusal:
        if arguments.agent:
            running.send("DELETE", f"sessions/{session['id']}")
        raise


def _change(running: server.Server, action: str, arguments: Namespace) -> Json:
    prefix, schedules = getattr(arguments, action), running.get("schedules")["schedules"]
    found: list[Json] = [each for each in schedules if prefix and each["id"].startswith(prefix)]
    if len(found) != 1:
        raise Missing(f"{'More than one' if found else 'No'} schedule starts with {prefix!r}.")
    route = f"schedules/{found[0]['id']}"
    if action == "delete":
        running.send("DELETE", route)
        return found[0]
    if action == "run":
        return running.post(f"{route}/run")
    edit: Json = {"paused": action == "pause"}
    if action == "edit":
        edit = {**_times(arguments, found[0]["timezone"]), "permissions": arguments.permissions}
        edit["text"] = _text(" ".join(arguments.words)) if arguments.words else None
    running.send("PATCH", route, edit)
    return running.get(route)


def _text(given: str) -> str:
    text = sys.stdin.read() if given == "-" else given
    if not text.strip():
        raise Invalid("The prompt is empty.")
    return text


def _times(arguments: Namespace, timezone: str | None) -> Json:
    from ..sessions.schedules import times  # Other commands need not load cronsim.

    if not (arguments.at or arguments.cron or arguments.timezone):
        return {}
    zone = times.zone_named(arguments.timezone or timezone or times.local_zone())
    if not arguments.at:
        return {"timezone": zone.key} | ({"cron": arguments.cron} if arguments.cron else {})
    try:
        if ":" in arguments.at[:3]:
            clock = time.fromisoformat(arguments.at.zfill(5))
            now = datetime.now(clock.tzinfo or zone).replace(tzinfo=clock.tzinfo)
            at = datetime.combine(now, clock)
            at += timedelta(days=at <= now)
        else:
            at = datetime.fromisoformat(arguments.at)
    except ValueError:
        raise Invalid("--at takes a time such as 02:30 or 2030-01-31T02:30.") from None
    return {"timezone": zone.key, "at": at.isoformat()}


def _described(found: Json) -> str:
    lines = [f"{found['id']}: {found['words']}", found["reason"]]
    if found["upcoming"] and found["cron"]:
        lines.append(f"Next: {'; '.join(found['upcoming'])}")
    if last := found["last"]:
        lines.append(f"Last run: {last['state']}")
    if found["permissions"] in ("ask", "edit") and found["next"]:
        lines.append(
            f"With `{found['permissions']}`, a run stops at its first approval until someone "
            "answers. `--permissions auto` never asks."
        )
    return "\n".join(filter(None, lines))


def _list(found: Json, arguments: Namespace) -> None:
    if arguments.json:
        return common.print_json(found)
    return common.print_table(
        ("SCHEDULE", "SESSION", "WHEN", "NEXT", "LAST", "PROMPT"),
        [
            (
                *(each["id"], each["session"], each["words"]),
                each["reason"] or next(iter(each["upcoming"]), "done"),
                each["last"]["state"] if each["last"] else "",
                one_line(each["text"], 60),
            )
            for each in found["schedules"]
        ],
    )
