"""The built-in definitions of Gemini CLI, Copilot CLI, Goose and Aider, on the scripted model."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.support.server import KEY, Server

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory, model):
    folder = tmp_path_factory.mktemp("others")
    (programs := folder / "bin").mkdir()
    for name, pattern in {
        "gemini": "node_modules/.bin/gemini",
        "copilot": "node_modules/.bin/copilot",
        "goose": "node_modules/@aaif/goose-binary-*/bin/goose",
        "aider": ".venv/bin/aider",
    }.items():
        found = next(HERE.glob(pattern), None)
        assert found, f"These tests need {name}: `make test-others` installs it."
        (programs / name).symlink_to(found)
    (programs / "node").symlink_to(shutil.which("node"))
    address = model.url.removesuffix("/v1")
    server = Server(folder, model)
    server.env |= {
        "PATH": f"{programs}{os.pathsep}{server.env['PATH']}",
        "GOOGLE_GEMINI_BASE_URL": address,
        "GEMINI_API_KEY": KEY,
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": model.url,
        "COPILOT_MODEL": "house-model",
        "GOOSE_PROVIDER": "openai",
        "GOOSE_MODEL": "house-model",
        "GOOSE_DISABLE_KEYRING": "1",
        "GOOSE_TELEMETRY_ENABLED": "false",
        "OPENAI_BASE_URL": model.url,
        "OPENAI_API_KEY": KEY,
        "AIDER_MODEL": "openai/house-model",
        "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    }
    for name in ("ANALYTICS", "CHECK_UPDATE", "SHOW_MODEL_WARNINGS", "SHOW_RELEASE_NOTES", "GIT"):
        server.env[f"AIDER_{name}"] = "false"
    quiet = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    (server.home / ".gemini").mkdir()
    (server.home / ".gemini/settings.json").write_text(json.dumps(quiet))
    (server.home / ".copilot").mkdir()
    trusted = {"trustedFolders": [str(server.root)]}  # Its terminal would ask.
    (server.home / ".copilot/config.json").write_text(json.dumps(trusted))
    yield server.start()
    server.stop()
