"""JupyterHub settings that start a stopped server when a prompt is due. See docs/schedules.md.

Copy it and wake_service.py beside your own configuration, and add
`load_subconfig("/path/to/wake.py")` there. It needs nothing installed beside the Hub.

WAKE_URL is where the service listens (default: http://127.0.0.1:10102). Where servers run on other
machines, set WAKE_CONNECT_URL to the Hub's public address followed by `/services/agents-wake/`.
WAKE_FILE is where it keeps the times (default: agents-wake.json, in the Hub's working folder).
"""

import os
import sys
from pathlib import Path

from jupyterhub.scopes import scope_definitions

c = get_config()  # noqa: F821
url = os.environ.get("WAKE_URL", "http://127.0.0.1:10102")

c.JupyterHub.services.append(
    {
        "name": "agents-wake",
        "url": url,
        "display": False,
        "command": [sys.executable, str(Path(__file__).resolve().with_name("wake_service.py"))],
        "environment": {"WAKE_FILE": os.environ.get("WAKE_FILE", "agents-wake.json")},
    }
)
# The service cannot enter servers. Before JupyterHub 6, whoever may start them may stop them too.
start = "start:servers" if "start:servers" in scope_definitions else "servers"
c.JupyterHub.load_roles.append(
    {
        "name": "agents-wake",
        "services": ["agents-wake"],
        "scopes": ["read:servers", "read:roles:users", start],
    }
)
c.Spawner.environment.update({"JUPYTER_AGENTS_WAKE_URL": os.environ.get("WAKE_CONNECT_URL", url)})
