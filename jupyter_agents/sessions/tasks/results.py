"""What a task came to, and how that reaches its parent and the project's memory."""

import asyncio
import contextlib

from msgspec import Struct

from ...agents.events import Notice
from ...core.errors import Refusal
from ...core.records import Person, new_id, now
from ...core.text import shortened
from .. import attention
from ..briefing import notes
from ..files.exchange import Artifacts, reference
from ..files.storage import File
from ..records import Scheduled, Task, TaskChanged, TaskState, TurnRecord
from ..session import Session
from ..store.memory import MAX_NOTE, Note, put_note

MAX_RESULT = 16_000  # characters. The task's own transcript has the whole.
HANDED = 20  # files that go to a task, or from it to its parent's agent
TAKE_RESULT = (
    "A background task has ended. Say briefly what its result means here, and carry on with "
    "whatever was waiting for it."
)
_NAMED = 50  # changed files


class Report(Struct):
    state: TaskState
    error: str | None = None
    result: str = ""
    turns: list[TurnRecord] = []  # those that the parent has yet to hear of
    artifacts: list[File] = []  # the parent's own copies
    readable: list[str] = []  # where its agent finds the latest of them


async def conclusion(child: Session, turn: TurnRecord) -> str:
    """What the agent said after its last tool call, or failing that, before it."""
    said: list[list[str]] = [[]]
    calls: set[str] = set()
    for event in await child.transcript.events_of(turn.id, "text", "tool"):
        if event["type"] == "text":
            said[-1].append(event["text"])
        elif event["call"] not in calls:
            calls.add(event["call"])
            said.append([])
    texts = ("".join(pieces).strip() for pieces in reversed(said))
    return shortened(next(filter(None, texts), ""), MAX_RESULT)


async def bring_files(parent: Session, child: Session, report: Report) -> None:
    turns, files = {turn.id for turn in report.turns}, parent.files
    left = [child.files.left.pop(turn.id, None) for turn in report.turns]
    report.error = " ".join(filter(None, [report.error, *left])) or None
    try:
        # What the child's own tasks made is here too, under their turns.
        theirs = {id for own in child.children if (t := own.record.task) for id in t.reported}
        known = {file.id for file in await files.all("artifact")}
        made = [
            file
            for file in await child.files.all("artifact")
            if file.turn in turns or (file.turn in theirs and file.id not in known)
        ]
        report.artifacts = await files.adopt(child.files, made)
        given = await files.attach(list(map(reference, report.artifacts[-HANDED:])), child.id)
        report.readable = await asyncio.to_thread(
            lambda: [
                str(files.storage.location(files.storage.get(each.file or ""))) for each in given
            ]
        )
    except Refusal as refusal:
        lost = f"Its files are only in its own session. {refusal}"
        report.error = " ".join(filter(None, [report.error, lost]))


async def bring_late(parent: Session, child: Session, files: list[File]) -> list[File]:
    """Files that came after the task's result. Gives those that are new to the parent."""
    try:
        known = {file.id for file in await parent.files.all("artifact")}
        files = await parent.files.adopt(
            child.files, [file for file in files if file.id not in known]
        )
    except Refusal as refusal:
        text = f"“{child.record.title}” has more files, only in its own session. {refusal}"
        parent.transcript.append(Notice("warning", text))
        return []
    if files:
        parent.transcript.append(Artifacts(files))
    return files


async def wake(parent: Session, author: Person, scheduled: Scheduled | None) -> None:
    """Queue a turn for the result. The queue drops it if an earlier prompt carries the result."""
    origins = {turn.origin for turn in parent.queue.turns}
    if "prompt" in origins and parent.state in ("stopped", "failed"):
        return  # People's prompts are held back, and a result is no reason to run them.
    if any(turn.for_result for turn in parent.queue.unheld):
        parent.wake()
    else:
        with contextlib.suppress(Refusal):  # The result then goes with the next prompt.
            await parent.queue.add(TAKE_RESULT, author, origin="task", scheduled=scheduled)


def announce(parent: Session, child: Session, task: Task, report: Report) -> None:
    """Give the task its new state, and put that in the parent's transcript."""
    task.state, task.since = report.state, now()
    event = TaskChanged(
        child.id,
        child.record.title or "",
        child.record.agent_title,
        task.author,
        report.state,
        report.result or None,
        report.error,
        [turn.id for turn in report.turns],
        [turn.id for turn in report.turns if turn.changed or turn.unprotected or turn.variables],
    )
    parent.transcript.append(event)
    child.save()
    parent.save()


def deliver(
    parent: Session, child: Session, task: Task, report: Report, memory_enabled: bool
) -> None:
    """Nothing here waits, so one transaction stores it all, and a result comes exactly once."""
    record = child.record
    task.reported += [turn.id for turn in report.turns]
    changes = {c.path: c.kind for turn in report.turns for c in turn.changes + turn.outside}
    hide = parent.transcript.mask.without_guessing
    told = {
        "task": hide(record.title or ""),
        "id": child.id,
        "agent": record.agent_title,
        "state": report.state,
        "error": hide(report.error or ""),
        "result": hide(report.result),
        "worked_on_a_copy_that_people_have_yet_to_apply": record.has_copy,
        "artifacts": report.readable,
        "changed_files_from_the_project_root": dict(list(changes.items())[:_NAMED]),
        "more_changed_files": max(len(changes) - _NAMED, 0),
    }
    told = {key: value for key, value in told.items() if value}
    notes.add(parent.record.context, notes.task_result(told))
    if report.state == "completed" and report.result and memory_enabled:
        child.transcript.save(put_note(_note(child, task.author, report.result)))
    if report.state in ("completed", "failed", "interrupted") and not parent.at_a_task:
        attention.mark(parent, task.author, report.state, child)
    announce(parent, child, task, report)
    if record.has_copy:
        text = "That task worked on a copy of the project. Open it to review and apply its changes."
        parent.transcript.append(Notice("info", text))
    if report.artifacts:
        parent.transcript.append(Artifacts(report.artifacts))


def _note(child: Session, author: Person, result: str) -> Note:
    whole = child.transcript.mask.without_guessing(f"{child.record.title}\n\n{result}")
    text = shortened(whole, MAX_NOTE)
    return Note(new_id(), "task", text, now(), author, child.record.agent_title, child.id)
