"""How something was made, in plain text, from the answer of `GET history/origin`."""

import textwrap
from datetime import datetime
from typing import Any

from .text import one_line, shortened

Json = dict[str, Any]

_SURE = {"exact": "Known", "inferred": "Inferred", "ambiguous": "Uncertain"}


def whole(origin: Json, most_code: int = 1 << 30) -> str:
    lines = summary(origin)
    for number, each in enumerate(origin["runs"], 1):
        code = "(withheld)" if each["withheld"] else shortened(each["code"], most_code)
        lines += ["", f"Run {number}: {run(each)}", textwrap.indent(code, "    ")]
    return "\n".join(lines)


def summary(origin: Json) -> list[str]:
    """All but the runs."""
    who, when = _name(origin["author"]), _time(origin["time"])
    cell = f"cell {origin['number']}" if origin["number"] else "code"
    subject = f"{origin['path']} (version {origin['version']})"
    if origin["path"] == origin["notebook"]:
        subject = f"The output of {cell} of {subject}"
    made = "may have been made" if origin["certainty"] == "ambiguous" else "was made"
    if origin["runs"]:
        where = f" in {origin['notebook']}" if origin["notebook"] else ""
        lines = [f"{subject} {made} on {when}, when {who} ran {cell}{where}."]
    elif origin["command"]:
        lines = [f"{subject} {made} on {when}, when {who} ran: {origin['command']}"]
    elif origin["notebook"]:
        lines = [f"{subject} has no known run."]
    else:
        who = _writer(origin["author"])
        lines = [f"{subject} was written on {when} by {who}. No run is known to have made it."]
    if origin["evidence"]:
        lines.append(f"{_SURE[origin['certainty']]}: {origin['evidence']}")
    if origin["written_by"]:
        lines.append(f"{origin['script'] or 'The code'} was written by {_names(origin)}.")
    if origin["prompt"]:
        lines.append(f"Prompt: {one_line(origin['prompt'], 500)}")
    if model := ", ".join(filter(None, [origin["model"], origin["program"]])):
        lines.append(f"Model: {model}")
    if origin["turn"]:
        lines.append(f"Session {origin['session']}, turn {origin['turn']}")
    if origin["inputs"]:
        lines += ["Inputs:", *(f"    {_input(each)}" for each in origin["inputs"])]
    if packages := [f"{each['name']} {each['version']}" for each in origin["packages"]]:
        lines.append(f"Packages: {', '.join(packages)}")
    if origin["runs"][1:]:
        lines.append("Which earlier runs it depends on is inferred from their code.")
    return [*lines, *origin["notes"]]


def run(run: Json) -> str:
    parts = [f"{_name(run['author'])}, {_time(run['time'])}"]
    if run["number"]:
        parts.append(f"cell {run['number']}")
    if run["written_by"] and _names(run) != _name(run["author"]):
        parts.append(f"written by {_names(run)}")
    if run["state"] != "ok":
        parts.append("failed" if run["state"] == "failed" else "not known to have ended")
    return ", ".join(parts) + (f". HIDDEN: {run['why_hidden']}" if run["hidden"] else "")


def _input(input: Json) -> str:
    parts = [
        input["path"],
        f"version {input['version']}" if input["version"] else "not in history",
        "seen being read" if input["known"] else "inferred from the code",
    ]
    if input["moved_to"]:
        parts.append(f"now {input['moved_to']}")
    if input["changed"]:
        parts.append("DELETED since" if input["deleted"] else "CHANGED since")
    return ", ".join(parts)


def _names(code: Json) -> str:
    return " and ".join(dict.fromkeys(map(_writer, code["written_by"])))


def _writer(author: Json) -> str:
    doubted = author["kind"] != "unknown" and author["certainty"] in ("inferred", "ambiguous")
    return _name(author) + (f" ({_SURE[author['certainty']].lower()})" if doubted else "")


def _name(author: Json) -> str:
    return str(author["agent"] or author["name"] or "someone unknown")


def _time(iso: str) -> str:
    return datetime.fromisoformat(iso).astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")
