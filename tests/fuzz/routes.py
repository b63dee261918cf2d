"""Schemathesis against openapi.yaml: no request, right or wrong, gets a 5xx.

    python -m tests.fuzz.routes [--examples 200] [--valid-only]

It runs in a network namespace of its own, and no agent that could obey a made-up prompt starts.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest import SkipTest

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode as Mode

from jupyter_agents.testing import ScriptedModel
from tests.support import spec
from tests.support.namespaces import apart
from tests.support.server import TOKEN, Server

# These would start the real program's sign-in, and send requests or packs to made-up places.
LEFT_OUT = {"/credentials/{program}/sign-in", "/endpoint-check", "/pack"}


def furnish(server):
    """Real ids and paths, without which nearly every request would end at a 404."""
    api = server.api
    chat = api.start(server.define_fake())
    turn = chat.run("sh('echo new > notes.md'); say('Done.')")
    chat.do("stop")
    server.define_fake("fake", "signed-out")
    upload = api.call("post", f"{chat.path}/attachments", params={"name": "a.csv"}, content=b"a,b")
    return {
        "session": chat.id,
        "turn": turn["id"],
        "turns": turn["id"],
        "file": upload["file"]["id"],
        "note": api.post("memory/notes", text="The rate is too high.")["id"],
        "version": api.get("history/versions", path="notes.md")["versions"][0]["id"],
        "checkpoint": api.post("history/checkpoints")["id"],
        "restore": chat.undo(turn)["id"],
        "program": "codex",
        "agent": "fake",
        "path": "notes.md",
    }


def fuzz(server, examples, modes):
    known, statuses, failures = furnish(server), Counter(), []
    # Otherwise most of its wrong requests are wrong only in their token.
    schema = schemathesis.openapi.from_dict({**spec.SPEC, "security": []})
    operations = [result.ok() for result in schema.get_all_operations()]
    operations = [operation for operation in operations if operation.path not in LEFT_OUT]
    operations.sort(key=lambda o: (o.method.lower() == "delete", -len(o.path)))
    for operation, mode in itertools.product(operations, modes):

        @settings(
            max_examples=examples,
            deadline=None,
            derandomize=True,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(mode), st.sets(st.sampled_from(list(known)), max_size=3))
        def send(case, made_up):
            for given_values in (case.path_parameters, case.query, case.body):
                if isinstance(given_values, dict):
                    for name in given_values.keys() & known.keys() - made_up:
                        given_values[name] = known[name]
            reply = case.call(
                f"{server.url}api/agents", headers={"Authorization": f"token {TOKEN}"}
            )
            statuses[reply.status_code] += 1
            if reply.status_code >= 500:
                failures.append(
                    f"{case.method} {case.formatted_path} {case.query} {case.body!r:.300}"
                )

        try:
            send()
        except (
            SkipTest,
            Unsatisfiable,
        ):  # An operation that takes nothing cannot be called wrongly.
            continue
    print(f"{len(operations)} operations; replies: {dict(sorted(statuses.items()))}")
    log = server.log.read_text()
    assert not failures and "Traceback" not in log, "\n".join([*failures, log[-10_000:]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--examples", type=int, default=200)
    parser.add_argument("--valid-only", action="store_true", help="invalid ones are slow to make")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.inside:
        again = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--inside"]
        sys.exit(subprocess.call(apart(again, offline=True)))
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        server = Server(Path(folder), model, "--JupyterAgents.allowed_agents=fake")
        try:
            modes = [Mode.POSITIVE] if options.valid_only else list(Mode)
            fuzz(server.start(), options.examples, modes)
        finally:
            server.stop()
