"""`jupyter agents …`. A command is a module's `register`, which adds its parser."""

import argparse
import sys
from collections.abc import Sequence

from ..core.errors import Refusal
from ..core.version import __version__
from . import (
    attach,
    attempts,
    commit,
    conversations,
    demo,
    doctor,
    history,
    origin,
    packs,
    report,
    run,
    schedules,
    sessions,
    upkeep,
    usage,
)

_COMMANDS = (
    run,
    attempts,
    schedules,
    sessions,
    commit,
    conversations,
    report,
    upkeep,
    history,
    origin,
    packs,
    usage,
    doctor,
    demo,
)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="jupyter agents",
        description="Coding agents in Jupyter. Commands use the project that holds this folder.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMANDS:
        module.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:2] == ["run", "--"] and words[2:]:  # argparse would not say that the `--` was there.
        arguments = argparse.Namespace(command=attach.run, words=words[2:])
    else:
        arguments = _parser().parse_args(words)
    try:
        return int(arguments.command(arguments) or 0)
    except (Refusal, OSError) as error:
        if not isinstance(error, BrokenPipeError):
            print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
