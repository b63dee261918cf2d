"""Another package's next release may drop a private name that we use. Here each is taken away."""

import inspect
import logging
import re
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from jupyter_server.auth import IdentityProvider
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.services.contents.largefilemanager import AsyncLargeFileManager
from jupyter_server_ydoc.app import YDocExtension
from jupyter_server_ydoc.loaders import FileLoader
from jupyter_server_ydoc.rooms import DocumentRoom
from jupyter_ydoc import YUnicode
from tornado.web import HTTPError
from traitlets.config import Config

from jupyter_agents.agents.built_in import BUILT_IN
from jupyter_agents.agents.definitions import Definition
from jupyter_agents.agents.drivers import DRIVERS
from jupyter_agents.agents.terminal.screen import Screen, Terminal
from jupyter_agents.core.errors import Refusal
from jupyter_agents.core.upstream import Upstream
from jupyter_agents.hub import HubAuthorizer
from jupyter_agents.live.documents.manager import Documents
from jupyter_agents.live.rooms import chats, collaboration, room, versions
from tests.support import terminal
from tests.support.editor import Editor
from tests.support.waiting import until


def rename(patch, owner, name):
    """As a release would: in the class's own code too, so that the class still works."""
    for base in owner.__mro__:
        for key, value in list(vars(base).items()):
            for method in (getattr(value, part, value) for part in ("fget", "fset", "__func__")):
                if inspect.isfunction(method) and name in (code := method.__code__).co_names:
                    names = tuple(f"{n}_new" if n == name else n for n in code.co_names)
                    patch.setattr(method, "__code__", code.replace(co_names=names))
            if key == name:
                patch.setattr(base, f"{name}_new", value, raising=False)
                patch.delattr(base, name)


def says_cause_and_fix(text, package, name):
    return f"{package} lacks `{name}`" in text and f"`pip install {package}==" in text


def test_every_private_name_of_the_stock_room_that_ours_uses_is_checked():
    used = set(re.findall(r"(?:\.|def )(_[a-z]\w*)", Path(room.__file__).read_text()))

    theirs = {name for name in used if not Upstream("", "").fault(DocumentRoom, name)}

    assert theirs | {"_save_to_disc"} == {*room.OF_DOCUMENT_ROOM, *room.OF_Y_ROOM}
    assert room.fault() is None


@pytest.mark.parametrize("name", [*room.OF_DOCUMENT_ROOM, *room.OF_Y_ROOM])
def test_a_room_without_a_name_is_not_taken_over(monkeypatch, name):
    rename(monkeypatch, DocumentRoom, name)

    package = "pycrdt-websocket" if name in room.OF_Y_ROOM else "jupyter-server-ydoc"
    assert says_cause_and_fix(room.fault(), package, name)


@pytest.mark.parametrize(
    "name",
    ["_get_os_path", "_get_hash", "_read_file", "_read_notebook", "_save_file", "_save_notebook"],
)
async def test_a_contents_manager_without_a_name_is_left_alone(monkeypatch, tmp_path, name):
    rename(monkeypatch, AsyncLargeFileManager, name)
    documents = Documents(tmp_path)

    documents.start(AsyncLargeFileManager(root_dir=str(tmp_path)))

    assert [says_cause_and_fix(note, "jupyter-server", name) for note in documents.notes] == [True]
    with pytest.raises(Refusal, match=f"lacks `{name}`"):
        await documents.read("a.ipynb")


async def test_the_stock_watcher_takes_a_deleted_file_for_no_error(tmp_path):
    paths = {"id": "a.py"}
    manager = AsyncLargeFileManager(root_dir=str(tmp_path))
    loader = FileLoader("id", Mock(get_path=paths.get), manager)
    with pytest.raises(HTTPError):
        await loader.maybe_notify()

    room.let_file_be_missing(loader)

    await loader.maybe_notify()
    (tmp_path / "a.py").touch()
    await loader.maybe_notify()
    assert loader.last_modified
    paths.clear()  # as when Jupyter deletes it
    await loader.maybe_notify()


def test_the_hubs_authorizer_warns_only_without_jupyters_name_for_the_user(monkeypatch):
    def warnings():
        provider, log = IdentityProvider(), Mock(logging.Logger)
        provider.hub_auth = provider.page_config_hook = None
        HubAuthorizer(identity_provider=provider, log=log)
        return [str(call) for call in log.warning.call_args_list]

    assert warnings() == []
    rename(monkeypatch, JupyterHandler, "_jupyter_current_user")
    (warning,) = warnings()
    assert says_cause_and_fix(warning, "jupyter-server", "_jupyter_current_user")


@pytest.mark.parametrize("name", ["_t", "_format_sel"])
def test_an_emulator_without_a_name_is_refused(monkeypatch, name):
    rename(monkeypatch, Terminal, name)

    with pytest.raises(Refusal) as refusal:
        Screen(80, 24, print, print)

    assert says_cause_and_fix(str(refusal.value), "pyghostty", name)


def test_an_sdk_that_keeps_its_program_elsewhere_needs_a_command(monkeypatch, tmp_path):
    (tmp_path / "claude_agent_sdk").mkdir()
    (tmp_path / "claude_agent_sdk/__init__.py").touch()
    monkeypatch.delitem(sys.modules, "claude_agent_sdk", raising=False)
    monkeypatch.syspath_prepend(tmp_path)

    for definition in (BUILT_IN["claude"], BUILT_IN["claude-terminal"]):
        with pytest.raises(Refusal, match=r"no program at .*_bundled/claude\. Install"):
            DRIVERS[definition.driver].command(definition, {"PATH": ""})
    own = Definition("claude", command=[sys.executable])
    assert DRIVERS["claude"].command(own, {"PATH": ""}) == [sys.executable]


def test_terminals_need_no_claude_agent_sdk():
    blocked = "import sys; sys.modules['claude_agent_sdk'] = None"
    load = "from jupyter_agents.agents.drivers import DRIVERS; DRIVERS['terminal'].load()"

    subprocess.run([sys.executable, "-c", f"{blocked}; {load}"], check=True)


@pytest.mark.parametrize(
    ("installed", "site", "off", "note"),
    [
        ({}, {}, False, None),
        ({"jupyterlab": "4.10.0"}, {}, False, None),
        ({"jupyterlab": "4.5.9"}, {}, True, "is off.*than jupyterlab 4.5.9: run `pip install"),
        ({"jupyter-server-ydoc": "2.4.2"}, {}, True, "is off.*jupyter-server-ydoc 2.4.2"),
        ({"jupyterlab": "4.4.0"}, {"disable_rtc": False}, False, "replace unsaved typing.*4.4.0"),
        ({"jupyterlab": "4.4.0"}, {"disable_rtc": True}, True, None),
    ],
)
def test_documents_are_shared_only_with_merging(monkeypatch, tmp_path, installed, site, off, note):
    monkeypatch.setattr(versions, "version", (versions.OLDEST | installed).get)
    extension = YDocExtension(config=Config({"YDocExtension": site}))
    server, documents = Mock(), Documents(tmp_path)
    server.extension_manager.extension_apps = {"jupyter_server_ydoc": [extension]}

    collaboration.share_only_with_merging(server, documents)

    assert extension.disable_rtc == off
    assert [bool(re.search(note, each)) for each in documents.notes] == ([True] if note else [])


def test_a_loaded_chat_is_dirty_only_to_browsers():
    chat = YUnicode()
    chats.mark_loaded(chat)

    chat.dirty = True

    assert (chat.dirty, chat.ystate["dirty"]) == (False, True)


RELEASES = """
import inspect, pexpect, pytest
from anyio._backends import _asyncio as backend
from jupyter_server.services.api.handlers import APIStatusHandler
from jupyter_server_ydoc import handlers, rooms
patch = pytest.MonkeyPatch()
rename(patch, rooms.DocumentRoom, "_save_delay")
rename(patch, APIStatusHandler, "_track_activity")
rename(patch, pexpect.spawn, "_spawnpty")
del handlers.check_session_compatibility
for kind in vars(backend).values():
    if inspect.isclass(kind) and kind.__module__ == backend.__name__:
        rename(patch, kind, "queue")
"""


def test_a_server_works_on_and_says_what_is_missing(new_server):
    server = new_server("--YDocExtension.document_save_delay=0.1", "--YDocExtension.disable_rtc=0")
    config = inspect.getsource(rename) + RELEASES
    (server.home / ".jupyter/jupyter_server_config.py").write_text(config)
    (file := server.root / "a.txt").write_text("one\n")
    server.start()

    notes = " ".join(server.api.get("status")["notes"])
    assert says_cause_and_fix(notes, "jupyter-server-ydoc", "_save_delay")
    assert says_cause_and_fix(notes, "jupyter-server-ydoc", "check_session_compatibility")
    assert says_cause_and_fix(notes, "anyio", "queue")

    def last_activity():
        return server.api.http.get("api/status").json()["last_activity"]

    before = last_activity()
    server.api.get("status")
    assert last_activity() == before
    server.api.get("sessions")
    assert last_activity() > before

    editor = Editor(server.api, "a.txt")
    editor.type(" more", after="one")
    until(lambda: file.read_text() == "one more\n")
    editor.close()

    shell = terminal.Terminal.start(server.api, terminal.SHELL)
    assert says_cause_and_fix(until(lambda: shell.info()["error"]), "pexpect", "_spawnpty")
