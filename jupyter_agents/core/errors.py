"""Refusals: errors whose message is written for the person who asked."""

from pathlib import Path


class Refusal(Exception):
    """We will not do this, and the message says why. `status` is its HTTP code."""

    status = 400


class Invalid(Refusal):
    """The request itself is wrong."""


class Forbidden(Refusal):
    """This person, or this site, does not allow it."""

    status = 403


class Missing(Refusal):
    """The request names something that does not exist."""

    status = 404


class Conflict(Refusal):
    """The request is sound, but not in the present state."""

    status = 409


class Unavailable(Conflict):
    """A store cannot be used just now: the disk is full, or another server holds it."""


class Newer(Unavailable):
    """What is stored there has a format that this release does not know."""

    def __init__(self, place: Path) -> None:
        super().__init__(
            f"{place} was written by a newer jupyter-agents. Upgrade to open it; "
            "it has not been changed."
        )


class TooLarge(Refusal):
    """The request is past a stated limit."""

    status = 413
