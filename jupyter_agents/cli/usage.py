"""`usage`: what each person has used, on this server or across a JupyterHub."""

import csv
import os
import re
import sys
from argparse import ArgumentTypeError, Namespace
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from typing import Any
from urllib.parse import urlencode

import msgspec

from ..core.errors import Invalid, Refusal, Unavailable
from ..sessions.course.usage import Used
from . import common, server
from .common import Commands, Json
from .hub import TOKEN, Hub, HubServer

_SUMS = ("turns", "input_tokens", "output_tokens", "cost")
_AT_ONCE = 8
# What a spreadsheet would take for a formula, a number, a date or a truth value.
_NOT_TEXT = re.compile(r"\s*([=+\-@＝＋－＠'.\d]|(true|false)\s*$)", re.IGNORECASE)  # noqa: RUF001


class _Reply(msgspec.Struct):
    usage: list[Used]
    at_work: bool = False


def register(commands: Commands) -> None:
    parser = common.add(commands, "usage", usage, data=False)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON")
    form.add_argument("--csv", action="store_true", help="print CSV, for a spreadsheet")
    parser.add_argument("--since", type=_day, metavar="YYYY-MM-DD", help="the first day")
    parser.add_argument("--until", type=_day, metavar="YYYY-MM-DD", help="the last day")
    parser.add_argument("--daily", action="store_true", help="a row for each day")
    parser.add_argument("--hub", metavar="URL", help=f"gather everyone's, with ${TOKEN}")
    parser.add_argument("--group", help="only the servers of this Hub group's members")
    parser.add_argument(
        "--start", action="store_true", help="start stopped servers to ask them, then stop them"
    )


def usage(arguments: Namespace) -> int:
    """Show each person's turns, tokens and cost, here or across a JupyterHub.

    The exit code is 1 when some server could not be asked. Those are named on standard error.
    """
    if (arguments.since or date.min) > (arguments.until or date.max):
        raise Invalid("--since is after --until.")
    period = {key: day for key in ("since", "until") if (day := getattr(arguments, key))}
    missed: list[Json] = []
    if arguments.hub:
        found, missed = _gather(arguments, urlencode(period))
    elif arguments.group or arguments.start:
        raise Invalid("--group and --start need --hub.")
    else:
        here = msgspec.convert(server.require().get("usage", **period), _Reply)
        found = [("", row) for row in here.usage]
    keys = ["username", *["day"] * arguments.daily, *["server_owner"] * bool(arguments.hub)]
    columns = [keys[0], "name", *keys[1:], *_SUMS]
    rows = [{column: row[column] for column in columns} for row in _totals(found, keys)]
    # Codex reports no cost. A zero would read as free, so only JSON has one.
    if arguments.json:
        common.print_json({"usage": rows, "missed": missed})
    elif arguments.csv:
        _print_csv(columns, rows)
    else:
        headings = [column.replace("_", " ").upper() for column in columns]
        priced = [row | {"cost": f"${row['cost']:.2f}" if row["cost"] else "-"} for row in rows]
        common.print_table(headings, [list(row.values()) for row in priced])
    for each in missed:
        print(common.plain(f"Not counted: {each['server']}. {each['reason']}"), file=sys.stderr)
    return 1 if missed else 0


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a day such as 2027-01-31") from None


def _gather(arguments: Namespace, query: str) -> tuple[list[tuple[str, Used]], list[Json]]:
    """Each row with the owner of the server that reported it, who could have made it up."""
    hub = Hub(arguments.hub, os.environ.get(TOKEN, "").strip())

    def read(place: HubServer) -> _Reply:
        try:
            reply = hub.read(place, f"api/agents/usage?{query}")
            return msgspec.json.decode(reply, type=_Reply)
        except (msgspec.DecodeError, RecursionError):
            raise Unavailable("Its answer is not a list of usage.") from None

    def read_stopped(place: HubServer) -> _Reply:
        """A start may set off a scheduled prompt, which a stop would interrupt for good."""
        running, reply = hub.start(place), None
        try:
            return (reply := read(running))
        finally:
            if not (reply and reply.at_work):
                hub.stop(place)

    def ask(place: HubServer) -> list[Used] | str:
        try:
            if place.ready:
                return read(place).usage
            if not arguments.start:
                return "It is not running. --start asks it all the same."
            return read_stopped(place).usage
        except Refusal as refusal:
            return str(refusal)

    places = hub.places(arguments.group)
    distinct: dict[tuple[object, ...], tuple[str, Used]] = {}
    missed = []
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for place, answer in zip(places, pool.map(ask, places), strict=True):
            if isinstance(answer, str):
                missed.append({"server": str(place), "reason": answer})
                continue
            for row in answer:  # Named servers that share a home report each other's rows too.
                key = (place.owner, row.store, row.day, row.username)
                if key not in distinct or _size(row) > _size(distinct[key][1]):
                    distinct[key] = (place.owner, row)
    return list(distinct.values()), missed


def _size(row: Used) -> tuple[int, int]:
    """Of two reports of one row, the later is the larger."""
    return row.input_tokens + row.output_tokens, row.turns


def _totals(found: list[tuple[str, Used]], keys: list[str]) -> list[Json]:
    totals: dict[tuple[str, ...], Json] = {}
    for owner, used in found:
        row = {**msgspec.to_builtins(used), "server_owner": owner}
        total = totals.setdefault(tuple(row[key] for key in keys), row | dict.fromkeys(_SUMS, 0))
        total |= {key: round(total[key] + row[key], 6) for key in _SUMS}
    return [totals[key] for key in sorted(totals)]


def _print_csv(columns: list[str], rows: list[Json]) -> None:
    def cell(column: str, value: Any) -> Any:
        if column == "cost":
            return value or ""
        if column == "day" or not isinstance(value, str):
            return value
        return "'" * bool(_NOT_TEXT.match(value)) + common.plain(value)

    sys.stdout.flush()
    # Excel needs the byte order mark to read accents.
    with open(sys.stdout.fileno(), "w", encoding="utf-8-sig", newline="", closefd=False) as out:
        writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(columns)
        writer.writerows([cell(column, row[column]) for column in columns] for row in rows)
