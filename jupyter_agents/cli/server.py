"""A client for the running Jupyter server that holds a folder."""

import contextlib
import getpass
import json
import secrets
import urllib.error
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, urlencode

import psutil
from jupyter_core.paths import jupyter_runtime_dir

from ..core.errors import Missing, Refusal, Unavailable
from .common import Json

_NO_TOKEN = (
    "The Jupyter server at {} takes only a password, and these commands need a token. "
    "Start it with the variable JUPYTER_TOKEN set to a long secret. The password still works."
)


class Server:
    def __init__(self, url: str, token: str, root: Path) -> None:
        self.url, self.token, self.root = url, token, root
        # The server is on this machine, so a proxy from the environment must not get its token.
        self._cookies = urllib.request.HTTPCookieProcessor()
        # With no token, Jupyter takes a write only if a cookie and a header have the same value.
        self._xsrf = secrets.token_hex(16)
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), self._cookies)

    def headers(self) -> dict[str, str]:
        """What makes a connection of another kind come from the same person."""
        cookies = {each.name: each.value for each in self._cookies.cookiejar}
        if self.token:
            headers = {"Authorization": f"token {self.token}"}
        else:
            headers, cookies["_xsrf"] = {"X-XSRFToken": self._xsrf}, self._xsrf
        cookie = "; ".join(f"{name}={value}" for name, value in cookies.items())
        return headers | ({"Cookie": cookie} if cookie else {})

    def get(self, route: str, **query: object) -> Json:
        return self._call("GET", f"api/agents/{quote(route)}?{urlencode(query)}")

    def post(self, route: str, **body: object) -> Json:
        return self._call("POST", f"api/agents/{quote(route)}", body)

    def send(self, method: str, route: str, body: Json | None = None) -> None:
        self._fetch(method, f"api/agents/{quote(route)}", body)

    def text(self, route: str, **query: object) -> str:
        return self._fetch("GET", f"api/agents/{quote(route)}?{urlencode(query)}").decode()

    def introduce(self) -> None:
        """Without a Hub, Jupyter would make up a name for us. With one, it refuses a new name."""
        with contextlib.suppress(Refusal, KeyError):
            self._call("GET", "api/me")
            self._call(
                "PATCH", "api/me", dict.fromkeys(("name", "display_name"), getpass.getuser())
            )

    def _call(self, method: str, path: str, body: Json | None = None) -> Json:
        try:
            answer: Json = json.loads(self._fetch(method, path, body))
        except ValueError:
            raise Unavailable(f"What answers at {self.url} is not a Jupyter server.") from None
        return answer

    def _fetch(self, method: str, path: str, body: Json | None = None) -> bytes:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, self.headers(), method=method)
        is_status = path.endswith("status?")
        try:
            with self._opener.open(request, timeout=10 if is_status else None) as reply:
                return bytes(reply.read())
        except urllib.error.HTTPError as error:
            if is_status and error.code == 403 and not self.token:
                raise Unavailable(_NO_TOKEN.format(self.url)) from None
            message = f"The Jupyter server at {self.url} refused: {error.reason}."
            with contextlib.suppress(ValueError, KeyError):
                message = json.load(error)["message"]
            raise Refusal(message) from None
        except (OSError, ValueError) as error:
            raise Unavailable(f"The Jupyter server at {self.url} did not answer: {error}") from None


def find(folder: Path) -> Server | None:
    """The innermost of the servers around `folder` that has its project's store."""
    return next((each for each in _asked(folder) if isinstance(each, Server)), None)


def require() -> Server:
    causes = []
    for each in _asked(Path.cwd()):
        if isinstance(each, Server):
            return each
        causes.append(each)
    none = (
        "No running Jupyter server with jupyter-agents holds this folder. "
        "Start `jupyter lab` here or in a folder above."
    )
    raise Missing("\n".join(causes) or none)


def _asked(folder: Path) -> Iterator[Server | str]:
    """The servers around `folder`, innermost first. For one out of reach, the cause."""
    servers = []
    for file in Path(jupyter_runtime_dir()).glob("jpserver-*.json"):
        with contextlib.suppress(OSError, ValueError, KeyError):
            info = json.loads(file.read_bytes())
            root = Path(info["root_dir"]).resolve()
            if folder.is_relative_to(root) and psutil.pid_exists(info["pid"]):
                servers.append(Server(info["url"], info["token"], root))
    for server in sorted(servers, key=lambda server: -len(server.root.parts)):
        with contextlib.suppress(Refusal):  # It may lack the extension.
            try:
                status = server.get("status")
            except Unavailable as cause:
                yield str(cause)
                continue
            if status["fault"] is None and Path(status["root"]) == server.root:
                server.introduce()
                yield server
