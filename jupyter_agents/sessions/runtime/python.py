"""Which conda or virtual environment a session starts with when nobody has chosen one."""

import asyncio
import json
from pathlib import Path
from typing import NamedTuple

from ...agents.environments import kernels
from ...agents.events import Notice
from ...agents.trust.answers import TrustAnswers
from ...agents.trust.surveys import Survey

_TRUSTED_AS = "environment"  # in place of a program's name, among the answers about trust
_LARGEST_NOTEBOOK = 64 << 20


class Default(NamedTuple):
    name: str | None = None  # None is the server's own Python.
    offer: Notice | None = None  # of the folder's own environment, which is not trusted yet


def kernel_of(notebook: Path) -> str | None:
    """The kernel that a saved notebook names. This reads the disk."""
    try:
        if not notebook.is_file() or notebook.stat().st_size > _LARGEST_NOTEBOOK:
            return None
        return str(json.loads(notebook.read_bytes())["metadata"]["kernelspec"]["name"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None


async def default(trust: TrustAnswers, root: Path, cwd: Path, kernel: str | None) -> Default:
    """`kernel` is that of the notebook at hand. A person installed it, so it needs no trust."""
    if kernel:
        prefix = (await asyncio.to_thread(kernels.find)).get(name := kernels.NAMED + kernel.lower())
        return Default(name if prefix and not prefix.is_the_servers else None)
    for name, prefix in (await asyncio.to_thread(kernels.of_folder, root, cwd)).items():
        if prefix.is_the_servers:
            break
        if await trust.trusts(kernels.folder_of(prefix.path)):
            return Default(name)
        text = (
            f"This folder has an environment of its own, `{prefix.title}`. The agent has the "
            "server's Python until you choose that one, which runs its programs as you."
        )
        return Default(offer=Notice("info", text, offer="environment"))
    return Default()


async def remember_choice(trust: TrustAnswers, name: str) -> None:
    """To choose a folder's own environment is to trust it, for that folder's later sessions too."""
    if name.startswith(kernels.BY_PATH):
        folder = kernels.folder_of(Path(name.removeprefix(kernels.BY_PATH)))
        await trust.remember(_TRUSTED_AS, Survey(folder, []), True)
