"""OpenAI's Responses format, with Codex's tools."""

import json
import re
from collections.abc import Iterator

from .script import Action, Ask, Call, Edit, Json, Plan, Propose, Run, Say, Spawn, Think, Write
from .wire import TOKENS_IN, TOKENS_OUT, Parts, event, texts

_NAMESPACES = ("collaboration", "multi_agent_v1")  # of Codex's own tools, not of MCP servers
# Otherwise Codex comes back after half a minute, even while a person has yet to allow the call.
_UNTIL_IT_ENDS = '// @exec: {"yield_time_ms": 86400000}'


def calls(action: Action, request: Json) -> list[Say | Call]:
    """As today's models must, it calls from JavaScript whatever is not offered directly."""
    if isinstance(action, Propose):
        return [Say(f"<proposed_plan>\n{action.plan}\n</proposed_plan>")]
    offered = _offered(request)
    return [_in_script(call, offered) for call in _direct(action, offered)]


def _offered(request: Json) -> set[str]:
    """The names of tools, and of their namespaces."""
    tools = [tool for part in (request, *request["input"]) for tool in part.get("tools", [])]
    plain = [tool for group in tools if group.get("name") == "functions" for tool in group["tools"]]
    return {tool.get("name") for tool in tools + plain}


def _namespace(call: Call) -> str | None:
    return call.server if call.server in (None, *_NAMESPACES) else f"mcp__{call.server}"


def _in_script(call: Call, offered: set[str]) -> Call:
    namespace = _namespace(call)
    if "exec" not in offered or (namespace or call.name) in offered:
        return call
    name = re.sub(r"\W", "_", f"{namespace}__{call.name}" if namespace else call.name)
    code = f"text(await tools.{name}({json.dumps(call.arguments)}));"
    return Call("exec", f"{_UNTIL_IT_ENDS}\n{code}")


def _direct(action: Action, offered: set[str]) -> list[Call]:
    match action:
        case Run(command, background):
            patience = 250 if background else 30_000
            return [Call("exec_command", {"cmd": command, "yield_time_ms": patience})]
        case Write(path, content):
            return [_patch(f"*** Add File: {path}\n{_marked('+', content)}")]
        case Edit(path, old, new):
            return [_patch(f"*** Update File: {path}\n@@\n{_marked('-', old)}{_marked('+', new)}")]
        case Plan(steps):
            plan = [{"step": step, "status": status} for step, status in steps.items()]
            return [Call("update_plan", {"plan": plan})]
        case Spawn(task=task) if "collaboration" in offered:
            name = re.sub(r"[^a-z0-9]+", "_", task.lower()).strip("_")[:40]
            return [Call("spawn_agent", {"task_name": name, "message": task}, "collaboration")]
        case Spawn(task=task):
            return [Call("spawn_agent", {"message": task}, "multi_agent_v1")]
        case Ask():
            return [Call("request_user_input", {"questions": [{"id": "q", **action.as_json()}]})]
    return [action]


def _patch(body: str) -> Call:
    return Call("apply_patch", f"*** Begin Patch\n{body}*** End Patch\n")


def _marked(sign: str, text: str) -> str:
    return "".join(f"{sign}{line}\n" for line in text.splitlines())


def conversation(request: Json) -> Iterator[tuple[str, str]]:
    for item in request["input"]:
        if item.get("role") == "user":
            yield from texts(item["content"])
        elif item.get("name") == "goal_objective":  # Codex has started this turn by itself.
            yield "user", item["output"]
        elif item.get("type") == "agent_message" and "NEW_TASK" in item["content"][0]["text"]:
            yield "user", item["content"][-1].get("encrypted_content", "")
        elif "call_id" in item:
            yield "call", item["call_id"]


def stream(parts: Parts, identity: str, request: Json) -> Iterator[str]:
    yield event("response.created", response={"id": identity})
    for index, part in enumerate(parts):
        item: Json = {"id": f"{identity}_{index}"}
        where = {"item_id": item["id"], "output_index": index}
        if isinstance(part, Say):
            thinking = isinstance(part, Think)
            message = {"type": "message", "role": "assistant", "content": []}
            item |= {"type": "reasoning", "summary": []} if thinking else message
            yield event("response.output_item.added", item=item, output_index=index)
            kind = "reasoning_summary_text" if thinking else "output_text"
            for piece in part.pieces():
                yield event(f"response.{kind}.delta", delta=piece, summary_index=0, **where)
            whole = {
                "type": "summary_text" if thinking else "output_text",
                "text": "".join(part.text),
            }
            item["summary" if thinking else "content"] = [whole]
        else:
            call_id, call = part
            item |= {"call_id": call_id, "name": call.name}
            if namespace := _namespace(call):
                item["namespace"] = namespace
            if isinstance(call.arguments, str):
                item |= {"type": "custom_tool_call", "input": call.arguments}
            else:
                item |= {"type": "function_call", "arguments": json.dumps(call.arguments)}
        yield event("response.output_item.done", item=item, output_index=index)
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
    usage["total_tokens"] = TOKENS_IN + TOKENS_OUT
    yield event("response.completed", response={"id": identity, "usage": usage})
