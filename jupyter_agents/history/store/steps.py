"""One path's part in a restore. Steps are stored until they are done, so fields are only added."""

from msgspec import Struct

from .states import Stamp, State

Undone = tuple[int, str, str]  # an activity, a path and a part, which a step takes back


class Step(Struct):
    path: str
    current: State
    target: State
    undoes: list[Undone] = []
    merged: bool = False
    source: str | None = None  # moved from there, because we have no copy
    stamp: Stamp | None = None  # of the target, when it was last on the disk
    twin: str | None = None  # another name of the target, to link to
    in_place: bool = False  # The file has names that we cannot see, so it is not replaced.
    store_first: bool = False  # What is there is too large for history, but must not be lost.
