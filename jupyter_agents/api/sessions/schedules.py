"""Routes for schedules, and for what happened while the caller was away."""

import contextlib
from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from ...agents.definitions import Permissions
from ...core.errors import Invalid
from ...core.schema import doc
from ...sessions import away
from ...sessions.schedules import times
from ...sessions.schedules.scheduler import Scheduler
from ...sessions.schedules.views import ScheduleView, Timing, schedule_view, timing
from ...sessions.store.schedules import Schedule
from ..base import Exact, Handler, Label, Nothing, route


class Times(Exact, kw_only=True):
    at: Annotated[
        datetime | None, doc("For one run, in ISO 8601. With no offset it is in `timezone`.")
    ] = None
    cron: Annotated[
        Annotated[str, Meta(max_length=400)] | None,
        doc("For many: minute, hour, day, month and weekday"),
    ] = None
    timezone: Annotated[Label | None, doc("Such as Europe/Paris. `cron` needs it.")] = None


class NewSchedule(Times, kw_only=True):
    session: Label
    text: Annotated[str, doc("At most 1 MiB", minLength=1)]
    permissions: Annotated[Permissions | None, doc("By default the session's, as they are now")] = (
        None
    )


class ScheduleEdit(Times, kw_only=True):
    text: str | None = None
    permissions: Permissions | None = None
    paused: bool | None = None


class Asked(Struct):
    at: datetime | None = None
    cron: Annotated[str, Meta(max_length=400)] | None = None
    timezone: Label | None = None


class Caller(Struct):
    timezone: Annotated[
        Label | None, doc("The caller's, which agents then use for what they schedule")
    ] = None


class ScheduleList(Struct):
    schedules: list[ScheduleView]
    caveat: Annotated[str | None, doc("Why a run may be late on this server")]


class Away(Struct):
    sessions: list[away.Missed]


class ScheduleHandler(Handler):
    async def schedules(self) -> Scheduler:
        return (await self.sessions()).schedules

    async def view(self, schedule: Schedule) -> ScheduleView:
        return schedule_view(schedule, (await self.session(schedule.session)).transcript.mask)


class All(ScheduleHandler, path="/schedules"):
    keeps_server_alive = False

    @route("read")
    async def get(self, query: Caller) -> ScheduleList:
        """The project's schedules, oldest first."""
        schedules, owner = await self.schedules(), self.service.accounts.owner(self.person)
        username = owner.username if owner else None
        with contextlib.suppress(Invalid):  # A browser may know a zone that this machine does not.
            schedules.zones[username] = times.zone_named(query.timezone or "").key
        views = [await self.view(each) for each in schedules.all()]
        return ScheduleList(views, self.service.why_late())

    @route("execute", status=201)
    async def post(self, body: NewSchedule) -> ScheduleView:
        """Schedule a prompt. Each run is a turn of the session, on the caller's account."""
        schedules, session = await self.schedules(), await self.session(body.session)
        when = times.checked(body.at, body.cron, body.timezone, schedules.clock())
        mode = body.permissions or session.record.own_settings.permissions
        return await self.view(await schedules.add(session, self.person, body.text, when, mode))


class Preview(ScheduleHandler, path="/schedule-times"):
    @route("read")
    async def get(self, query: Asked) -> Timing:
        """When a schedule with these times would run."""
        now = (await self.schedules()).clock()
        when = times.checked(query.at, query.cron, query.timezone, now)
        return timing(when, when.at or when.after(now))


class One(ScheduleHandler, path="/schedules/{schedule}"):
    @route("read")
    async def get(self, id: str) -> ScheduleView:
        """One schedule."""
        return await self.view((await self.schedules()).get(id)[0])

    @route("execute")
    async def patch(self, id: str, body: ScheduleEdit) -> ScheduleView:
        """Edit, pause or resume a schedule. Whoever edits or resumes it becomes its owner."""
        schedules = await self.schedules()
        (old, _), when = schedules.get(id), None
        if (retimed := body.at or body.cron is not None) or body.timezone is not None:
            at, cron = (body.at, body.cron) if retimed else (old.at, old.cron)
            when = times.checked(at, cron, body.timezone or old.timezone, schedules.clock())
        changed = await schedules.change(
            id, self.person, text=body.text, when=when, mode=body.permissions, paused=body.paused
        )
        return await self.view(changed)

    @route("execute")
    async def delete(self, id: str) -> None:
        """Delete a schedule. Its turns stay, and one that is running goes on."""
        await (await self.schedules()).delete(id)


class RunNow(ScheduleHandler, path="/schedules/{schedule}/run"):
    @route("execute", status=202)
    async def post(self, id: str, body: Nothing) -> ScheduleView:
        """Run a schedule's prompt now, on the caller's account. Its next time stays."""
        return await self.view(await (await self.schedules()).run_now(id, self.person))


class WhileAway(Handler, path="/away"):
    keeps_server_alive = False

    @route("read", Away)
    async def get(self) -> None:
        """What the caller has not seen: what ran, changed or failed, and what waits for them."""
        missed = await away.summary(await self.sessions(), self.person)
        visibility = await self.visibility()
        for each in missed:
            each.paths = [path for path in each.paths if visibility.shows(path)]
        self.reply(Away(missed))
