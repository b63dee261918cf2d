"""A task never has more permission or less isolation than its parent."""

from msgspec.structs import replace

from ..agents import environments
from ..agents.catalog import Catalog
from ..agents.definitions import Definition, Permissions
from ..agents.launch import Settings
from ..agents.policy import MODES
from ..core.errors import Forbidden
from .records import SessionRecord, Walls


def exceeds(mode: Permissions, limit: Permissions) -> bool:
    return MODES.index(mode) > MODES.index(limit)


def least(*modes: Permissions) -> Permissions:
    return min(modes, key=MODES.index)


def settings_for(
    agent: str, definition: Definition, parent: SessionRecord, delegated: bool = False
) -> Settings:
    """The parent's own agent works as the parent is set. Another has its definition's model.

    Only what is `delegated` by a scheduled run's agent has that run's permissions.
    """
    settings = parent.settings if delegated else parent.own_settings
    limit = settings.permissions
    if definition.driver == "terminal" and limit != "auto":
        raise Forbidden(
            f"{definition.title} runs in a terminal, where this session's permissions cannot be "
            "enforced. Only a session that is set to “Never ask” can give it a task."
        )
    if agent == parent.agent:
        return replace(settings, planning=False)
    return Settings(None, definition.effort, least(definition.permissions, limit))


def environment_for(agent: str, definition: Definition, parent: SessionRecord) -> str:
    """A task's environment is fixed at its start, so that no edit of the definition loosens it."""
    own = definition.environment
    keeps_own = agent != parent.agent and own != "project"
    return own if keeps_own and not environments.is_isolated(parent.runs_in) else parent.runs_in


def walls_of(parent: SessionRecord, catalog: Catalog) -> Walls | None:
    """This reads the disk."""
    if parent.task and parent.task.walls:
        return parent.task.walls
    if not environments.is_isolated(parent.runs_in):
        return None
    definition = catalog.get(parent.agent)
    return Walls(definition.isolation, definition.container)


def confined(definition: Definition, record: SessionRecord) -> Definition:
    """A definition's own `auto` also lets its MCP servers' tools through unasked."""
    if record.task is None:
        return definition
    if walls := record.task.walls:
        definition = replace(definition, isolation=walls.isolation, container=walls.container)
    return replace(
        definition, permissions=least(definition.permissions, record.settings.permissions)
    )


def lowered(settings: Settings, limit: Permissions) -> Settings:
    return replace(settings, permissions=least(settings.permissions, limit))
