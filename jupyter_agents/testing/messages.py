"""Anthropic's Messages format, with Claude Code's tools."""

import json
import re
from collections.abc import Iterator

from .script import Action, Ask, Call, Edit, Json, Plan, Propose, Run, Say, Spawn, Think, Write
from .wire import TOKENS_IN, TOKENS_OUT, Parts, event, texts

_PLAN_FILE = re.compile(r"/\S*/plans/[\w-]+\.md")


def calls(action: Action, request: Json) -> list[Call]:
    match action:
        case Run(command, background):
            return [Call("Bash", {"command": command, "run_in_background": background})]
        case Write(path, content):
            return [Call("Write", {"file_path": path, "content": content})]
        case Edit(path, old, new):
            edit = {"file_path": path, "old_string": old, "new_string": new}
            return [Call("Read", {"file_path": path}), Call("Edit", edit)]  # It must read first.
        case Plan(steps):
            created = [Call("TaskCreate", {"subject": step, "description": step}) for step in steps]
            return created + [
                Call("TaskUpdate", {"taskId": str(number), "status": status})
                for number, status in enumerate(steps.values(), 1)
                if status != "pending"
            ]
        case Ask():
            question = {**action.as_json(), "multiSelect": False}
            return [Call("AskUserQuestion", {"questions": [question]})]
        case Spawn(task=task):
            return [Call("Agent", {"description": "Helper", "prompt": task})]
        case Propose(plan=plan):  # Claude Code names the file once planning has begun.
            files = _PLAN_FILE.findall(json.dumps(request["messages"])) or [""]
            draft = Call("Write", {"file_path": files[-1], "content": plan})
            return [draft, Call("ExitPlanMode", {})]
    name = f"mcp__{action.server}__{action.name}" if action.server else action.name
    return [Call(name, action.arguments)]


def conversation(request: Json) -> Iterator[tuple[str, str]]:
    for message in request["messages"]:
        content = message["content"]
        if message["role"] == "user":
            yield from texts(content)
        elif not isinstance(content, str):
            yield from (("call", block["id"]) for block in content if block["type"] == "tool_use")


def stream(parts: Parts, identity: str, request: Json) -> Iterator[str]:
    usage = {"input_tokens": TOKENS_IN, "output_tokens": 0}
    message = {"id": identity, "type": "message", "role": "assistant", "content": []}
    yield event("message_start", message={**message, "model": request["model"], "usage": usage})
    stop = "end_turn"
    for index, part in enumerate(parts):
        block: Json
        if isinstance(part, Say):
            kind = "thinking" if isinstance(part, Think) else "text"
            block = {"type": kind, kind: ""}
            deltas: Iterator[Json] = ({"type": f"{kind}_delta", kind: p} for p in part.pieces())
        else:
            stop, (call_id, call) = "tool_use", part
            block = {"type": "tool_use", "id": call_id, "name": call.name, "input": {}}
            deltas = iter(
                [{"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}]
            )
        yield event("content_block_start", index=index, content_block=block)
        for delta in deltas:
            yield event("content_block_delta", index=index, delta=delta)
        if isinstance(part, Think):
            signature = {"type": "signature_delta", "signature": "scripted"}
            yield event("content_block_delta", index=index, delta=signature)
        yield event("content_block_stop", index=index)
    yield event("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": TOKENS_OUT})
    yield event("message_stop")
