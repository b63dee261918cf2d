"""Starts a session's runtime, resuming the agent's conversation where it can."""

import asyncio
import logging
from pathlib import Path

from msgspec.structs import replace

from ...agents import catalog, variables
from ...agents.credentials.accounts import PROGRAMS
from ...agents.definitions import Definition
from ...agents.drivers import DRIVERS
from ...agents.drivers.base import (
    MALFORMED,
    AgentError,
    Command,
    ConversationGone,
    Driver,
    Host,
    Model,
    ToolsFailed,
    well_typed,
)
from ...agents.environments.isolated import Isolated
from ...agents.launch import Launch
from ...agents.mcp_servers import own_tools
from ...agents.progress import Progress
from ...core import paths
from ...core.errors import Refusal
from ..confinement import confined
from ..records import SessionRecord
from . import mcp_startup

START_PATIENCE = 90

log = logging.getLogger(__name__)


async def prepare(
    root: Path, definitions: catalog.Catalog, record: SessionRecord, progress: Progress
) -> tuple[type[Driver], Launch]:
    """Read the definition as it is now, off the loop: importing a driver may take a second."""

    def read() -> tuple[type[Driver], Launch]:
        definition: Definition = definitions.get(record.agent)
        definition = replace(definition, environment=record.environment or definition.environment)
        definition = confined(definition, record)
        if record.command:
            definition = replace(definition, command=record.command, title=record.agent_title)
        # A typed program is looked for once the folder and the environment are ready. Those that
        # get a credential are found now, so that nothing there can stand in for them.
        typed = record.command if record.command and record.command[0] not in PROGRAMS else None
        same = definition.driver == record.driver
        launch = Launch(
            definition,
            typed or catalog.command(definition),
            variables.for_agent(definition),
            root,
            paths.folder(root, record.cwd),
            record.settings,
            record.context.conversation if same else None,
            record.context.fork and same,
            until=record.context.until,
            one_off=record.command is not None,
            progress=progress,
        )
        return DRIVERS[definition.driver].load(), launch

    progress.step("definition")
    try:
        return await asyncio.to_thread(read)
    except Refusal as refusal:
        raise AgentError(str(refusal)) from None


async def start(kind: type[Driver], launch: Launch, host: Host) -> Driver:
    """A started driver. Its `launch.conversation` is None when the agent begins afresh."""
    try:
        return await _resume(kind, launch, host)
    except ToolsFailed as failure:
        host.emit(own_tools.missing(str(failure)))
        servers = dict(launch.definition.mcp_servers)
        del servers[own_tools.SERVER]
        definition = replace(launch.definition, mcp_servers=servers)
        return await _resume(kind, replace(launch, definition=definition), host)


async def _resume(kind: type[Driver], launch: Launch, host: Host) -> Driver:
    try:
        return await _start(kind(launch, host))
    except ConversationGone as gone:
        log.info("%s begins afresh: %s", launch.definition.title, gone)
        return await _start(kind(replace(launch, conversation=None, fork=False), host))


async def _start(driver: Driver) -> Driver:
    driver.launch.progress.step("process")
    try:
        async with asyncio.timeout(START_PATIENCE):
            await driver.start()
        if not isinstance(driver.conversation, str | None):
            raise AgentError(f"It named its conversation {driver.conversation!r:.80}.")
        if isinstance(place := driver.launch.place, Isolated):
            driver.background.start(place.keep_signed_in())
        driver.models = well_typed(Model, driver.models)
        driver.commands[:] = well_typed(Command, driver.commands)
        await mcp_startup.connect(driver)
        return driver
    except BaseException as error:
        await driver.stop()
        if isinstance(error, TimeoutError):
            raise AgentError(
                f"It did not answer within {START_PATIENCE} seconds. Check that the definition's "
                "`command` speaks its driver's protocol, and that its MCP servers start."
            ) from None
        if isinstance(error, MALFORMED) and not isinstance(error, OSError):
            log.warning("%s's answer could not be followed", driver.title, exc_info=True)
            raise AgentError(
                f"It answered in a form that we do not know ({error!r:.200}). Its version may be "
                "unsupported: update it and jupyter-agents, or check the definition's `command`."
            ) from None
        raise
