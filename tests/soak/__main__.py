"""Two agents, a terminal and three people work on one project while everything goes wrong.

    python -m tests.soak [--seconds 1800] [--seed 1]

The seed fixes the order of the faults and each person's choices. Linux only: it mounts a small
disk in a namespace of its own.
"""

import argparse
import io
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from jupyter_agents.core import allocator
from jupyter_agents.testing import ScriptedModel
from tests.soak.faults import HOUR, Faults
from tests.soak.people import Work, see_to
from tests.soak.researcher import Researcher
from tests.support.client import ENDED
from tests.support.clock import Clock
from tests.support.namespaces import apart
from tests.support.server import Server
from tests.support.waiting import alive, until

# Thread pools and caches fill as they are used, up to limits of their own.
SLACK = {"MiB": 20, "threads": 6, "descriptors": 4}
WARMING_UP = 300  # seconds. A shorter soak ends while they are still filling.
RESTORES = 30  # Each undoes all that followed its checkpoint, so thousands would take an hour.


def storm(work, researcher, faults, seconds, dice, counts):
    """Each of the faults strikes at least once."""
    jobs, end = work.jobs(dice.random()), time.monotonic() + seconds
    jobs.append((researcher.work, random.Random(dice.random())))
    with ThreadPoolExecutor(len(jobs)) as pool:
        running = [pool.submit(*job) for job in jobs]
        try:
            for number, fault in enumerate(_shuffled(faults, dice)):
                due = number < len(faults) or time.monotonic() < end
                if not due or any(job.done() for job in running):
                    break
                time.sleep(dice.uniform(0.5, 2.5))
                fault()
                counts[fault.__name__] += 1
        finally:
            work.over.set()
            while not all(job.done() for job in running):
                work.drop_sockets()
                time.sleep(0.1)
        for job in running:
            job.result()


def _shuffled(items, dice):
    while True:
        yield from dice.sample(items, len(items))


def rest(server, work, researcher, clock):
    """Let every prompt end, scheduled ones too, and stop the agents and the kernel."""
    until(lambda: server.api.get("status")["fault"] is None)
    clock.ahead(25 * HOUR)
    researcher.go_home()
    for chat in map(server.api.join, [*work.chats.values(), researcher.day, researcher.night]):
        until(lambda chat=chat: see_to(server.api, chat.path), timeout=90)
        chat.do("stop")
    try:
        until(lambda: not server.descendants())
    finally:
        for left in server.descendants():
            print("Still running:", left.as_dict(["pid", "ppid", "status", "cwd", "cmdline"]))


def footprint(server):
    process = psutil.Process(server.process.pid)
    memory = process.memory_info()  # The system takes back a library's pages as it pleases.
    counts = (memory.rss - memory.shared) >> 20, process.num_threads(), process.num_fds()
    return dict(zip(SLACK, counts, strict=True))


def all_within(now, before):
    return all(now[name] <= before[name] + slack for name, slack in SLACK.items())


def back_up(server):
    server.api.post("backup")
    status = until(lambda: not (now := server.api.get("status")["backup"])["running"] and now)
    assert status["time"] and not (status["fault"] or status["warning"]), status


def check_the_backup(server, backup, elsewhere, work, researcher):
    """Another machine gets all of it: the files, the sessions and the history."""
    elsewhere.root.rmdir()
    arguments = "unpack", "--yes", str(backup), str(elsewhere.root)
    unpacked = elsewhere.cli(*arguments, cwd=elsewhere.folder)
    assert unpacked.returncode == 0, unpacked.stdout + unpacked.stderr
    assert _files(elsewhere.root) == _files(server.root)
    with elsewhere:
        check_nothing_is_lost(elsewhere, work, researcher, _what_a_backup_keeps)


def _what_a_backup_keeps(event):
    """It leaves out what was done outside the project, where the journal lies."""
    changed = event["type"] in ("changes", "tool", "tool_output", "request")
    return (event["seq"], event["type"]) if changed else event


def _files(root):
    return {file.name: file.read_bytes() for file in root.glob("[!.]*")}


def check_nothing_is_lost(server, work, researcher, kept=dict):
    researcher.check(server)
    api, written = server.api, set(work.journal.read_text().split())
    for name, chat in work.chats.items():
        turns = {turn["id"]: turn for turn in api.get(f"{chat.path}/turns")["turns"]}
        for id, text in work.prompts[name].items():
            assert turns[id]["prompt"] == text and turns[id]["state"] in ENDED, turns[id]
        events, shown = api.join(chat).events(), work.shown[name]
        assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
        assert 0 < len(shown) <= len(events), f"What {name} showed is not all stored."
        for seen, stored in zip(shown, events, strict=False):
            assert kept(seen) == kept(stored), f"{name} showed {seen}, and {stored} is stored."
        route, older = {"path": f"{name}.txt"}, True
        while older:
            page = api.get("history/versions", **route)
            for version in page["versions"]:
                content = api.request("get", f"history/versions/{version['id']}/content")
                written.discard(content.text.strip())
            older = route["before"] = page["next"]
    assert not written, f"History lacks what these turns wrote: {sorted(written)}"
    for id, path, text in work.checkpoints:
        download = api.request("get", f"history/checkpoints/{id}/zip").content
        held = zipfile.ZipFile(io.BytesIO(download)).read(path)
        assert held.decode() == text, f"Checkpoint {id} has another {path}."


def check_restores(server, work):
    for id, path, text in work.checkpoints[:: len(work.checkpoints) // RESTORES + 1]:
        server.api.post("history/restores", checkpoint=id, paths=[path])
        assert (server.root / path).read_text() == text, f"Checkpoint {id} did not restore {path}."


def soak(folder, model, seconds, seed):
    clock, backup, dice, counts = Clock(folder), folder / "backup", random.Random(seed), Counter()
    server = Server(folder / "disk", model, f"--JupyterAgents.backup_url={backup}", env=clock.env)
    server.log = folder / "server.log"
    try:
        work = Work(server.start(), folder / "journal")
        work.journal.touch()
        researcher = Researcher(server, work.over)
        back_up(server)
        all = Faults(server, work, clock, backup, dice)
        mild = [all.kill_process, all.drop_sockets, all.fill_disk, all.move_clock]
        storm(work, researcher, [*mild, all.kill_server], 0.55 * seconds, dice, counts)
        # The last server lives on, so that a leak has the time to show.
        storm(work, researcher, mild, 0.15 * seconds, dice, counts)
        rest(server, work, researcher, clock)
        for story in researcher.stories:  # With no fault, none may be cut short.
            researcher.tell(story)
        rest(server, work, researcher, clock)
        if seconds >= WARMING_UP:
            time.sleep(allocator.TRIM_EVERY + 1)  # or freed memory would hide later growth
        before = footprint(server)
        storm(work, researcher, mild, 0.3 * seconds, dice, counts)
        rest(server, work, researcher, clock)
        print("Stories:", dict(researcher.told))
        print("Faults:", dict(counts), "\nThe server at rest, earlier:", before, flush=True)
        try:
            if seconds >= WARMING_UP:
                time.sleep(allocator.TRIM_EVERY + 1)
                until(lambda: all_within(footprint(server), before))
        finally:
            print("And at the end:", footprint(server))
        check_nothing_is_lost(server, work, researcher)
        check_restores(server, work)
        back_up(server)
    except BaseException:
        print(server.log.read_text()[-20_000:], file=sys.stderr)
        raise
    finally:
        server.stop()
    # This is the namespace's first process, so every orphan has become its child.
    until(lambda: not any(map(alive, psutil.Process().children(recursive=True))))
    checked = server.cli("check")
    assert checked.returncode == 0, checked.stdout + checked.stderr
    check_the_backup(server, backup, Server(folder / "elsewhere", model), work, researcher)
    print(
        f"Nothing is lost of {sum(map(len, work.prompts.values()))} prompts, "
        f"{sum(map(len, work.shown.values()))} events, {len(work.checkpoints)} checkpoints and "
        f"{len(work.journal.read_text().split())} files that turns wrote."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=1800)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        with ScriptedModel() as model:
            soak(options.inside, model, options.seconds, options.seed)
    else:
        with tempfile.TemporaryDirectory() as folder:
            (disk := Path(folder, "disk")).mkdir()
            again = [sys.executable, "-m", "tests.soak", *sys.argv[1:], "--inside", folder]
            # A private copy must leave 256 MiB free, and the work takes more room as it goes on.
            size = f"{320 + int(options.seconds / 5)}m"
            sys.exit(subprocess.call(apart(again, own_processes=True, disk=(disk, size))))
