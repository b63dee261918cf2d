"""Coding agents in JupyterLab, with a history that can undo whatever they do.

The public surface is the settings, definitions, routes, events and commands in the manual.
Of Python names, only `__version__` and `hub.HubAuthorizer` are public.
"""

from .core.version import __version__

__all__ = ["__version__"]


def _jupyter_server_extension_points() -> list[dict[str, object]]:
    from .app import JupyterAgents

    return [{"module": "jupyter_agents", "app": JupyterAgents}]


def _jupyter_labextension_paths() -> list[dict[str, str]]:
    return [{"src": "labextension", "dest": "jupyter-agents"}]
