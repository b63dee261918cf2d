"""Planning: the agent only reads, until a person has approved its plan."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from msgspec.structs import replace

from ...agents.drivers.base import Driver, Verdict
from ...agents.events import Answer, Option, Request
from ...agents.launch import Settings
from ...agents.policy import MODE_NAMES
from ..briefing.quoting import project_note
from ..confinement import lowered
from ..stored import StoredSession

GO_AHEAD = "The plan is approved. Carry it out."
_PLAN_ONLY = project_note(
    "Planning is on. Read what you need, change nothing, and end your reply with a plan.",
    "A person will approve the plan, or say what should change.",
)


def for_driver(settings: Settings) -> Settings:
    """A driver that knows nothing of planning changes nothing all the same."""
    return replace(settings, permissions="read-only") if settings.planning else settings


def set_planning(stored: StoredSession, planning: bool) -> None:
    stored.record.settings = replace(stored.record.settings, planning=planning)
    stored.save()


@dataclass
class Planning:
    """Of one turn."""

    stored: StoredSession
    ask: Callable[[Request], Awaitable[Answer]]
    settings: Settings  # as the turn began, until the plan is approved

    def needs_telling(self, driver: Driver, blocks: list[str]) -> bool:
        """Whether to ask for a plan in words, of an agent that has no mode for it."""
        asked = bool(blocks) and not (driver.command_in(blocks) or driver.capabilities.terminal)
        return self.settings.planning and asked and not driver.plans

    def told(self, driver: Driver, blocks: list[str]) -> list[str]:
        return [_PLAN_ONLY, *blocks] if self.needs_telling(driver, blocks) else blocks

    def began(self) -> Settings:
        self.settings = replace(self.settings, planning=True)
        set_planning(self.stored, True)
        return for_driver(self.settings)

    async def review(self, plan: str | None) -> Verdict:
        """With no `plan`, the reply above the question is the plan."""
        mode = MODE_NAMES[self.settings.permissions]
        options = [
            Option("go", "Go Ahead", "allow_once", f"With the permissions “{mode}”"),
            Option("text", "What should change?", "allow_text"),
            Option("later", "Not Now", "reject_once", "End the turn, and stay in planning"),
        ]
        answer = await self.ask(Request("approval", "Go ahead with this plan?", options, plan=plan))
        if answer.options[0].id != "go":
            return Verdict(None, answer.text if answer.allowed else None)
        # The turn was admitted with its permissions, so it can only follow them downwards.
        limit = self.stored.record.settings.permissions
        self.settings = replace(lowered(self.settings, limit), planning=False)
        set_planning(self.stored, False)
        return Verdict(self.settings)
