"""Background tasks, as a person sees them through the routes."""

import json

from tests.support.client import ENDED, Chat
from tests.support.waiting import until

BLOCKS = "say(json.dumps(blocks[:-1]))"  # has the fake agent reply with the context that it got


def start_task(chat, text, **more):
    return Chat(chat.client, chat.do("tasks", text=text, **more)["id"])


def cancel(chat, task):
    return chat.do(f"tasks/{task.id}/cancel")


def state_of(task):
    return task.info()["task"]["state"]


def endings(chat):
    return [event for event in chat.events("task") if event["state"] in ENDED]


def ended(chat, task):
    """Wait until the task is not open, and give the parent's latest event about it."""
    until(lambda: state_of(task) in ENDED)
    return [event for event in endings(chat) if event["task"] == task.id][-1]


def told(turn, tag="task-result"):
    """The data in the blocks with this tag, from a turn that ran `BLOCKS`."""
    blocks = [block for block in json.loads(turn["reply"]) if block.startswith(f"<{tag}>")]
    return [json.loads(line) for block in blocks for line in block.split("\n")[2:-1]]
