"""Where a session asks the site's policy whether it may go on. `course` has the answers."""

from typing import Protocol

from ..agents.events import Usage
from ..core.records import Person
from .records import TurnRecord


class Gates(Protocol):
    """The gates of one session. Each `admit_` method raises a `Refusal` that gives the reason."""

    @property
    def asked_last(self) -> Person:
        """For whom the agent works, also when it carries on by itself."""

    async def admit_launch(self) -> None: ...

    async def admit_prompt(self, author: Person) -> None: ...

    async def admit_turn(self, turn: TurnRecord) -> None: ...

    def admit_steering(self, author: Person) -> None: ...

    def count_steering(self, author: Person) -> None: ...

    def count_usage(self, usage: Usage) -> None: ...

    async def store_counts(self) -> None:
        """Before an admitted turn's agent has the prompt, so that a kill gives no turn back."""

    def objection(self) -> str | None:
        """Why the runtime may not go on under the policy as it is now."""
