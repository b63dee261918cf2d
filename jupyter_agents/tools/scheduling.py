"""Tools with which an agent schedules prompts for its own session. A person agrees to each."""

from datetime import datetime, timedelta
from typing import Annotated

from msgspec import Meta

from ..agents.events import ALLOW, REJECT, Request
from ..agents.policy import MODE_NAMES
from ..core.errors import Invalid, Missing
from ..core.records import Person
from ..core.text import one_line
from ..sessions.schedules import times
from ..sessions.schedules.views import schedule_view, timing
from ..sessions.turns import queue
from .call import Call, Declined
from .registry import reads
from .result import Result

_Minutes = Annotated[int, Meta(ge=1, le=10**6)]


async def schedule_prompt(
    call: Call,
    prompt: Annotated[str, Meta(description="What you will be asked to do each time")],
    cron: Annotated[str | None, Meta(description="To repeat, such as 0 9 * * MON-FRI")] = None,
    at: Annotated[str | None, Meta(description="For one run, such as 2030-01-31T09:00")] = None,
    in_minutes: Annotated[_Minutes | None, Meta(description="For one run, from now")] = None,
    timezone: Annotated[str | None, Meta(description="Default: the person's own")] = None,
) -> Result:
    """Have a prompt sent to you later in this conversation, once or repeatedly, even if nobody is
    here. Give one of cron, at and in_minutes. A person is asked first."""
    session, schedules = call.session, call.sessions.schedules
    call.show("other", f"Schedule: {one_line(prompt, 100)}", None, detail=prompt)
    queue.checked(prompt)
    schedules.check(session)
    if [cron, at, in_minutes].count(None) != 2:
        raise Invalid("Give one of cron, at and in_minutes.")
    now, mode = schedules.clock(), call.permissions
    try:
        moment = datetime.fromisoformat(at) if at else None
    except ValueError:
        raise Invalid("`at` must be a time such as 2030-01-31T09:00.") from None
    zone = timezone or schedules.zone_of(call.services.accounts.owner(call.author))
    when = times.checked(
        now + timedelta(minutes=in_minutes) if in_minutes else moment, cron, zone, now
    )
    upcoming = "; ".join(timing(when, when.at or when.after(now)).upcoming)
    terms = f"{when.words()}.{f' Next: {upcoming}.' if when.cron else ''}"
    detail = f"{prompt}\n\n{terms}\nIt runs on your account, set to “{MODE_NAMES[mode]}”."
    turn = call.turn
    owner = await _agreed(call, "Schedule this prompt?", detail)
    made = await schedules.add(session, owner, prompt, when, mode, turn)
    return Result(f"Scheduled, id={made.id}. {terms}", quiet=True)


@reads
async def list_schedules(call: Call) -> str:
    """List this conversation's scheduled prompts."""
    call.show("other", "List the schedules", None)
    own = [each for each in call.sessions.schedules.all() if each.session == call.session.id]
    views = [schedule_view(each, call.session.transcript.mask) for each in own]
    lines = [f"id={v.id} {v.words}. {v.reason or ''} {one_line(v.text, 300)}" for v in views]
    return "\n".join(lines) or "Nothing is scheduled in this conversation."


async def delete_schedule(call: Call, id: str) -> Result:
    """Delete one of this conversation's scheduled prompts. A person is asked first."""
    schedule, session = call.sessions.schedules.get(id)
    if session is not call.session:
        raise Missing(f"This conversation has no schedule {id[:80]!r}.")
    view = schedule_view(schedule, session.transcript.mask)
    call.show("other", f"Delete the schedule “{one_line(view.text, 100)}”", None)
    await _agreed(call, "Delete this schedule?", f"{view.text}\n\n{view.words}.")
    await call.sessions.schedules.delete(id)
    return Result("The schedule is deleted.", quiet=True)


async def _agreed(call: Call, title: str, detail: str) -> Person:
    """Even “Never ask” asks: a schedule goes on spending long after the turn. Gives who agreed."""
    author = call.author
    request = Request("approval", title, [ALLOW, REJECT], detail=detail, call=call.id)
    answer = await call.session.ask(request)
    if not answer.allowed:
        raise Declined("The person rejected this.")
    return answer.person or author
