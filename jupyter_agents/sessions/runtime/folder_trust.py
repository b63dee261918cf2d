"""Asks whether a folder's own hooks and settings may run, before its agent starts."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from msgspec.structs import replace

from ...agents import trust
from ...agents.drivers.base import AgentError, Driver
from ...agents.events import Answer, Notice, Option, Request
from ...agents.launch import Launch
from ...agents.trust import all_or_nothing
from ...agents.trust.answers import Decision, TrustAnswers
from ...agents.trust.surveys import Survey
from ..stored import StoredSession

_OPTIONS = [
    Option("trust", "Trust Folder", "allow_once", "You are asked again if any of this changes"),
    Option("refuse", "Go On Without", "reject_once", "The agent ignores the folder's settings"),
]
_DO_NOT_START = Option("refuse", "Do Not Start", "reject_once", "This agent cannot ignore them")
_END_JOBS = Option("refuse", "Refuse and End Jobs", "reject_once", "The agent has to be stopped")


@dataclass
class FolderTrust:
    answers: TrustAnswers
    stored: StoredSession
    ask: Callable[[Request], Awaitable[Answer]]
    reviewing: bool = False  # The next launch asks, whatever was answered before.
    _loaded: str = ""  # the fingerprint of what the latest runtime was trusted with
    _warned: str = ""  # and of the latest change that could not be asked about
    _told: bool = False  # that the folder's settings are left out

    async def decide(self, launch: Launch) -> Launch:
        reviewing, self.reviewing, self._loaded = self.reviewing, False, ""
        if (program := trust.program_of(launch)) is None:
            if reviewing:
                self._tell(f"{launch.definition.title} decides by itself which folders it trusts.")
            return launch
        while True:  # What would run may change while the question waits.
            changed = self.answers.changed
            survey = await _survey(program, launch)
            if not survey.items:
                if reviewing:
                    self._tell("This folder has no settings of its own that would run anything.")
                return replace(launch, trust="unneeded")
            if reviewing:
                reviewing = False
                await self.answers.take_back(program, survey.folder)
            known = await self.answers.get(program, survey.folder)
            if known is None and survey.trusted:
                await self.answers.remember(program, survey, True)
            elif known and known.fingerprint == survey.fingerprint:
                break
            elif self.stored.record.temporary:  # as for a definition's test, which has no panel
                known = Decision(survey.fingerprint, trusted=False)
                break
            else:
                again = bool(known and known.fingerprint)
                if not await self._ask(program, survey, _question(launch, survey, again), changed):
                    raise asyncio.CancelledError  # The launch ends with its question.
        if not known.trusted and program in all_or_nothing.SURVEYS:
            raise AgentError(
                "This folder is not trusted, and the program cannot be told to leave out its "
                "settings. Use another agent, or choose Review Folder Trust in the session's menu."
            )
        if not (known.trusted or self._told):
            self._tell(
                f"{launch.definition.title} runs without this folder's own settings, hooks and "
                "instructions. To change that, choose Review Folder Trust in the session's menu."
            )
        self._told, self._loaded = not known.trusted, survey.fingerprint
        return replace(launch, trust="trusted" if known.trusted else "refused")

    async def review_beside_jobs(self, driver: Driver) -> bool:
        """Ask about a change while jobs rule out a restart, since a loaded hook would run its
        edited script. False when the question is withdrawn."""
        launch, program = driver.launch, trust.program_of(driver.launch)
        while program and launch.trust == "trusted" and await self._change(driver):
            changed = self.answers.changed
            survey = await _survey(program, launch)
            known = await self.answers.get(program, survey.folder)
            if (known and known.fingerprint == survey.fingerprint) or not await driver.jobs():
                break
            question = _question(launch, survey, again=True)
            question.options = [_OPTIONS[0], _END_JOBS]
            if not await self._ask(program, survey, question, changed):
                return False
        return True

    async def _change(self, driver: Driver) -> str:
        """The fingerprint of what would run, if that has changed under a chat."""
        if driver.capabilities.terminal or trust.program_of(driver.launch) is None:
            return ""
        now = await asyncio.to_thread(trust.loadable, driver.launch)
        return "" if now == self._loaded else now

    async def calls_for_restart(self, driver: Driver) -> bool:
        """After a change. A restart ends jobs only where a person has refused a trusted folder."""
        launch, program = driver.launch, trust.program_of(driver.launch)
        if not (program and (now := await self._change(driver))):
            return False
        if not await driver.jobs():
            return True
        if launch.trust == "trusted":
            known = await self.answers.get(program, launch.in_project(launch.cwd))
            return known == Decision(now, trusted=False)
        if now != self._warned:
            self._warned = now
            self._tell(
                "This folder's own hooks or settings have changed. Restart the agent to review "
                "them, which ends its background jobs."
            )
        return False

    def _tell(self, text: str) -> None:
        self.stored.transcript.append(Notice("info", text))

    async def _ask(
        self, program: str, survey: Survey, question: Request, changed: asyncio.Event
    ) -> bool:
        """Until a person answers, here or in another session of the folder. False if withdrawn."""

        async def answered_elsewhere(changed: asyncio.Event) -> None:
            while True:
                await changed.wait()
                changed = self.answers.changed
                known = await self.answers.get(program, survey.folder)
                if known and known.fingerprint == survey.fingerprint:
                    return

        asking = asyncio.ensure_future(self.ask(question))
        elsewhere = asyncio.create_task(answered_elsewhere(changed))
        try:
            await asyncio.wait([asking, elsewhere], return_when=asyncio.FIRST_COMPLETED)
            if asking.cancelled():
                return False
            if asking.done():
                await self.answers.remember(program, survey, asking.result().allowed)
            return True
        finally:
            asking.cancel()
            elsewhere.cancel()
            await asyncio.wait([asking])


async def _survey(program: str, launch: Launch) -> Survey:
    """What people have answered about a folder holds for its private copies."""
    survey = await asyncio.to_thread(trust.SURVEYS[program], launch)
    return survey._replace(folder=launch.in_project(survey.folder))


def _question(launch: Launch, survey: Survey, again: bool) -> Request:
    name = survey.folder.name or str(survey.folder)
    title = launch.definition.title
    news = f"Its settings for {title} have changed." if again else f"It has settings for {title}."
    detail = (
        f"{news} They can run programs as you, whatever the permissions. Trust only a folder "
        "whose authors you trust."
    )
    insists = trust.program_of(launch) in all_or_nothing.SURVEYS
    return Request(
        "approval",
        f"Trust the folder “{name}”?",
        [_OPTIONS[0], _DO_NOT_START] if insists else _OPTIONS,
        detail=detail,
        command=survey.listing(),
        language="",
        folder=str(survey.folder),
    )
