"""What people read when an agent would destroy a file of which there can be no copy."""

from msgspec.structs import replace

from ...agents.events import Answer, Option, Request
from ...agents.guard.link import Consent, Loss
from ...core.names import from_disk
from ...core.text import one_line

_OPTIONS = [
    Option("file", "Allow for this file", "allow_once"),
    Option("command", "Allow for this command", "allow_always", "For every file, in this turn"),
    Option("reject", "Refuse", "reject_once"),
]
_LISTED = 5
_HOW_TO_ALLOW = (
    "To allow it, choose other permissions than “Never ask”, and have the agent try again: "
    "you will then be asked."
)
_CAUSES = {
    "secret": "It holds credentials, which are never copied.",
    "large": "It is too large to copy: see `JupyterAgents.guard_max_copy`.",
    "room": "The disk has no room for a copy.",
    "unreadable": "It cannot be read, so there can be no copy.",
    "journal": "The change cannot be recorded: the disk with the state folder may be full.",
}


def request(loss: Loss) -> Request:
    title = f"{loss.action.capitalize()} {from_disk(loss.path)} ({size_label(loss.size)})?"
    detail = f"This cannot be undone. {_CAUSES[loss.cause].replace('`', '')}"
    return Request("approval", title, _OPTIONS, detail=detail, command=from_disk(loss.command))


def consent_in(answer: Answer) -> Consent:
    if not answer.allowed:
        return "refused"
    return "command" if answer.options[0].id == "command" else "file"


def refusal(loss: Loss) -> str:
    """For the mode that never asks."""
    return (
        f"`{as_code(loss.command)}` was not allowed to {loss.action} `{as_code(loss.path, 1000)}` "
        f"({size_label(loss.size)}), because that could not be undone. {_CAUSES[loss.cause]} "
        f"{_HOW_TO_ALLOW}"
    )


def with_warning(request: Request, files: dict[str, int]) -> Request:
    """Where there is no guard, for a command that names these files."""
    warning = f"If this changes {_listed(files)}, that cannot be undone: history has no copy."
    return replace(
        request,
        detail="\n\n".join(filter(None, [warning, request.detail])),
        options=[option for option in request.options if option.kind != "allow_always"],
    )


def refusal_of_command(command: str, files: dict[str, int]) -> str:
    return (
        f"`{as_code(command)}` was not allowed to run, because a change to "
        f"{_listed(files, '`')} could not be undone: history has no copy. {_HOW_TO_ALLOW}"
    )


def _listed(files: dict[str, int], quote: str = "") -> str:
    first = sorted(files, key=files.__getitem__, reverse=True)[:_LISTED]
    named = [f"{quote}{as_code(file, 1000)}{quote} ({size_label(files[file])})" for file in first]
    more = f" or {len(files) - _LISTED} more" if len(files) > _LISTED else ""
    return ", ".join(named) + more


def as_code(text: str, limit: int = 200) -> str:
    """What can stand between backticks."""
    return one_line(from_disk(text), limit).replace("`", "'")


def size_label(size: int) -> str:
    from rich.filesize import decimal

    return decimal(size)
