"""`make reference`: writes openapi.yaml, and the settings and commands in reference.md."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from traitlets import TraitType

from jupyter_agents import cli
from jupyter_agents.api.reference import document
from jupyter_agents.app import JupyterAgents
from jupyter_agents.hub import HubAuthorizer

PAGE = Path(__file__).with_suffix(".md")
SHARED = {"--help", "--json", "--project", "--state-dir"}  # The page describes these once.


def row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def default(trait: TraitType) -> str:
    value = trait.default()
    if value in (None, "", []):
        return "unset"
    if trait.help.startswith("Bytes"):
        return f"{value / 2**30:g} GiB" if value >= 2**30 else f"{value / 2**20:g} MiB"
    return f"{value:g}" if isinstance(value, float) else str(value)


def settings() -> Iterator[str]:
    yield from (row("Setting", "Default", "Meaning"), "|---|---|---|")
    for owner, prefix in ((JupyterAgents, ""), (HubAuthorizer, "HubAuthorizer.")):
        for name, trait in sorted(owner.class_own_traits(config=True).items()):
            yield row(f"`{prefix}{name}`", default(trait), trait.help)


def word(action: argparse.Action) -> str:
    """As in a usage line, which argparse lays out differently in each version of Python."""
    value = str(action.metavar or action.dest.upper())
    if action.option_strings:
        return action.option_strings[-1] + ("" if action.nargs == 0 else f" {value}")
    return {"?": "[{}]", "*": "[{}…]", "+": "{}…"}.get(str(action.nargs), "{}").format(value)


def commands() -> Iterator[str]:
    yield from (row("`jupyter agents …`", "What it does"), "|---|---|")
    (group,) = (a for a in cli._parser()._actions if isinstance(a, argparse._SubParsersAction))
    for name, parser in group.choices.items():
        own = [action for action in parser._actions if SHARED.isdisjoint(action.option_strings)]
        usage = " ".join([name, *(word(action) for action in own if not action.option_strings)])
        mark = " †" if any("--project" in a.option_strings for a in parser._actions) else ""
        helps = [f"`{word(action).strip('[]')}`: {action.help}" for action in own if action.help]
        yield row(f"`{usage}`{mark}", "<br>".join([str(parser.description).strip(), *helps]))


def current() -> str:
    """The page as it should be."""
    text = PAGE.read_text("utf-8")
    for table in (settings, commands):
        start, end = f"<!-- {table.__name__}: `make reference` writes this -->", "<!-- end -->"
        before, _, after = re.split(f"({re.escape(start)}(?s:.*?){end})", text)
        text = before + "\n\n".join([start, "\n".join(table()), end]) + after
    return text


if __name__ == "__main__":
    PAGE.write_text(current(), "utf-8")
    document.FILE.write_text(document.current(), "utf-8")
