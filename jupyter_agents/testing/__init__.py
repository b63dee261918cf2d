"""A scripted model on loopback, so that tests and the demo drive real agents with no account.

It is private to this package, and may change in any release.
"""

from .script import (
    Ask,
    Call,
    Choose,
    Edit,
    Fail,
    Plan,
    Propose,
    Run,
    Say,
    Spawn,
    Step,
    Think,
    Wait,
    Write,
)
from .server import ScriptedModel

__all__ = [
    "Ask",
    "Call",
    "Choose",
    "Edit",
    "Fail",
    "Plan",
    "Propose",
    "Run",
    "Say",
    "ScriptedModel",
    "Spawn",
    "Step",
    "Think",
    "Wait",
    "Write",
]
