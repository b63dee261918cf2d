"""Commits what some turns changed and nobody has undone, and nothing else."""

import asyncio
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from ...agents.events import Notice
from ...core import names
from ...core.errors import Conflict, Invalid, Missing
from ...core.git import top_of
from ...core.records import Person
from ...core.schema import doc
from ...core.text import counted
from ...history.records import ChangeKind, PathReason, Standing
from ..briefing import notes
from ..git import message as messages
from ..git import programs
from ..git.message import Made
from ..git.plan import Plan
from ..git.programs import Unapproved
from ..git.repository import Repository
from ..git.staging import Staging
from ..manager import Sessions
from ..session import Session
from ..tasks import tree
from .undoing import find_turns

_NOTHING = "There is nothing to commit: the changes are committed already, undone, or ignored."
_UNRECORDED = "History does not record it, so the agent's change cannot be told from others."

Work = dict[str, list[Made]]  # by a turn's id, or by that of the restore that applied its copy


class CommittedFile(Struct):
    path: str
    kind: ChangeKind
    in_part: Annotated[bool, doc("It has other changes too, which stay uncommitted")]


class Commit(Struct):
    commit: Annotated[str | None, doc("Its id; null for a preview")] = None
    paths: list[str] = []
    files: list[CommittedFile] = []
    branch: Annotated[str | None, doc("Null where HEAD is detached")] = None
    author: str = ""
    message: Annotated[str, doc("As it was given, or else a draft. It has no trailers.")] = ""
    trailers: list[str] = []
    skipped: Annotated[list[PathReason], doc("What git ignores, or another repository holds")] = []
    conflicts: Annotated[
        list[PathReason], doc("Files that are left out, unless they are named in `whole`")
    ] = []
    unapproved: Annotated[
        list[Unapproved], doc("While there is any, a preview says no more and a commit is refused")
    ] = []
    warnings: list[str] = []


class Order(Struct):
    person: Person
    is_guest: bool = False  # on someone else's server
    message: str | None = None
    whole: Collection[str] = ()
    approve: Collection[str] = ()
    preview: bool = False


async def commit(
    sessions: Sessions, session: Session, ids: Sequence[str] | None, order: Order
) -> Commit:
    """Without `ids`, every turn that has ended, with those of the session's tasks."""
    if order.message is not None and not order.message.replace("\0", "").strip():
        raise Invalid("The message is empty.")
    work = await _chosen(session, ids)
    made = [each for some in work.values() for each in some]
    project = sessions.services.workspace
    await project.restore(lambda history: history.refresh())
    turns = list(work)
    files = await project.history.standing(turns)
    files += _unrecorded(made)
    top = await asyncio.to_thread(_top, project.root, session.record.cwd, files)
    repository = await asyncio.to_thread(Repository.at, top)
    if unapproved := await _unapproved(sessions, repository, order.approve):
        if order.preview:
            return Commit(unapproved=unapproved)
        named = ", ".join(dict.fromkeys(each.file for each in unapproved))
        raise Conflict(
            f"Git would run what was written while an agent was at work: {named}. "
            "Read it in the commit's preview, and approve it there."
        )
    staging = await asyncio.to_thread(Staging, repository, order.preview)
    try:
        plan = Plan(staging, project.history, project.root, top)
        whole = {names.clean(path) for path in order.whole}
        await plan.make(turns, files, whole)
        result = await _described(session, plan, work, order)
        for path in sorted(whole - {file.path for file in files}):
            result.warnings.append(
                f"{path or '.'} is not taken whole: it is not a file that these turns changed."
            )
        if not order.preview:
            if not plan.changes:
                reasons = (f"{each.path}: {each.reason}" for each in result.conflicts[:5])
                raise Conflict(
                    " ".join(["Nothing was committed.", *reasons]) if result.conflicts else _NOTHING
                )
            await asyncio.to_thread(_make, plan, result)
            _announce(session, result, order.person)
        return result
    except OSError as error:
        raise Conflict(f"The commit could not be made: {error}") from None
    finally:
        await asyncio.to_thread(staging.close)


async def _chosen(session: Session, ids: Sequence[str] | None) -> Work:
    work: Work = {}
    unknown = set(ids or ())
    for member in (session, *tree.descendants(session)):
        chosen = [t for t in await find_turns(member, None) if ids is None or t.id in ids]
        unknown -= {turn.id for turn in chosen}
        ended = {turn.id for turn in chosen if turn.state not in ("queued", "running")}
        if ids is not None and len(ended) < len(chosen):
            raise Conflict("That turn has not ended. Interrupt it, or wait for it.")
        await member.late_changes.catch_up(list(ended))
        turns = [
            turn for turn in await find_turns(member, None) if turn.id in ended and turn.changes
        ]
        work |= {turn.id: [(member.record, turn)] for turn in turns if not turn.copy}
        if in_copy := [(member.record, turn) for turn in turns if turn.copy]:
            applied = await member.copy.applications() if ids is None else []
            if not (applied or work) and (member is session or ids is not None):
                raise Conflict(
                    "That work was done in a private copy. Apply the copy to the project and "
                    "commit the whole session, or save the copy as a branch."
                )
            work |= dict.fromkeys(applied, in_copy)
    for id in unknown:
        raise Missing(f"This session has no turn {id[:80]!a}.")
    return work


def _unrecorded(made: Sequence[Made]) -> list[Standing]:
    """Files that only the guard saw, such as those that history excludes."""
    return [
        Standing(change.path, [], [turn.id], change.kind == "deleted", False, _UNRECORDED)
        for turn, change in {
            c.path: (t, c) for _, t in made if not t.copy for c in t.changes
        }.values()
        if change.files is not None and change.type in ("file", "link")
    ]


def _top(root: Path, cwd: str, files: Sequence[Standing]) -> Path:
    """The repository of the session's folder, unless all the changes lie in others."""
    own = top_of(root / names.to_disk(cwd))
    folders = Counter(names.split(file.path)[0] for file in files)
    tops = [top_of(root / names.to_disk(folder)) for folder, _ in folders.most_common()]
    if top := own if own and own in tops else next(filter(None, tops), own):
        return top
    raise Conflict("A commit needs git, and the changed files in a repository: `git init`.")


async def _unapproved(
    sessions: Sessions, repository: Repository, approve: Collection[str]
) -> list[Unapproved]:
    approvals = sessions.services.git_approvals
    found = await asyncio.to_thread(programs.of, repository)
    for each in sessions.all():  # An agent that is at work may have just written one.
        await each.git.doubt(found)
    await approvals.approve(each.key for each in found if each.key in approve)
    return await approvals.lacking(found)


async def _described(session: Session, plan: Plan, work: Work, order: Order) -> Commit:
    staging, mask = plan.staging, session.transcript.mask
    used = {turn for path in plan.changes for turn in plan.turns.get(path, ())}
    own = list({made[1].id: made for id in work if id in used for made in work[id]}.values())
    from_the_start = next(iter(work), None) in used
    draft = messages.draft(own, session.record.title if from_the_start else None) if own else ""
    result = Commit(
        branch=staging.branch,
        author=await asyncio.to_thread(staging.sign_as, order.person, order.is_guest),
        message=order.message or mask(draft),
        trailers=messages.trailers(own),
        skipped=plan.skipped,
        conflicts=sorted(plan.conflicts, key=lambda each: each.path),
    )
    if staging.branch is None:
        result.warnings.append("HEAD is detached, so the commit is on no branch.")
    _list_files(plan, result)
    return result


def _list_files(plan: Plan, result: Commit) -> None:
    result.files = [
        CommittedFile(
            plan.in_project(path),
            "deleted" if not entry else "modified" if path in plan.staging.committed else "added",
            path in plan.in_part,
        )
        for path, entry in plan.changes.items()
    ]
    result.paths = [file.path for file in result.files]


def _make(plan: Plan, result: Commit) -> None:
    with plan.staging.in_use:
        _commit_and_restage(plan, result)


def _commit_and_restage(plan: Plan, result: Commit) -> None:
    staging, planned = plan.staging, plan.changes
    result.commit, made = staging.commit(messages.with_trailers(result.message, result.trailers))
    hooked = {path for path, _ in planned.items() ^ made.items()}
    unstaged = {p for p in made if staging.committed.get(p) == staging.staged.get(p)}
    # What a hook added is the whole file from the disk, so the index has nothing beyond that.
    entries = {path: made[path] for path in made if path in planned or path in unstaged}
    entries |= {p: entry for p, entry in plan.staged.items() if p in made and p not in hooked}
    try:
        staging.restage(entries)
    except (OSError, Conflict) as error:
        result.warnings.append(
            f"The commit is made, but git's index is behind it: {error} "
            "Run `git restore --staged` on the committed files."
        )
    plan.changes, plan.in_part = made, plan.in_part - hooked
    _list_files(plan, result)
    if hooked:
        named = ", ".join(sorted(map(plan.in_project, hooked))[:10])
        result.warnings.append(f"A hook changed what was committed of {named}. See `git show`.")


def _announce(session: Session, result: Commit, person: Person) -> None:
    where = f" on {result.branch}" if result.branch else ""
    did = f"committed {counted(len(result.paths), 'file')} as `{(result.commit or '')[:7]}`{where}"
    session.transcript.append(Notice("info", f"{person.name} {did}."))
    notes.add(
        session.record.context, notes.about_project(f"{person.name} {did}, with your changes.")
    )
    session.save()
