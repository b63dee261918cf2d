"""Whose account a session runs on, and the change of runtime when someone else prompts."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from ...agents.credentials import accounts, databases
from ...agents.credentials.accounts import Credential, Issued, SignedOut
from ...agents.events import Notice
from ...agents.launch import Launch
from ...core.errors import Conflict, Refusal
from ...core.records import Person
from ..transcript import env_files
from ..transcript.masking import Mask
from ..turns.turn import Turn

if TYPE_CHECKING:
    from ..session import Session

_FRESH = 1.0  # seconds for which the credentials, as last read, do for an agent's own words


class Account:
    def __init__(self, session: "Session") -> None:
        self.asker: Person | None = None  # who last asked for a runtime without prompting
        self._session, self._accounts = session, session.services.accounts
        self._program: str | None = None  # that the latest launch needed a credential for
        self._credential: Credential | None = None  # of the latest runtime
        self._refused = False  # by the model's provider, in the latest turn
        self._env: Mapping[str, str] | None = None  # that leads to the server's own sign-ins
        self._read_at = 0.0
        session.transcript.renew_mask = self.hide_renewed

    @property
    def payer(self) -> Person | None:
        """On a Hub, the person whose account the runtime spends on."""
        return self._credential.owner if self._credential and self._session.driver else None

    def view(self) -> dict[str, Any] | None:
        if self._program is None:
            return None
        credential = self._credential if self._session.driver else None
        return {
            "program": self._program,
            "payer": self.payer,
            "shared": credential is not None and self._accounts.is_shared(credential),
            "changed": credential is not None and self._accounts.has_changed(credential),
            "refused": credential is not None and self._refused,
        }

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

    def hide(self, secrets: set[str]) -> None:
        transcript = self._session.transcript
        if not secrets.issubset(transcript.mask.secrets):
            transcript.mask = Mask([*transcript.mask.secrets, *secrets])

    async def hide_renewed(self, printed: bool = True) -> None:
        """A program renews its token or writes `.env`, and may print either the next moment."""
        session, env = self._session, self._env
        printed |= session.record.capabilities.terminal

        def read(_: object) -> set[str]:
            found = env_files.secrets(session.services.root, [session.record.cwd])
            with suppress(OSError, ValueError):
                found |= set() if env is None else self._accounts.secrets(env)
            return found

        if printed or time.monotonic() - self._read_at > _FRESH:
            self._read_at = time.monotonic()
            # On the store's thread: every transcript waits for this, and the others may be busy.
            self.hide(await session.services.store.use(read))

    async def provide(self, launch: Launch, lent: ExitStack) -> Launch:
        """Give a launch its credential, which stays as it is until `lent` is closed."""
        launch.progress.step("credential")
        session, before = self._session, self._credential
        program = accounts.payee_of(launch.definition)
        self._program, self._credential = program.name if program else None, None
        self._refused, self._env, self._read_at = False, launch.env, time.monotonic()
        due = session.queue.next
        person = due.author if due else self.asker or session.record.owner
        issuing = asyncio.create_task(asyncio.to_thread(self._issue, launch, person))
        try:
            issued, launch, secrets = await asyncio.shield(issuing)
        except asyncio.CancelledError:
            issuing.add_done_callback(
                lambda done: _release(None if done.exception() else done.result()[0])
            )
            raise
        lent.callback(_release, issued)
        self.hide(secrets)
        self._credential = issued.credential if issued else None
        launch.progress.log(f"{_describe(self._credential)}\n")
        payer = issued.credential.owner if issued else None
        if payer and before and before.owner and before.owner.username != payer.username:
            session.transcript.append(Notice("info", f"{payer.name}'s account pays from here."))
        return launch

    async def make_way(self) -> bool:
        """Deal with a next prompt that cannot run as things are. False when it can.

        It gets a runtime on its author's account. When that cannot be, it alone fails, and
        other people's runtime and prompts are left as they are.
        """
        session = self._session
        turn, driver = session.queue.next, session.driver
        if not self._accounts.personal or turn is None:
            return False
        if driver and (driver.awake or self.covers(turn.author)):
            return False
        try:
            await asyncio.to_thread(self._check, turn.author)
            if driver and (payer := self.payer) and (jobs := await driver.jobs()):
                raise Conflict(
                    f"The agent runs on {payer.name}'s account, and restarting it on yours would "
                    f"end its background jobs, such as `{jobs[0].command}`. Wait for them, ask "
                    f"{payer.name} to share the account, or restart the session."
                )
        except Refusal as refusal:
            if driver is None and len(session.queue.unheld) == 1:
                return False  # The launch fails, and the session says why.
            async with session.queue.lock:
                if session.queue.next == turn:
                    session.queue.take()
                    refused = Turn(session, turn)
                    refused.begin()
                    await refused.finish("failed", str(refusal))
            return True
        if driver and session.driver is driver and session.queue.next == turn:
            await session.end_runtime()
        return driver is not None or session.queue.next != turn

    def _check(self, person: Person) -> None:
        definition = self._session.services.catalog.get(self._session.record.agent)
        command = self._session.record.command or definition.command
        self._accounts.check(person, replace(definition, command=command))

    def _issue(self, launch: Launch, person: Person) -> tuple[Issued | None, Launch, set[str]]:
        secrets = self._accounts.secrets(launch.env)
        env = databases.kept_apart(launch, self._session.services.state)
        try:
            issued = self._accounts.issue(person, launch.definition, env, launch.cwd)
        except SignedOut:
            owner = self._session.record.owner
            # A terminal's command may hold a prompt of its own.
            definition = launch.definition
            at_once = definition.driver == "terminal" and len(definition.command or ()) > 1
            if self._session.queue.next or person == owner or at_once:
                raise
            # Until a prompt comes, it spends nothing.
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
