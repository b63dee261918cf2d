"""An ACP agent that runs each prompt as Python, so that a test can make it do anything.

A prompt can use `say`, `update`, `ask`, `sh`, `raw`, `wait_for`, `freeze`, `blocks`, `images` and
`cancelled`, and add to its `ending`. With the argument `images` it says that it takes them.
With the argument `resumable` it can load a conversation, and with `signed-out` it cannot start.
With `http` it takes MCP servers by address, and with `named` it gives a name and a version.
With `last-line` it runs only that line of a prompt.
"""

import itertools
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time

SESSION = "the-conversation"
cancelled = threading.Event()
replies = queue.Queue()
ids = itertools.count()
writing = threading.Lock()
picked = {"model": "small"}
servers = []  # For prompts too: the MCP servers that it was given.
offered = {}  # And what the client says that it can do.
heard = []  # And each line of the client's.


def raw(line):
    with writing:
        sys.stdout.buffer.write(line + b"\n")
        sys.stdout.buffer.flush()


def send(**message):
    raw(json.dumps({"jsonrpc": "2.0", **message}).encode())


def update(kind, **fields):
    params = {"sessionId": SESSION, "update": {"sessionUpdate": kind, **fields}}
    send(method="session/update", params=params)


def say(text):
    update("agent_message_chunk", content={"type": "text", "text": text})


def ask(title="Go on?", **tool):
    options = [
        {"optionId": "yes", "name": "Yes", "kind": "allow_once"},
        {"optionId": "no", "name": "No", "kind": "reject_once"},
    ]
    call = {"toolCallId": f"call-{next(ids)}", "title": title, **tool}
    params = {"sessionId": SESSION, "toolCall": call, "options": options}
    send(id=f"ask-{next(ids)}", method="session/request_permission", params=params)
    return replies.get()["result"]["outcome"].get("optionId", "cancelled")


def sh(command):
    subprocess.run(command, shell=True, check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)


def wait_for(path):
    """Until the test makes this file, or the turn is cancelled."""
    while not os.path.exists(path) and not cancelled.is_set():
        time.sleep(0.01)


def freeze():
    """The signal is for this thread: sent to the process, it would let the turn end first."""
    signal.pthread_kill(threading.get_ident(), signal.SIGSTOP)


def run(message):
    prompt = message["params"]["prompt"]
    blocks = [block["text"] for block in prompt if block["type"] == "text"]
    images = [[block["mimeType"], block["data"]] for block in prompt if block["type"] == "image"]
    ending = {}
    try:
        code = blocks[-1].splitlines()[-1] if "last-line" in sys.argv else blocks[-1]
        exec(code, {**globals(), "blocks": blocks, "images": images, "ending": ending})
    except Exception as error:
        send(id=message["id"], error={"code": -32603, "message": repr(error)})
    else:
        reason = "cancelled" if cancelled.is_set() else "end_turn"
        send(id=message["id"], result={"stopReason": reason, **ending})


def pickers():
    options = [{"value": size, "name": size.title()} for size in ("small", "large")]
    picker = {"id": "model", "name": "Model", "category": "model", "type": "select"}
    return {"configOptions": [{**picker, "currentValue": picked["model"], "options": options}]}


for line in sys.stdin:
    heard.append(line)
    message = json.loads(line)
    match message.get("method"):
        case None:
            replies.put(message)
        case "initialize":
            offered = message["params"].get("clientCapabilities")
            can = {"loadSession": "resumable" in sys.argv}
            can["promptCapabilities"] = {"image": "images" in sys.argv}
            can["mcpCapabilities"] = {"http": "http" in sys.argv}
            hello = {"protocolVersion": 1, "agentCapabilities": can}
            if "named" in sys.argv:
                hello["agentInfo"] = {"name": "fake", "title": "Fake <b>", "version": "1.2.3"}
            send(id=message["id"], result=hello)
        case "session/new" if "signed-out" in sys.argv:
            send(id=message["id"], error={"code": -32000, "message": "Authentication required"})
        case "session/new":
            servers += message["params"]["mcpServers"]
            send(id=message["id"], result={"sessionId": SESSION, **pickers()})
        case "session/load":
            say("A replay of the conversation.")
            send(id=message["id"], result=pickers())
        case "session/set_config_option":
            picked["model"] = message["params"]["value"]
            send(id=message["id"], result=pickers())
        case "session/cancel":
            cancelled.set()
        case "session/prompt":
            cancelled.clear()
            threading.Thread(target=run, args=(message,), daemon=True).start()
