"""What the agents that we know need at their start, and what they leave unsaid in the protocol."""

import json
import re
import secrets
from collections.abc import Callable
from pathlib import Path

from ... import patches, variables
from ...events import Tool
from ...launch import Launch
from ...mcp_servers import own_tools
from ...processes.json_lines import Json
from ..startup import gemini, opencode
from .protocol import CallUpdate

Namer = Callable[[str], str]  # gives a path as events name it


class Program:
    """Any agent. One that we know says only how it differs."""

    title: str | None = None
    # The program's own "always" would outlast a change of mode, or beat a person's deny rules.
    keeps_always = True
    asks_about_reads = False

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.model = launch.definition.model  # as the program's picker names it
        self.given: set[str] = set()  # MCP servers that `start` has handed over

    def start(self) -> tuple[list[str], dict[str, str]]:
        """More arguments, and all the variables."""
        return [], variables.with_provider(self.launch.definition, self.launch.env)

    def refusal(self, has_command: bool) -> str | None:
        """Why the program would drop, without a word, an MCP server that the protocol brings."""
        return None

    def calls_us(self, update: CallUpdate) -> bool:
        """Whether a new call is for our own MCP server. Nothing that a model words may decide."""
        return update.kind in (None, "other") and own_tools.is_call(update.title or "")

    def complete(self, tool: Tool, update: CallUpdate, path: Namer) -> None:
        """Add to a call what the program says of it in its own way."""

    def answering_model(self, picked: str | None, meta: Json) -> object:
        """From the picker's value, and the `_meta` that ended the turn."""
        return None if picked in ("auto", "default") else picked


class OpenCode(Program):
    title, keeps_always = "OpenCode", False

    def start(self) -> tuple[list[str], dict[str, str]]:
        self.model = opencode.model(self.launch, self.model)
        plugin = Path(__file__).with_name("opencode_subagents.js")
        # OpenCode must ask about everything, so that the session's permission mode can decide.
        env = opencode.environment(self.launch, "ask", plugin, {})
        # It serves its whole API on loopback, by default to anyone on the machine.
        return [], {"OPENCODE_SERVER_PASSWORD": secrets.token_urlsafe(), **env}

    def complete(self, tool: Tool, update: CallUpdate, path: Namer) -> None:
        given, meta = _table(update.raw_input), update.meta
        if update.kind == "think" and "subagent_type" in given:
            _as_subagent(tool, given)
        if tool.kind == "agent" and tool.output:
            tool.output = re.sub(r"</?task(_result|_error| id=[^>]*)?>", "", tool.output).strip()
        tool.parent = meta.get("parent", tool.parent)
        if diffs := _table(meta.get("diffs")):
            tool.patches = [
                patches.from_diff(path(file), "".join(str(diff).partition("\n@@")[1:])[1:])
                for file, diff in diffs.items()
            ]

    def answering_model(self, picked: str | None, meta: Json) -> object:
        return picked and opencode.plain_model(picked)


class Gemini(Program):
    title, keeps_always = "Gemini CLI", False

    def start(self) -> tuple[list[str], dict[str, str]]:
        return [], super().start()[1] | gemini.trust(self.launch)

    def refusal(self, has_command: bool) -> str | None:
        refused = self.launch.trust == "refused"
        return (
            "Gemini CLI takes no MCP server in a folder that is not trusted." if refused else None
        )

    def calls_us(self, update: CallUpdate) -> bool:
        """A call's title leaves out the server, but its id begins with the tool's whole name."""
        by_id = update.kind == "other" and update.tool_call_id.startswith(
            f"mcp_{own_tools.SERVER}_"
        )
        return by_id or super().calls_us(update)

    def complete(self, tool: Tool, update: CallUpdate, path: Namer) -> None:
        if update.kind == "execute" and update.title:
            tool.command = tool.command or update.title

    def answering_model(self, picked: str | None, meta: Json) -> object:
        used = _table(meta.get("quota")).get("model_usage")
        if not isinstance(used, list):
            return super().answering_model(picked, meta)
        # A turn's later requests are listed under the alias that was picked, such as `auto`.
        names = [name for each in used if (name := _table(each).get("model")) != picked]
        return names[-1] if names else super().answering_model(picked if used else None, meta)


class Copilot(Program):
    title, keeps_always = "Copilot CLI", False

    def start(self) -> tuple[list[str], dict[str, str]]:
        env = super().start()[1]
        servers: Json = {}
        if self.model:  # With a provider of a person's own, it has no picker.
            env["COPILOT_MODEL"] = self.model
        for name, server in self.launch.definition.mcp_servers.items():
            if server.command:
                # A value may be a credential, and arguments show in `ps`.
                names = {
                    k: f"JUPYTER_AGENTS_MCP_{len(servers)}_{n}" for n, k in enumerate(server.env)
                }
                env |= {names[key]: value for key, value in server.env.items()}
                program, *arguments = server.command
                own = {key: f"${{{variable}}}" for key, variable in names.items()}
                servers[name] = {"command": program, "args": arguments, "env": own, "tools": ["*"]}
        self.given = set(servers)
        config = f"--additional-mcp-config={json.dumps({'mcpServers': servers})}"
        return [config] if servers else [], env

    def refusal(self, has_command: bool) -> str | None:
        said = "Copilot CLI takes a server with a `command` only when started as `copilot`."
        return said if has_command else None

    def calls_us(self, update: CallUpdate) -> bool:
        """A call that has a `description` gets that as its title."""
        named = re.fullmatch(rf"{own_tools.SERVER}-[a-z_]+", update.title or "")
        return named is not None and _table(update.raw_input).get("description") != update.title

    def complete(self, tool: Tool, update: CallUpdate, path: Namer) -> None:
        if "agent_type" in (given := _table(update.raw_input)) and update.kind == "other":
            _as_subagent(tool, given)
        elif update.kind == "other":  # At first it guesses an MCP tool's kind from the name.
            tool.kind = "other"
        elif tool.command:
            tool.title = tool.command

    def answering_model(self, picked: str | None, meta: Json) -> object:
        named = picked or self.model or self.launch.env.get("COPILOT_MODEL")
        return super().answering_model(named, meta)


class Goose(Program):
    title, keeps_always, asks_about_reads = "Goose", False, True

    def start(self) -> tuple[list[str], dict[str, str]]:
        """Goose must ask about everything, so that the session's permission mode can decide."""
        mode = self.launch.definition.env.get("GOOSE_MODE", "approve")
        return [], super().start()[1] | {"GOOSE_MODE": mode}

    def calls_us(self, update: CallUpdate) -> bool:
        return self._named(update)[0] == own_tools.SERVER

    def complete(self, tool: Tool, update: CallUpdate, path: Namer) -> None:
        """Goose gives no call a kind."""
        given = _table(update.raw_input)
        match self._named(update), given:
            case ("developer", "shell"), {"command": str(command)}:
                tool.kind, tool.title = "command", command
            case ("developer", "write" | "edit"), {"path": str(file)}:
                before, after = (
                    given.get("before", ""),
                    given.get("content", given.get("after", "")),
                )
                tool.kind, tool.paths, tool.detail = "edit", [path(file)], None
                tool.patches = [patches.between(path(file), str(before), str(after))]
            case ("developer", "tree") | ("analyze", "analyze"), {"path": str(file)}:
                tool.kind, tool.paths = "read", [path(file)]

    def _named(self, update: CallUpdate) -> tuple[object, object]:
        call = _table(_table(update.meta.get("goose")).get("toolCall"))
        return call.get("extensionName"), str(call.get("toolName")).rpartition("__")[2]


_KNOWN: dict[str, type[Program]] = {
    "opencode": OpenCode,
    "gemini": Gemini,
    "gemini-cli": Gemini,
    "copilot": Copilot,
    "goose": Goose,
}


def named(name: str) -> type[Program]:
    """By its command, or by what it calls itself, since `npx` or a script may have started it."""
    return _KNOWN.get(name.lower(), Program)


def _as_subagent(tool: Tool, given: Json) -> None:
    tool.kind, tool.detail = "agent", str(given.get("prompt", ""))
    tool.title = str(given.get("description") or tool.title)


def _table(value: object) -> Json:
    return value if isinstance(value, dict) else {}
