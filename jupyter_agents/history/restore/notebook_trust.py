"""Finds where a restored notebook's outputs come from, so that they can keep their trust.

Jupyter trusts a notebook by a signature of all its contents. What an undo merges has none yet.
"""

import itertools
from collections.abc import Iterator
from contextlib import suppress

from ...content import notebooks
from ..observe.recorder import Vouch
from ..settings import MIB
from ..store import Store
from ..store.blobs import Damaged
from ..store.states import State
from ..store.steps import Step
from .plan import Plan

# A program that writes to a notebook leaves it unsigned, so the signed one may lie further back.
MOST_VERSIONS, MOST_BYTES = 20, 32 * MIB


def carry_over(plan: Plan, vouch: Vouch) -> None:
    """Call this before the files are written, since an open notebook is read again at once."""
    store = plan.index.store
    for step in plan.steps.values():
        if not (notebooks.is_notebook(step.path) and (key := step.target.stored)):
            continue
        if step.target.type == "file" and (sources := _sources(plan, step)):
            with suppress(Damaged):
                vouch(store.blobs.get(key), _contents(store, sources))


def _sources(plan: Plan, step: Step) -> list[bytes]:
    """The hashes of the other versions that may have the target's outputs, the likeliest first."""
    store = plan.index.store
    if step.merged:
        lines = [_back_from(store, step.path, store.last)]
        for activity, path in dict.fromkeys(part[:2] for part in step.undoes):
            own = store.authored.ids_by(store.activities.get(activity), path)
            lines.append(_back_from(store, path, min((id for _, id in own), default=1) - 1))
        lines += [[brought]] if (brought := plan.brought.get(step.path)) else []
    else:
        row = store.past.holding(step.path, step.target)
        lines = [_back_from(store, step.path, row.id)] if row else []
    states = itertools.chain.from_iterable(itertools.zip_longest(*lines))
    keys = (state.stored for state in states if state and state.type == "file")
    return [key for key in dict.fromkeys(keys) if key and key != step.target.hash]


def _back_from(store: Store, path: str, moment: int) -> list[State]:
    states = [row.state for row in store.past.up_to(path, moment, MOST_VERSIONS)]
    sizes = itertools.accumulate(state.size for state in states[1:])
    return states[: 1 + sum(size <= MOST_BYTES for size in sizes)]


def _contents(store: Store, keys: list[bytes]) -> Iterator[bytes]:
    for key in keys:
        with suppress(Damaged):
            yield store.blobs.get(key)
