"""The versions of a Python environment's packages, read from its files. Nothing in it is run."""

import functools
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from . import disk

_SITES = (
    "lib/python3*/site-packages",
    "local/lib/python3*/dist-packages",
    "lib/python3/*-packages",
)
_LISTING = re.compile(r"([^-]+)-([^-]+?)(?:-py[\d.]+)?\.(?:dist|egg)-info")
_LONGEST = 4 << 20


def versions(prefix: Path, modules: Iterable[str]) -> dict[str, str]:
    """By package, for those of the environment at `prefix` that provide these modules."""
    wanted, found = {module.partition(".")[0] for module in modules}, {}
    for site in _sites(prefix) if wanted else ():
        with suppress(OSError):
            provided = _provided(site, os.stat(site).st_mtime_ns)
            for module in wanted & provided.keys():
                found.update(provided[module])
            wanted -= provided.keys()
    return found


def python_version(prefix: Path) -> str | None:
    if found := re.search(
        r"(?m)^version(?:_info)? *= *(\d+\.\d+(\.\d+)?)", _text(prefix / "pyvenv.cfg")
    ):
        return found[1]
    for file in prefix.glob("conda-meta/python-[0-9]*.json"):
        return file.name.split("-")[1]
    folders = [folder.name.removeprefix("python") for folder in prefix.glob("lib/python3.*")]
    return folders[0] if len(folders) == 1 else None


def _sites(prefix: Path) -> list[Path]:
    """In the order in which Python looks."""
    sites = [site for pattern in _SITES for site in sorted(prefix.glob(pattern))]
    if not (prefix / "pyvenv.cfg").exists() and (version := python_version(prefix)):
        minor = ".".join(version.split(".")[:2])
        sites.insert(0, Path.home() / f".local/lib/python{minor}/site-packages")
    return sites


@functools.lru_cache(16)
def _provided(site: Path, _changed: int) -> dict[str, dict[str, str]]:
    """For each module at the top of the folder: its packages, with their versions."""
    found: dict[str, dict[str, str]] = {}
    for name in os.listdir(site):
        if listing := _LISTING.fullmatch(name):
            modules = _text(site / name / "top_level.txt").split() or re.findall(
                r"(?m)^(\w+)(?:/[^,\n]*)?\.(?:py|so),", _text(site / name / "RECORD")
            )
            for module in {*modules, listing[1].lower()}:
                found.setdefault(module, {})[listing[1].lower().replace("_", "-")] = listing[2]
    return found


def _text(file: Path) -> str:
    with suppress(OSError), disk.open_file(str(file)) as opened:
        return opened.read(_LONGEST).decode(errors="replace")
    return ""
