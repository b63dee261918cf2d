"""Before a turn, browsers are asked to save the documents that only they hold."""

import asyncio

from jupyter_agents.api import news
from jupyter_agents.live.documents.manager import Documents


class Browser:
    def __init__(self):
        self.asked = asyncio.Future()

    def tell(self, message):
        self.asked.set_result(message.id)


def test_one_browser_may_save_a_file_and_is_waited_for_but_a_late_one_may_not(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(news, "SAVE_PATIENCE", 0.01)

    async def story():
        hub, (slow, rival) = news.News(Documents(tmp_path)), (Browser(), Browser())
        granted = {}
        for browser in (slow, rival):
            hub.follow(browser, saves=True)
            browser.asked.add_done_callback(
                lambda asked, browser=browser: granted.update(
                    {browser: hub.claim_save(asked.result(), "a.txt", "noon")}
                )
            )
        saving = asyncio.create_task(hub.save_documents())
        await asyncio.gather(slow.asked, rival.asked)
        assert sorted(granted.values()) == [False, True]
        slow, rival = sorted(granted, key=granted.get, reverse=True)

        assert not (await asyncio.wait([saving], timeout=0.1))[0]
        hub.saved(slow, slow.asked.result())
        await saving
        assert not hub.claim_save(rival.asked.result(), "b.txt", "noon")

    asyncio.run(story())


async def test_a_browser_is_asked_unless_it_has_said_that_it_holds_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(news, "SAVE_PATIENCE", 0.01)
    hub = news.News(Documents(tmp_path))
    silent, idle, editing = browsers = Browser(), Browser(), Browser()
    hub.holds(idle, False)
    hub.holds(editing, False)
    for browser in browsers:
        hub.follow(browser, saves=True)
    hub.holds(editing, True)

    await hub.save_documents()

    assert silent.asked.done() and editing.asked.done() and not idle.asked.done()
