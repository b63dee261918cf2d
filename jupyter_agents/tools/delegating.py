"""Tools with which an agent hands whole tasks to other agents."""

import asyncio
from typing import Annotated

from msgspec import Meta

from ..agents.catalog import Listing
from ..agents.events import ALLOW, ALWAYS, REJECT, Option, Request
from ..core.errors import Missing
from ..core.text import one_line
from ..sessions import new_task
from ..sessions.records import Brief, WhenBusy
from ..sessions.tasks import tree
from .call import Call, Declined
from .result import Result

_WAIT = Option("wait", "Wait for It", "allow_once", "Start this task when that one has ended")
_REPLACE = Option("replace", "Replace It", "allow_once", "Cancel that task, and start this one")


async def delegate(
    call: Call,
    task: Annotated[str, Meta(description="All that the other agent needs to know and to do")],
    agent: Annotated[str | None, Meta(description="Such as codex or claude; default: you")] = None,
    title: Annotated[str | None, Meta(description="A few words for the people here")] = None,
    replace: Annotated[bool, Meta(description="Cancel a running task, not wait for it")] = False,
) -> Result:
    """Hand a whole task to another agent, which does it in the background in this same folder. It
    gets the files attached to this conversation, but not the conversation. This returns at once.
    Do not wait or poll: when the task ends, its result comes to you in a later message."""
    session, person = call.session, call.author
    chosen = await _find(call, agent or session.record.agent)
    shown = f"Delegate to {chosen.title}: {one_line(title or task, 100)}"
    call.show("other", shown, None, detail=task)
    new_task.check(session, delegated=True)
    when_busy = await _permit(call, chosen, task, "replace" if replace else "wait")
    child = await new_task.start(
        call.sessions,
        session,
        Brief(task),
        person,
        agent=chosen.name,
        title=title,
        when_busy=when_busy,
        delegated=True,
    )
    state = (
        "waits for the one that is running"
        if tree.task_of(child).state == "waiting"
        else "has begun"
    )
    return Result(f"The task, id={child.id}, {state}. Its result will come to you.", quiet=True)


async def cancel_task(call: Call, id: str) -> Result:
    """Cancel a background task that you delegated. Its changes so far stay."""
    session = call.session
    child = tree.child(session, id)
    call.show("other", f"Cancel the task “{child.record.title}”", None)
    if not tree.task_of(child).delegated:
        raise Declined("A person started that task, so ask them to cancel it.")
    await call.sessions.tasks.cancel(session, child, f"{session.record.agent_title} cancelled it.")
    return Result(f"The task is {tree.task_of(child).state}.", quiet=True)


async def _find(call: Call, wanted: str) -> Listing:
    """People say "Claude Code", and models pass that on."""
    listings = await asyncio.to_thread(call.services.catalog.listings)
    word = wanted.strip().casefold()
    named = [each for each in listings if each.name == wanted]
    alike = [each for each in listings if word in (each.name.casefold(), each.title.casefold())]
    for listing in named or sorted(alike, key=lambda each: not each.launchable):
        if listing.launchable:
            return listing
        raise Missing(f"{listing.title} cannot be launched. {listing.reason}")
    usable = ", ".join(f"{each.name} ({each.title})" for each in listings if each.launchable)
    raise Missing(f"There is no agent {wanted[:80]!r}. They are: {usable}.")


async def _permit(call: Call, agent: Listing, task: str, wish: WhenBusy) -> WhenBusy:
    """A task spends someone's money, and may bring tools that this session does not have."""
    session, rule = call.session, ("delegate", agent.name)
    busy = tree.in_the_way(session)
    unasked = call.permissions == "auto" or rule in call.grant.always
    if unasked and not (busy and wish == "replace" and not tree.task_of(busy).delegated):
        return wish
    title, options = f"Give {agent.title} this task?", [ALLOW, ALWAYS, REJECT]
    if busy:
        title += f" “{busy.record.title}” is still running."
        options = [_WAIT, _REPLACE, REJECT]
    answer = await session.ask(Request("approval", title, options, detail=task, call=call.id))
    if not answer.allowed:
        raise Declined("The person rejected this.")
    if answer.options == [ALWAYS]:
        call.grant.always.add(rule)
    return "replace" if answer.options == [_REPLACE] else "wait"
