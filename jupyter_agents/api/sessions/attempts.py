"""Routes for attempts: trying one prompt in several ways, comparing them, and keeping one."""

from typing import Annotated

from msgspec import Meta, Struct

from ...core import paths
from ...core.errors import Invalid
from ...core.schema import doc
from ...history.records import Outcome
from ...sessions.attempts import keeping, starting, views
from ...sessions.attempts.rivals import Rivals
from ...sessions.briefing.references import References
from ..base import Exact, Handler, Label, Nothing, route
from ..history.restores import Narrowed
from .lifecycle import NewSession, default_python


class NewAttempts(Exact):
    text: Annotated[str, doc("The prompt; at most 1 MiB", minLength=1)]
    agents: Annotated[
        list[Label], doc("Definitions' names, which may repeat", minItems=2, maxItems=4)
    ]
    models: Annotated[
        list[Label | None] | None, doc("One for each of `agents`; null is the one it would have")
    ] = None
    cwd: Annotated[str | None, doc("A folder of the project, where there is no `session`")] = None
    session: Annotated[
        str | None,
        doc("They know its conversation, work in its folder, and have no more permission"),
    ] = None
    turn: Annotated[
        str | None, doc("Begin from the conversation and the files as they were just before it")
    ] = None
    context: Annotated[
        References | None, doc("What the prompt points at; by default what `turn`'s did")
    ] = None


class Keeping(Narrowed, kw_only=True):
    session: str
    overwrite: Annotated[
        tuple[str, ...], doc("Paths where the attempt's version replaces the project's, unmerged")
    ] = ()


class Taking(Keeping, kw_only=True):
    paths: Annotated[list[str], Meta(min_length=1)]


class AttemptsList(Struct):
    attempts: list[views.Attempts]


class All(Handler, path="/attempts"):
    @route("read")
    async def get(self) -> AttemptsList:
        """Each prompt that has been tried in several ways, newest first."""
        return AttemptsList([views.brief(each) for each in Rivals.all(await self.sessions())])

    @route("execute", status=201)
    async def post(self, body: NewAttempts) -> views.Attempts:
        """Send one prompt to several agents, each in a new session with a private copy.

        The answer comes once the copies are made. Unless the daily limits and `max_runtimes` have
        room for all of them, none starts.
        """
        sessions, models = await self.sessions(), body.models or [None] * len(body.agents)
        if len(models) != len(body.agents):
            raise Invalid("Give as many `models` as `agents`.")
        if body.session is not None:
            start = await starting.start_in(sessions, sessions.get(body.session), body.turn)
            if body.cwd is not None and paths.clean(body.cwd) != start.cwd:
                raise Invalid("Attempts work in their `session`'s folder. Leave `cwd` out.")
        elif body.turn is not None:
            raise Invalid("A `turn` needs its `session`.")
        else:
            python = await default_python(self, NewSession("", body.cwd))
            start = starting.Start(body.cwd or "", python.name)
        ways = list(map(starting.Way, body.agents, models))
        assert self.service.tools  # It is there once the sessions are.
        kernels = self.service.tools.workbench.kernels
        made = await starting.begin(
            sessions, kernels, body.text, ways, start, self.person, body.context
        )
        return views.brief(made)


class One(Handler, path="/attempts/{attempts}"):
    keeps_server_alive = False

    @route("read", views.Comparison)
    async def get(self, id: str) -> None:
        """What each attempt answered, changed, took and cost.

        A file's diff is at the session's `copy/diff`, with `since_made`.
        """
        await self.reply_with_changes(await views.comparison(Rivals.get(await self.sessions(), id)))


class Keep(Handler, path="/attempts/{attempts}/keep"):
    @route("execute")
    async def post(self, id: str, body: Keeping) -> Outcome:
        """Merge one attempt into the project as one restore. Its session goes on there, and the
        others are put away.

        For attempts from an earlier turn, that restore also takes back the changes to files of
        that turn and those that followed it then. Undoing it opens the choice again.
        """
        sessions = await self.sessions()
        rivals = Rivals.get(sessions, id)
        choice = keeping.Choice(self.person, body.preview, body.without, body.overwrite)
        outcome = await keeping.keep(sessions, rivals, rivals.one(body.session), choice)
        return await body.answer(self, outcome)


class Take(Handler, path="/attempts/{attempts}/take"):
    @route("write")
    async def post(self, id: str, body: Taking) -> Outcome:
        """Merge some of an attempt's files into the project, also once it has been put away."""
        copy = Rivals.get(await self.sessions(), id).one(body.session).copy
        chosen = body.overwrite, body.paths, body.preview, body.without
        return await body.answer(self, await copy.apply(self.person, *chosen, again="all"))


class PutAway(Handler, path="/attempts/{attempts}/put-away"):
    @route("execute")
    async def post(self, id: str, body: Nothing) -> views.Attempts:
        """Stop and archive every attempt that has not been kept. A prompt brings one back."""
        sessions = await self.sessions()
        await keeping.put_away(sessions, rivals := Rivals.get(sessions, id), self.person)
        return views.brief(rivals)
