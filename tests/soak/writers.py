"""An agent, a kernel, a terminal and an outside writer share files, and each turn is undone.

python -m tests.soak.writers [--rounds 1000] [--seed 1]
"""

import argparse
import json
import select
import sys
import tempfile
import uuid
from collections import Counter
from pathlib import Path

from jupyter_agents.testing import ScriptedModel
from tests.soak import scribbling
from tests.soak.scribbling import CHANGES, FILES, WRITERS, applied, starting_text
from tests.support.server import Server
from tests.support.waiting import until


def replayed(text, changes):
    for who, _, change, word in changes:
        text = applied(text, who, change, word)
    return text


def may_conflict(changes):
    """Whether the agent's changes to one file and other people's cannot be separated."""
    own, others = (
        {change for who, _, change, _ in changes if (who == "agent") == wanted}
        for wanted in (True, False)
    )
    whole = {"create", "delete"}
    return bool(own and others and ((own | others) & whole or "append" in own & others))


def check(folder, left, changes, outcome, counts):
    """Undo took the agent's part and nothing else, or else named a conflict and left the file."""
    named = {Path(entry["path"]).name for entry in outcome["conflicts"]}
    assert not outcome["failed"] and all(entry["already"] for entry in outcome["skipped"]), outcome
    assert {file.name for file in folder.iterdir()} <= set(FILES)
    for name in FILES:
        own = [change for change in changes if change[1] == name]
        now = (folder / name).read_text() if (folder / name).exists() else None
        story = f"{name}: {own}\n{left[name]!r} became {now!r}\n{outcome}"
        if name in named:
            assert now == left[name] and any(who == "agent" for who, *_ in own), story
            assert any(who != "agent" for who, *_ in own), story
            counts["conflicts" if may_conflict(own) else "needless conflicts"] += 1
            continue
        theirs = [change for change in own if change[0] != "agent"]
        if not may_conflict(own):
            assert now == replayed(starting_text(), theirs), story
        words = [word for *_, word in theirs if word in (left[name] or "")]
        assert all(word in (now or "") for word in words) and "<agent" not in (now or ""), story
        counts["shared files" if 0 < len(theirs) < len(own) else "other files"] += 1


def show_evidence(server, folder):
    for journal in server.home.glob("data/agents/*/history/journals/*"):
        print(*journal.read_text().splitlines()[-20:], sep="\n")
    for name in FILES:
        for version in server.api.get("history/versions", path=f"{folder.name}/{name}", limit=6)[
            "versions"
        ]:
            print(
                name,
                *(version[key] for key in ("id", "time", "size", "cause")),
                version["author"]["kind"],
            )


def play(server, folder, rounds, seed):
    """`server` has the agent `fake`. Returns how many files ended each way."""
    api, counts, log = server.api, Counter(), server.folder / "tmp" / f"{folder.name}.log"
    kernel = api.http.post("api/kernels").json()["id"]
    channel = api.socket(f"api/kernels/{kernel}/channels")
    name = api.http.post("api/terminals").json()["name"]
    terminal = api.socket(f"terminals/websocket/{name}")
    chat = api.start("fake", cwd=folder.name)
    try:
        for round in range(rounds):
            for file in FILES:
                (folder / file).write_text(starting_text())
            log.write_text("")
            arguments = {who: [str(folder), str(log), who, f"{seed}.{round}"] for who in WRITERS}
            program = f"{sys.executable} -IS {scribbling.__file__}"
            code = f"__import__('runpy').run_path({scribbling.__file__!r})['scribble']"
            go = log.with_suffix(f".{round}")
            done = f"len(open({str(log)!r}).readlines()) == {CHANGES * len(WRITERS)}"
            # The agent writes from a program that it starts, or else from its own process.
            acts = [f"sh('{program} {' '.join(arguments['agent'])}')"]
            acts.append(f"{code}(*{arguments['agent']})")
            turn = chat.prompt(
                f"open({str(go)!r}, 'w').close(); time.sleep(0.02); {acts[round % 2]}\n"
                f"while not {done}: time.sleep(0.01)"
            )
            until(go.exists)
            terminal.connection.send(
                json.dumps(["stdin", f"{program} {' '.join(arguments['terminal'])}\r"])
            )
            header = {"msg_id": uuid.uuid4().hex, "msg_type": "execute_request", "version": "5.3"}
            cell = {"code": f"{code}(*{arguments['kernel']})", "silent": True}
            channel.send(
                header=header, parent_header={}, metadata={}, content=cell, channel="shell"
            )
            scribbling.scribble(*arguments["outside"])
            turn = chat.finish(turn)
            assert turn["state"] == "completed", turn
            while json.loads(channel.connection.recv())["msg_type"] != "execute_reply":
                pass
            while select.select([terminal.connection.sock], [], [], 0)[0]:
                terminal.connection.recv_data(control_frame=True)  # Its output must not pile up.
            changes = [json.loads(line) for line in log.read_text().splitlines()]
            left = {f: replayed(starting_text(), [c for c in changes if c[1] == f]) for f in FILES}
            try:
                check(folder, left, changes, chat.undo(turn), counts)
            except AssertionError:
                show_evidence(server, folder)
                raise
    finally:
        channel.close()
        terminal.close()
        api.http.delete(f"api/kernels/{kernel}")
        api.http.delete(f"api/terminals/{name}")
    return counts


def main(rounds, seed):
    with tempfile.TemporaryDirectory() as base, ScriptedModel() as model:
        server = Server(Path(base), model)
        server.define_fake()
        (folder := server.root / "shared").mkdir()
        with server:
            counts = play(server, folder, rounds, seed)
    print(f"No change was wrongly taken or left in {rounds:,} rounds:", dict(counts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    main(**vars(parser.parse_args()))
