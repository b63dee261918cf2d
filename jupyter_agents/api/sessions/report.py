"""Routes for the project's report on its use of agents."""

import asyncio
from collections.abc import AsyncIterator

import msgspec

from ...core.records import to_json
from ...sessions.reports import project, report_page
from ..base import Handler, route
from ..history import masked
from ..operation import BYTES


class Report(Handler, path="/report"):
    @route("read", project.Report)
    async def get(self) -> None:
        """Dates, agents and models, what the project still has of their work, whether a person
        reviewed that, and a paragraph for a paper."""
        sessions = await self.sessions()
        made = await project.report(sessions, (await self.visibility()).shows)
        mask = await masked.mask_for(sessions)
        self.reply(await asyncio.to_thread(lambda: to_json(mask.within(msgspec.to_builtins(made)))))


class ReportPage(Handler, path="/report/page"):
    @route("read", BYTES)
    async def get(self) -> None:
        """The report as one HTML page."""
        sessions = await self.sessions()
        made = await project.report(sessions, (await self.visibility()).shows)
        mask = await masked.mask_for(sessions)

        async def pieces() -> AsyncIterator[bytes]:
            yield await asyncio.to_thread(report_page.write, made, mask)

        await self.download(f"{made.project} agents report.html", pieces())
