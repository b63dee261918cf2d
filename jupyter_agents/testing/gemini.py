"""Google's Gemini format, with Gemini CLI's tools."""

import json
from collections.abc import Iterator

from .script import Action, Call, Edit, Json, Run, Say, Think, Write
from .wire import TOKENS_IN, TOKENS_OUT, Parts, texts

# On Auto, Gemini CLI first asks a small model how hard the prompt is, and does not stream that.
_HARD = {"reasoning": "", "model_choice": "pro", "complexity_reasoning": "", "complexity_score": 90}
JUDGEMENT = {"candidates": [{"content": {"role": "model", "parts": [{"text": json.dumps(_HARD)}]}}]}


def calls(action: Action, request: Json) -> list[Call]:
    match action:
        case Run(command):
            return [Call("run_shell_command", {"command": command})]
        case Write(path, content):
            return [Call("write_file", {"file_path": path, "content": content})]
        case Edit(path, old, new):
            edit = {"file_path": path, "old_string": old, "new_string": new}
            return [Call("replace", {**edit, "instruction": "Make this change."})]
        case Call(name, arguments, server):
            return [Call(f"mcp_{server}_{name}" if server else name, arguments)]
    raise NotImplementedError(f"Gemini CLI has no script for {action}.")


def conversation(request: Json) -> Iterator[tuple[str, str]]:
    for content in request["contents"]:
        parts = content["parts"]
        if content["role"] == "user":
            yield from texts(parts)
        yield from (("call", p["functionCall"].get("id", "")) for p in parts if "functionCall" in p)


def stream(parts: Parts, identity: str, request: Json) -> Iterator[str]:
    def chunk(part: Json, **more: object) -> Json:
        candidate = {"content": {"role": "model", "parts": [part]}, **more}
        return {"candidates": [candidate], "responseId": identity, "modelVersion": request["model"]}

    def chunks() -> Iterator[Json]:
        for part in parts:
            if isinstance(part, Say):
                thought = {"thought": True} if isinstance(part, Think) else {}
                yield from (chunk({"text": piece, **thought}) for piece in part.pieces())
            else:
                call_id, call = part
                made = {"id": call_id, "name": call.name, "args": call.arguments}
                yield chunk({"functionCall": made})
        usage = {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT}
        yield chunk({"text": ""}, finishReason="STOP") | {"usageMetadata": usage}

    return (f"data: {json.dumps(each)}\n\n" for each in chunks())
