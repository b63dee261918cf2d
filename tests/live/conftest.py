import pytest

from tests.support.editor import Editor
from tests.support.server import Server

SAVE_DELAY = 0.1


@pytest.fixture(scope="session")
def live_server(tmp_path_factory, model):
    """It saves quickly. A document is forgotten as soon as its last tab closes."""
    server = Server(
        tmp_path_factory.mktemp("live"),
        model,
        f"--YDocExtension.document_save_delay={SAVE_DELAY}",
        "--YDocExtension.document_cleanup_delay=0",
        "--YDocExtension.file_poll_interval=0",
    )
    server.define_fake()
    yield server.start()
    server.stop()


@pytest.fixture
def server(live_server):
    start = live_server.log.stat().st_size
    yield live_server
    for session in live_server.api.get("sessions")["sessions"]:
        live_server.api.call("delete", f"sessions/{session['id']}")
    log = live_server.log.read_bytes()[start:].decode()
    assert "jupyter_agents/live" not in log, log


@pytest.fixture
def opened(server):
    """`opened(file)` opens it in a tab of Ada's. Without `autosave`, typing stays unsaved."""
    editors = []

    def opened(file, name="Ada", autosave=True):
        editors.append(Editor(server.client(name), str(file.relative_to(server.root))))
        if not autosave:
            editors[-1].switch_autosave_off()
        return editors[-1]

    yield opened
    for editor in editors:
        if editor.connected:
            editor.close()
