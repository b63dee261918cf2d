"""The real agents' terminal interfaces and OpenCode's chat, preset to stay on this machine."""

import json
from pathlib import Path

OPENCODE = Path(__file__).parents[1] / "programs/node_modules/.bin/opencode"
_OPENCODE_OFF = ("MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE")


def define_programs(server):
    """Define `codex-terminal`, `claude-terminal`, `opencode-terminal` and `opencode`."""
    assert OPENCODE.exists(), "The tests need OpenCode: `make test` installs it."
    root = str(server.root)
    claude = {"hasCompletedOnboarding": True, "projects": {root: {"hasTrustDialogAccepted": True}}}
    (server.home / ".claude.json").write_text(json.dumps(claude))
    codex = server.home / ".codex/config.toml"
    if root not in (settings := codex.read_text()):
        codex.write_text(f'{settings}projects.{json.dumps(root)}.trust_level = "trusted"\n')
    # Without these, OpenCode fetches a package for plugins to import.
    opencode = server.home / ".config/opencode"
    (opencode / "node_modules").mkdir(parents=True, exist_ok=True)
    package = {"dependencies": {"@opencode-ai/plugin": "*"}}
    (opencode / "package.json").write_text(json.dumps(package))
    (opencode / "package-lock.json").write_text(json.dumps({"packages": {"": package}}))

    for program in ("codex", "claude", "opencode"):
        define(server, program)
    define(server, "opencode", "opencode", driver="acp", command=[str(OPENCODE), "acp"])


def define(server, program, name=None, **keys):
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in _OPENCODE_OFF}
    env["CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL"] = "1"  # It would try ssh.
    # Should a program still reach for the network, the scripted model refuses to be its proxy.
    env |= dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), server.model.url.removesuffix("/v1"))
    usual = {
        "driver": "terminal",
        "command": [str(OPENCODE) if program == "opencode" else program],
        "env": env | {"NO_PROXY": "127.0.0.1,localhost"},
    }
    return server.define(name or f"{program}-terminal", **usual | keys)
