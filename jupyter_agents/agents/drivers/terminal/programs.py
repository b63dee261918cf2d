"""How each known program is told a definition's settings, and asked to report on its turns.

Whatever may be a credential goes in a variable, because arguments show in `ps`.
"""

import json
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ... import variables
from ...credentials.program import user_home
from ...environments import home
from ...launch import Launch
from ...mcp_servers import own_tools
from ...terminal.hooks import Hooks, News
from ..startup import claude, codex, gemini, opencode, providers

Started = tuple[list[str], dict[str, str]]  # more arguments, and all the variables
ESCAPE, CTRL_C = b"\x1b", b"\x03"


class Known(NamedTuple):
    title: str
    start: Callable[[Launch, Hooks], Started]
    interrupt: bytes = ESCAPE
    reports: bool = False  # The program's hooks report on turns, and name the conversation.
    # Otherwise we name it. These arguments begin the conversation of that name, or resume it.
    named: Callable[[Launch, str], list[str]] | None = None
    takes_mcp: bool = False
    takes_notes: bool = False  # The program's hooks add our notes to a prompt.


def _option(name: str, value: str | None) -> list[str]:
    return [f"--{name}={value}"] if value else []


def _model(launch: Launch) -> str | None:
    return launch.settings.model or launch.definition.model


def _codex(launch: Launch, hooks: Hooks) -> Started:
    definition, env = launch.definition, providers.codex_environment(launch)
    approval, sandbox = {
        "read-only": ("never", "read-only"),
        "ask": ("on-request", "read-only"),
        "edit": ("on-request", "workspace-write"),
        "auto": ("never", "danger-full-access"),
    }[launch.settings.permissions]
    config = codex.flags(launch) | {
        "approval_policy": approval,
        "sandbox_mode": sandbox,
        "model": _model(launch),
        "model_reasoning_effort": launch.settings.effort,
        "developer_instructions": codex.instructions(launch),
        "notify": hooks.command("done"),
        "tui.notifications": ["approval-requested", "plan-mode-prompt", "user-input-requested"],
        "tui.notification_method": "osc9",
        "tui.notification_condition": "always",
    }
    servers = codex.mcp_servers(definition)
    for number, server in enumerate(servers.values()):
        secret = server.pop("http_headers", None) or server.pop("env", {})
        names = {key: f"JUPYTER_AGENTS_MCP_{number}_{n}" for n, key in enumerate(secret)}
        env |= {names[key]: value for key, value in secret.items()}
        if "url" in server:
            server["env_http_headers"] = names
        elif names:  # Codex passes variables on only under their own names, so a shell renames.
            renames = [f'export {shlex.quote(key)}="${name}"' for key, name in names.items()]
            script = "; ".join([*renames, 'exec "$0" "$@"'])
            server["args"] = ["-c", script, server["command"], *server["args"]]
            server |= {"command": "/bin/sh", "env_vars": list(names.values())}
    config |= {f"mcp_servers.{name}": server for name, server in servers.items()}
    arguments = codex.arguments(config)
    if launch.outbox and sandbox == "workspace-write":
        arguments.append(f"--add-dir={launch.outbox}")
    if launch.conversation:
        arguments = ["fork" if launch.fork else "resume", launch.conversation, *arguments]
    return [*arguments, "--no-daemon"], env  # Codex's daemon would outlive the session.


def _claude(launch: Launch, hooks: Hooks) -> Started:
    def run(news: News, tools: str = "") -> list[dict[str, Any]]:
        hook = {"type": "command", "command": shlex.join(hooks.command(news))}
        return [{"matcher": tools, "hooks": [hook]}]

    reports = {
        "UserPromptSubmit": run("working"),
        "PermissionRequest": run("asking"),
        "PostToolUse": run("edited", "Edit|Write|NotebookEdit"),
        "Stop": run("done"),
        "StopFailure": run("done"),
    }
    permissions = launch.settings.permissions
    mode = "dontAsk" if permissions == "read-only" else claude.MODES[permissions]
    arguments = [
        f"--settings={json.dumps({'hooks': reports})}",
        f"--permission-mode={mode}",
        f"--allowedTools=mcp__{own_tools.SERVER}",  # That server does its own asking.
        *_option("model", _model(launch)),
        *_option("effort", launch.settings.effort),
        *claude.common_arguments(launch),
    ]
    env = claude.environment(launch)
    del env["CLAUDE_CODE_ENTRYPOINT"]
    # Claude Code would ask whether to use a key, but takes a token as given.
    if launch.definition.provider and "ANTHROPIC_API_KEY" in env:
        env["ANTHROPIC_AUTH_TOKEN"] = env.pop("ANTHROPIC_API_KEY")
    return arguments, env


def _opencode(launch: Launch, hooks: Hooks) -> Started:
    config: dict[str, Any] = {"mcp": opencode.mcp_servers(launch.definition)}
    if instructions := launch.definition.instructions:
        config["instructions"] = [hooks.file("instructions.md", instructions)]
    plugin = Path(__file__).with_name("opencode.js")
    env = opencode.environment(launch, launch.settings.permissions, plugin, config)
    env["JUPYTER_AGENTS_HOOKS"] = str(hooks.pipe)
    forking = ["--fork"] if launch.conversation and launch.fork else []
    return [*_option("session", launch.conversation), *forking], env


def _aider(launch: Launch, hooks: Hooks) -> Started:
    definition, model = launch.definition, _model(launch)
    if model and definition.provider and not model.startswith("openai/"):
        model = f"openai/{model}"
    arguments = [
        "--no-auto-commits",  # Undo changes files, and would leave its commits behind.
        "--notifications",
        f"--notifications-command={shlex.join([*hooks.command('done'), '{}'])}",
        *_option("model", model),
        *{"read-only": ["--dry-run"], "auto": ["--yes-always"]}.get(
            launch.settings.permissions, []
        ),
    ]
    if definition.instructions:
        arguments += _option("read", hooks.file("instructions.md", definition.instructions))
    return arguments, variables.with_provider(definition, launch.env)


def _aider_named(launch: Launch, name: str) -> list[str]:
    """Left to itself, Aider keeps one history for all who work in a repository."""
    folder = home.HOME if launch.place.isolated else user_home(launch.env)
    file = folder / ".aider" / "jupyter-agents" / f"{name}.md"
    restore = "--restore-chat-history" if launch.conversation else "--no-restore-chat-history"
    return [f"--chat-history-file={file}", restore]


def _gemini(launch: Launch, hooks: Hooks) -> Started:
    modes = {"read-only": "plan", "ask": "default", "edit": "auto_edit", "auto": "yolo"}
    arguments = [
        f"--approval-mode={modes[launch.settings.permissions]}",
        *_option("model", _model(launch)),
    ]
    return arguments, launch.env | gemini.trust(launch)


def _gemini_named(launch: Launch, name: str) -> list[str]:
    return _option("resume" if launch.conversation else "session-id", name)


def _goose(launch: Launch, hooks: Hooks) -> Started:
    modes = {"read-only": "chat", "ask": "approve", "edit": "smart_approve", "auto": "auto"}
    env = {**launch.env, "GOOSE_MODE": modes[launch.settings.permissions]}
    if model := _model(launch):
        env["GOOSE_MODEL"] = model
    return ["session"], env


def _goose_named(launch: Launch, name: str) -> list[str]:
    return [f"--name={name}", *(["--resume"] if launch.conversation else [])]


def _copilot(launch: Launch, hooks: Hooks) -> Started:
    arguments = {
        "read-only": ["--deny-tool=write", "--deny-tool=shell"],
        "ask": [],
        "edit": ["--allow-tool=write"],
        "auto": ["--allow-all"],  # `--allow-all-tools` still asks about paths and URLs.
    }[launch.settings.permissions]
    return [*arguments, *_option("model", _model(launch))], launch.env


def _copilot_named(launch: Launch, name: str) -> list[str]:
    return _option("session-id", name)


_KNOWN = {
    "codex": Known("Codex", _codex, reports=True, takes_mcp=True),
    "claude": Known("Claude Code", _claude, reports=True, takes_mcp=True, takes_notes=True),
    "opencode": Known(
        "OpenCode", _opencode, ESCAPE + ESCAPE, reports=True, takes_mcp=True, takes_notes=True
    ),
    "aider": Known("Aider", _aider, CTRL_C, named=_aider_named),
    "gemini": Known("Gemini CLI", _gemini, named=_gemini_named),
    "goose": Known("Goose", _goose, CTRL_C, named=_goose_named),
    "copilot": Known("Copilot CLI", _copilot, named=_copilot_named),
}


def is_known(program: str) -> bool:
    return Path(program).name in _KNOWN


def find(launch: Launch) -> Known | None:
    """A command that has arguments of its own runs just as it was written."""
    program, *arguments = launch.command
    return None if arguments else _KNOWN.get(Path(program).name)
