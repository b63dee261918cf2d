"""JupyterLab in Chromium, driven as a person would drive it."""

import re
import shutil
from typing import Any, Self

from playwright.sync_api import Browser, Locator, Page, Playwright, expect

from tests.support.server import Server
from tests.support.waiting import until

PATIENCE_MS = 60_000
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
# A test ends before optimized code would repay its compiling, and the next one reuses the bytecode.
SHORT_LIVED = ["--disable-gpu", "--js-flags=--no-opt --no-maglev --no-flush-bytecode"]
VIEWPORT = {"width": 1400, "height": 900}
VIEW = "#jp-main-dock-panel .jp-Agents-view:visible"  # such as a review, or a file's history


# jupyter-collaboration asks this when a document takes five seconds, and blocks the page meanwhile.
KEEP_WAITING = """addEventListener('DOMContentLoaded', () => new MutationObserver(() => {
    if (window.leaveQuestions) return;
    for (const button of document.querySelectorAll('.jp-Dialog-button')) {
        if (button.textContent === 'Continue waiting') button.click();
    }
}).observe(document.body, { childList: true }))"""


def launch_chromium(playwright: Playwright, *options: str) -> Browser:
    # The first is the same engine without the browser's own interface, and a third cheaper.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    # With none on PATH, Playwright uses the one that `make test` had it download, or fails.
    return playwright.chromium.launch(executable_path=program, args=[*QUIET, *options])


def button(within: Locator | Page, name: str) -> Locator:
    return within.get_by_role("button", name=name, exact=True)


class Chat:
    """The session panel that is in view."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.panel = page.locator(".jp-Agents-panel:visible")
        self.header = self.panel.locator(".jp-Agents-header")
        self.state = self.header.get_by_role("status")
        self.transcript = self.panel.get_by_role("log")
        self.prompts = self.transcript.get_by_role("article")
        self.box = self.panel.get_by_role("textbox", name="Prompt", exact=True)
        self.approval = self.panel.get_by_role("form", name="Approval")
        self.question = self.panel.get_by_role("form", name="Question")
        self.queue = self.panel.get_by_role("list", name="Queued prompts").get_by_role("listitem")
        self.changes = self.transcript.get_by_role("region", name="Changed files").last

    def send(self, text: str) -> None:
        self.box.fill(text)
        self.box.press("Enter")

    def ask(self, text: str, reply: str) -> None:
        """Send a prompt, and wait until its turn has ended with this reply."""
        self.send(text)
        self.finishes(reply)

    def finishes(self, reply: str) -> None:
        expect(self.transcript).to_contain_text(reply)
        expect(self.state).to_have_text("Ready")

    def pick(self, setting: str, choice: str) -> None:
        self.panel.get_by_role("button", name=f"{setting}:").click()
        self.panel.get_by_role("menuitemradio", name=re.compile(f"^{re.escape(choice)}")).click()
        expect(button(self.panel, f"{setting}: {choice}")).to_be_visible()

    def menu(self, item: str) -> None:
        button(self.header, "Session actions").click()
        self.page.get_by_role("menuitem", name=item).click()


class Lab:
    """One person's browser tab."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.chat = Chat(page)
        self.dialog = page.locator(".jp-Dialog")
        self.editor = page.locator(".jp-FileEditor:visible .cm-content")
        self.errors: list[str] = []
        page.set_default_timeout(PATIENCE_MS)
        page.add_init_script(KEEP_WAITING)
        page.on("pageerror", lambda error: self.errors.append(str(error.stack)))

    @classmethod
    def blank(cls, browser: Browser) -> Self:
        clipboard = ["clipboard-read", "clipboard-write"]
        return cls(browser.new_context(viewport=VIEWPORT, permissions=clipboard).new_page())

    @classmethod
    def visit(cls, browser: Browser, server: Server, name: str, path: str = "") -> Self:
        return cls.blank(browser).enter(server, name, path)

    def enter(self, server: Server, name: str, path: str = "") -> Self:
        settings = server.home / ".jupyter/lab/user-settings/@jupyterlab/apputils-extension"
        settings.mkdir(parents=True, exist_ok=True)
        (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
        cookies = server.client(name).http.cookies.items()
        self.page.context.add_cookies(
            [{"name": k, "value": v, "url": server.url} for k, v in cookies]
        )
        self.page.goto(server.lab_url(path))
        self.ready()
        return self

    def forget(self, server: Server) -> None:
        """Leave JupyterLab, and all that it stored. The tab keeps only its compiled scripts."""
        page, context = self.page, self.page.context
        page.unroute_all(behavior="ignoreErrors")
        page.goto(f"{server.url}api")
        page.evaluate("localStorage.clear(); sessionStorage.clear(); window.name = ''")
        context.clear_cookies()
        page.set_viewport_size(VIEWPORT)
        page.mouse.move(0, 0)
        self.errors.clear()

    def ready(self) -> None:
        self.page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def reload(self) -> None:
        """Reload, once JupyterLab has stored the layout that holds the session's panel."""
        address = self.page.url.replace("/lab/workspaces/", "/lab/api/workspaces/")
        address = re.sub(r"(/workspaces/\w+).*", r"\1", address)

        def layout() -> str:
            return str(self.page.request.get(address).json()["data"].get("layout-restorer:data"))

        until(lambda: "agents:" in layout())
        self.page.reload()
        self.ready()

    def command(self, command: str, **args: Any) -> None:
        script = "([id, args]) => jupyterapp.commands.execute(id, args).then(() => null)"
        self.page.evaluate(script, [command, args])

    def open(self, path: str) -> None:
        script = """async path => {
            const widget = await jupyterapp.commands.execute('docmanager:open', { path });
            await Promise.all([widget.context.ready, widget.revealed]);
        }"""
        self.page.evaluate(script, path)

    def card(self, title: str) -> Locator:
        label = re.compile(rf"^\s*{re.escape(title)}( \(scripted model\))?\s*$")
        return self.page.locator(".jp-LauncherCard[data-category=Agents]:visible", has_text=label)

    def start(self, agent: str, cwd: str = "") -> Chat:
        self.command("agents:new", agent=agent, cwd=cwd)
        expect(self.chat.state).to_have_text("Ready")
        expect(self.chat.panel.locator("textarea:focus")).to_have_count(1)
        return self.chat

    def sidebar(self) -> Locator:
        self.command("agents:show-sidebar")
        return self.page.get_by_role("region", name="Agents", exact=True)

    def confirm(self, label: str) -> None:
        button(self.dialog, label).click()
        expect(self.dialog).to_have_count(0)
