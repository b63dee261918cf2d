"""Claude Code's models, and which of them is the person's default."""

from ...launch import Launch
from ...processes.json_lines import Json
from ..base import Model

RECOMMENDED = "default"  # Claude Code's name for Anthropic's choice, whatever the settings say


class Models:
    def __init__(self, launch: Launch, listed: list[Json], settings: Json) -> None:
        """`listed` comes with Claude Code's first answer, and `settings` is from `get_settings`."""
        effective, applied = settings.get("effective") or {}, settings.get("applied") or {}
        variables = {**launch.env, **(effective.get("env") or {})}
        chosen = variables.get("ANTHROPIC_MODEL") or effective.get("model")
        self._default: str = launch.definition.model or chosen or RECOMMENDED
        self.offered = [
            Model(name, each["displayName"], each.get("supportedEffortLevels") or [], False)
            for each in listed
            if (name := each["value"]) != RECOMMENDED or self._default == RECOMMENDED
        ]
        resolved = {each["value"]: each.get("resolvedModel") for each in listed}
        for model in self.offered:
            model.default = model.id == self._default
        if not any(model.default for model in self.offered):
            self.offered.insert(0, Model(self._default, self._default, [], True))
        # A resumed conversation starts with the model that it last had.
        started = applied.get("model")
        moved = launch.conversation and not launch.definition.model and started
        usual = resolved.get(self._default) or self._default
        self.in_use = str(started) if moved and started != usual else self._default

    def named(self, picked: str | None) -> str:
        return self._default if picked in (None, RECOMMENDED) else str(picked)
