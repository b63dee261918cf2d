"""The definitions that need no file, and how to install the programs that they name."""

import os

from .definitions import Definition

COMMAND = "command"  # A session of this definition may bring a command of its own.

INSTALL = {
    "aider": "uv tool install aider-chat",
    "copilot": "npm install -g @github/copilot",
    "gemini": "npm install -g @google/gemini-cli",
    "goose": "brew install block-goose-cli",
    "opencode": "npm install -g opencode-ai",
}


def _terminal(title: str, program: str) -> Definition:
    return Definition("terminal", f"{title} (terminal)", [program])


BUILT_IN = {
    "codex": Definition("codex", "Codex"),
    "claude": Definition("claude", "Claude Code"),
    "opencode": Definition("acp", "OpenCode", ["opencode", "acp"]),
    "gemini": Definition("acp", "Gemini CLI", ["gemini", "--acp"]),
    "goose": Definition("acp", "Goose", ["goose", "acp"]),
    "copilot": Definition("acp", "Copilot CLI", ["copilot", "--acp"]),
    "codex-terminal": _terminal("Codex", "codex"),
    "claude-terminal": _terminal("Claude Code", "claude"),
    "opencode-terminal": _terminal("OpenCode", "opencode"),
    "gemini-terminal": _terminal("Gemini CLI", "gemini"),
    "goose-terminal": _terminal("Goose", "goose"),
    "copilot-terminal": _terminal("Copilot CLI", "copilot"),
    "aider": Definition("terminal", "Aider", ["aider"]),
    COMMAND: Definition("terminal", "Command", [os.environ.get("SHELL") or "sh"]),
}
