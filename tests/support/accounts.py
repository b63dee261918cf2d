"""Makes Codex and Claude Code take a credential of a person, and talk to the scripted model."""

import contextlib
import json
import os
import shlex
import sys
from pathlib import Path

from jupyter_agents.agents.drivers import DRIVERS
from jupyter_agents.cli.demo import QUIET_CODEX
from tests.support import fake_sign_in

PROGRAMS = ("codex", "claude")


def take_credentials(server):
    """Returns the folder through which the test answers sign-ins: see fake_sign_in.py."""
    url, root = server.model.url, str(server.root)
    (fakes := server.folder / "fakes").mkdir()
    quick = "request_max_retries = 0, stream_max_retries = 0"
    table = f'{{name = "OpenAI", base_url = "{url}", requires_openai_auth = true, {quick}}}'
    (server.home / ".codex/config.toml").write_text(
        f'{QUIET_CODEX}model_provider = "t"\nmodel_providers.t = {table}\n'
        f'projects.{json.dumps(root)}.trust_level = "trusted"\n'
    )
    trust = {"projects": {root: {"hasTrustDialogAccepted": True}}}
    (server.home / ".claude.json").write_text(json.dumps(trust))
    # Should a program reach for the network, the scripted model refuses to be its proxy.
    env = dict.fromkeys(("HTTPS_PROXY", "ANTHROPIC_BASE_URL"), url.removesuffix("/v1"))
    env |= {"CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1"}
    env |= {"CLAUDE_CODE_MAX_RETRIES": "0"}
    for program, title in zip(PROGRAMS, ("Codex", "Claude Code"), strict=True):
        real = DRIVERS[program].bundled()
        words = [sys.executable, "-I", "-S", fake_sign_in.__file__, str(fakes), str(real)]
        (fakes / program).write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        (fakes / program).chmod(0o755)
        same = {"provider": False, "command": [program], "env": env}
        server.define(program, driver=program, title=title, **same)
        server.define(f"{program}-terminal", driver="terminal", title=f"{title} (terminal)", **same)
        server.define(f"{program}-itself", provider=False, driver=program, env=env)
    server.env["PATH"] = f"{fakes}:{server.env['PATH']}"
    return fakes


def add_key(client, program, key):
    return client.call("put", f"credentials/{program}", json={"key": key})


def standing(client, program):
    return next(c for c in client.get("credentials")["credentials"] if c["program"] == program)


def listings(client, **where):
    return {each["name"]: each for each in client.get("definitions", **where)["definitions"]}


def paid_with(model, prompt):
    """The credential of the latest request that holds this prompt."""
    headers = next(r for r in reversed(model.requests) if prompt in json.dumps(r))["headers"]
    return headers.get("x-api-key") or headers["authorization"].removeprefix("Bearer ")


def holders(folder: Path, secret):
    """The files under a folder that hold this text. Files and folders may go meanwhile."""
    found = []
    for file in (Path(place, name) for place, _, names in os.walk(folder) for name in names):
        with contextlib.suppress(FileNotFoundError):
            if file.is_file() and not file.is_symlink() and secret.encode() in file.read_bytes():
                found.append(file)
    return found
