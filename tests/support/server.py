"""A real Jupyter server in a process of its own, with a clean environment and a temporary HOME."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from jupyter_agents.cli.demo import QUIET_CODEX
from tests.support.client import Client
from tests.support.containers import end_podman, podman_settings
from tests.support.waiting import descendants, until

TOKEN = "token-for-tests-only"
KEY = "dummy-key-for-tests"
QUICK_START = {"PYTHONPATH": str(Path(__file__).with_name("quick"))}
QUICK_OPTIONS = (  # These name modules of that folder.
    "--MappingKernelManager.kernel_manager_class=held_ports.KernelManager",
    "--ServerApp.jpserver_extensions=quick_start=True",
)
FAKE_AGENT = Path(__file__).with_name("fake_agent.py")
# They slow every page's loading, so only the test that draws their outputs has them.
OUTPUT_EXTENSIONS = ("jupyterlab-plotly", "@jupyter-widgets/jupyterlab-manager")


class Server:
    """`root` is the project. `codex` and `claude` are the real programs, on the scripted model.

    `options` are more arguments for the server, and `env` more variables.
    """

    python, popen = sys.executable, subprocess.Popen
    other_ports = ()  # on which an extension listens

    def __init__(self, folder, model, *options, base_url="/", env=None, lab=False, jupytext=False):
        self.folder, self.model, self.base_url = folder, model, base_url
        self.options = (*QUICK_OPTIONS, *options)
        self.root, self.home = folder / "project", folder / "home"
        self.log = folder / "server.log"
        self.lab, self.port, self.process = lab, 0, None
        self.root.mkdir(parents=True, exist_ok=True)
        (self.home / ".codex").mkdir(parents=True, exist_ok=True)
        (self.home / ".codex/config.toml").write_text(QUIET_CODEX)
        if not jupytext:  # It is installed for the tests that ask for it.
            self.options = (
                "--ServerApp.jpserver_extensions=jupyterlab_jupytext=False",
                *self.options,
            )
        self.switch_off(*OUTPUT_EXTENSIONS, *([] if jupytext else ["jupyterlab-jupytext"]))
        (folder / "tmp").mkdir(exist_ok=True)
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "PATH": os.pathsep.join([os.path.dirname(self.python), "/usr/bin", "/bin"]),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "JUPYTER_TOKEN": TOKEN,
            "JUPYTER_RUNTIME_DIR": str(self.home / "runtime"),
            "JUPYTER_DATA_DIR": str(self.home / "data"),
            "MODEL_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            **QUICK_START,
            **podman_settings(folder),
            **(env or {}),
        }
        self.define("codex", driver="codex", title="Codex")
        self.define("claude", driver="claude", title="Claude Code")

    def define(self, name, provider=True, **keys):
        """Write a definition. Its provider is the scripted model, unless it is False or a table."""
        if provider is True:
            provider = {"base_url": self.model.url, "api_key_env": "MODEL_KEY"}
        keys |= {"provider": provider} if provider else {}
        file = self.home / ".jupyter/agents" / f"{name}.toml"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in keys.items()))
        return name

    def define_fake(self, name="fake", *arguments, **keys):
        """An ACP agent that runs each prompt as Python: see fake_agent.py."""
        command = [sys.executable, "-I", "-S", str(FAKE_AGENT), *arguments]
        return self.define(name, provider=False, driver="acp", command=command, **keys)

    def start(self):
        """Start, or start again on the same port with the same state."""
        with self.log.open("a") as log:
            self.process = self.popen(
                [
                    # Buffered, Jupyter loses a signal that arrives while it is logging.
                    *(self.python, "-u", "-m", "jupyterlab" if self.lab else "jupyter_server"),
                    "--allow-root",
                    "--no-browser",
                    "--ip=127.0.0.1",
                    f"--port={self.port}",
                    f"--ServerApp.base_url={self.base_url}",
                    f"--ServerApp.root_dir={self.root}",
                    "--LabApp.news_url=",
                    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
                    "--LabApp.extension_manager=readonly",
                    "--LabApp.expose_app_in_browser=True",
                    "--LanguageServerManager.autodetect=False",
                    *self.options,
                ],
                cwd=self.folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

        def listening():
            assert self.process.poll() is None, self.log.read_text()
            return self.address_of(self.process.pid)

        self.url = until(listening, timeout=90)
        self.port = urlsplit(self.url).port
        self.api = self.client()
        self.wait_for_history()
        return self

    @contextlib.contextmanager
    def borrowed(self):
        """Afterwards it has no session, and the definitions that it had before."""
        folder = self.home / ".jupyter/agents"
        before = {file: file.read_bytes() for file in folder.iterdir()}
        yield
        for session in self.api.get("sessions")["sessions"]:
            self.api.request("delete", f"sessions/{session['id']}")  # A task goes with its parent.
        for file in set(folder.iterdir()) - before.keys():
            file.unlink()
        for file, content in before.items():
            file.write_bytes(content)

    def wait_for_history(self):
        until(lambda: self.api.get("history/status")["state"] != "indexing")

    def address_of(self, pid):
        """The URL of the server in this process, once it listens."""
        if (self.home / f"runtime/jpserver-{pid}.json").exists():
            for socket in psutil.Process(pid).net_connections():
                if socket.status == "LISTEN" and socket.laddr.port not in self.other_ports:
                    return f"http://127.0.0.1:{socket.laddr.port}{self.base_url}"
        return None

    def switch_off(self, *extensions):
        """In the page. So is JupyterLab's check for a rebuild, which runs Yarn at every load."""
        page = {"disabledExtensions": dict.fromkeys(extensions, True), "buildCheck": False}
        (config := self.home / ".jupyter/labconfig").mkdir(parents=True, exist_ok=True)
        (config / "page_config.json").write_text(json.dumps(page))

    def client(self, name=None):
        """A person of their own, who keeps their identity from call to call."""
        return Client(self.url, TOKEN, name)

    def lab_url(self, path=""):
        return f"{self.url}lab{path}{'&' if '?' in path else '?'}token={TOKEN}"

    def descendants(self, matching=lambda process: True):
        return descendants(self.process.pid, matching)

    def cli(self, *arguments, cwd=None):
        """Run `jupyter agents …` in the project."""
        return subprocess.run(
            [sys.executable, "-m", "jupyter_agents.cli", *arguments],
            cwd=cwd or self.root,
            env=self.env,
            capture_output=True,
            text=True,
        )

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(30)
            finally:
                self.kill()
        end_podman(self.folder)


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
