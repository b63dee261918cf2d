"""People and roles on a JupyterHub. `jupyter_agents.hub.HubAuthorizer` is a public name."""

from .authorizer import HubAuthorizer

__all__ = ["HubAuthorizer"]
