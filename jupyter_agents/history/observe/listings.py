"""Remembers what each folder held, so that a scan need not list one that has not changed."""

import os
from contextlib import suppress

import psutil

from ...core import disk

# These stamp a folder whenever an entry comes or goes. Network and FUSE file systems may not.
_FAITHFUL = {"apfs", "btrfs", "ext3", "ext4", "overlay", "tmpfs", "xfs", "zfs"}


class Listings:
    def __init__(self) -> None:
        self._known: dict[str, tuple[int, list[str]]] = {}
        self._devices = set[int]()
        with suppress(OSError):
            # Where mounts share a mount point, the last one hides the others.
            types = {mount.mountpoint: mount.fstype for mount in psutil.disk_partitions(all=True)}
            for place, fstype in types.items():
                if fstype in _FAITHFUL:
                    with suppress(OSError):
                        self._devices.add(os.stat(place).st_dev)

    def of(self, path: str, fd: int, status: os.stat_result) -> list[str]:
        signature, listed = self._known.get(path, (None, []))
        if signature != disk.signature(status):
            trusted = disk.trusted_signature(status)
            listed = os.listdir(fd)
            if trusted != disk.UNSURE and status.st_dev in self._devices:
                self._known[path] = trusted, listed
        return listed

    def forget(self, path: str) -> None:
        self._known.pop(path, None)
