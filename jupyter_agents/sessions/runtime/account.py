"""Whose account a session runs on, and the credential that its runtime borrows."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from ...agents.catalog import Catalog
from ...agents.credentials import accounts, databases
from ...agents.credentials.accounts import Accounts, Credential, Issued, SignedOut
from ...agents.drivers.base import Driver
from ...agents.events import Notice
from ...agents.launch import Launch
from ...core.errors import Conflict
from ...core.records import Person
from ...core.schema import doc
from ..records import TurnRecord
from ..stored import StoredSession
from .secrets import Secrets


class AccountView(Struct):
    """The credential of a session's runtime."""

    program: str
    payer: Annotated[Person | None, doc("On a Hub, while a runtime runs")]
    shared: Annotated[bool, doc("Other people's prompts run on it too")]
    changed: Annotated[bool, doc("It was replaced or removed after the runtime started")]
    refused: Annotated[bool, doc("The provider refused it in the last turn")]


class Account:
    def __init__(
        self,
        stored: StoredSession,
        accounts: Accounts,
        catalog: Catalog,
        state: Path,
        secrets: Secrets,
        *,
        next_turn: Callable[[], TurnRecord | None],
        running: Callable[[], bool],
    ) -> None:
        self.asker: Person | None = None  # who last asked for a runtime without prompting
        self.personal = accounts.personal  # whether each person has an account of their own
        self._record, self._transcript = stored.record, stored.transcript
        self._accounts, self._catalog, self._state = accounts, catalog, state
        self._secrets, self._next_turn, self._running = secrets, next_turn, running
        self._program: str | None = None  # that the latest launch needed a credential for
        self._credential: Credential | None = None  # of the latest runtime
        self._refused = False  # by the model's provider, in the latest turn

    @property
    def payer(self) -> Person | None:
        """On a Hub, the person whose account the runtime spends on."""
        return self._credential.owner if self._credential and self._running() else None

    def view(self) -> AccountView | None:
        if self._program is None:
            return None
        credential = self._credential if self._running() else None
        return AccountView(
            program=self._program,
            payer=self.payer,
            shared=credential is not None and self._accounts.is_shared(credential),
            changed=credential is not None and self._accounts.has_changed(credential),
            refused=credential is not None and self._refused,
        )

    def covers(self, person: Person) -> bool:
        """Whether this person may spend on the runtime as it is."""
        if self._credential is None or (payer := self.payer) is None:
            return True
        return payer.username == person.username or self._accounts.is_shared(self._credential)

    def check_typing(self, person: Person) -> None:
        """Any key may spend, and a restart at a stray one would lose what is half typed."""
        if (payer := self.payer) and not self.covers(person):
            raise Conflict(
                f"This terminal runs on {payer.name}'s account. Restart it on yours to type in it."
            )

    def turn_ended(self, error: str | None) -> None:
        self._refused = accounts.PLACE in (error or "")

    async def provide(self, launch: Launch, borrowed: ExitStack) -> Launch:
        """Give a launch its credential, which stays as it is until `borrowed` is closed."""
        launch.progress.step("credential")
        before = self._credential
        program = accounts.target_of(launch.definition)
        self._program, self._credential = program.name if program else None, None
        self._refused = False
        self._secrets.launching_with(launch.env)
        due = self._next_turn()
        person = due.author if due else self.asker or self._record.owner
        issuing = asyncio.create_task(asyncio.to_thread(self._issue, launch, person))
        try:
            issued, launch, secrets = await asyncio.shield(issuing)
        except asyncio.CancelledError:
            issuing.add_done_callback(
                lambda done: _release(None if done.exception() else done.result()[0])
            )
            raise
        borrowed.callback(_release, issued)
        self._transcript.hide(secrets)
        self._credential = issued.credential if issued else None
        launch.progress.log(f"{_describe(self._credential)}\n")
        payer = issued.credential.owner if issued else None
        if payer and before and before.owner and before.owner.username != payer.username:
            self._transcript.append(Notice("info", f"{payer.name}'s account pays from here."))
        return launch

    async def check_switch(self, person: Person, driver: Driver | None) -> None:
        """Refuse unless a runtime on this person's account can take the place of `driver`."""
        await asyncio.to_thread(self._check, person)
        if driver and (payer := self.payer) and (jobs := await driver.jobs()):
            raise Conflict(
                f"The agent runs on {payer.name}'s account, and restarting it on yours would "
                f"end its background jobs, such as `{jobs[0].command}`. Wait for them, ask "
                f"{payer.name} to share the account, or restart the session."
            )

    def _check(self, person: Person) -> None:
        definition = self._catalog.get(self._record.agent)
        command = self._record.command or definition.command
        self._accounts.check(person, replace(definition, command=command))

    def _issue(self, launch: Launch, person: Person) -> tuple[Issued | None, Launch, set[str]]:
        secrets = self._accounts.secrets(launch.env)
        env = databases.kept_apart(launch, self._state)
        try:
            issued = self._accounts.issue(person, launch.definition, env, launch.cwd)
        except SignedOut:
            owner = self._record.owner
            # A terminal's command may hold a prompt of its own.
            definition = launch.definition
            at_once = definition.driver == "terminal" and len(definition.command or ()) > 1
            if self._next_turn() or person == owner or at_once:
                raise
            # Until a prompt comes, the runtime spends nothing.
            issued = self._accounts.issue(owner, launch.definition, env, launch.cwd)
        if issued and issued.provider:
            launch = replace(
                launch, definition=replace(launch.definition, provider=issued.provider)
            )
        return issued, replace(launch, env=issued.env if issued else env), secrets


def _release(issued: Issued | None) -> None:
    if issued and issued.lease:
        asyncio.get_running_loop().run_in_executor(None, issued.lease.release)


def _describe(credential: Credential | None) -> str:
    """Everyone reads a launch's log, so it names no account's address."""
    if credential is None:
        return "The definition or its program brings its own."
    if credential.kind == "none":
        return "No key is stored for the provider's address, so none is sent."
    kinds = {"key": "API key", "sign-in": "sign-in", "server": "own sign-in on this server"}
    whose = f"{credential.owner.name}'s" if credential.owner else "Your"
    return f"{whose} {kinds[credential.kind]}."
