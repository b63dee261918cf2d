"""Jupyter's `/files` route for private copies, which downloads and pictures in notebooks use."""

import os

from jupyter_server.base.handlers import AuthenticatedFileHandler
from tornado.web import HTTPError

from ..core import sharing
from ..live.mounts import TOP, Mounts

PATH = f"/files/((?:@|%40){TOP[1:]}/[0-9a-f]{{16}}/.*)"


class CopyFiles(AuthenticatedFileHandler):
    def initialize(self, mounts: Mounts) -> None:  # type: ignore[override]
        super().initialize(str(mounts.root))
        self._mounts = mounts

    def parse_url_path(self, url_path: str) -> str:
        """Tornado asks this once the caller is authorized, and then looks under `self.root`."""
        if not (found := self._mounts.find(url_path)):
            raise HTTPError(404)
        copy, path = found
        # Tornado follows no link out of its root, so shared data is served from the project.
        link, place = self._mounts.shared_link(url_path), f"{copy.root}/{path}"
        if link and (shared := sharing.shared_path(link, str(copy.folder))):
            return os.path.normpath(shared + place.removeprefix(link))
        self.root = str(copy.root)
        return path
