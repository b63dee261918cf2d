"""A real JupyterHub with its proxy, on a configuration from deploy/.

    hub = Hub(folder, model, config="c.Spawner.args.append('--debug')").start()
    server = hub.spawn("owner")          # a `Server`: root, home, define(), api, log
    server.share("viewer")               # or with edit=True; `lab` is shared by role already
    server.client("viewer").get("sessions")
    lab = server.visit(browser, "viewer")

The `hub` fixture in tests/hub/conftest.py is one that tests share. Give each test accounts or
named servers of its own: `hub.add("name")`, `hub.spawn("name", env=…, options=…)`.
"""

import contextlib
import html
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import httpx
import psutil

from tests.support.client import LIMITS, PLAIN, Client
from tests.support.server import QUICK_START, Server
from tests.support.waiting import until

DEPLOY = Path(__file__).parents[2] / "deploy"
TOKEN = "hub-token-for-tests-only"
CONFIG = """
import socket, sys

load_subconfig({sample!r})
c.JupyterHub.bind_url = "http://127.0.0.1:{0}{base_url}"
c.JupyterHub.hub_bind_url = "http://127.0.0.1:{1}"
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{2}"
c.JupyterHub.services.append({{"name": "tests", "api_token": {token!r}}})
c.JupyterHub.load_roles.append({{"name": "admin", "services": ["tests"]}})
c.JupyterHub.tornado_settings = {{"slow_spawn_timeout": 120}}
c.JupyterHub.last_activity_interval = 1
c.Spawner.http_timeout = c.Spawner.start_timeout = 120

def apply(spawner, options):
    spawner.environment = {{**spawner.environment, **options.get("env", {{}})}}
    spawner.args = [*spawner.args, *options.get("args", ())]
    if log := options.get("log"):
        spawner.popen_kwargs = dict.fromkeys(("stdout", "stderr"), open(log, "a"))
    if sys.platform == "linux":  # The Hub would let go of the port seconds before it is bound.
        held = spawner.held_port = socket.socket()
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        spawner.port = held.getsockname()[1]

c.Spawner.apply_user_options = apply
"""
QUIET_LAB = [
    "--LabApp.news_url=",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--LabApp.expose_app_in_browser=True",
    "--LanguageServerManager.autodetect=False",
    "--HubAuthorizer.recheck_interval=0.5",
]


class Hub:
    """`config` is Python that runs after the `sample` file, and `env` the Hub's variables.

    `api` calls the Hub's own API as an admin.
    """

    def __init__(
        self, folder, model, config="", base_url="/class/", env=None, sample="jupyterhub_config.py"
    ):
        self.folder, self.model, self.config, self.base_url = folder, model, config, base_url
        self.log, self.env, self.process = folder / "hub.log", {**(env or {})}, None
        self.sample = str(DEPLOY / sample)

    def start(self):
        proxy = DEPLOY / "node_modules/.bin/configurable-http-proxy"
        assert proxy.exists(), (
            "Run `npm install --no-package-lock` in deploy/, as `make test` does."
        )
        self.folder.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as held:
            ports = [_free_port(held) for _ in range(4)]
            config = CONFIG.format(*ports, sample=self.sample, base_url=self.base_url, token=TOKEN)
            (self.folder / "config.py").write_text(config + self.config)
            self.origin = f"http://127.0.0.1:{ports[0]}"
            self.url = self.origin + self.base_url
            self.wake_url = self.env["WAKE_URL"] = f"http://127.0.0.1:{ports[3]}"
            self._launch()
        return self

    def _launch(self):
        path = [Path(sys.executable).parent, Path(shutil.which("node")).parent, "/usr/bin", "/bin"]
        env = {"HOME": str(self.folder), "HUB_FOLDER": str(self.folder), "LANG": "C.UTF-8"}
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-u", "-m", "jupyterhub", "-f", "config.py"],
                cwd=self.folder,
                env={**env, **QUICK_START, "PATH": os.pathsep.join(map(str, path)), **self.env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

        def running():
            assert self.process.poll() is None, self.log.read_text()
            return "JupyterHub is now running" in self.log.read_text()

        until(running, timeout=120)
        self.api = httpx.Client(
            base_url=self.url + "hub/api/",
            headers={"Authorization": f"token {TOKEN}"},
            timeout=150,
            limits=LIMITS,
            **PLAIN,
        )

    def add(self, person, groups=()):
        """A new account. Those of the sample configuration are there from the start."""
        self.api.post(f"users/{quote(person)}").raise_for_status()
        for group in groups:
            self.api.post(f"groups/{group}/users", json={"users": [person]}).raise_for_status()
        return person

    def token(self, person, scopes=("inherit",)):
        """An API token, as the Hub's token page gives."""
        made = self.api.post(f"users/{quote(person)}/tokens", json={"scopes": list(scopes)})
        return made.raise_for_status().json()["token"]

    def server(self, person, name="", options=(), env=None):
        """Not yet started. `options` are more arguments for it, and `env` more variables."""
        return HubServer(self, person, name, options, env)

    def spawn(self, *arguments, **more):
        return self.server(*arguments, **more).start()

    def stop(self):
        if self.process is None or self.process.poll() is not None:
            return
        # Asked to stop, a Hub spends half a minute calling the proxy that it has just stopped.
        family = psutil.Process(self.process.pid).children(recursive=True)
        self.process.kill()
        self.process.wait()
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


class HubServer(Server):
    """One person's server. `api` is its owner. Their named servers share a home and a project."""

    def __init__(self, hub, owner, name, options, env):
        super().__init__(hub.folder / "users" / owner, hub.model, *options, env=env)
        self.hub, self.owner, self.name = hub, owner, name
        self.log = self.folder / f"server-{name}.log"
        self.url = f"{hub.url}user/{quote(owner, safe='@')}/{name and name + '/'}"
        self._route = f"users/{quote(owner)}/{'servers/' + name if name else 'server'}"
        del self.env["JUPYTER_TOKEN"]
        self.define_fake()

    def start(self):
        options = {"env": self.env, "args": [*QUIET_LAB, *self.options], "log": str(self.log)}
        started = self.hub.api.post(self._route, json=options)
        assert started.status_code == 201, (started.text, self.log.read_text())
        self.process = psutil.Process(self.as_listed()["state"]["pid"])
        self.api = self.client()
        self.wait_for_history()
        return self

    def as_listed(self):
        """What the Hub says of it, or None once it has stopped."""
        return self.hub.api.get(f"users/{quote(self.owner)}").json()["servers"].get(self.name)

    def share(self, person, edit=False):
        self.api.call(
            "put", "shares", json={"name": person, "role": "editor" if edit else "viewer"}
        )

    def sign_in(self, person):
        """Sign in as a browser does. Gives its cookies, and the token of JupyterLab's page."""
        with httpx.Client(follow_redirects=True, timeout=60, **PLAIN) as browser:
            page = browser.get(self.url + "lab")
            form = {"username": person, "password": (self.hub.folder / "password").read_text()}
            page = browser.post(page.url, data={**_hidden_fields(page), **form})
            if "oauth2/authorize" in page.url.path and page.is_success:  # It asks guests to agree.
                referer = {"Referer": str(page.url)}
                page = browser.post(page.url, data=_hidden_fields(page), headers=referer)
            page.raise_for_status()
            config = re.search(r'id="jupyter-config-data"[^>]*>(.*?)</script>', page.text, re.S)
            return list(browser.cookies.jar), json.loads(config[1])["token"]

    def client(self, name=None):
        return Client(self.url, self.sign_in(name or self.owner)[1])

    def lab_url(self, path=""):
        return f"{self.url}lab{path}"

    def visit(self, browser, person, path=""):
        """JupyterLab in a browser context of its own, signed in as that person."""
        from tests.browser.lab import Lab

        overrides = {"@jupyterlab/apputils-extension:notification": {"fetchNews": "false"}}
        (self.home / ".jupyter/labconfig/default_setting_overrides.json").write_text(
            json.dumps(overrides)
        )
        context = browser.new_context(
            viewport={"width": 1400, "height": 900},
            permissions=["clipboard-read", "clipboard-write"],
        )
        context.add_cookies(
            [
                {"name": c.name, "value": c.value, "domain": c.domain, "path": c.path}
                for c in self.sign_in(person)[0]
            ]
        )
        lab = Lab(context.new_page())
        lab.page.goto(self.lab_url(path))
        lab.ready()
        return lab

    def stop(self):
        self.hub.api.delete(self._route)
        until(lambda: self.as_listed() is None)


def _free_port(held):
    """Linux lets a server listen on a port that is only bound, and gives it to nobody else."""
    reserved = held.enter_context(socket.socket())
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind(("127.0.0.1", 0))
    port = reserved.getsockname()[1]
    if sys.platform != "linux":
        reserved.close()
    return port


def _hidden_fields(page):
    fields = {}
    for tag in re.findall(r"<input[^>]*>", page.text):
        attributes = dict(re.findall(r'(\w+)="([^"]*)"', tag))
        if attributes.get("name") in ("_xsrf", "scopes"):
            fields.setdefault(attributes["name"], []).append(html.unescape(attributes["value"]))
    return fields
