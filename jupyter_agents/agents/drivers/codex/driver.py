"""Codex, through `codex app-server`. `codex app-server generate-ts` prints its protocol."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Container

from ....core.version import __version__
from ... import events
from ...definitions import Permissions
from ...events import Notice
from ...launch import Launch, Settings
from ...mcp_servers import health, own_tools
from ...processes.json_lines import Json
from .. import advice, versions
from ..base import MALFORMED, AgentError, Capabilities, Command, Driver, Exited, Host, Model
from ..blocks import images
from ..jsonrpc import Peer, RpcError
from ..startup import codex, providers
from . import errors, first_output, goals, opening
from .errors import LOGIN
from .output import Output
from .permissions import Allowed, Policy
from .requests import Requests
from .work import Work

_STOP_PATIENCE = 10
_COMPACTS_WITHIN = 60
_RUNS_SCRIPTS = "codex-code-mode-host"
_MCP_BEGINS_WITHIN = 3  # seconds. Of a server that requirements forbid, Codex says nothing at all.
_FORBIDDEN_SERVER = "Your organisation's requirements for Codex do not allow it."


class Codex(Driver):
    capabilities = Capabilities(steer=True, resume=True)
    plans = follows_jobs = lists_own_servers = True

    def __init__(self, launch: Launch, host: Host) -> None:
        super().__init__(launch, host)
        self._work = Work()
        self._output = Output(self, self._work, self._ask_meanwhile)
        self._requests = Requests(self, self._output.open, lambda: self._in_turn)
        self._peer = Peer(self, self._notified, self._requests.handlers)
        self._allowed = Allowed(None, {}, None)
        self._policy: Policy | None = None  # of the latest turn
        self._mode: Permissions = "read-only"  # likewise
        self._turn_settings: Json = {}
        self._in_turn = False
        self._root = self._default_model = ""
        self._default_effort: str | None = None
        self._untold: list[str] = []  # context that came with a command that takes none
        self._skills: dict[str, str] = {}  # their files, by name
        self._mcp: dict[str, health.McpStatus] = {}
        self._mcp_deadline: float | None = None

    async def start(self) -> None:
        launch, peer = self.launch, self._peer
        config = codex.arguments(await asyncio.to_thread(codex.flags, launch))
        await self.spawn(["app-server", *config], providers.codex_environment(launch))
        self.background.start(peer.listen())
        client = {"name": "jupyter_agents", "title": "jupyter-agents", "version": __version__}
        try:
            hello = await peer.call(
                "initialize", {"clientInfo": client, "capabilities": {"experimentalApi": True}}
            )
        except AgentError as error:
            raise versions.CODEX.explain(self, error) from None
        versions.CODEX.check(self, hello.get("userAgent"))
        await self.process.send({"method": "initialized"})
        account = await peer.call("account/read", {})
        if account["requiresOpenaiAuth"] and not account.get("account"):
            raise AgentError(f"{self.title} is not signed in. {advice.sign_in(launch, LOGIN)}")
        settings = (await peer.call("config/read", {"cwd": str(launch.cwd)}))["config"]
        requirements = (await peer.call("configRequirements/read", {}))["requirements"]
        self._allowed = Allowed(requirements, settings, launch.outbox)
        if launch.conversation and not launch.fork:
            self._work.root = launch.conversation
            self._work.goal = await goals.hold(peer, launch.conversation)
        thread = await opening.thread(peer, launch, settings, self._allowed)
        self.conversation = self._work.root = self._root = thread["thread"]["id"]
        self._default_model = launch.definition.model or settings.get("model") or thread["model"]
        self._default_effort = settings.get("model_reasoning_effort")
        self._mcp_deadline = time.monotonic() + _MCP_BEGINS_WITHIN if requirements else None
        await asyncio.gather(self._list_models(), self._list_commands())

    async def _list_models(self) -> None:
        current = self._default_model
        for model in await opening.models(self._peer):
            efforts = [effort["reasoningEffort"] for effort in model["supportedReasoningEfforts"]]
            name = model["model"]
            self.models.append(Model(name, model["displayName"], efforts, name == current))
        if not any(model.default for model in self.models):
            self.models.insert(0, Model(current, current, [], True))

    async def _list_commands(self) -> None:
        self.commands += [Command("compact", "Summarize the conversation to make room")]
        self.commands += [goals.COMMAND]
        for skill in await opening.skills(self._peer, self.launch.cwd):
            if all(command.name != skill["name"] for command in self.commands):
                self._skills[skill["name"]] = skill["path"]
                self.commands.append(Command(skill["name"], skill["description"]))

    def _input(self, blocks: list[str]) -> list[Json]:
        """Codex's own interface reads `/name`, so here the driver must."""
        given = [{"type": "localImage", "path": str(image.path)} for image in images(blocks)]
        given += [{"type": "text", "text": block} for block in blocks]
        if (name := self.command_in(blocks) or "") in self._skills:
            return [{"type": "skill", "name": name, "path": self._skills[name]}, *given]
        return given

    async def prompt(self, blocks: list[str], settings: Settings) -> None:
        work = self._work
        work.begin()
        self.settings, self._in_turn = settings, True
        try:
            try:
                await self.while_alive(self._run(blocks, settings))
            except Exited:
                raise
            except AgentError:
                await self._wind_down()
                raise
            outcome = work.outcome
            await self._wind_down()
            await self._complete_job_outputs()
        finally:
            self._in_turn = False
            self._output.end_turn()
        if outcome and outcome["status"] == "failed":
            raise AgentError(errors.explain(self.launch, outcome.get("error")))

    async def _run(self, blocks: list[str], settings: Settings) -> None:
        await self._work.until(lambda: not self._work.running, _STOP_PATIENCE)  # a stray turn
        self._work.outcome = None
        await self._apply(settings)
        *self._untold, text = [*self._untold, *blocks]
        if text.strip() == "/compact":
            await self._compact()
            await self._see_through(self._compact)
            return
        if self.command_in(blocks) == goals.COMMAND.name:
            await self._follow_goal_command(text.strip().removeprefix("/goal").strip())
        else:
            await self._say(text)
        await self._see_through(self._go_on)

    async def _apply(self, settings: Settings) -> None:
        policy = self._allowed.policy(settings.permissions)
        unasked = settings.permissions == "auto" and policy.approval == "never"
        self._requests.screening = unasked and self.at_risk is not None
        if self._requests.screening:
            policy = policy._replace(approval=self._allowed.policy("edit").approval)
        if policy.limits:
            self._output.warn_once(f"By your organisation's requirements, {policy.limits}.")
        if self._policy not in (None, policy):
            await self._unload_sub_agents()
        if self._lowers(settings):
            await self._end_scripts()
        self._mode = settings.permissions
        self._policy, self._output.model = policy, settings.model or self._default_model
        mode = {
            "model": self._output.model,
            "reasoning_effort": settings.effort or self._default_effort,
            "developer_instructions": None,  # the mode's own
        }
        self._turn_settings = self._allowed.for_turn(policy) | {
            "collaborationMode": {
                "mode": "plan" if settings.planning else "default",
                "settings": mode,
            }
        }

    def _lowers(self, settings: Settings) -> bool:
        """An unfinished script goes on in the next turn, with the permissions that it began with.

        Codex neither says that it has left one, nor has a request to end it.
        """
        ranks = {"read-only": 0, "ask": 1, "edit": 1, "auto": 2}  # Edits are ours to allow.
        return ranks[settings.permissions] < ranks[self._mode]

    async def must_restart_for(self, settings: Settings) -> bool:
        """Jobs are spared by `_end_scripts`, unless Codex is out of reach in a container."""
        if not self._lowers(settings):
            return False
        commands = await asyncio.to_thread(self.process.tree.commands)
        if not any(words[1:2] == ["app-server"] for words in commands):
            return True
        scripts = any(word.endswith(_RUNS_SCRIPTS) for words in commands for word in words[:1])
        return scripts and not await self.jobs()

    async def _end_scripts(self) -> None:
        """Codex starts their process anew, and has the model repeat its next script."""
        if not await asyncio.to_thread(self.process.tree.end_program, _RUNS_SCRIPTS):
            raise Exited(f"{self.title}'s scripts kept their earlier permissions. Send again.")

    async def _unload_sub_agents(self) -> None:
        """A sub-agent keeps the permissions that it began with, until it is loaded again."""

        async def loaded() -> set[str]:
            return set((await self._peer.call("thread/loaded/list", {}))["data"]) - {self._root}

        threads = await loaded()
        for method in ("thread/archive", "thread/unarchive"):
            for thread in threads:
                with contextlib.suppress(RpcError):  # One may have gone with its parent.
                    await self._peer.call(method, {"threadId": thread})
        if threads and await loaded():
            raise Exited(f"{self.title}'s sub-agents kept their earlier permissions. Send again.")

    async def _compact(self) -> None:
        self._work.outcome = None
        self._work.expect(self._root, _COMPACTS_WITHIN)
        await self._peer.call("thread/compact/start", {"threadId": self._root})

    async def _say(self, text: str) -> None:
        blocks, self._untold = [*self._untold, text], []
        await self._start_turn(blocks)

    async def _start_turn(self, blocks: list[str]) -> None:
        given = {"threadId": self._root, "input": self._input(blocks), "summary": "auto"}
        started = await self._peer.call("turn/start", given | self._turn_settings)
        self._work.promised(started["turn"]["id"])

    async def _follow_goal_command(self, wish: str) -> None:
        if wish == "clear":
            await self._peer.call("thread/goal/clear", {"threadId": self._root})
            self.host.emit(Notice("info", "There is no goal now."))
            return
        await self._say(goals.prompt_for(wish, self._work.goal))
        await self._change_goal("active", None if wish == "resume" else wish)

    async def _change_goal(self, status: str, objective: str | None = None) -> None:
        self._goal_changed(await goals.change(self._peer, self._root, status, objective))

    def _goal_changed(self, goal: Json) -> None:
        if self._in_turn and (notice := goals.news(self._work.goal, goal)):
            self.host.emit(notice)
        self._work.set_goal(goal)

    async def _go_on(self) -> None:
        """A failed turn's prompt is in the conversation already. Its goal stopped with it."""
        await self._start_turn([])
        if self._work.goal_was_stopped:
            await self._change_goal("active")

    async def _see_through(self, again: Callable[[], Awaitable[None]]) -> None:
        """Codex gives up at a rate limit within seconds, so the waiting is ours to do."""
        work, failures, replies = self._work, 0, self._output.replies
        while await work.until(lambda: work.over) and work.outcome and not work.stopping:
            failures = failures + 1 if replies == self._output.replies else 1
            replies = self._output.replies
            if not (notice := errors.next_try(work.outcome.get("error"), failures)):
                return
            self.host.emit(notice)
            if not await work.until(
                lambda: work.stopping or not work.outcome, notice.retry_in or 0
            ):
                await again()

    async def _wind_down(self) -> None:
        """Pause the goal, and interrupt whatever is still at work."""
        work, asked = self._work, set[tuple[str, str]]()

        def unasked() -> set[tuple[str, str]]:
            return work.running.items() - asked

        cut_short = work.stopping or work.busy
        work.stop()
        for errand in work.errands:
            errand.cancel()
        if work.pursuing:
            with contextlib.suppress(RpcError):
                await self._change_goal("paused")
        while work.busy:
            for thread, turn in unasked():
                asked.add((thread, turn))
                await self._interrupt(thread, turn)
            moved = work.until(lambda: not work.busy or unasked(), _STOP_PATIENCE)
            if not await self.while_alive(moved):
                raise Exited(f"{self.title} would not stop working, so it was ended.")
        if cut_short:
            await self._end_commands()

    async def _complete_job_outputs(self) -> None:
        output = self._output
        for thread in {output.commands[call] for call in output.printed}:
            with contextlib.suppress(AgentError, *MALFORMED):
                output.add_first_lines(await first_output.of_running_commands(self._peer, thread))

    async def _interrupt(self, thread: str, turn: str) -> None:
        with contextlib.suppress(AgentError):  # The turn may have just ended by itself.
            await self._peer.call("turn/interrupt", {"threadId": thread, "turnId": turn})

    async def _end_commands(self) -> None:
        """Codex leaves an interrupted turn's commands running. Earlier turns' jobs stay."""
        for id in list(self._output.threads):
            with contextlib.suppress(RpcError):
                await self._terminate(id, self._output.open)

    async def stop_job(self, call: str) -> None:
        if thread := self._output.commands.get(call):
            await self._terminate(thread, [call])

    async def _terminate(self, thread: str, calls: Container[str]) -> None:
        listed = await self._peer.call("thread/backgroundTerminals/list", {"threadId": thread})
        for running in listed["data"]:
            if running["itemId"] in calls:
                self._output.terminated.add(running["itemId"])
                target = {"threadId": thread, "processId": running["processId"]}
                await self._peer.call("thread/backgroundTerminals/terminate", target)

    async def interrupt(self) -> None:
        self._work.stop()

    async def steer(self, blocks: list[str]) -> bool:
        if not self._in_turn or self._work.over:
            return False
        self._work.add_errand(errand := self.background.start(self._add_to_turn(blocks)))
        await asyncio.wait([errand])
        return not errand.cancelled() and errand.result()

    async def _add_to_turn(self, blocks: list[str]) -> bool:
        """While only sub-agents work, Codex itself needs a new turn."""
        try:
            if turn := self._work.running.get(self._root):
                with contextlib.suppress(RpcError):  # The turn may have just ended.
                    await self._peer.call(
                        "turn/steer",
                        {
                            "threadId": self._root,
                            "expectedTurnId": turn,
                            "input": self._input(blocks),
                        },
                    )
                    return True
            await self._start_turn(blocks)
        except (AgentError, *MALFORMED):
            return False
        return True

    def _ask_meanwhile(self, questions: list[Json]) -> None:
        """Codex works on, and takes the answers as a message. The turn lasts until they come."""
        cards = [
            events.question(each["title"], [(label, None) for label in each.get("options") or []])
            for each in questions
        ]

        async def ask() -> None:
            answers = [(card.title, await self.host.ask(card)) for card in cards]
            given = [
                f"> {title}\n\n{answer.words[0]}" for title, answer in answers if answer.allowed
            ]
            if given and not await self._add_to_turn(["\n\n".join(given)]):
                self.host.emit(Notice("warning", f"{self.title} did not take the answer."))

        if self._in_turn:
            self._work.add_errand(self.background.start(ask()))

    def _notified(self, method: str, params: Json) -> None:
        if method == "turn/started":
            thread, turn = params["threadId"], params["turn"]["id"]
            self._work.started(thread, turn)
            if not self._in_turn:  # No checkpoint would cover what it does.
                self.background.start(self._interrupt(thread, turn))
                return
        elif method == "turn/completed":
            self._work.ended(params["threadId"], params["turn"])
        elif method == "thread/goal/updated" and params["threadId"] == self._work.root:
            self._goal_changed(params["goal"])
        elif method == "thread/goal/cleared" and params["threadId"] == self._work.root:
            self._work.set_goal(None)
        elif method == "mcpServer/startupStatus/updated":
            self._mcp_changed(params)
        elif method == "serverRequest/resolved":
            self._peer.withdraw(params["requestId"])
        self._output.notified(method, params)

    def _mcp_changed(self, params: Json) -> None:
        """Asking with `mcpServerStatus/list` would start every server a second time."""
        if self.conversation and params.get("threadId") not in (None, self.conversation):
            return
        name, states = params["name"], {"starting": "starting", "ready": "connected"}
        self._mcp[name] = health.status(
            name,
            states.get(params["status"], "failed"),
            params.get("error"),
            self.launch.definition,
        )

    async def mcp_servers(self) -> list[health.McpStatus]:
        names = self.launch.definition.mcp_servers
        if self._mcp_deadline and time.monotonic() > self._mcp_deadline:
            for name in names.keys() - self._mcp.keys():
                self._mcp[name] = health.McpStatus(name, "failed", _FORBIDDEN_SERVER)
                if name == own_tools.SERVER:
                    self.host.emit(own_tools.missing(_FORBIDDEN_SERVER))
        return list(({n: health.McpStatus(n, "starting") for n in names} | self._mcp).values())
