"""Starts a launch's program in a console, and says how that program ended."""

import asyncio

from msgspec.structs import replace

from ....core.errors import Refusal
from ... import variables
from ...launch import Launch, Mount
from ...processes.tree import describe_exit
from ...terminal.console import Console
from ...terminal.hooks import Hooks
from ...terminal.pty import Pty
from ..base import Exited, Finished, wrapped
from .programs import Known

CLEAN_EXITS = (0, 130)  # the second follows Ctrl+C
# These describe the terminal that the server was started in.
_OUTER = ("COLUMNS", "LINES", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE", "STY")


async def start(
    launch: Launch, known: Known | None, hooks: Hooks | None, console: Console, name: str
) -> Pty:
    """`name` is for a new conversation, where the program lets us choose one."""
    arguments: list[str] = []
    env = variables.with_provider(launch.definition, launch.env)
    if known and hooks:
        arguments, env = await asyncio.to_thread(known.start, launch, hooks)
        arguments += known.named(launch, launch.conversation or name) if known.named else []
        launch = replace(launch, mounts=[*launch.mounts, Mount(hooks.folder)])
    env = {name: value for name, value in env.items() if name not in _OUTER}
    env |= {"TERM": "xterm-256color", "COLORTERM": "truecolor", **launch.definition.env}
    try:
        command, env = await wrapped(launch, arguments, env, terminal=True)
        return await Pty.start(
            command, launch.cwd, env, console.screen.size, console.show, launch.guard
        )
    except OSError as error:
        raise Exited(f"{launch.definition.title} could not start: {error.strerror}.") from None
    except Refusal as refusal:
        raise Exited(f"{launch.definition.title} could not start. {refusal}") from None


def ending(title: str, code: int, console: Console) -> Exited:
    if code in CLEAN_EXITS:
        return Finished(f"{title} has ended.")
    last = "\n".join([line for line in console.screen.lines() if line][-3:])
    words = f" Its last words:\n{last}" if last else ""
    return Exited(f"{title} {describe_exit(code)}.{words}")
