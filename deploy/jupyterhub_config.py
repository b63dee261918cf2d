"""A Hub to try on one machine, on which sample_course.py builds `make hub`. See docs/hub.md.

It listens on loopback and makes no system users: every server runs as you, so its accounts are
not isolated from each other. For real people, keep roles.py and use a real spawner and sign-in.

HUB_FOLDER is where it keeps everything (default: .hub), and HUB_PORT its port (default: 8000).
"""

import os
import secrets
import sys
from pathlib import Path

from jupyterhub.proxy import ConfigurableHTTPProxy
from jupyterhub.spawner import SimpleLocalProcessSpawner
from jupyterhub.utils import random_port

c = get_config()  # noqa: F821
here = Path(__file__).resolve().parent
folder = Path(os.environ.get("HUB_FOLDER", ".hub")).resolve()
folder.mkdir(mode=0o700, parents=True, exist_ok=True)


class Spawner(SimpleLocalProcessSpawner):
    def start(self):
        Path(self.format_string(self.notebook_dir)).mkdir(parents=True, exist_ok=True)
        return super().start()


class Proxy(ConfigurableHTTPProxy):
    """The proxy counts any traffic as activity, so a forgotten tab would never be culled."""

    async def get_all_routes(self, *args, **kwargs):
        routes = await super().get_all_routes(*args, **kwargs)
        for route in routes.values():
            route["data"].pop("last_activity", None)
        return routes


c.JupyterHub.bind_url = f"http://127.0.0.1:{os.environ.get('HUB_PORT', '8000')}/"
c.JupyterHub.hub_bind_url = f"http://127.0.0.1:{random_port()}"
c.JupyterHub.db_url = f"sqlite:///{folder}/jupyterhub.sqlite"
c.JupyterHub.cookie_secret_file = str(folder / "cookie_secret")
c.JupyterHub.proxy_class = Proxy
c.ConfigurableHTTPProxy.command = [str(here / "node_modules/.bin/configurable-http-proxy")]
c.ConfigurableHTTPProxy.api_url = f"http://127.0.0.1:{random_port()}"
c.ConfigurableHTTPProxy.pid_file = str(folder / "proxy.pid")

# History is kept in each home, which is outside the project.
c.JupyterHub.spawner_class = Spawner
c.JupyterHub.allow_named_servers = True
c.Spawner.home_dir_template = f"{folder}/users/{{username}}/home"
c.Spawner.notebook_dir = f"{folder}/users/{{username}}/project"
c.Spawner.cmd = [str(Path(sys.executable).with_name("jupyterhub-singleuser"))]
c.Spawner.args = ["--allow-root"] if os.geteuid() == 0 else []
c.Spawner.env_keep.append("JUPYTER_AGENTS_POLICY")

# Signing in gives a shell as you, and other people on this machine can reach its loopback.
password = folder / "password"
if not password.exists():
    password.write_text(secrets.token_urlsafe(12))
c.JupyterHub.authenticator_class = "shared-password"
c.SharedPasswordAuthenticator.user_password = password.read_text().strip()

# `lab` is a collaboration account: a server that belongs to a group.
c.Authenticator.allowed_users = {"owner", "editor", "viewer", "student", "instructor", "lab"}
c.JupyterHub.load_groups = {
    "editors": {"users": ["editor"]},
    "viewers": {"users": ["viewer"]},
}
c.JupyterHub.load_roles = [
    {
        "name": "lab-viewer",
        "groups": ["viewers"],
        "scopes": ["access:servers!user=lab"],
    },
    {
        "name": "lab-editor",
        "groups": ["editors"],
        "scopes": ["access:servers!user=lab", "servers!user=lab", "custom:agents:edit!user=lab"],
    },
    {
        "name": "instructor",
        "users": ["instructor"],
        "scopes": [
            "admin-ui",
            "list:users",
            "read:groups",
            "admin:servers",
            "access:servers",
            "custom:agents:admin",
        ],
    },
    {
        "name": "idle-culler",
        "services": ["idle-culler"],
        "scopes": ["list:users", "read:users:activity", "read:servers", "delete:servers"],
    },
]
c.JupyterHub.services = [
    {
        "name": "idle-culler",
        "command": [sys.executable, "-m", "jupyterhub_idle_culler", "--timeout=3600"],
    }
]

os.environ.setdefault("WAKE_URL", f"http://127.0.0.1:{random_port()}")
os.environ.setdefault("WAKE_FILE", str(folder / "agents-wake.json"))
load_subconfig(str(here / "wake.py"))  # noqa: F821
load_subconfig(str(here / "roles.py"))  # noqa: F821
