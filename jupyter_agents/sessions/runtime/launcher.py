"""Takes a session from no driver to a running one, step by step, or says which step failed."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from ...agents import variables
from ...agents.catalog import Catalog
from ...agents.definitions import McpServer
from ...agents.drivers.base import AgentError, Driver, Host
from ...agents.environments import addresses
from ...agents.launch import Launch
from ...agents.mcp_servers import own_tools
from ...core.errors import Refusal
from ..files.exchange import SessionFiles
from ..gates import Gates
from ..stored import StoredSession
from . import definition_changes, starting
from .account import Account
from .environment import SessionEnvironment
from .folder_trust import FolderTrust
from .guard import SessionGuard
from .launch_steps import Ending, LaunchSteps

log = logging.getLogger(__name__)


@dataclass
class Launcher:
    stored: StoredSession
    host: Host
    root: Path
    catalog: Catalog
    gates: Gates
    account: Account
    environment: SessionEnvironment
    guard: SessionGuard
    files: SessionFiles
    trust: FolderTrust
    # Our own MCP server, with a token that is good until the context ends.
    lend_tools: Callable[[], AbstractContextManager[McpServer]] | None
    make_room: Callable[[], Awaitable[None]]  # among the server's runtimes
    permissions_changed: Callable[[], object]  # by an edit of the definition
    steps: LaunchSteps | None = None  # of the latest launch

    async def launch(self, borrowed: ExitStack) -> Driver:
        """What is put on `borrowed` ends with the runtime. A failure is an `AgentError`."""
        transcript = self.stored.transcript
        ending: Ending = "failed"
        steps = self.steps = LaunchSteps(self.stored.changed, lambda text: transcript.mask(text))
        try:
            driver = await self._take(steps, borrowed)
            steps.step("ready")
            ending = "completed"
            return driver
        except asyncio.CancelledError:
            ending = "cancelled"
            raise
        except Exception as error:
            title = self.stored.record.agent_title
            if not isinstance(error, AgentError | Refusal):
                log.exception("%s could not start", title)
            raise AgentError(f"{title} could not start. {error}") from None
        finally:
            transcript.append(steps.end(ending))
            if ending != "completed":
                borrowed.close()

    async def _take(self, steps: LaunchSteps, borrowed: ExitStack) -> Driver:
        record, transcript = self.stored.record, self.stored.transcript
        steps.step("definition")
        await self.gates.admit_launch()
        await self.environment.keep_isolation()
        await self.environment.check_python()
        kind, launch = await starting.prepare(self.root, self.catalog, record, steps)
        transcript.hide(variables.secrets(launch.definition))  # A later step may fail.
        if definition_changes.follow(record, transcript, launch.definition):
            self.permissions_changed()
        launch = replace(launch, settings=record.settings)
        launch = await self.account.provide(launch, borrowed)
        launch = await self.environment.prepare(launch)
        launch = await self.trust.decide(launch)
        launch = addresses.reachable(self._with_tools(await self.files.lend(launch), borrowed))
        launch = await self.guard.provide(launch, borrowed)
        transcript.hide({*variables.secrets(launch.definition), *launch.place.secrets})
        steps.step("process")
        await self.make_room()
        driver = await starting.start(kind, launch, self.host)
        self.environment.check_sandboxed_python(launch.place)
        return driver

    def _with_tools(self, launch: Launch, borrowed: ExitStack) -> Launch:
        if self.lend_tools is None:
            return launch
        try:
            server = borrowed.enter_context(self.lend_tools())
        except Refusal as refusal:
            self.host.emit(own_tools.missing(str(refusal)))
            return launch
        servers = {**launch.definition.mcp_servers, own_tools.SERVER: server}
        env = variables.unproxied(launch.env, urlsplit(server.url or "").hostname or "")
        return replace(launch, definition=replace(launch.definition, mcp_servers=servers), env=env)
