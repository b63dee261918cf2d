"""Sessions inside the test's own process, with no Jupyter server."""

import asyncio
import json
import sys

import pytest

from jupyter_agents.agents.catalog import Catalog
from jupyter_agents.agents.credentials.accounts import Accounts
from jupyter_agents.live.documents.manager import Documents
from jupyter_agents.sessions.course.enforcer import Enforcer
from jupyter_agents.sessions.manager import Sessions
from jupyter_agents.sessions.services import Services
from jupyter_agents.sessions.workspace.project import ProjectWorkspace
from tests.history.project import Project
from tests.support.server import FAKE_AGENT


@pytest.fixture
async def sessions(tmp_path):
    """With room for one runtime."""
    (tmp_path / "agents").mkdir()
    command = json.dumps([sys.executable, "-I", "-S", str(FAKE_AGENT)])
    (tmp_path / "agents/fake.toml").write_text(f"driver = 'acp'\ncommand = {command}")
    project = Project(tmp_path)
    await project.start()
    catalog, nothing_to_save = Catalog([tmp_path], ["fake"]), lambda **_: asyncio.sleep(0)
    workspace = ProjectWorkspace(project.root, project.history, nothing_to_save)
    parts = (workspace, Documents(project.root), catalog, Accounts(tmp_path), tmp_path)
    sessions = Sessions(Services(*parts, 0, 1, 0), Enforcer(), lambda _: None)
    await sessions.open(tmp_path / "sessions.db")
    yield sessions
    await sessions.close()
    await project.history.stop()
