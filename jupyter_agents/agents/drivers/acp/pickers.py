"""The settings that an ACP agent lets a client pick, such as its model."""

from ...processes.json_lines import Json
from ..base import Model
from .protocol import Choice, Options, Picker

_OLDER = "jupyter-agents/models"  # the id of a picker that stands for `models`


class Pickers:
    def __init__(self) -> None:
        self._pickers: dict[str | None, Picker] = {}
        self.picked: dict[str | None, str] = {}

    def open(self, opened: Options) -> None:
        """A change that the agent sent right behind this answer may have been read already."""
        older = opened.models
        listed = [
            Choice(name=m.name or m.model_id, value=m.model_id) for m in older.available_models
        ]
        if now := older.current_model_id:
            self._pickers["model"] = Picker(
                id=_OLDER, type="select", current_value=now, options=listed
            )
        self._pickers |= {picker.category: picker for picker in opened.config_options}
        for category, picker in self._pickers.items():
            self.picked.setdefault(category, picker.current_value)

    def models(self, wanted: str | None) -> list[Model]:
        if not (picker := self._pickers.get("model")):
            return []
        thought = self._pickers.get("thought_level")
        efforts, current = list(thought.choices) if thought else [], wanted or picker.current_value
        names = picker.choices if current in picker.choices else {current: current} | picker.choices
        return [Model(value, name, efforts, value == current) for value, name in names.items()]

    def changed(self, now: Options) -> None:
        """The agent has picked by itself, as when it falls back to another model."""
        self.picked |= {picker.category: picker.current_value for picker in now.config_options}

    def to_pick(self, category: str, wanted: str | None) -> str | None:
        """The value to send, if any. With nothing wanted, the one that the agent began with."""
        if not (picker := self._pickers.get(category)):
            return None
        value = wanted or picker.current_value
        return None if value == self.picked[category] else value

    def request(self, category: str, value: str) -> tuple[str, Json]:
        if (picker := self._pickers[category]).id == _OLDER:
            return "session/set_model", {"modelId": value}
        return "session/set_config_option", {"configId": picker.id, "value": value}
