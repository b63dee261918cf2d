"""A terminal agent that is silent while its model thinks, built in one of the usual ways.

`thinking_agent.py WAY`: a prompt is a file's name, which it writes twice. Before each write it
thinks, until the test makes the file `NAME.1` or `NAME.2` in the folder that `GATES` names.
With `socket`, it asks the test's port `MODEL` instead. Each prompt is added to `GATES/prompts`.
"""

import asyncio
import os
import select
import socket
import sys
import threading
import time
import tty
from pathlib import Path

WAY, GATES = sys.argv[1], Path(os.environ["GATES"])


def steps(prompt):
    """Yields for as long as it thinks."""
    with (GATES / "prompts").open("a") as prompts:
        print(prompt, file=prompts)
    name = prompt.split()[0]
    for step in "12":
        while not (GATES / f"{name}.{step}").exists():
            yield
        Path(f"{name}-{step}.txt").write_text("")
        print(f"Wrote {step}.", end="\r\n", flush=True)


def work(prompt):
    for _ in steps(prompt):
        time.sleep(0.05)


def read_keys():
    print("> ", end="", flush=True)
    typed = b""
    while not typed.endswith(b"\r"):
        select.select([0], [], [])
        os.write(1, (key := os.read(0, 1)).replace(b"\r", b"\r\n"))
        typed += key
    return typed.decode().strip()


async def event_loop():
    """It always listens, and shows its prompt again at once, as a full-screen program does."""
    loop, prompts = asyncio.get_running_loop(), asyncio.Queue()
    loop.add_reader(0, lambda: prompts.put_nowait(os.read(0, 4096).decode().strip()))
    while True:
        print("> ", end="", flush=True)
        prompt = await prompts.get()
        print("> ", end="", flush=True)
        if WAY == "socket":
            with socket.create_connection(("127.0.0.1", int(os.environ["MODEL"]))) as model:
                model.setblocking(False)
                await loop.sock_recv(model, 1)
        for _ in steps(prompt):
            await asyncio.sleep(0.05)


if WAY == "batch":
    work("batch")
elif WAY in ("timer", "socket"):
    asyncio.run(event_loop())
elif WAY == "raw":
    tty.setraw(0)
    while True:
        work(read_keys())
while WAY == "lines":
    work(input("> "))
while WAY == "thread":
    threading.Thread(target=work, args=[input("> ")]).start()
