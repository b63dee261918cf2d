"""The protocol's older way to pick a model, which Gemini CLI uses and the library has dropped.

Such an agent lists `models` as a session opens, and takes `session/set_model`. Its messages are
rewritten on their way, so that the driver sees a configuration option like any other.
"""

from ...processes.json_lines import Json

_OPTION = "jupyter-agents/models"


class OlderModels:
    def __init__(self) -> None:
        self._setting: list[object] = []  # the ids of requests under way

    def outgoing(self, message: Json) -> Json:
        params = message.get("params") or {}
        if params.get("configId") != _OPTION:
            return message
        self._setting.append(message["id"])
        params = {"sessionId": params["sessionId"], "modelId": params["value"]}
        return message | {"method": "session/set_model", "params": params}

    def incoming(self, reply: Json) -> Json:
        if reply.get("id") in self._setting:
            self._setting.remove(reply["id"])
            return reply | {"result": {"configOptions": []}} if "result" in reply else reply
        result: Json = reply.get("result", {})
        match result:
            case {"models": {"availableModels": list(models), "currentModelId": str(now)}}:
                options = [
                    {"value": model["modelId"], "name": str(model.get("name") or model["modelId"])}
                    for model in models
                    if isinstance(model, dict) and isinstance(model.get("modelId"), str)
                ]
                picker = {"id": _OPTION, "name": "Model", "category": "model", "type": "select"}
                picker_now = {**picker, "currentValue": now, "options": options}
                # Of two options with one category, the later holds.
                newer = given if isinstance(given := result.get("configOptions"), list) else []
                result["configOptions"] = [picker_now, *newer]
        return reply
