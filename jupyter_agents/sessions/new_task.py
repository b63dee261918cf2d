"""Makes a task: its session, with what it inherits from its parent."""

import asyncio

from msgspec.structs import replace

from ..agents import catalog, policy, variables
from ..agents.definitions import Definition
from ..core.errors import Conflict
from ..core.records import Person, new_id, now
from ..core.text import TITLE, one_line
from . import confinement
from .briefing import recap, references
from .files.exchange import reference
from .manager import Sessions
from .records import Brief, Reference, SessionRecord, Task, WhenBusy
from .session import Session
from .tasks import results, tree
from .turns import queue


def check(parent: Session, delegated: bool) -> None:
    """Refuse what no answer from a person could allow."""
    limits = parent.task_limits
    if parent.record.capabilities.terminal:
        raise Conflict("A terminal session has no conversation to take a task's result.")
    if parent.record.on_trial:
        raise Conflict("A task's work would not be kept with this attempt. Do it in a turn.")
    if limits.depth == 0:
        raise Conflict("This server allows no background tasks.")
    if len(list(tree.ancestors(parent))) >= limits.depth:
        raise Conflict(f"Tasks go at most {limits.depth} deep here, so this one cannot start any.")
    if delegated and parent.record.context.delegated >= limits.count:
        raise Conflict(
            f"{limits.count} tasks have been delegated since a person last spoke here, which is "
            "this server's limit. Report what you have, and ask how to go on."
        )


async def afford(sessions: Sessions, agent: str, author: Person) -> Definition:
    """Refuse what the site's policy or the author's account will not run."""
    services = sessions.services
    (await sessions.enforcer.today(author)).check()
    definition = await asyncio.to_thread(services.catalog.get, agent)
    await asyncio.to_thread(services.accounts.check_guest, author, definition)
    return definition


async def start(
    sessions: Sessions,
    parent: Session,
    brief: Brief,
    author: Person,
    *,
    agent: str | None = None,
    title: str | None = None,
    when_busy: WhenBusy | None = None,
    delegated: bool = False,
) -> Session:
    """Whatever is refused is refused before the running task is replaced."""
    tasks, name = sessions.tasks, agent or parent.record.agent
    queue.checked(brief.text)
    brief.context = references.checked(brief.context)
    definition = await afford(sessions, name, author)
    environment = confinement.environment_for(name, definition, parent.record)
    if not parent.environment.isolated:  # The site may require isolation by now.
        environment = policy.current().placed(environment)
    await asyncio.to_thread(catalog.command, replace(definition, environment=environment))
    walls = await asyncio.to_thread(confinement.walls_of, parent.record, sessions.services.catalog)
    mask = parent.transcript.mask.knowing(variables.secrets(definition))
    # An agent writes a brief that stands alone. A person writes "now do that for all of them".
    story = ""
    if not delegated:
        await parent.transcript.flush()
        known, until = parent.record.context, parent.transcript.next_seq
        story = await recap.retell(parent.transcript, known, until)

    def inherit(record: SessionRecord) -> None:
        record.settings = confinement.settings_for(name, definition, parent.record, delegated)
        record.task = Task(parent.id, author, delegated, since=now(), brief=brief, walls=walls)
        record.context.inherited, record.python = story, parent.record.python
        record.private = parent.record.private

    made: list[Session] = []

    async def admit() -> None:
        async with tasks.admitting(parent, when_busy, author) as admitted:
            check(parent, delegated)
            brief.context = await _with_attachments(parent, brief.context)
            label = one_line(mask((title or "").strip() or brief.text), TITLE)
            cwd = parent.record.cwd
            child = await sessions.create(name, author, cwd, label, environment, adapt=inherit)
            child.transcript.mask = mask
            parent.record.context.delegated += delegated
            parent.record.title = parent.record.title or label
            admitted.append(child)
            made.append(child)

    await tasks.uncancellable(admit())
    return made[0]


async def _with_attachments(parent: Session, context: list[Reference]) -> list[Reference]:
    """The parent keeps a new prompt's files until the task starts, and adds its latest others."""
    earlier = (await parent.files.all("attachment"))[-results.HANDED :]
    context = await parent.files.attach(context, new_id())
    return list(dict.fromkeys([*context, *map(reference, earlier)]))
