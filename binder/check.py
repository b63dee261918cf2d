"""Runs Binder's steps on a fresh clone in a new conda environment, then uses the demo.

    python binder/check.py               needs git and micromamba, and takes some minutes
    python binder/check.py --installed   only the start step, in this Python's environment

It does what repo2docker and BinderHub do, apart from building an image.
"""

import argparse
import functools
import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
PREFIX = "/user/binder-check/"


def install(folder):
    clone, prefix = folder / "repository", folder / "environment"
    subprocess.run(["git", "clone", "--quiet", CHECKOUT, clone], check=True)
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix]
    subprocess.run([*create, "--file", clone / "binder/environment.yml"], check=True)
    env = {k: v for k, v in os.environ.items() if k not in ("VIRTUAL_ENV", "PYTHONPATH")}
    env["PATH"] = f"{prefix}/bin:/usr/bin:/bin"
    subprocess.run([clone / "binder/postBuild"], cwd=clone, env=env, check=True)
    return clone, prefix / "bin"


def until(condition, patience=180):
    deadline = time.monotonic() + patience
    while not (found := condition()):
        if time.monotonic() > deadline:
            sys.exit("The demo did not get that far in time.")
        time.sleep(0.1)
    return found


def start_and_use(clone, programs, home, port):
    home.mkdir()
    token = secrets.token_hex(16)
    settings = [f"base_url={PREFIX}", f"token={token}", "trust_xheaders=True"]
    command = [clone / "binder/start", "jupyter-lab", "--ip=127.0.0.1", f"--port={port}"]
    command += [f"--{app}.{each}" for app in ("NotebookApp", "ServerApp") for each in settings]
    command += ["--no-browser", "--allow-root", "--LanguageServerManager.autodetect=False"]
    env = {"HOME": str(home), "PATH": f"{programs}:/usr/bin:/bin", "LANG": "C.UTF-8"}
    env |= {"JUPYTER_RUNTIME_DIR": str(home / "runtime"), "TMPDIR": str(home)}
    # Binder's servers have a Hub's variables, though the Hub signs nobody in to them.
    env |= {"JUPYTERHUB_USER": "binder-check", "JUPYTERHUB_SERVICE_PREFIX": PREFIX}
    with subprocess.Popen(command, cwd=clone, env=env, stdin=subprocess.DEVNULL) as server:
        try:

            def announced():
                if server.poll() is not None:
                    sys.exit("binder/start ended.")
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)):
                        return None
                for file in home.glob("runtime/jpserver-*.json"):
                    if (text := file.read_text()).rstrip().endswith("}"):
                        return json.loads(text)
                return None

            info = until(announced)
            use(info["url"], token, Path(info["root_dir"]))
        finally:
            server.terminate()


def use(url, token, project):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def fetch(route, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(url + route, data, {"Authorization": f"token {token}"})
        with opener.open(request, timeout=120) as reply:
            return reply.read().decode()

    def api(route, body=None):
        return json.loads(fetch(f"api/agents/{route}", body))

    def ended(session, id):
        for request in api(session)["requests"]:
            api(f"{session}/requests/{request['request']}", {"option": request["options"][0]["id"]})
        return (turn := api(f"{session}/turns/{id}"))["state"] not in ("queued", "running") and turn

    assert url.endswith(PREFIX), url
    page = json.loads(fetch("lab").partition('type="application/json">')[2].partition("</")[0])
    (ours,) = (each for each in page["federated_extensions"] if each["name"] == "jupyter-agents")
    assert fetch(f"lab/extensions/jupyter-agents/{ours['load']}")

    (agent,) = (each for each in api("definitions")["definitions"] if each["default"])
    assert agent["scripted"], agent
    before = {file: file.read_bytes() for file in project.glob("data/*.csv")}
    session = api("sessions", {"agent": agent["name"]})
    route = f"sessions/{session['id']}"
    (prompt,) = (each for each in session["suggestions"] if "delete" in each)
    turn = until(functools.partial(ended, route, api(f"{route}/prompts", {"text": prompt})["turn"]))
    assert turn["state"] == "completed" and not (project / "data").exists(), turn
    api(f"{route}/turns/{turn['id']}/undo", {})
    assert before and {file: file.read_bytes() for file in project.glob("data/*.csv")} == before
    print("The demo works: its agent deleted data/, and Undo brought it back.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--installed", action="store_true", help="skip the install step")
    installed = parser.parse_args().installed
    with tempfile.TemporaryDirectory(prefix="binder-check-") as temporary:
        folder = Path(temporary).resolve()
        clone, programs = (CHECKOUT, Path(sys.executable).parent) if installed else install(folder)
        with socket.socket() as held:  # Linux lets a server listen on a port that is only bound.
            held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            held.bind(("127.0.0.1", 0))
            port = held.getsockname()[1]
            if sys.platform != "linux":
                held.close()
            start_and_use(clone, programs, folder / "home", port)


if __name__ == "__main__":
    main()
