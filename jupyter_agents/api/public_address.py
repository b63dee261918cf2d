"""The address at which people reach this server, for links in what is sent to them."""

import os
from urllib.parse import urlsplit

from jupyter_server.serverapp import ServerApp


def public_address(server: ServerApp, public_url: str, on_hub: bool, origin: str | None) -> str:
    """It ends in `/`, and has no token. `origin` is where a person's browser reached the Hub."""
    if on_hub:
        hubs = (os.environ.get(f"JUPYTERHUB_{name}") for name in ("PUBLIC_URL", "HOST"))
        public_url = public_url or next(filter(None, hubs), origin) or ""
    parts = urlsplit(public_url or server.connection_url)
    path = parts.path.rstrip("/").removesuffix("/lab") if not on_hub else ""
    host = parts.netloc.rpartition("@")[2]
    return f"{parts.scheme}://{host}{path or server.base_url.rstrip('/')}/"
