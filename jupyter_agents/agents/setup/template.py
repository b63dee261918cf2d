"""The commented file that a new definition, or a copy of a built-in one, starts from."""

import json

from ..definitions import Definition

_TEXT = """\
# An agent: which program, on which model, told what.
# A line that starts with # is ignored. Remove the # to use it.

title = {title}

# codex, claude, acp or terminal
driver = {driver}

# The program. acp and terminal need it; otherwise it replaces the bundled one.
{command}

# Added to the agent's own instructions.
# instructions = "Explain each change, and keep it small."

# Without these, the program chooses.
{model}
# effort = "high"

# read-only, ask, edit (edits freely, asks for the rest) or auto (never asks)
# permissions = "edit"

# project, sandbox, container, or another from the New Agent Session dialog
# environment = "project"

# Without the guard, sudo and debuggers run, but Undo covers less.
# guard = true

# Prompts to offer in an empty session.
# suggestions = ["Review my latest changes."]

# Keep the keys above this line: a key belongs to the nearest [table] above it.

# Use one [provider] at most. With none, the agent uses your own sign-in.
# A gateway or a local server. Add its key under Agent Accounts, or name a variable that holds it.
{provider}
# api_key_env = "COURSE_KEY"

# Amazon Bedrock, for codex and claude.
# [provider]
# service = "bedrock"
# region = "us-east-1"
# profile = "default"

# Google Vertex AI, for codex and claude.
# [provider]
# service = "vertex"
# project = "my-project"
# region = "global"

# More environment variables.
{env}

# An MCP server that runs as a program.
# [mcp_servers.papers]
# command = ["papers-mcp", "--stdio"]
# env = {{ PAPERS_FOLDER = "/data/papers" }}

# An MCP server at an address.
# [mcp_servers.tickets]
# url = "https://example.org/mcp"
# headers = {{ Authorization = "Bearer the-token" }}
"""


def render(definition: Definition) -> str:
    """Of `definition`, only the title, driver, command, model, address and variables."""
    command, env = '# command = ["opencode", "acp"]', '# [env]\n# NAME = "value"'
    if definition.command:
        command = f"command = {_toml(definition.command)}"
    if definition.env:
        env = "\n".join(["[env]", *(f"{k} = {_toml(v)}" for k, v in definition.env.items())])
    model = f"model = {_toml(definition.model)}" if definition.model else '# model = "its-name"'
    provider = '# [provider]\n# base_url = "http://127.0.0.1:8000/v1"'
    if definition.provider and definition.provider.base_url:
        provider = f"[provider]\nbase_url = {_toml(definition.provider.base_url)}"
    named = {"title": _toml(definition.title), "driver": _toml(definition.driver)}
    return _TEXT.format(**named, command=command, model=model, provider=provider, env=env)


def _toml(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)
