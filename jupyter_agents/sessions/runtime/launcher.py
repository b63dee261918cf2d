"""Takes a session from no runtime to a running one, step by step, or says which step failed."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...agents import variables
from ...agents.drivers.base import AgentError, Driver
from ...core.errors import Refusal
from . import definition_changes, starting
from .launch_steps import Ending, LaunchSteps

if TYPE_CHECKING:
    from ..session import Session

log = logging.getLogger(__name__)


class Launcher:
    def __init__(
        self, session: "Session", make_room: Callable[["Session"], Awaitable[None]]
    ) -> None:
        self.steps: LaunchSteps | None = None  # of the latest launch
        self._session, self._make_room = session, make_room

    async def launch(self, lent: ExitStack) -> Driver:
        """What is put on `lent` ends with the runtime. A failure is an `AgentError`."""
        session = self._session
        ending: Ending = "failed"
        steps = self.steps = LaunchSteps(session.changed, lambda t: session.transcript.mask(t))
        try:
            driver = await self._take(steps, lent)
            steps.step("ready")
            ending = "completed"
            return driver
        except asyncio.CancelledError:
            ending = "cancelled"
            raise
        except Exception as error:
            title = session.record.agent_title
            if not isinstance(error, AgentError | Refusal):
                log.exception("%s could not start", title)
            raise AgentError(f"{title} could not start. {error}") from None
        finally:
            session.transcript.append(steps.end(ending))
            if ending != "completed":
                lent.close()

    async def _take(self, steps: LaunchSteps, lent: ExitStack) -> Driver:
        session = self._session
        steps.step("definition")
        await session.services.enforcer.admit_launch(session)
        await session.environment.hold()
        kind, launch = await starting.prepare(session.services, session.record, steps)
        session.account.hide(variables.secrets(launch.definition))  # A later step may fail.
        definition_changes.follow(session, launch.definition)
        launch = replace(launch, settings=session.record.settings)
        launch = await session.account.provide(launch, lent)
        launch = await session.environment.prepare(launch)
        launch = starting.with_tools(await session.files.lend(launch), session, lent)
        session.account.hide({*variables.secrets(launch.definition), *launch.place.secrets})
        steps.step("process")
        await self._make_room(session)
        return await starting.start(kind, launch, session)
