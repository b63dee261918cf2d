"""What people have answered about each folder, kept in one file of the project's state."""

import asyncio
from pathlib import Path

import msgspec
from msgspec import Struct

from ...core import stored
from ...core.errors import Unavailable
from .surveys import Survey

_FORMAT = 1


class Decision(Struct):
    fingerprint: str  # of what was shown. Empty once the answer is taken back.
    trusted: bool


class _File(Struct):
    format: int = _FORMAT
    programs: dict[str, dict[str, Decision]] = {}  # by the folder's path


class TrustAnswers:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._lock = asyncio.Lock()
        self.changed = asyncio.Event()  # It is set at the next answer, and then replaced.

    async def get(self, program: str, folder: Path) -> Decision | None:
        known = await asyncio.to_thread(self._read)
        return known.programs.get(program, {}).get(str(folder))

    async def trusts(self, folder: Path) -> bool:
        """Whether people have trusted this folder for some program, and refused it for none."""
        known = await asyncio.to_thread(self._read)
        given = [each[str(folder)] for each in known.programs.values() if str(folder) in each]
        return bool(given) and all(answer.trusted for answer in given)

    async def remember(self, program: str, survey: Survey, trusted: bool) -> None:
        await self._put(program, survey.folder, Decision(survey.fingerprint, trusted))

    async def take_back(self, program: str, folder: Path) -> None:
        """The next launch asks, even if the program itself trusts the folder."""
        await self._put(program, folder, Decision("", False))

    async def _put(self, program: str, folder: Path, answer: Decision) -> None:
        def write() -> None:
            known = self._read()
            known.programs.setdefault(program, {})[str(folder)] = answer
            stored.write(self._file, msgspec.json.encode(known))

        async with self._lock:
            try:
                await asyncio.to_thread(write)
            except OSError as error:
                raise Unavailable(f"{self._file} cannot be written: {error.strerror}.") from None
        changed, self.changed = self.changed, asyncio.Event()
        changed.set()

    def _read(self) -> _File:
        try:
            return stored.read(self._file, _File, _FORMAT)
        except (FileNotFoundError, msgspec.DecodeError):  # People are asked again.
            return _File()
