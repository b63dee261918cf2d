"""The folder from which kernels import `inside`, and which holds the sockets that this uses."""

import asyncio
import json
import shutil
import tempfile
from pathlib import Path

_PACKAGE = "_jupyter_agents_inside"
_CALL = """
import importlib, json, sys, types
sys.modules.setdefault({package!r}, types.ModuleType({package!r})).__path__ = [{folder!r}]
importlib.import_module({module!r}).{function}(*json.loads({arguments!r}))
"""


class InsideFolder:
    """It is this user's alone, and its path is short enough for a socket's."""

    def __init__(self) -> None:
        self._path: Path | None = None
        self._making = asyncio.Lock()

    async def open(self) -> Path:
        """Call before `code`. It is made anew if a cleaner has emptied the temporary folder."""
        async with self._making:
            if not (self._path and (self._path / "hooks.py").exists()):
                self.close()
                self._path = await asyncio.to_thread(_make)
            return self._path

    def close(self) -> None:
        if self._path:
            shutil.rmtree(self._path, ignore_errors=True)

    def code(self, module: str, function: str, *arguments: object) -> str:
        """Python that calls a function of `inside` in a kernel."""
        return _CALL.format(
            package=_PACKAGE,
            folder=str(self._path),
            module=f"{_PACKAGE}.{module}",
            function=function,
            arguments=json.dumps(arguments),
        )


def _make() -> Path:
    from cloudpickle import cloudpickle

    parent = tempfile.gettempdir()
    folder = Path(tempfile.mkdtemp(prefix="agents-", dir=parent if len(parent) < 64 else "/tmp"))
    for file in (*Path(__file__).with_name("inside").glob("*.py"), Path(cloudpickle.__file__)):
        shutil.copyfile(file, folder / file.name)
    return folder
