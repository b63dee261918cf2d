"""The edges of a turn, named checkpoints, and people's saves: the moments that must be exact.

In a large project, a guarded turn goes ahead of its checkpoint's scan. Until that scan has ended,
the guard holds each write for `record_ahead`, and our own tools wait for `finish_scan`.
"""

import os
import time
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from ..core import disk, names
from ..core.errors import Invalid, Missing, TooLarge
from ..core.hashing import digest
from ..core.records import Person
from .authors.authorship import OpenTurn
from .changes import turn_changes
from .observe import databases, ignore_file, repository
from .observe.recorder import Recorder
from .observe.rules import is_litter
from .records import PathReason, TurnChanges, TurnRef
from .store.rows import Credit, state_of
from .store.states import State
from .upkeep import kept_files

MAX_LABEL = 1000
MOST_NAMED = 2000  # paths, beyond which a scan is as quick as a look at each
RECENT = 200  # of a session's versions, whose files are looked at for its agent's briefing


def begin(recorder: Recorder, turn: TurnRef) -> str:
    store, authorship = recorder.store, recorder.authorship
    ahead = turn.guarded and recorder.scan_can_wait
    with store.synced_later():  # by the commit below, so that the disk is waited for once
        if ahead:
            recent = store.authored.files_by_session(turn.session, RECENT)
            _record_named(recorder, (row.path for row in recent))
        else:
            recorder.scan()
    recorder.space.hold_spare()
    if not turn.guarded:
        kept_files.clone_large(recorder.index)
    known = store.activities.turn(turn.turn)
    if known and not (known.label and known.finish is None):
        return str(known.id)
    if known:  # A second try, after one that failed.
        store.activities.begin_again(activity := known.id)
    else:
        activity = store.activities.begin("turn", turn)
    if ahead:
        store.activities.owe_scan(activity)
    store.commit()
    if ahead and not recorder.index.scan_owed:
        recorder.index.scan_owed, recorder.owed_since = True, time.monotonic()
    heads = filter(None, map(store.versions.head, recorder.pacing.ever_changing(time.monotonic())))
    ever_changing = frozenset(head.path for head in heads if head.certainty == "ambiguous")
    authorship.open[turn.turn] = OpenTurn(
        activity, turn.cwd, turn.agent, ever_changing=ever_changing, guarded=turn.guarded
    )
    authorship.open[turn.turn].before_scan = ahead
    authorship.end_save_groups()
    return str(activity)


def record_ahead(recorder: Recorder, locations: Sequence[str]) -> bool:
    """Record what a guarded call is about to change. Returns whether a scan is still owed."""
    top = recorder.root.rstrip("/") + "/"
    paths = [
        names.from_disk(each[len(top) :]) if each.startswith(top) else "" for each in locations
    ]
    if not recorder.scan_can_wait or any(_changes_in_parts(recorder, path) for path in paths):
        finish_scan(recorder)
    elif recorder.index.scan_owed:
        recorder.read_news()
        asked, touched = set(paths), set(recorder.intake.waiting)
        # What has been moved is recorded at both ends. A draft that is only beside it is left out.
        related = any(names.among(path, touched) for path in asked)
        related = related or any(names.among(path, asked) for path in touched)
        _record_named(recorder, asked, touched_too=related)
    return recorder.index.scan_owed


def _changes_in_parts(recorder: Recorder, path: str) -> bool:
    """A repository or a database that is recorded between two calls would seem damaged."""
    location = disk.locate(recorder.root, databases.owner(path) or path)
    is_database = os.path.isfile(location) and databases.is_database(location)
    return is_database or bool(repository.around(path))


def finish_scan(recorder: Recorder) -> None:
    if recorder.index.scan_owed:
        recorder.scan()


def _record_named(recorder: Recorder, more: Iterable[str] = (), touched_too: bool = True) -> None:
    """Record these paths, those that notes have named, and those that guards saw touched."""
    recorder.read_news()
    paths = {*more, *(recorder.intake.waiting if touched_too else ())}
    if len(paths) > MOST_NAMED or paths & {"", *ignore_file.sources(recorder.root)}:
        recorder.scan()
        return
    # A database can change by its log alone.
    logs = {path + ending for path in paths for ending in databases.LOGS}
    recorder.look(paths | logs, repositories=True)
    recorder.record_noted()


def end(recorder: Recorder, turn: str) -> TurnChanges:
    authorship = recorder.authorship
    authorship.read_notes()
    authorship.store_turns()
    if turn in authorship.open:
        with recorder.space.using_reserve():  # What the turn did must be there to undo.
            recorder.record_noted()
            recorder.read_news()
            authorship.open[turn].ended = True
            if recorder.scan_can_wait and _journal_names_all(recorder, authorship.open[turn]):
                _record_named(recorder)
                recorder.finish_turns([turn] if turn in authorship.open else [])
            else:
                recorder.scan()
            authorship.weigh_guesses(turn)
        authorship.end_save_groups()
    refs = [(ref, when) for by, ref, when in recorder.intake.ref_writes if by == turn]
    return replace(changes(recorder, turn), ref_writes=refs)


def _journal_names_all(recorder: Recorder, turn: OpenTurn) -> bool:
    """It lacks what C libraries wrote in a cell, and the other names of a file with hard links."""
    linked = any(touch.activity == turn.activity for touch in recorder.intake.linked.values())
    return turn.guarded and not (turn.ran_cells or linked)


def catch_up_with_jobs(recorder: Recorder, turns: Sequence[str]) -> list[str]:
    """Record what guards have seen since the last look. Returns the turns that wrote late."""
    with recorder.space.using_reserve():
        recorder.intake.read()
        if recorder.intake.waiting:
            recorder.look(list(recorder.intake.waiting))
        recorder.intake.store()
    return [turn for turn in turns if recorder.store.activities.wrote_late(turn)]


def changes(recorder: Recorder, turn: str) -> TurnChanges:
    """Of a turn that could not be stored, all that is known is why."""
    try:
        return turn_changes.of_turn(recorder.index, turn)
    except Missing:
        recorder.authorship.read_notes()
        if note := recorder.authorship.unstored_turns.get(turn):
            return TurnChanges([], [PathReason("", note.cause)])
        raise


def any_open(recorder: Recorder, turns: Sequence[str]) -> bool:
    recorder.authorship.read_notes()
    authorship = recorder.authorship
    return any(turn in authorship.open or turn in authorship.unstored_turns for turn in turns)


def checkpoint(recorder: Recorder, label: str, person: Person) -> str:
    if len(label) > MAX_LABEL or label.encode(errors="ignore").decode() != label:
        raise Invalid(f"A checkpoint's label is text of at most {MAX_LABEL} characters.")
    recorder.scan()
    recorder.authorship.end_save_groups()
    return str(recorder.store.activities.begin("checkpoint", person, label))


def before_save(recorder: Recorder, path: str) -> None:
    places = {disk.real_path(recorder.root, path, through_last) for through_last in (False, True)}
    recorder.look(places, repositories=True)
    for place in places:
        recorder.authorship.expect_save(place)


def record_unsaved(recorder: Recorder, path: str, content: bytes, person: Person) -> None:
    path = disk.real_path(recorder.root, path, through_last=True)
    if not path:
        raise Invalid("Unsaved typing needs the path of a file.")
    if len(content) > recorder.index.settings.max_file_size:
        raise TooLarge(f"{path} is too large to record (history_max_file_size).")
    recorder.look([path])
    store, name = recorder.store, names.split(path)[1]
    head = store.versions.head(path)
    on_disk = state_of(head)
    covered = not (recorder.index.tree.hides(path) or is_litter(name))
    if (
        not covered
        or recorder.index.rules.excludes(path, name, False)
        or on_disk.hash == digest(content)
    ):
        return
    mode = on_disk.mode if on_disk.type == "file" else 0o644
    state = State("file", mode, len(content), recorder.store.blobs.put(content))
    credit = recorder.authorship.save_group(person)
    store.versions.append(path, head, state, Credit(credit, "exact"), unsaved=True)
