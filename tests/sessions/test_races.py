"""Things that people do at the worst moment, which only a test inside the server can pick."""

import asyncio
import threading

import pytest

from jupyter_agents.agents.drivers.acp.driver import Acp
from jupyter_agents.agents.progress import Progress
from jupyter_agents.core.errors import Conflict
from jupyter_agents.history import turns
from tests.history.project import ADA, until
from tests.sessions.in_process import run, start


async def test_deleting_a_session_during_its_checkpoint_leaves_no_turn_open(sessions, monkeypatch):
    reached, released, begin = threading.Event(), threading.Event(), turns.begin

    def slowly(*arguments):
        reached.set()
        released.wait()
        return begin(*arguments)

    monkeypatch.setattr(turns, "begin", slowly)
    impatient = await start(sessions)
    await impatient.queue.add("say('too late')", ADA)
    await until(reached.is_set)

    await sessions.delete(impatient)
    released.set()

    turn = await run(await start(sessions), "sh('echo x > new.txt')")
    assert [change["path"] for change in turn["changes"]] == ["new.txt"]
    preview = await sessions.services.history.undo([turn["id"]], ADA, preview=True)
    assert preview.warnings == []  # There would be one about an agent that is still at work.


async def test_a_prompt_is_taken_up_while_its_runtime_gives_way(sessions, monkeypatch):
    idle = await start(sessions)
    await until(lambda: idle.state == "idle")
    reached, released, stop = asyncio.Event(), asyncio.Event(), Acp.stop

    async def slowly(driver):
        await stop(driver)
        reached.set()
        await released.wait()

    monkeypatch.setattr(Acp, "stop", slowly)
    newcomer = await start(sessions)
    await reached.wait()
    turn = asyncio.create_task(run(idle, "say('still here')"))
    await until(lambda: idle.queue.turns)
    await sessions.services.store.flush()

    await newcomer.stop()
    released.set()

    assert (await turn)["reply"] == "still here"


async def test_a_turn_ends_although_its_driver_fails_to_stop(sessions, monkeypatch):
    stop = Acp.stop

    async def badly(driver):
        await stop(driver)
        raise RuntimeError("a library's fault")

    monkeypatch.setattr(Acp, "stop", badly)

    assert "code 3" in (await run(await start(sessions), "os._exit(3)"))["error"]


async def test_a_queued_prompt_is_not_given_to_an_agent_that_has_just_died(sessions, monkeypatch):
    session, history = await start(sessions), sessions.services.history
    await until(lambda: session.state == "idle")
    first, end_turn = session.driver, history.end_turn

    async def after_its_death(turn):
        await first.process.close()
        return await end_turn(turn)

    monkeypatch.setattr(history, "end_turn", after_its_death)
    await session.queue.add("ask()", ADA)
    turn = asyncio.create_task(run(session, "say('second')"))
    (request,) = await until(lambda: len(session.queue.turns) == 1 and session.requests.pending)
    session.requests.answer(request.request, ["yes"], None, ADA)

    assert (await turn)["reply"] == "second"


async def test_a_key_in_a_prompt_is_not_left_for_a_server_that_no_longer_knows_it(sessions):
    sessions.hide({key := "sk-a-dummy-key-since-removed"})
    session = await start(sessions)

    await run(session, f"# {key}")

    assert [turn.prompt for turn in await session.transcript.turns()] == ["# [hidden]"]


async def test_what_an_agent_writes_in_its_copy_while_it_is_being_deleted_is_kept(
    sessions, monkeypatch
):
    session = await start(sessions)
    await session.copy.ensure("alone", Progress())
    copy, close = session.copy.root, session.close

    async def with_last_words():
        (copy / "last-words").touch()
        await close()

    monkeypatch.setattr(session, "close", with_last_words)
    with pytest.raises(Conflict, match="1 change"):
        await sessions.delete(session)

    assert sessions.find(session.id) and (copy / "last-words").exists()
