"""`jupyter agents doctor`: what agents need here, and the fix for whatever is missing."""

import textwrap
from argparse import Namespace

import msgspec

from . import common
from .common import Commands
from .history import locating, state_dir

_INDENT = " " * 9


def register(commands: Commands) -> None:
    locating(common.add(commands, "doctor", doctor))


def doctor(arguments: Namespace) -> int:
    """Check the programs, credentials, guard, watcher, disk, sandbox and container engine.

    It needs no running server, and calls no model. The exit code is 1 when a check has failed;
    a warning is about something that you can do without.
    """
    from .checkup import examine

    findings = examine(arguments.project.resolve(), state_dir(arguments))
    healthy = all(finding.status != "failed" for finding in findings)
    if arguments.json:
        common.print_json({"healthy": healthy, "checks": msgspec.to_builtins(findings)})
        return int(not healthy)
    for finding in findings:
        lines = f"{finding.title}: {finding.detail}" + f"\nFix: {finding.fix}" * bool(finding.fix)
        print(f"{finding.status:<9}{textwrap.indent(common.plain(lines), _INDENT).lstrip()}")
    return int(not healthy)
