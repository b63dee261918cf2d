"""Agents use their browser on a site that the test serves on loopback."""

import json
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from jupyter_agents.testing import Say
from tests.support.files import artifacts, content
from tests.support.notebooks import Hands, use
from tests.support.site import serving
from tests.support.waiting import until

FIELDS = [
    {"target": "[name=name]", "name": "Name", "value": "Zoë"},
    {"target": "select", "name": "Size", "value": "Large", "type": "combobox"},
    {"target": "[name=gift]", "name": "Gift", "value": "true", "type": "checkbox"},
]


@pytest.fixture
def site():
    with serving() as site:
        yield site


def browsers(server, chat):
    found = []
    for process in server.descendants():
        try:
            found += [process] if f"{chat.id}/browser" in " ".join(process.cmdline()) else []
        except psutil.Error:
            continue
    return found


def test_an_agent_fills_in_a_form_and_returns_the_screenshot(server, folder, script, model, site):
    chat = server.api.start("codex", cwd=folder.name)
    turn = chat.prompt(
        script(
            use("browser_open", url=site.url),
            use("browser_fill", fields=FIELDS),
            use("browser_click", target="button", name="Send"),
            use("browser_read", wait_for="Thank you"),
            use("browser_screenshot", name="receipt"),
            Say("Ordered."),
        )
    )

    request = chat.request()
    assert (request["title"], site.asked, browsers(server, chat)) == (f"Open {site.url}?", [], [])
    chat.answer(request, "allow_always")
    turn = chat.finish(turn, answer=None)

    assert [call["status"] for call in chat.tools()] == ["completed"] * 5, chat.tools()
    assert (turn["reply"], turn["changes"], list(folder.iterdir())) == ("Ordered.", [], [])
    assert site.orders == [{"name": "Zoë", "size": "Large", "gift": "on"}]
    asked = json.dumps(model.requests[-1])
    assert "Thank you for your order" in asked and "data:image/png;base64," in asked
    [shot] = artifacts(chat)
    assert (shot["name"], shot["preview"]) == ("receipt.png", "image")
    assert content(chat, shot)[16:24] == (1280).to_bytes(4) + (800).to_bytes(4)

    running = browsers(server, chat)
    chat.do("stop")
    assert running and browsers(server, chat) == []
    chat.run(script(use("browser_open", url=site.url), Say("Back.")))
    assert "customer=known" in chat.tools()[-1]["output"]


def test_the_browser_obeys_the_permission_mode(server, folder, site):
    tools = Hands(server, folder, "read-only")
    assert "read-only" in tools.refused("browser_open", url=site.url)
    assert "No page is open" in tools.refused("browser_screenshot")
    for url in (f"file://{server.log}", "javascript:1", f"{site.url}\\@127.0.0.1/", "http://["):
        assert "address" in tools.refused("browser_open", url=url)
    assert site.asked == browsers(server, tools.chat) == []

    def switch(permissions):
        tools.end()
        tools.chat.configure(permissions=permissions)
        tools.begin()

    switch("auto")
    assert "Cookie: None" in tools("browser_open", url=site.url)
    assert "browser_answer" in tools("browser_click", target="b", name="Cancel")
    assert "Page Title: true" in tools("browser_answer", accept=True)
    assert "not found" in tools.refused("browser_click", target="e999", name="Nothing")
    tools("browser_click", target="a", name="Prices")
    [prices] = until(lambda: tools("browser_read") and artifacts(tools.chat))
    assert (prices["name"], content(tools.chat, prices)) == ("list.csv", b"size,price\n")

    switch("edit")
    with ThreadPoolExecutor() as pool:
        refusal = pool.submit(tools.refused, "browser_click", target="button", name="Send")
        request = tools.chat.request()
        tools.chat.answer(request, "reject_once")
    assert request["title"] == f"Click “Send” on 127.0.0.1:{site.server_port}?"
    assert ("rejected" in refusal.result(), site.orders) == (True, [])
