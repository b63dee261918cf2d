"""Finds out, by running it, whether a program that an environment needs works here."""

import subprocess
import threading
import time

from ...core.errors import Conflict

PATIENCE = 20
_GOOD_FOR, _BAD_FOR = 300, 2  # seconds for which an answer is reused

_answers: dict[tuple[str, ...], tuple[float, bool, str]] = {}
_asking: dict[tuple[str, ...], threading.Lock] = {}


class Unusable(Conflict):
    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause} {fix}")
        self.fix = fix


def ask(*command: str) -> tuple[bool, str]:
    """Whether the command succeeds; and its output if so, otherwise its complaint."""
    with _asking.setdefault(command, threading.Lock()):
        if command not in _answers or _answers[command][0] < time.monotonic():
            good, said = _run(command)
            _answers[command] = (time.monotonic() + (_GOOD_FOR if good else _BAD_FOR), good, said)
        return _answers[command][1:]


def _run(command: tuple[str, ...]) -> tuple[bool, str]:
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=PATIENCE,
        )
    except subprocess.TimeoutExpired:
        return False, f"no answer within {PATIENCE} seconds"
    except OSError as error:
        return False, error.strerror or str(error)
    if done.returncode == 0:
        return True, done.stdout
    complaint = " ".join(done.stderr.split())[-400:].rstrip(".")
    return False, complaint or f"exit code {done.returncode}"
