"""Finds the file that a thread means by a path, and the name that the server has for it."""

import contextlib
import errno
import os
import stat

CWD = -100  # in place of a folder's descriptor
_MOST_LINKS = 40
_GONE = " (deleted)"
_SYSTEM = ("/proc/", "/sys/", "/dev/")
_ESCAPES = (("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\"))

# A real path, and what is there.
Place = tuple[str, os.stat_result | None]


class Shared(Exception):
    """A path goes through a link to shared data."""

    def __init__(self, link: Place, beyond: str) -> None:
        self.link, self.beyond = link, beyond


def identity(found: os.stat_result) -> tuple[int, int]:
    return found.st_dev, found.st_ino


def look(path: str, folder: int | None = None) -> os.stat_result | None:
    try:
        return os.lstat(path, dir_fd=folder)
    except OSError:
        return None


class View:
    """The file system as one thread sees it. A sandbox or a container has mounts of its own."""

    def __init__(self, thread: int, pid: int, shared: str | None = None) -> None:
        """`find` raises `Shared` at a link whose target starts with `shared`."""
        self._proc, self._pid, self._shared = f"/proc/{thread}", pid, shared
        self.native = os.readlink(f"{self._proc}/root") == "/" and os.readlink(
            f"{self._proc}/ns/mnt"
        ) == os.readlink("/proc/self/ns/mnt")
        self._mounts: dict[str, list[tuple[str, str]]] = {}

    def find(self, folder: int, name: str, follow: bool, in_root: bool = False) -> Place | None:
        """None for what the server does not have. With no name, it is the descriptor's own file.
        With `in_root`, the folder stands for the root. Raises OSError as the call would."""
        start = f"{self._proc}/cwd" if folder == CWD else f"{self._proc}/fd/{folder}"
        place = self._plain(start, name, follow) if self.native and not in_root else None
        if place is None:
            root = start if in_root else f"{self._proc}/root"
            handle, last = self._walk(root, start, name, follow)
            try:
                place = self._name(handle, last)
            finally:
                os.close(handle)
        if place and place[0].startswith(_SYSTEM) and not place[0].startswith("/dev/shm/"):
            return None
        return place

    def _plain(self, start: str, name: str, follow: bool) -> Place | None:
        """The short way, for the usual path with no link or `..` in it."""
        if name.startswith("/"):
            path, real = name, ""
        else:
            real = os.readlink(start)
            if real.endswith(_GONE) or not real.startswith("/"):
                return None
            path = f"{real}/{name.removeprefix('./')}" if name else real
        folder, _, last = path.rpartition("/")
        if last in ("", ".", ".."):
            return None
        if name and folder != real:
            try:
                handle = os.open(folder, os.O_PATH)
            except OSError:
                return None
            try:
                if _path_of(handle) != folder:
                    return None
            finally:
                os.close(handle)
        found = look(path)
        if path.startswith("//") or (follow and found and stat.S_ISLNK(found.st_mode)):
            return None
        return path, found

    def _walk(self, root: str, start: str, name: str, follow: bool) -> tuple[int, str]:
        """Go name by name, as the kernel would for the thread. Returns a descriptor, and the last
        name in that folder. There is no last name if the descriptor is the file itself."""
        parts, links = _parts(name), 0
        handle = os.open(root if name.startswith("/") else start, os.O_PATH)

        def enter(path: str) -> None:
            nonlocal handle
            outer, handle = handle, os.open(path, os.O_PATH, dir_fd=handle)
            os.close(outer)

        try:
            while parts:
                part = parts.pop()
                if part == "..":
                    if identity(os.fstat(handle)) != identity(os.stat(root)):
                        enter(part)
                    continue
                found = look(part, handle) if parts or follow else None
                if not found or not stat.S_ISLNK(found.st_mode):
                    if not parts:
                        return handle, part
                    enter(part)
                elif (links := links + 1) > _MOST_LINKS:
                    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
                elif not self._is_proc(found.st_dev):
                    target = os.readlink(part, dir_fd=handle)
                    shared = self._shared and target.startswith(self._shared)
                    if shared and (link := self._name(handle, part)):
                        raise Shared(link, "/".join(reversed(parts)))
                    parts += _parts(target)
                    if target.startswith("/"):
                        enter(root)
                elif part in ("self", "thread-self"):
                    enter(f"/proc/{self._pid}" if part == "self" else self._proc)
                else:
                    enter(part)  # Such a link leads to an open file, whatever its text says.
            return handle, ""
        except BaseException:
            os.close(handle)
            raise

    def _is_proc(self, device: int) -> bool:
        found = look(f"{self._proc}/root/proc")
        return found is not None and identity(found) == (device, 1)

    def _name(self, handle: int, last: str) -> Place | None:
        found = look(last, handle) if last else os.fstat(handle)
        if self.native and last:
            folder = _path_of(handle)
            gone = folder.endswith(_GONE) and not os.fstat(handle).st_nlink
            return None if gone else (f"{folder.rstrip('/')}/{last}", found)
        if found and last:  # A single file can be a mount too.
            file = os.open(last, os.O_PATH | os.O_NOFOLLOW, dir_fd=handle)
            try:
                path = self._translate(file, found)
            finally:
                os.close(file)
        else:
            path = self._translate(handle, found or os.fstat(handle))
            if path and last:
                path = f"{path.rstrip('/')}/{last}"
        return (path, found) if path else None

    def _translate(self, handle: int, found: os.stat_result) -> str | None:
        """The server's name for an open file or folder, unless the thread cannot change it."""
        seen, wanted = _path_of(handle), identity(found)
        if not seen.startswith("/") or os.fstatvfs(handle).f_flag & os.ST_RDONLY:
            return None
        if path := _real(seen, wanted):
            return path
        with open(f"/proc/self/fdinfo/{handle}", "rb", 0) as info:
            mount = info.read().partition(b"mnt_id:")[2].split()[0].decode()
        if mount not in self._mounts:
            self._mounts[mount] = self._sources(mount)
        for inner, outer in self._mounts[mount]:
            if _within(seen, inner) and (path := _real(outer + seen[len(inner) :], wanted)):
                return path
        return None

    def _sources(self, mount: str) -> list[tuple[str, str]]:
        """Where folders of one of the thread's mounts are for the thread, and for the server."""
        pairs = []
        if theirs := _mounts(self._proc).get(mount):
            device, top, point = theirs
            for our_device, our_top, our_point in _mounts("/proc/self").values():
                if our_device == device and _within(top, our_top):
                    pairs.append((point, our_point + top[len(our_top) :]))
                elif our_device == device and _within(our_top, top):
                    pairs.append((point + our_top[len(top) :], our_point))
        return pairs


def _parts(name: str) -> list[str]:
    """Last first."""
    return [part for part in reversed(name.split("/")) if part not in ("", ".")]


def _path_of(handle: int) -> str:
    return os.readlink(f"/proc/self/fd/{handle}")


def _within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _real(path: str, wanted: tuple[int, int]) -> str | None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        handle = os.open(path or "/", os.O_PATH | os.O_NOFOLLOW)
        try:
            if identity(os.fstat(handle)) == wanted:
                return _path_of(handle)
        finally:
            os.close(handle)
    return None


def _mounts(proc: str) -> dict[str, tuple[str, str, str]]:
    """By id: the device, the folder of it that is mounted, and where. The root is empty."""

    def plain(path: str) -> str:
        for escape, character in _ESCAPES:
            path = path.replace(escape, character)
        return path.rstrip("/")

    with open(f"{proc}/mountinfo", "rb") as lines:
        rows = [os.fsdecode(line).split(" ") for line in lines]
    return {row[0]: (row[2], plain(row[3]), plain(row[4])) for row in rows}
