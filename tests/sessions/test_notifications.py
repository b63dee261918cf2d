"""Who is told what, and what an address may do. Apprise is real, and so are the receivers."""

import asyncio
import socket

import pytest

from jupyter_agents.agents import policy
from jupyter_agents.core.records import now
from jupyter_agents.hub import activity
from jupyter_agents.sessions import attention
from jupyter_agents.sessions.notifications import courier, delivery, notifier, wording
from jupyter_agents.sessions.notifications.addresses import AddressBook, secrets_in
from jupyter_agents.sessions.notifications.delivery import Courier, Message, Target
from jupyter_agents.sessions.notifications.outbox import Outbox, Posted
from jupyter_agents.sessions.notifications.wording import Item
from tests.history.project import ADA, until
from tests.sessions.in_process import run, start
from tests.support.receiver import SECRET, Mailbox, Receiver

HELLO = Message("Codex failed", "See the link.")


async def receipts(urls, message=None, trusted=False):
    async with Courier.started() as started:
        found = [r async for r in started.send([Target(url, trusted) for url in urls], message)]
    return sorted(found, key=lambda receipt: receipt.number)


async def test_each_receiver_gets_the_message_or_its_fault_is_named(tmp_path, monkeypatch):
    (tmp_path / ".netrc").write_text("machine 127.0.0.1 login server password its-own")
    monkeypatch.setenv("HOME", str(tmp_path))
    with Receiver() as receiver, Mailbox() as mailbox, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        moved, closed = receiver.url("moved"), deaf.getsockname()[1]
        fates = {
            receiver.url(): None,
            f"ntfy://127.0.0.1:{receiver.port}/a-topic?mode=private": None,
            mailbox.url(): None,
            receiver.url("broken"): "It answered with status 500.",
            moved: "It answered with status 307, a redirect, which is not followed.",
            receiver.url("slow") + "?rto=0.2": "It did not answer in time.",
            f"json://127.0.0.1:{closed}/{SECRET}": "Its host refused the connection.",
        }

        found = await receipts(fates, HELLO)

        assert [each.fault for each in found] == list(fates.values())
        assert [each.number for each in found if each.passing] == [3, 5, 6]
        (hook,), (letter,) = receiver.messages(), mailbox.got
        assert (hook["title"], hook["message"]) == (HELLO.title, HELLO.body)
        assert "Authorization" not in hook["headers"]
        assert [m["message"] for m in receiver.got if m.get("topic") == "a-topic"] == [HELLO.body]
        assert (letter["To"], letter["Subject"]) == ("ada@example.org", HELLO.title)
        assert receiver.messages("elsewhere") == []


async def test_a_receiver_that_never_answers_is_given_up_on(monkeypatch):
    monkeypatch.setattr(delivery, "PATIENCE", 0.05)
    with Receiver() as receiver:
        (receipt,) = await receipts([receiver.url("slow") + "?rto=600"], HELLO)
    assert receipt.fault == "It did not answer in time."


async def test_an_address_can_only_send_a_message():
    """These are checked, and nothing is sent."""
    hook, slack = f"json://127.0.0.1/{SECRET}", "T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ"
    refused = {
        "syslog://": "starts with one of",
        "macosx://": "starts with one of",
        "file:///tmp/apprise.yml": "starts with one of",
        f"https://127.0.0.1/{SECRET}": "jsons://",
        f"{hook}?redirect=yes": "`redirect`",
        f"{hook}?{SECRET}": "that it has",
        f"slack://{slack}?template=/tmp/a": "`template`",
        f"slack://{slack}?%20TEMPLATE=/tmp/a": "`template`",
        f"https://hooks.slack.com/services/{slack}?template=/tmp/a": "`template`",
        "mailto://a:b@example.org?pgppub=/tmp/a": "`pgppub`",
        f"slack://{SECRET}": "cannot use",
    }
    labels = {
        f"{hook}?+X-Key=1&:field=2": "json://127.0.0.1",
        f"ntfy://{SECRET}": "ntfy://ntfy.sh",
        f"https://hooks.slack.com/services/{slack}": "slack://slack.com",
        f"mailtos://ada:{SECRET}@example.org?smtp=mail.example.org": "mailtos://mail.example.org",
    }

    found = await receipts([*refused, *labels])

    for receipt, cause in zip(found, refused.values(), strict=False):
        assert cause in receipt.fault
    assert [(r.label, r.fault) for r in found[len(refused) :]] == [
        (label, None) for label in labels.values()
    ]
    assert SECRET.lower() not in str(found).lower()
    assert all(courier._class(scheme) for scheme in courier._BY_SCHEME)
    hosts = ("169.254.0.1", "::ffff:169.254.0.1", "fe80::1", "127.0.0.1", "example.org")
    assert list(map(courier.is_link_local, hosts)) == [True, True, True, False, False]


async def test_a_site_restricts_addresses_or_switches_them_off(tmp_path, monkeypatch):
    def site(*files):
        contents = {tmp_path / str(n): text.encode() for n, text in enumerate(files)}
        monkeypatch.setattr(policy, "_last", ({}, policy._combine(contents)))

    urls = [
        "mailtos://a:b@mail.example.org",
        "mailtos://a:b@mail.example.org?smtp=mail.example.com",
        "mailtos://a:b@other.example.org",
        "jsons://mail.example.org",
    ]
    site(
        'notify_hosts = ["*.example.org"]',
        'notify_hosts = ["mail.*"]\nnotify_schemes = ["mailtos"]',
    )
    found = await receipts(urls, trusted=True)
    assert [each.fault and each.fault[:15] for each in found] == [
        *(None, "This site sends", "This site sends", "This site allow")
    ]

    for text in ("notifications = false", "damaged ="):
        site(text)
        assert (await receipts(urls[:1]))[0].fault == delivery.SWITCHED_OFF


def test_a_message_has_no_contents_unless_chosen_and_those_stay_text():
    items = [Item(f"s{n}", "Codex", "completed", "“Private”") for n in range(12)]
    items.append(Item("s", "Claude Code", "waiting", "<!channel> @all [a](b)", "r"))

    plain, detailed = (wording.compose(items, "http://lab/", details) for details in (False, True))

    assert plain.title == "Claude Code needs an answer, and 12 other updates"
    assert plain.body.startswith(
        "Claude Code needs an answer.\nhttp://lab/lab?agent-session=s&agent-request=r\n\nCodex"
    )
    assert plain.body.endswith("And 3 more.")
    assert "Private" not in plain.body and "Private" in detailed.body
    assert not set("<>@[]") & set(detailed.body)
    assert secrets_in(
        url := f"mailtos://ada:pa%20ssword@example.org/notifications?key={SECRET}"
    ) == {*(url, "pa%20ssword", "pa ssword", SECRET)}


class Told(list):
    """In place of the outbox. The test says when a gathering ends."""

    def __init__(self):
        self.waiting = []

    async def post(self, username, gathered, only):
        self.waiting.append(gathered)
        return Posted()

    async def take(self):
        await asyncio.sleep(0)
        waiting, self.waiting = self.waiting, []
        return [[item.state for item in await gathered()] for gathered in waiting]


@pytest.fixture
def told(sessions, monkeypatch):
    monkeypatch.setattr(notifier, "GATHER", 0)
    notifier.Notifier(sessions, told := Told(), now())
    return told


async def test_a_burst_is_one_message_and_what_is_dealt_with_is_left_out(sessions, told):
    session = await start(sessions)
    for text in ("pass", "1 / 0", "pass"):
        await run(session, text)
    await session.queue.add("ask(kind='execute'); wait_for('end')", ADA)
    await until(lambda: session.requests.pending)
    assert [sorted(states) for states in await told.take()] == [["completed", "failed", "waiting"]]

    await session.interrupt()
    await run(session, "pass")
    attention.seen(session, ADA)
    assert await told.take() == [[]]


async def test_an_open_panel_holds_a_message_back_but_not_for_ever(sessions, told, monkeypatch):
    session = await start(sessions)
    session.watchers[ADA] = 1
    await run(session, "pass")
    await session.queue.add("ask(kind='execute')", ADA)
    await until(lambda: session.requests.pending)
    assert await told.take() == []

    session.watchers.clear()  # The tab is closed on a question.
    session.changed()
    assert await told.take() == [["waiting"]]

    session.watchers[ADA] = 1  # A tab is left open overnight.
    monkeypatch.setattr(notifier, "GRACE", 0)
    session.requests.answer(session.requests.pending[0].request, ["yes"], None, ADA)
    await until(lambda: told.waiting)
    assert await told.take() == [["completed"]]


async def test_a_receiver_that_was_down_is_tried_again_and_the_server_then_waits(
    sessions, tmp_path, monkeypatch
):
    monkeypatch.setattr(notifier, "GATHER", 0)
    monkeypatch.setattr(notifier, "RETRIES", (0, 0))
    session = await start(sessions)
    await session.queue.add("ask(kind='execute')", ADA)
    await until(lambda: session.requests.pending)
    assert not await activity.is_in_use(sessions)  # Nobody has been told, so nobody will come.

    with Receiver() as receiver:
        urls = [receiver.url(name) for name in ("busy", "moved")]
        outbox = Outbox(AddressBook(tmp_path), urls, lambda _: "http://lab/", lambda: None)
        notifier.Notifier(sessions, outbox, now())
        await until(lambda: activity.is_in_use(sessions))

        assert [len(receiver.messages(name)) for name in ("busy", "moved")] == [2, 1]
    monkeypatch.setattr(policy, "_last", ({}, policy.Policy(hours_to_answer=0)))
    assert not await activity.is_in_use(sessions)
