"""Keeps known credentials out of transcripts."""

import re
from collections.abc import Iterable
from typing import Any

HIDDEN = "[hidden]"
_SHORTEST = 12  # Anything shorter is likelier to be an ordinary word, such as "postgres".


class Mask:
    def __init__(self, secrets: Iterable[str]) -> None:
        self.secrets = sorted({s for s in secrets if len(s) >= _SHORTEST}, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, self.secrets)))

    def __call__(self, text: str) -> str:
        return self._pattern.sub(HIDDEN, text) if self.secrets else text

    def within(self, value: Any) -> Any:
        """Mask every string in a JSON value."""
        if not self.secrets:
            return value
        if isinstance(value, dict):
            return {key: self.within(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return [self.within(inner) for inner in value]
        return self(value) if isinstance(value, str) else value

    def split(self, text: str) -> tuple[str, str]:
        """For a stream: what can be shown now, and an end that may be a secret's beginning."""
        text = self(text)
        held = len(text)
        for secret in self.secrets:
            start = text.find(secret[0], max(len(text) - len(secret) + 1, 0))
            while 0 <= start < held and not secret.startswith(text[start:]):
                start = text.find(secret[0], start + 1)
            if 0 <= start < held:
                held = start
        return text[:held], text[held:]
