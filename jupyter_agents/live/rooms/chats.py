"""Jupyter AI's chats, which become shared documents once jupyter-collaboration is installed."""

from typing import Any

KIND = ("text", "chat")


def mark_loaded(chat: Any) -> None:
    """A chat takes its dirty flag to mean that it is still loading, and then passes no message on
    to its agent. The flag is also set while a save is due, so a quick prompt would get no answer.
    Browsers keep the true flag, since they read it from the shared document."""
    kind = type(chat)
    clean = property(lambda _: False, kind.dirty.fset)
    chat.__class__ = type(kind.__name__, (kind,), {"dirty": clean})
