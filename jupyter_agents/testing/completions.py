"""OpenAI's Chat Completions format, with the tools of OpenCode, Copilot CLI or Goose."""

import json
from collections.abc import Iterator

from .script import Action, Ask, Call, Edit, Json, Plan, Run, Say, Spawn, Think, Write
from .wire import TOKENS_IN, TOKENS_OUT, Parts, texts


def calls(action: Action, request: Json) -> list[Call]:
    offered = {tool.get("function", {}).get("name") for tool in request.get("tools") or []}
    program = _copilot if "view" in offered else _goose if "shell" in offered else _opencode
    return program(action)


def _copilot(action: Action) -> list[Call]:
    match action:
        case Run(command):
            return [Call("bash", {"command": command, "description": "Run a command"})]
        case Write(path, content):
            return [Call("create", {"path": path, "file_text": content})]
        case Edit(path, old, new):
            return [Call("edit", {"path": path, "old_str": old, "new_str": new})]
        case Spawn(task=task):
            about = {"description": task[:40], "name": "helper", "agent_type": "general-purpose"}
            return [Call("task", {**about, "prompt": task, "mode": "sync"})]
        case Call(name, arguments, server):
            return [Call(f"{server}-{name}" if server else name, arguments)]
    raise NotImplementedError(f"Copilot CLI has no script for {action}.")


def _goose(action: Action) -> list[Call]:
    match action:
        case Run(command):
            return [Call("shell", {"command": command})]
        case Write(path, content):
            return [Call("write", {"path": path, "content": content})]
        case Edit(path, old, new):
            return [Call("edit", {"path": path, "before": old, "after": new})]
        case Spawn(task=task):
            return [Call("delegate", {"instructions": task})]
        case Call(name, arguments, server):
            return [Call(f"{server}__{name}" if server else name, arguments)]
    raise NotImplementedError(f"Goose has no script for {action}.")


def _opencode(action: Action) -> list[Call]:
    match action:
        case Run(command):
            return [Call("bash", {"command": command, "description": "Run a command"})]
        case Write(path, content):
            return [Call("write", {"filePath": path, "content": content})]
        case Edit(path, old, new):
            edit = {"filePath": path, "oldString": old, "newString": new}
            return [Call("read", {"filePath": path}), Call("edit", edit)]
        case Plan(steps):
            todos = [{"content": k, "status": v, "priority": "medium"} for k, v in steps.items()]
            return [Call("todowrite", {"todos": todos})]
        case Ask():
            return [Call("question", {"questions": [action.as_json()]})]
        case Spawn(task=task):
            about = {"description": task[:40], "subagent_type": "general"}
            return [Call("task", {**about, "prompt": task})]
    name = f"{action.server}_{action.name}" if action.server else action.name
    return [Call(name, action.arguments)]


def conversation(request: Json) -> Iterator[tuple[str, str]]:
    for message in request["messages"]:
        if message["role"] == "user":
            yield from texts(message["content"])
        yield from (("call", call["id"]) for call in message.get("tool_calls") or [])


def stream(parts: Parts, identity: str, request: Json) -> Iterator[str]:
    def chunk(delta: Json, finish: str | None = None, **more: object) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        head = {"id": identity, "object": "chat.completion.chunk", "model": request["model"]}
        return f"data: {json.dumps({**head, 'created': 0, 'choices': [choice], **more})}\n\n"

    yield chunk({"role": "assistant"})
    finish = "stop"
    for part in parts:
        if isinstance(part, Say):
            field = "reasoning_content" if isinstance(part, Think) else "content"
            yield from (chunk({field: piece}) for piece in part.pieces())
        else:
            finish, (call_id, call) = "tool_calls", part
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            made = {"index": 0, "id": call_id, "type": "function", "function": function}
            yield chunk({"tool_calls": [made]})
    usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT}
    yield chunk({}, finish, usage={**usage, "total_tokens": TOKENS_IN + TOKENS_OUT})
    yield "data: [DONE]\n\n"
