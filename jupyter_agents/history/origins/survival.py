"""What agents wrote that the project still has, and whether a person has marked it as kept."""

import itertools
from contextlib import suppress

from ...content import lines, notebooks
from ...core.records import iso
from ..changes import review_marks, segments
from ..changes.merge import Lacking, Merger
from ..changes.places import Places
from ..records import APPLIED_COPY, Author, Blame, Passage, Span, Surviving, TurnStart
from ..store import Store
from ..store.blobs import Damaged
from ..store.rows import Activity, Row
from .blame import by_git, writer_of
from .makers import writings


def writing_turns(store: Store) -> list[TurnStart]:
    """The agents' turns that wrote anything, oldest first."""
    return [
        TurnStart(each.session, each.turn, each.agent or "", iso(each.time))
        for each in filter(_is_agents, store.activities.oldest_first())
        if each.session and each.turn and store.authored.wrote_any(each.id)
    ]


def agents_files(store: Store) -> dict[str, str]:
    """The present version of each file that an agent once wrote."""
    activities = filter(_is_agents, store.activities.oldest_first())
    written = {row.path: row for activity in activities for row in store.authored.by(activity)}
    places = Places(store)
    paths = {places.of(row) for row in written.values() if row.state.type == "file"}
    heads = store.versions.heads(sorted(paths | written.keys()))
    return {path: str(row.id) for path, row in sorted(heads.items()) if row.state.type == "file"}


def _is_agents(activity: Activity) -> bool:
    applied = activity.kind == "restore" and activity.label.startswith(APPLIED_COPY)
    return applied or activity.kind == "turn"


def of_file(store: Store, blame: Blame) -> Surviving:
    merger = Merger(store.blobs, blame.path)
    data = merger.read(store.versions.find(blame.version).state)
    cells = merger.notebook(data).cells if notebooks.is_notebook(blame.path) else None
    texts = [data] if cells is None else map(notebooks.source_bytes, cells)
    parts = [text.splitlines() or [b""] for text in texts]
    kept: dict[str, set[bytes] | bool] = {}
    passages = []
    for span in blame.spans:
        author = span.author
        if not _may_be_agents(store, author):
            continue
        if span.version not in kept:
            kept[span.version] = _kept(store, span)
        marked, start = kept[span.version], span.start
        own = parts[(span.number or 1) - 1][start - 1 : span.end]
        verdicts = (marked if isinstance(marked, bool) else line in marked for line in own)
        for reviewed, same in itertools.groupby(verdicts):
            end = start + len(list(same)) - 1
            where = start, end, span.cell, span.number
            passages.append(Passage(*where, span.session, span.turn, _is_sure(author), reviewed))
            start = end + 1
    return Surviving(len(data.splitlines()) if cells is None else len(cells), passages)


def last_written(store: Store, version: str) -> Surviving:
    """For a file that has no lines: one passage if an agent wrote these contents."""
    row = store.versions.find(version)

    def only_brought_back(each: Row) -> tuple[bool, bool]:
        return by_git(each), store.author(each).kind == "unknown"

    row = min(writings(store, row), key=only_brought_back, default=row)
    author = writer_of(store, row)
    kept = store.marks.is_kept_whole(row.activity, row.path)
    whole = Passage(1, 1, None, None, author.session, author.turn, _is_sure(author), kept)
    return Surviving(1, [whole] if _may_be_agents(store, author) else [])


def _may_be_agents(store: Store, author: Author) -> bool:
    """So may anything from a private copy whose author there is not known."""
    restore = store.activities.get(int(author.restore)) if author.restore else None
    return author.kind == "agent" or bool(restore and _is_agents(restore))


def _is_sure(author: Author) -> bool:
    return author.kind == "agent" and author.certainty != "ambiguous"


def _kept(store: Store, span: Span) -> set[bytes] | bool:
    """The lines in the hunks or cells of the span's turn that are kept; True for all of them."""
    row = store.versions.find(span.version)
    activity = store.activities.get(row.activity)
    marked = review_marks.kept(store, [activity]).get((activity.id, row.path), {})
    if not marked or review_marks.WHOLE in marked:
        return bool(marked)
    merger = Merger(store.blobs, row.path)
    runs = segments.of_path(store, [activity], row.path)
    written: dict[str, list[bytes]] = {}
    with suppress(Lacking, Damaged):
        match merger.divide(*segments.net(merger, runs)) if runs else None:
            case ("lines", old, new):
                now = [line.rstrip(b"\r\n") for line in lines.split(new)]
                written = {h.id: now[h.after_start : h.after_end] for h in lines.hunks(old, new)}
            case ("cells", old, new):
                written = {
                    cell.id: notebooks.source_bytes(cell.after).splitlines() or [b""]
                    for cell in notebooks.compare(*(merger.notebook(d).cells for d in (old, new)))
                    if cell.after and cell.status != "unchanged"
                }
    yes, no = (
        {line for id, some in written.items() if (id in marked) == wanted for line in some}
        for wanted in (True, False)
    )
    return yes - {line for line in no if line.strip()}  # In doubt, a line is not reviewed.
