"""`try`: one prompt for several agents, compared in this terminal; and `keep`."""

import sys
import time
from argparse import BooleanOptionalAction, Namespace

from ..core.errors import Invalid
from . import common, server, trust
from .common import Commands, Json
from .sessions import pick, pick_session

_POLL = 0.25


def register(commands: Commands) -> None:
    parser = common.add(commands, "try", attempt)
    parser.add_argument(
        "agents", nargs="+", metavar="AGENT[:MODEL]", help="two to four, such as codex claude:opus"
    )
    parser.add_argument("prompt", metavar="PROMPT", help="`-` reads it from standard input")
    parser.add_argument("--session", metavar="ID", help="go on from this session's conversation")
    parser.add_argument("--turn", metavar="ID", help="and from just before this turn of it")
    parser.add_argument("--background", action="store_true", help="print the attempts' id and go")
    parser.add_argument("--trust", action=BooleanOptionalAction, help="as for `run`")
    parser = common.add(commands, "keep", keep)
    parser.add_argument("id", metavar="ID", help="what `try` printed")
    parser.add_argument("number", metavar="NUMBER", type=int, help="the attempt, from 1")
    parser.add_argument("paths", nargs="*", metavar="PATH", help="take only these, and keep none")
    parser.add_argument("--preview", action="store_true", help="only say what would change")
    parser.add_argument(
        "--overwrite", action="store_true", help="in a conflict, use the attempt's version"
    )


def attempt(arguments: Namespace) -> int:
    """Give several agents one prompt, each in a private copy, and compare what they did.

    The project does not change until you `keep` one. Approvals are answered in JupyterLab. Ctrl+C
    stops them all. The exit code is 0 when any of them completes its turn.
    """
    running = server.require()
    names, _, models = zip(*(each.partition(":") for each in arguments.agents), strict=True)
    session, turn = arguments.session, arguments.turn
    if session:
        session = pick_session(running, session)["id"]
        turn = turn and pick(running.get(f"sessions/{session}/turns")["turns"], turn, "turn")["id"]
    started = running.post(
        "attempts",
        text=sys.stdin.read() if arguments.prompt == "-" else arguments.prompt,
        agents=names,
        models=[model or None for model in models],
        cwd=None if arguments.session else common.project_path(running.root, "."),
        session=session,
        turn=turn,
    )
    route = f"attempts/{started['id']}"
    try:
        if arguments.trust is not None or not arguments.background:
            for each in started["sessions"]:
                trust.see_through_launch(running, each, arguments.trust)
        if arguments.background:
            common.print_json(started) if arguments.json else print(started["id"])
            return 0
        endings = _wait(running, started["sessions"])
    except KeyboardInterrupt:
        running.post(f"{route}/put-away")
        raise
    compared = running.get(route)
    common.print_json(compared) if arguments.json else _print(compared)
    return int("completed" not in endings)


def keep(arguments: Namespace) -> int:
    """Merge one of the attempts of `try` into the project, as one step that can be undone."""
    running, route = server.require(), f"attempts/{arguments.id}"
    results = {each["number"]: each for each in running.get(route)["results"]}
    if arguments.number not in results:
        raise Invalid(f"The attempts are {', '.join(map(str, results))}.")
    paths = [common.project_path(running.root, path) for path in arguments.paths]
    body = {
        "session": results[arguments.number]["session"],
        **({"paths": paths} if paths else {}),
    }
    route += "/take" if paths else "/keep"
    if arguments.overwrite:
        conflicts = running.post(route, preview=True, **body)["conflicts"]
        body["overwrite"] = [entry["path"] for entry in conflicts]
    return common.report(running.post(route, preview=arguments.preview, **body), arguments)


def _wait(running: server.Server, sessions: list[str]) -> list[str]:
    """Until the first turn of each has ended. Returns how they did."""
    told: set[str] = set()
    while True:
        states = []
        for number, session in enumerate(sessions, 1):
            turns = running.get(f"sessions/{session}/turns")["turns"]
            states.append(next(turn["state"] for turn in turns if turn["prompt"]))
            for request in running.get(f"sessions/{session}")["requests"]:
                if request["request"] not in told:
                    told.add(request["request"])
                    asked = f"{request['title']} {request.get('command') or ''}"
                    link = f"{running.url}lab?agent-session={session}"
                    said = f"Attempt {number}: {asked}\nAnswer at {link}"
                    print(common.plain(said), file=sys.stderr, flush=True)
        if not {"queued", "running"} & set(states):
            return states
        time.sleep(_POLL)


def _print(compared: Json) -> None:
    rows = []
    for result in compared["results"]:
        name = " ".join(filter(None, [result["agent_title"], result["model"]]))
        print(common.plain(f"{result['number']}. {name}\n{result['error'] or result['reply']}"))
        for change in result["changes"]:
            print(common.plain(f"  {change['kind']} {change['path']}"))
        print()
        usage = result["usage"] or {}
        tokens = usage.get("input_tokens", 0) + usage.get("output_tokens", 0)
        cost = "" if usage.get("cost") is None else f"${usage['cost']:.2f}"
        rows.append((result["number"], name, result["total"], result["seconds"], tokens, cost))
    common.print_table(("", "AGENT", "CHANGES", "SECONDS", "TOKENS", "COST"), rows)
    print(f"To keep one: jupyter agents keep {compared['id']} NUMBER")
