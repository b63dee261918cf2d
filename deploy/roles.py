"""JupyterHub settings for viewers, editors and admins, and for sharing. See docs/hub.md.

Load it last from your own configuration: `load_subconfig("/path/to/roles.py")`. It adds to what is
set, and needs nothing installed beside the Hub.
"""

from jupyterhub import apihandlers, scopes
from tornado import web

c = get_config()  # noqa: F821


class Editor(apihandlers.base.APIHandler):
    """Tells a server whether a guest who is away may still edit there, for their schedules."""

    def get(self):
        server, user = self.get_argument("server"), self.find_user(self.get_argument("user"))

        def holds(held, scope):
            return scopes.has_scope(f"{scope}!server={server}", held, db=self.db)

        if "/" not in server or not holds(self.parsed_scopes, "read:shares"):
            raise web.HTTPError(403)
        held = scopes.get_scopes_for(user)
        edits = holds(held, "custom:agents:edit") or bool(user and user.admin)
        self.write({"editor": edits and holds(held, "access:servers")})


apihandlers.default_handlers.append(("/api/agents/editor", Editor))

c.JupyterHub.custom_scopes.update(
    {
        "custom:agents:edit": {"description": "Prompt agents, change files and run code"},
        "custom:agents:admin": {
            "description": "Also delete other people's sessions and purge history",
            "subscopes": ["custom:agents:edit"],
        },
    }
)

# Whoever has access to a server and neither scope is a viewer there.
c.Spawner.args.append("--ServerApp.authorizer_class=jupyter_agents.hub.HubAuthorizer")

# A browser's token gets those of these scopes that its person holds.
c.Spawner.oauth_client_allowed_scopes.extend(
    [
        "custom:agents:edit!server",
        "custom:agents:admin!server",
        "shares!server",
        "read:users:name",
    ]
)

# The Hub's usual two, and reading the server's shares, which say who of its guests may edit.
c.Spawner.server_token_scopes = [
    "users:activity!user",
    "access:servers!server",
    "read:shares!server",
]

# Everyone may share their own servers, with people whom they name. For a Hub with no
# sharing, such as during an exam, leave only "self".
c.JupyterHub.load_roles.append(
    {
        "name": "user",
        "scopes": [
            "self",
            "shares!user",
            "custom:agents:edit!user",
            "read:users:name",
        ],
    }
)
