"""What history takes and gives. Every record goes out as JSON unchanged.

Paths are relative to the project, with `/`. Ids are opaque strings and times are ISO 8601.
"""

from typing import Annotated, Any, Literal, TypeVar

from msgspec import Struct

from ..content.cells import CellConflict
from ..content.lines import Hunk
from ..content.notebooks import CellDiff
from ..core.records import Person
from ..core.schema import doc

Certainty = Literal["exact", "inferred", "ambiguous"]
AuthorKind = Literal["agent", "person", "unknown"]
ChangeKind = Literal["added", "modified", "deleted"]
EntryType = Literal["file", "link", "folder", "repository", "special"]
RunState = Literal["ok", "failed", "running"]
RestoreKind = Literal["undo", "redo", "restore", "recover", "resolve"]


class TurnRef(Struct, frozen=True):
    session: str
    turn: str  # unique in the project
    agent: str  # its title
    cwd: str
    prompted_by: Person
    guarded: bool = False  # The guard's journal has all that the runtime's processes change.


class Phase(Struct, frozen=True):
    """From `start` on, a turn's agent was at this work. None means that it was idle."""

    start: float
    work: str | None  # such as "was running `make`"


class Author(Struct, frozen=True):
    """For an agent, `username` and `name` say who prompted it."""

    kind: AuthorKind
    certainty: Certainty | None = None
    session: str | None = None
    turn: str | None = None
    agent: str | None = None
    username: str | None = None
    name: str | None = None
    restore: Annotated[str | None, doc("Set when an undo or a restore wrote it")] = None


class PathReason(Struct, frozen=True):
    path: str
    reason: str


# Status and notices


class Progress(Struct, frozen=True):
    done: int
    total: Annotated[int, doc("0 while files are still being counted")]


class Status(Struct, frozen=True):
    state: Literal["indexing", "ready", "degraded", "paused"]
    reason: str | None = None
    files: int = 0
    bytes: Annotated[int, doc("What the store takes on disk")] = 0
    budget: int = 0
    unprotected: int = 0
    progress: Progress | None = None
    unfinished_restores: int = 0


class MassDeletion(Struct, frozen=True):
    """Many files that went at once. A recovery with this `id` as `deletion` brings them back."""

    id: str
    time: str
    count: int
    folder: Annotated[str, doc("The innermost folder that held them all")]
    author: Author
    repositories: Annotated[int, doc("Of the count, each `.git` being one")] = 0


class StatusChanged(Struct, frozen=True, tag="status", tag_field="type"):
    status: Status


class Changed(Struct, frozen=True, tag="changed", tag_field="type"):
    paths: list[str]
    author: Author
    more: int = 0  # paths left out of a very long list


class MassDeleted(Struct, frozen=True, tag="mass_deletion", tag_field="type"):
    """Sent again with the same id as the deletion grows; with count 0 once it is dealt with."""

    deletion: MassDeletion


class WroteLate(Struct, frozen=True, tag="late", tag_field="type"):
    """A turn that has ended has more changes, as by a job that it left running."""

    session: str
    turn: str


Notice = StatusChanged | Changed | MassDeleted | WroteLate


# A turn's changes


def size_to_tell(size: int) -> int | None:
    """A small file's size says little, and would lengthen a list of very many changes."""
    return size if size >= 1 << 20 else None


class Change(Struct, frozen=True, gc=False):
    path: str
    kind: ChangeKind
    certainty: Certainty
    type: EntryType = "file"
    added: Annotated[int | None, doc("Lines")] = None
    removed: Annotated[int | None, doc("Lines")] = None
    renamed_from: str | None = None
    renamed_to: str | None = None
    before: Annotated[str | None, doc("A version")] = None
    after: Annotated[str | None, doc("A version")] = None
    cause: Annotated[
        str | None, doc("Why the author is only inferred, or ambiguous", sent="maybe")
    ] = None
    note: Annotated[
        str | None, doc("What the path does not say, such as what a repository lost", sent="maybe")
    ] = None
    files: Annotated[
        int | None,
        doc(
            "Set for what only the guard sees, which has no diff: how many files this stands for. "
            "An environment is one change.",
            sent="maybe",
        ),
    ] = None
    size: Annotated[
        int | None,
        doc("Bytes, from 1 MiB on. Of a deleted file, those that it had.", sent="maybe"),
    ] = None


AnyChange = TypeVar("AnyChange", bound=Change)


class PackageChange(Struct, frozen=True):
    """A version is null where the package was not installed."""

    name: str
    before: str | None
    after: str | None


class TurnChanges(Struct, frozen=True):
    changes: list[Change]
    unprotected: list[PathReason]  # the path "" stands for the whole project
    checkpoint: str | None = None  # the project just before the turn
    whole: bool = True  # False when its end could not be recorded: end it again later
    outside: list[Change] = []  # with absolute paths
    packages: list[PackageChange] = []
    ref_writes: list[tuple[str, float]] = []  # the git refs that its guard saw written, and when


class PeopleEdit(Struct, frozen=True):
    """Saves that followed one another. Changes made outside Jupyter have no names."""

    path: str
    names: list[str]
    before: str | None  # version ids; None where there was no file
    after: str | None


class Reverted(Struct, frozen=True):
    """People's edit that a turn took back, with one of its lines."""

    path: str
    names: list[str]
    line: str


class Mark(Struct, frozen=True):
    """A whole file, or the hunks or cells in `parts`."""

    path: str
    whole: bool
    parts: list[str] = []
    restores: Annotated[
        dict[str, str], doc('The restore that undid each part, and under `""` the whole file')
    ] = {}


class Written(Struct, frozen=True):
    """A turn's last version of a file, which had the name `path` then."""

    session: str
    turn: str
    path: str
    version: str


class Marks(Struct, frozen=True):
    undone: list[Mark]
    kept: list[Mark]


class FileChange(Change, frozen=True):
    turns: Annotated[list[str], doc("The turns to name for its diff, and to keep or undo it")] = []
    undone: Mark | None = None
    kept: Mark | None = None


# A turn's changes, made again in another version of a file


class Standing(Struct, frozen=True):
    """A file with changes that nobody has undone."""

    path: str
    earlier_names: list[str]  # from which the turns renamed it, the latest first
    turns: list[str]
    deleted: bool
    all_new: bool  # The turns made the file, and it is as they left it.
    obstacle: str | None  # why its changes cannot be told from others


class Contents(Struct, frozen=True):
    path: str
    data: bytes | None  # None where there is no file
    link: bool = False
    executable: bool = False
    filtered: bool = False  # It has been through a program that may have stripped it.


class Replayed(Struct, frozen=True):
    contents: Contents
    turns: list[str] = []  # those whose changes it did not have before
    on_disk: bool = False  # whether the file is just so now
    conflict: str | None = None


# Undo and restore


class Skipped(PathReason, frozen=True):
    ambiguous: Annotated[bool, doc("Choosing this path would undo it")] = False
    already: Annotated[bool, doc("It is as was asked, so nothing is left to do")] = False


class Action(Struct, frozen=True, gc=False):
    """What happens to one applied path. `merge` keeps later edits; `replace` has none to keep."""

    path: str
    action: Literal["create", "delete", "replace", "merge", "mode"]
    type: EntryType
    certainty: Annotated[Certainty | None, doc("Of the change that an undo takes back")] = None
    cause: Annotated[str | None, doc("Why the author is only inferred, or ambiguous")] = None
    note: Annotated[str | None, doc("What else to know, such as that it cannot be taken back")] = (
        None
    )
    kept: Annotated[bool, doc("Someone has marked some of that change as kept")] = False
    files: Annotated[int | None, doc("For a folder that stands for many files: how many")] = None
    folded: Annotated[
        int | None, doc("With `fold`: the number of files in this folder that this is done to")
    ] = None


class Outcome(Struct, frozen=True):
    id: Annotated[str | None, doc("The restore that this made; null for a preview")]
    applied: list[str]
    skipped: list[Skipped]
    conflicts: list[PathReason]
    failed: list[PathReason]
    warnings: list[str] = []
    actions: list[Action] = []
    complete: Annotated[bool, doc("Whether all that was asked for is done, or would be")] = True


class Effect(Struct, frozen=True):
    """What one restore did to one turn's changes, as pairs of a path and one of its parts.

    A part is the id of a hunk or cell, "" for the whole file, or "some" for its certain changes.
    """

    undone: frozenset[tuple[str, str]] = frozenset()
    redone: frozenset[tuple[str, str]] = frozenset()
    partly: bool = False  # whether any of these files now stands undone only in part

    @property
    def paths(self) -> set[str]:
        return {path for path, _ in self.undone | self.redone}


class Restore(Struct, frozen=True):
    id: str
    time: str
    kind: RestoreKind
    label: str
    author: Author
    turns: Annotated[list[str], doc("The turns that it undid or redid")]
    count: Annotated[int, doc("Paths written")]
    finished: bool
    undone: bool


class ConflictView(Struct, frozen=True):
    """A side is null where it is absent or not text, and when there are `cells`."""

    path: str
    version: Annotated[str, doc("Of the file as it is now")]
    reason: str
    base: Annotated[str | None, doc("What the turns left")]
    current: str | None
    undone: Annotated[str | None, doc("What was there before them")]
    merged: Annotated[
        str | None, doc("Every clean part undone, and the conflicting ones as they are now")
    ] = None
    forced: Annotated[str | None, doc("Like `merged`, with the conflicting parts undone too")] = (
        None
    )
    cells: list[CellConflict] = []


# Browsing


class Checkpoint(Struct, frozen=True):
    id: str
    time: str
    label: str
    kind: Literal["named", "turn"]
    author: Author
    cwd: Annotated[str, doc("The folder of its turn")] = ""


class Version(Struct, frozen=True):
    id: str
    path: str
    time: str
    size: int
    deleted: bool
    author: Author
    parent: str | None
    type: EntryType | None  # None when deleted
    mode: int
    renamed_from: str | None = None
    unsaved: Annotated[bool, doc("Typed in an open document, not on disk")] = False
    unavailable: Annotated[str | None, doc("Why its contents are not stored")] = None
    kept_whole: Annotated[bool, doc("It can be restored, although it is not stored")] = False
    command: Annotated[str | None, doc("The agent's command that the guard saw write it")] = None
    cause: Annotated[str | None, doc("Why the author is only inferred, or ambiguous")] = None


class Found(Struct, frozen=True):
    path: str
    folder: bool


class Versions(Struct, frozen=True):
    versions: list[Version]
    next: str | None  # pass as `before` for older ones


class TimelineEntry(Struct, frozen=True):
    id: Annotated[str, doc("For a restore, its id")]
    kind: Literal["turn", "save", "restore", "checkpoint", "unknown"]
    time: str
    author: Author
    label: str
    count: int
    paths: Annotated[list[str], doc("The first few")]
    checkpoint: Annotated[str, doc("The project just before this entry")]
    cwd: Annotated[str, doc("The folder of its turn")] = ""


class Timeline(Struct, frozen=True):
    entries: list[TimelineEntry]
    next: str | None


class Deleted(Struct, frozen=True):
    """A file or folder that a recovery of its `path` brings back."""

    path: str
    type: EntryType
    time: str
    author: Author
    files: int
    size: int
    version: Annotated[str, doc("Its last contents")]


class PathUse(Struct, frozen=True):
    path: str
    versions: int
    size: Annotated[int, doc("Of all its versions, before compression and sharing")]


class KeptFile(Struct, frozen=True):
    path: Annotated[str, doc("Where it was. Outside the project, this is absolute.")]
    size: int
    time: str


class Kept(Struct, frozen=True):
    """Files that agents deleted or overwrote, and that are kept whole outside the store."""

    bytes: int = 0
    files: int = 0
    allowance: int = 0
    days: Annotated[float, doc("After which each is let go")] = 0
    largest: list[KeptFile] = []


class DiskUse(Struct, frozen=True):
    bytes: int
    budget: int
    free: int
    files: int
    versions: int
    oldest: str | None
    largest: list[PathUse]
    kept: Kept = Kept()


class Purged(Struct, frozen=True):
    versions: int
    copies: Annotated[
        list[str], doc("Other paths with the same contents, which history therefore still holds")
    ]
    earlier_names: Annotated[list[str], doc("Under which versions were erased too")]
    runs: Annotated[int, doc("Erased too: those of a notebook, and those that name the file")] = 0


class Damage(Struct, frozen=True):
    path: str
    version: str
    reason: str


class Integrity(Struct, frozen=True):
    ok: bool
    versions: Annotated[int, doc("How many were checked")]
    damaged: list[Damage]
    repaired: int  # stored again from the project's own files
    problems: Annotated[list[str], doc("With the database itself")]


# Where things came from


class Span(Struct, frozen=True):
    """Lines that one author wrote, in a text or in one cell's source."""

    start: Annotated[int, doc("The first line, counted from 1")]
    end: Annotated[int, doc("The last line")]
    cell: Annotated[str | None, doc("The cell's id, if it has one")]
    number: Annotated[int | None, doc("The cell's place, counted from 1")]
    author: Author
    session: str | None
    turn: str | None
    time: str
    version: Annotated[str, doc("In which the author left these lines")]


class Blame(Struct, frozen=True):
    path: str
    version: str
    spans: list[Span]


class FileRead(Struct, frozen=True):
    """A file as an agent's cell opened it. Outside the project, the path is absolute."""

    path: str
    size: int
    mtime: int  # nanoseconds


class Run(Struct, frozen=True, kw_only=True):
    """One execution of code in a kernel, as it is stored. Its times are seconds."""

    id: str
    kernel: str  # another id after each restart
    kernel_name: str
    language: str
    notebook: str  # or console, as it was called then
    folders: list[str]  # in which its paths may start
    author: Author
    count: int | None  # None for code that was run without a cell
    began: float
    ended: float  # or, while it runs, when it was last seen running
    state: RunState
    code: str  # masked
    cut: bool = False  # The code was longer.
    cell: str | None = None
    packages: dict[str, str] = {}  # the versions of those that it imports
    reads: list[FileRead] = []
    in_copy: bool = False  # It ran in a private copy that was then applied here.
    # An undo or a redo has no code. It gave variables the values that they had at these times.
    restored: dict[str, float] = {}


Writers = Annotated[list[Author], doc("Who wrote the code. Whoever wrote most comes first.")]


class RunView(Struct, frozen=True):
    code: Annotated[str, doc("Masked")]
    author: Annotated[Author, doc("Who ran it")]
    time: str
    seconds: float
    state: RunState
    count: Annotated[int | None, doc("Its execution count")]
    cell: Annotated[str | None, doc("Its cell's id")]
    number: Annotated[int | None, doc("That cell's place now, counted from 1")]
    hidden: Annotated[bool, doc("The notebook does not show this code")]
    why_hidden: str | None
    written_by: Writers
    withheld: Annotated[bool, doc("You may not see its code, which is therefore empty")] = False


class Input(Struct, frozen=True):
    path: Annotated[str, doc("As it was called then. Outside the project, this is absolute.")]
    version: Annotated[str | None, doc("Null for a file that history does not record")]
    known: Annotated[bool, doc("It was seen being read. Otherwise the code only names it.")]
    changed: Annotated[bool, doc("Since it was read")]
    deleted: bool
    moved_to: str | None = None
    author: Annotated[Author | None, doc("Of that version")] = None


class Package(Struct, frozen=True):
    name: str
    version: str


class AskedTurn(Struct, frozen=True):
    session: str
    turn: str
    prompt: str
    model: str | None
    program: str | None


class Origin(Struct, frozen=True):
    """How a file, or a cell's output, was made: by `runs`, by a `command`, or by neither."""

    path: str
    version: str
    time: str
    author: Annotated[Author, doc("Who ran it, or else who wrote the file")]
    certainty: Annotated[Certainty, doc("That this is what made it")]
    evidence: str | None
    written_by: Writers = []
    session: str | None = None
    turn: Annotated[str | None, doc("The turn that wrote the code, or else that ran it")] = None
    prompt: str | None = None
    model: str | None = None
    program: str | None = None
    notebook: str | None = None
    cell: Annotated[str | None, doc("Its id")] = None
    number: Annotated[int | None, doc("That cell's place, counted from 1")] = None
    kernel: Annotated[str, doc("Its name")] = ""
    language: str = ""
    folder: Annotated[str, doc("Where the code ran")] = ""
    runs: Annotated[
        list[RunView], doc("The run that made it, after those that it is inferred to depend on")
    ] = []
    command: str | None = None
    script: Annotated[str | None, doc("The file that the command ran")] = None
    modules: Annotated[list[str], doc("What that script imports")] = []
    inputs: list[Input] = []
    packages: Annotated[list[Package], doc("Those that the code imports")] = []
    turns: Annotated[list[AskedTurn], doc("Of all the authors above")] = []
    notes: Annotated[list[str], doc("What the answer may lack")] = []


# Diffs


class Side(Struct, frozen=True):
    version: str
    type: EntryType
    size: int
    mode: int
    stored: Annotated[bool, doc("Its contents can be downloaded")] = False


class BaseDiff(Struct, frozen=True, tag_field="type"):
    """A side is null where the path did not exist. A change of mode shows in the sides."""

    path: str
    before: Side | None
    after: Side | None


class TextDiff(BaseDiff, frozen=True, tag="text"):
    before_text: str
    after_text: str
    hunks: list[Hunk]
    note: str | None = None  # such as why a notebook is shown as text


class NotebookDiff(BaseDiff, frozen=True, tag="notebook"):
    """The notebook's own metadata can be chosen as the part "metadata"."""

    cells: list[CellDiff]
    before_metadata: dict[str, Any]
    after_metadata: dict[str, Any]
    note: Annotated[str | None, doc("Such as that outputs were left out")] = None


class ImageDiff(BaseDiff, frozen=True, tag="image"):
    mime: str


class BinaryDiff(BaseDiff, frozen=True, tag="binary"):
    """Sizes only."""

    reason: Annotated[str, doc("Why there are only sizes")]


class LinkDiff(BaseDiff, frozen=True, tag="link"):
    before_target: str | None
    after_target: str | None


class FolderDiff(BaseDiff, frozen=True, tag="folder"):
    """A folder or a repository."""


class ModeDiff(BaseDiff, frozen=True, tag="mode"):
    """A file whose mode alone changed."""


Diff = TextDiff | NotebookDiff | ImageDiff | BinaryDiff | LinkDiff | FolderDiff | ModeDiff


class TurnAccount(Struct, frozen=True):
    changes: list[FileChange]
    diffs: dict[str, Diff]  # of the first files that have contents


# What the project still has of agents' work

APPLIED_COPY = "Applied the copy of "  # how the label of such a restore begins


class TurnStart(Struct, frozen=True):
    session: str
    turn: str
    agent: str
    time: str


class Passage(Struct, frozen=True):
    """Lines that an agent wrote last, counted from 1 and with `end`. In a notebook they are those
    of one cell."""

    start: int
    end: int
    cell: str | None
    number: Annotated[int | None, doc("The cell's place, counted from 1")]
    session: Annotated[str | None, doc("Null for what was applied from a private copy")]
    turn: str | None
    certain: bool
    reviewed: Annotated[bool, doc("A person has marked it as kept")]


class Surviving(Struct, frozen=True):
    total: int  # lines or cells
    passages: list[Passage]
