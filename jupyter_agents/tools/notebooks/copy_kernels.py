"""Starts the kernel of a notebook in a private copy, for its agent and for people alike."""

from functools import partial

from ...agents.events import Notice
from ...core import paths
from ...core.errors import Conflict, Missing
from ...core.text import counted
from ...live.kernels.manager import Kernel, Kernels
from ...live.kernels.variables.records import VariableOutcome
from ...live.kernels.variables.starting_point import StartingPoint
from ...sessions.manager import Sessions
from ...sessions.runtime.fence import FencedKernels
from ...sessions.session import Session

_NAMED = 20  # variables that could not come along


def owner(sessions: Sessions, path: str) -> tuple[Session, str] | None:
    """The session in whose copy one of Jupyter's paths lies, and the rest of the path. This refuses
    a copy that may have no kernel."""
    if not (found := sessions.services.documents.mounts.find(path)):
        return None
    session = next(each for each in sessions.all() if each.copy is found[0])
    if session.environment.isolated:
        raise Conflict(
            "This copy is an isolated agent's, and a kernel would run its files outside that "
            "isolation. Review the copy and apply it, then run the project's notebook."
        )
    return session, paths.clean(found[1])


async def start(
    sessions: Sessions, kernels: Kernels, path: str, name: str | None, id: str | None
) -> str:
    """`path` is Jupyter's. Gives the id of the kernel, once that has its variables."""
    if not (found := owner(sessions, path)):
        raise Missing("This private copy is gone.")
    session, notebook = found
    copy = session.copy
    if (fenced := session.guard.kernels) is None:
        own = (session.files.storage.outbox,)
        fenced = session.guard.kernels = FencedKernels(
            session.guard.fence(), session.guard, own=own
        )
        if not any(getattr(each, "func", None) is end for each in copy.before_removal):
            copy.before_removal.append(partial(end, session, kernels))
    kernel = await kernels.start_enclosed(fenced, copy.root / notebook, name, id, copy.history)
    if not session.record.copy_put_away and (
        told := await _fill(session, kernels, kernel, notebook)
    ):
        fenced.news.append(told)
        session.stored.writer.write(Notice("info", told))
    return kernel.id


async def end(session: Session, kernels: Kernels) -> None:
    if fenced := session.guard.kernels:
        session.guard.kernels = None
        await kernels.end_enclosed(fenced)
        fenced.close()


async def _fill(session: Session, kernels: Kernels, kernel: Kernel, notebook: str) -> str | None:
    """Give the kernel the variables of the project's for the same notebook, and say how it went."""
    whose, shared = f"The copy's kernel for {notebook}", session.copy.starting_point
    before = session.record.attempt.replaces if session.record.attempt else []
    point = shared or StartingPoint(session.variables, kernels, before)
    try:
        outcomes = await point.give(kernel, notebook)
    except Conflict as cause:
        return f"{whose} starts without the variables of the project's. {cause}"
    finally:
        if not shared:
            point.end()
    return _worded(whose, outcomes) if outcomes else None


def _worded(whose: str, outcomes: list[VariableOutcome]) -> str:
    lost = [each for each in outcomes if each.status not in ("applied", "already")]
    came = counted(len(outcomes) - len(lost), "variable")
    words = [f"{whose} starts with a copy of {came} of the project's kernel."]
    words += [f"`{each.name}` could not come along. {each.reason}" for each in lost[:_NAMED]]
    if more := len(lost[_NAMED:]):
        words.append(f"Nor could {more} more.")
    return " ".join(words)
