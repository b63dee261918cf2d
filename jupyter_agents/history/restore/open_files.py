"""Which programs have a file open. They would not see a new file that was put in its place."""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress

from msgspec import Struct

_DELETED = " (deleted)"


class Holder(Struct, frozen=True):
    pid: int
    writes: bool
    deleted: bool  # The open file has lost this name.

    @property
    def name(self) -> str:
        import psutil

        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            program = f"{process.name()}, process {self.pid}"
            notebook = os.path.basename(process.environ().get("JPY_SESSION_NAME", ""))
            if any("ipykernel" in word or "IRkernel" in word for word in process.cmdline()):
                return (
                    f"The kernel of {notebook} ({program})" if notebook else f"A kernel ({program})"
                )
            return f"{process.name()} (process {self.pid})"
        return f"Process {self.pid}"


def holders(locations: Collection[str]) -> dict[str, list[Holder]]:
    """Among the processes that this user may look into, apart from our own."""
    found: dict[str, list[Holder]] = {}
    for location, holder in (_in_proc if sys.platform == "linux" else _by_psutil)(locations):
        if holder.pid != os.getpid():
            found.setdefault(location, []).append(holder)
    return found


def _in_proc(locations: Collection[str]) -> Iterator[tuple[str, Holder]]:
    """psutil passes over files that were deleted or replaced while they were open."""
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            for fd in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    target = os.readlink(link := f"/proc/{pid}/fd/{fd}")
                    if (location := target.removesuffix(_DELETED)) in locations:
                        writes = bool(os.lstat(link).st_mode & 0o200)
                        yield location, Holder(int(pid), writes, location != target)


def _by_psutil(locations: Collection[str]) -> Iterator[tuple[str, Holder]]:
    """Outside Linux, psutil does not tell readers from writers."""
    import psutil

    for process in psutil.process_iter(["open_files"]):
        for file in process.info["open_files"] or ():
            if file.path in locations:
                yield file.path, Holder(process.pid, True, False)
