"""Brings up to date a copy that the first release made: its files alone, with no history."""

from datetime import datetime

from msgspec.structs import replace

from ...core import names
from ...history import COPY_FORMAT, Copy, Manifest, States, is_litter

_REFS = ("HEAD", "packed-refs", "refs")


def move_files(copy: Copy, cwd: str) -> None:
    """They stood for the session's folder. After a kill, this can be done again."""
    if (old := copy.folder / "files").is_dir():
        (new := copy.root / cwd).parent.mkdir(parents=True, exist_ok=True)
        old.rename(new)


def manifest(copy: Copy, old: Manifest, cwd: str, recorded: States) -> Manifest:
    """`recorded` is what the copy's new history has found."""
    # Nothing was copied later than this, so a newer file in an environment is the agent's.
    held = copy.holdings(recorded, until=datetime.fromisoformat(old.made).timestamp())
    base = _converted(old.base, cwd)
    left_out = {path for path, state in held.items() if state.gap in ("excluded", "environment")}
    base = {
        path: state for path, state in base.items() if left_out.isdisjoint(names.ancestors(path))
    }
    base |= {path: held[path] for path in left_out & base.keys()}
    base |= {path: held[path] for path in (cwd, *names.ancestors(cwd)) if path in held}
    new = Manifest(COPY_FORMAT, old.made, old.head, base, of=cwd)
    new.applied = [(restore, _converted(states, cwd)) for restore, states in old.applied]
    new.branches = [(name, _converted(states, cwd)) for name, states in old.branches]
    for path, state in held.items():  # Format 1 had a hash of every file, however large.
        large = state.type == "file" and state.lacking and path not in left_out
        if large and (hashed := copy.hashed(path, state)):
            new.stand_ins[path] = state, hashed
    return new


def _converted(states: States, cwd: str) -> States:
    """With the project's paths, and of a repository only the files that hold its refs."""
    found: States = {}
    for path, state in states.items():
        parts = path.split("/")
        if ".git" in parts and (parts[-1] != ".git" or state.type == "folder"):
            inside = parts[parts.index(".git") + 1 :]
            if inside and inside[0] in _REFS and state.type != "folder":
                found[names.join(cwd, path)] = replace(state, mode=0)
        elif not any(map(is_litter, parts)):
            found[names.join(cwd, path)] = state
    return found
