"""Routes that take the project off this machine: a pack, and the backup."""

from ..core.errors import Conflict
from ..packs import packing
from ..packs.backup import BackupStatus
from .base import Handler, Nothing, route


class Pack(Handler, path="/pack"):
    @route("admin")
    async def post(self, body: packing.Order) -> packing.Receipt:
        """Pack the project with its history and sessions, once what is typed has been saved."""
        await self.sessions()
        assert self.service.stores
        await self.service.news.save_documents()
        return await packing.pack(self.service.stores, body)


class Backup(Handler, path="/backup"):
    @route("write", status=202)
    async def post(self, body: Nothing) -> BackupStatus:
        """Bring the backup up to date now. The project's status and its news tell how that goes."""
        await self.sessions()
        if (backup := self.service.backup) is None:
            raise Conflict("This project has no backup. Set `JupyterAgents.backup_url`.")
        await self.service.news.save_documents()
        backup.soon(thorough=True)
        return backup.status
