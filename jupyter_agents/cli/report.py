"""`report`: what agents did in the project, for a paper or a colleague."""

import textwrap
from argparse import Namespace

from ..core.errors import Invalid
from . import common, server
from .common import Commands, Json

_UNITS = {"code": "lines", "prose": "lines", "notebook": "cells", "other": "file"}


def register(commands: Commands) -> None:
    parser = common.add(commands, "report", report)
    parser.add_argument("--html", action="store_true", help="print one page, to keep or send")


def report(arguments: Namespace) -> None:
    """Report which agents and models worked here, and what survives of what they wrote."""
    if arguments.json and arguments.html:
        raise Invalid("Give either --json or --html.")
    running = server.require()
    if arguments.html:
        print(common.plain(running.text("report/page")), end="")
    elif arguments.json:
        common.print_json(running.get("report"))
    else:
        _print(running.get("report"))


def _print(made: Json) -> None:
    print(common.plain(made["statement"]))
    agents = [
        (
            use["program"] or use["agent"],
            use["model"] or "not recorded",
            use["turns"],
            use["first"][:10],
            use["last"][:10],
        )
        for use in made["agents"]
    ]
    files = [
        (
            file["path"],
            f"{file['by_agents']} of {file['total']} {_UNITS[file['kind']]}",
            file["reviewed"],
            file["uncertain"] or "",
        )
        for file in made["files"]
    ]
    for headings, rows in (
        (("AGENT", "MODEL", "TURNS", "FIRST", "LAST"), agents),
        (("FILE", "BY AGENTS", "REVIEWED", "UNCERTAIN"), files),
    ):
        if rows:
            print()
            common.print_table(headings, rows)
    print()
    for limit in made["limits"]:
        print(textwrap.fill(limit, 100, initial_indent="- ", subsequent_indent="  "))
