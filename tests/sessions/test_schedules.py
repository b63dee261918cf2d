"""Schedules on a clock that the test sets, with a real agent process."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from jupyter_agents.agents import policy
from jupyter_agents.agents.events import Tool
from jupyter_agents.core.errors import Conflict, Invalid, Unavailable
from jupyter_agents.core.records import Person
from jupyter_agents.sessions import away, new_task
from jupyter_agents.sessions.jobs.jobs import Job
from jupyter_agents.sessions.records import Brief
from jupyter_agents.sessions.schedules import scheduler
from jupyter_agents.sessions.schedules.times import When
from jupyter_agents.sessions.turns.holds import Hold
from tests.history.project import ADA, until
from tests.sessions.in_process import start

BOB = Person("bob", "Bob")
HOURLY = When("Europe/Paris", cron="0 * * * *")


class Desk:
    """One session, and the scheduler, which looks only when the test moves the clock."""

    def __init__(self, sessions, session):
        self.sessions, self.session, self.schedules = sessions, session, sessions.schedules
        self.now = datetime(2030, 1, 1, 8, 30, tzinfo=UTC)
        self.schedules.clock = lambda: self.now

    async def add(self, text, when=HOURLY, mode="edit"):
        self.id = (await self.schedules.add(self.session, ADA, text, when, mode)).id

    @property
    def schedule(self):
        return self.schedules.get(self.id)[0]

    async def later(self, hours=0, minutes=0):
        self.now += timedelta(hours=hours, minutes=minutes)
        await self.schedules.look()

    async def settled(self):
        await until(lambda: not (self.session.turn or self.session.queue.turns))
        await self.schedules.look()
        return self.schedule.last

    async def states(self):
        return [turn.state for turn in await self.session.transcript.turns()]


@pytest.fixture
async def desk(sessions):
    desk = Desk(sessions, await start(sessions))
    await desk.schedules.open()
    return desk


async def test_runs_never_pile_up_and_a_clock_that_goes_back_doubles_none(desk):
    await desk.add("wait_for('go'); sh('echo x >> log')")
    await desk.later(minutes=29)
    assert await desk.states() == []

    await desk.later(minutes=1)
    await desk.later(1)
    await desk.later(1)
    with pytest.raises(Conflict, match="not ended"):
        await desk.schedules.run_now(desk.id, ADA)
    (desk.sessions.services.root / "go").touch()
    last = await desk.settled()
    assert (last.state, last.late, last.skipped) == ("completed", False, 2)

    await desk.later(-1)
    await desk.later(1)
    assert await desk.states() == ["completed"]
    await desk.later(30, 10)  # A laptop slept.
    assert (await desk.settled()).late
    assert await desk.states() == ["completed"] * 2
    assert desk.schedule.next == desk.now + timedelta(minutes=50)


async def test_a_run_has_its_own_mode_and_the_session_gets_its_back(desk):
    session = desk.session
    session.configure(replace(session.record.settings, permissions="auto", planning=True), ADA)
    await desk.add("ask(kind='execute')", mode="ask")

    for chosen, then in ((None, ("auto", True)), ("read-only", ("read-only", False))):
        await desk.later(1)
        await until(lambda: session.requests.pending)
        assert session.record.settings.permissions == "ask"
        if chosen:
            session.configure(replace(session.record.settings, permissions=chosen), BOB)
        session.requests.answer(session.requests.pending[0].request, ["yes"], None, BOB)
        assert (await desk.settled()).state == "completed"
        assert (session.record.settings.permissions, session.record.settings.planning) == then


async def test_other_settings_and_a_persons_task_do_not_keep_a_runs_mode(desk):
    session, record = desk.session, desk.session.record
    session.configure(replace(record.settings, permissions="ask"), ADA)
    await desk.add("wait_for('go')", mode="auto")
    await desk.later(1)
    await until(lambda: session.turn)

    session.configure(replace(record.settings, planning=True), BOB, picks_mode=False)
    task = await new_task.start(desk.sessions, session, Brief("pass"), BOB)
    await session.interrupt()
    await until(lambda: not record.own_mode)

    assert (record.settings.permissions, record.settings.planning) == ("ask", True)
    assert task.record.settings.permissions == "ask"


async def test_what_follows_from_a_run_has_no_more_than_its_mode(desk):
    session, modes = desk.session, []
    session.configure(replace(session.record.settings, permissions="auto"), ADA)

    def note(turn):
        if turn.state == "running":
            modes.append((turn.origin, session.record.settings.permissions))

    def job(name):
        return session.jobs.add(Job(Tool(name, "command", name, "background"), "cell", None, ADA))

    async def settled_after(count):
        await until(lambda: len(modes) == count)
        await desk.settled()

    session.stored.turn_observers.append(note)
    persons = job("training")
    await desk.add("open('begun', 'w').close(); wait_for('go')", mode="read-only")
    await desk.later(1)
    # A result that came before the agent had this prompt would go with it, and need no turn.
    await until((desk.sessions.services.root / "begun").exists)
    runs = job("check")
    # The server has room for one agent, so the task fails at once, and that is its result.
    task = await new_task.start(desk.sessions, session, Brief("pass"), ADA, delegated=True)
    await until(lambda: session.queue.turns)
    (desk.sessions.services.root / "go").touch()
    await settled_after(2)
    for count, each in enumerate((runs, persons), 3):
        session.jobs.ended(each, "completed", "")
        await settled_after(count)

    assert task.record.settings.permissions == "read-only"
    assert modes == [*((each, "read-only") for each in ("prompt", "task", "job")), ("job", "auto")]


async def test_a_queued_run_follows_an_edit_and_never_joins_another_turn(desk, monkeypatch):
    session, steered = desk.session, []
    await session.queue.add("wait_for('go')", ADA)
    await until(lambda: session.turn and session.turn.mode)

    async def steer(blocks):
        steered.append(blocks)
        return True

    monkeypatch.setattr(session.driver, "steer", steer)
    await desk.add("1 / 0", mode="auto")
    await desk.later(1)
    await desk.schedules.change(desk.id, BOB, text="pass", mode="read-only")
    (queued,) = session.queue.turns
    assert (queued.author, queued.scheduled.permissions) == (BOB, "read-only")

    await session.runner.send_now(queued.id)

    await desk.settled()
    assert (steered, await desk.states()) == ([], ["interrupted", "completed"])


async def test_three_failures_in_a_row_pause_it_and_the_summary_says_so(desk, monkeypatch):
    await desk.add("sh('test -e ok; echo x > made' if os.path.exists('ok') else 'false')")
    told, ok = [], desk.sessions.services.root / "ok"
    desk.schedules.pause_observers.append(told.append)

    for works in (False, False, True, False, False):
        ok.touch() if works else ok.unlink(missing_ok=True)
        await desk.later(1)
        await desk.settled()
    assert (desk.schedule.failures, desk.schedule.paused) == (2, None)
    monkeypatch.setattr(policy, "_last", ({}, policy.Policy(turns_per_day=0)))
    await desk.later(1)
    assert "turns" in (await desk.settled()).error  # The course's limit is the third.
    await desk.later(1)

    assert await desk.states() == ["failed", "failed", "completed", "failed", "failed", "failed"]
    assert told == [desk.schedule]
    (missed,) = await away.summary(desk.sessions, BOB)
    assert (missed.ran, missed.failed, missed.paths) == (6, 5, ["made"])
    assert missed.paused == "Paused after 3 failures in a row."
    resumed = await desk.schedules.change(desk.id, BOB, paused=False)
    assert (resumed.owner, resumed.failures, resumed.next > desk.now) == (BOB, 0, True)


async def test_a_run_waits_for_someone_who_has_taken_over_and_for_the_hub(desk):
    answers = []

    async def may_edit(username):
        if not answers:
            raise Unavailable("The Hub is down.")
        return answers[-1]

    await desk.add("pass")
    await desk.session.take_over(BOB)
    await desk.later(1)
    assert (await desk.states(), desk.session.record.taken_over) == ([], BOB)
    desk.schedules.may_edit = may_edit
    desk.session.wake()
    await desk.later()
    assert await desk.states() == []

    answers.append(True)
    await desk.later()
    assert (await desk.settled()).state == "completed"
    answers.append(False)
    await desk.later(1)
    assert (await desk.states(), desk.schedule.paused) == (["completed"], "access")


@pytest.mark.parametrize(
    ("event", "then"),
    [("restart", ["completed"]), ("unpack", []), ("stop", []), ("pause", []), ("delete", [])],
)
async def test_a_run_that_is_still_in_the_queue(desk, event, then):
    session, schedules = desk.session, desk.schedules
    await session.queue.add("wait_for('go')", ADA)
    await until(lambda: session.turn)
    await desk.add("pass", When("UTC", at=desk.now + timedelta(hours=1)))
    await desk.later(1)

    if event == "unpack":
        await desk.sessions.services.store.write(("UPDATE schedules SET paused = 'unpacked'", ()))
    if event in ("restart", "unpack"):
        session.queue.hold(Hold("server"))
        await schedules.open()
    elif event == "stop":
        session.queue.hold(Hold("stop", BOB))
    elif event == "pause":
        await schedules.change(desk.id, BOB, paused=True)
    else:
        await schedules.delete(desk.id)
    await desk.later(minutes=5)
    await desk.later()
    (desk.sessions.services.root / "go").touch()
    await until(lambda: not (session.turn or session.queue.turns))
    await desk.later(24)

    assert await desk.states() == ["completed", "cancelled", *then]


@pytest.mark.parametrize("event", ["run now", "made their own", "access"])
async def test_a_queued_run_never_comes_back_on_its_owners_account(desk, event, monkeypatch):
    session, schedules = desk.session, desk.schedules
    await session.queue.add("wait_for('go')", BOB)
    await until(lambda: session.turn)
    await desk.add("pass", When("UTC", at=desk.now + timedelta(hours=1)))
    if event == "run now":
        await schedules.run_now(desk.id, BOB)
    else:
        await desk.later(1)

    async def nobody(username):
        return False

    if event == "made their own":
        await session.queue.edit(desk.schedule.last.turn, "say('mine')", BOB)
    if event == "access":
        schedules.may_edit = nobody
        monkeypatch.setattr(scheduler, "_RECHECK", -1)
        await desk.later()
    session.queue.hold(Hold("server"))
    await desk.later(minutes=5)
    session.queue.resume()
    (desk.sessions.services.root / "go").touch()
    await desk.settled()
    await desk.settled()

    turns = await session.transcript.turns()
    assert [turn.author for turn in turns if turn.state != "cancelled"] == (
        [BOB, BOB] if event == "made their own" else [BOB]
    )


async def test_a_paused_time_that_has_passed_and_a_deleted_session(desk):
    await desk.add("pass", When("UTC", at=desk.now + timedelta(hours=1)))
    await desk.schedules.change(desk.id, ADA, paused=True)
    await desk.later(2)
    with pytest.raises(Invalid, match="has passed"):
        await desk.schedules.change(desk.id, ADA, paused=False)

    await desk.schedules.run_now(desk.id, BOB)
    assert (await desk.settled()).state == "completed"
    assert [turn.author for turn in await desk.session.transcript.turns()] == [BOB]
    await desk.sessions.delete(desk.session)
    await desk.schedules.open()
    assert (desk.schedules.all(), desk.schedules.next_due) == ([], None)
