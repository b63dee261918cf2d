"""A running cell's outputs, kept as JupyterLab keeps them but within limits."""

import re
from typing import Any

Output = dict[str, Any]

MAX_STREAM = 1 << 20  # characters of one stream output; its start and its end are kept
MAX_OUTPUTS = 1000
MAX_SIZE = 64 << 20  # characters of one cell's outputs
_CUT = "\n[… output left out …]\n"
_RICH = {
    "display_data": ("data", "metadata"),
    "execute_result": ("data", "execution_count", "metadata"),
    "error": ("ename", "evalue", "traceback"),
}


class Outputs:
    def __init__(self) -> None:
        self.revision = 0
        self.cleared = False  # whether the code has ever cleared them
        self._outputs: list[Output] = []
        self._pieces: list[str] = []  # of the last output, a stream, yet to be joined to it
        self._waiting = 0  # characters in those pieces
        self._displays: dict[str, list[Output]] = {}
        self._size = 0
        self._dropped = 0
        self._clear_next = False

    def add(self, kind: str, content: dict[str, Any]) -> None:
        """Take one message from the kernel."""
        if kind == "clear_output":
            self._clear_next = True
            if not content.get("wait"):
                self._clear()
        elif kind == "stream" or kind in _RICH:
            if self._clear_next:
                self._clear()
            self._append(kind, content, display_of(content))
        else:
            return
        self.revision += 1

    def shows(self, display: str) -> bool:
        return display in self._displays

    def update(self, display: str, content: dict[str, Any]) -> None:
        """Give the outputs with this display id the data of a later message."""
        new = {"data": content.get("data") or {}, "metadata": content.get("metadata") or {}}
        for output in self._displays.get(display, []):
            output.update(new)
            self.revision += 1

    def listed(self) -> list[Output]:
        """Copies, in the notebook format."""
        self._join()
        outputs = [dict(output) for output in self._outputs]
        if self._dropped:
            text = f"[{self._dropped} more outputs were left out.]\n"
            outputs.append({"name": "stderr", "output_type": "stream", "text": text})
        return outputs

    def _append(self, kind: str, content: dict[str, Any], display: str | None) -> None:
        last = self._outputs[-1] if self._outputs and not self._dropped else {}
        if kind != "stream" or last.get("name") != content["name"]:
            self._join()
            full = len(self._outputs) >= MAX_OUTPUTS or self._size > MAX_SIZE
            if full and kind != "error":
                self._dropped += 1
                return
            fields = {"name": content["name"], "text": ""} if kind == "stream" else {}
            fields |= {key: content.get(key, {}) for key in _RICH.get(kind, ())}
            self._outputs.append(output := {**fields, "output_type": kind})
            self._size += sum(len(str(value)) for value in output.get("data", {}).values())
            if display:
                self._displays.setdefault(display, []).append(output)
        if kind == "stream":
            self._pieces.append(content["text"])
            self._waiting += len(content["text"])
            if self._waiting > MAX_STREAM:
                self._join()

    def _join(self) -> None:
        if self._pieces:
            output = self._outputs[-1]
            text = overwritten(output["text"] + "".join(self._pieces))
            if len(text) > MAX_STREAM + len(_CUT):
                text = text[: MAX_STREAM // 2] + _CUT + text[-MAX_STREAM // 2 :]
            self._size += len(text) - len(output["text"])
            output["text"], self._pieces, self._waiting = text, [], 0

    def _clear(self) -> None:
        self._outputs, self._pieces, self._displays = [], [], {}
        self._size = self._dropped = self._waiting = 0
        self._clear_next, self.cleared = False, True


def display_of(content: dict[str, Any]) -> str | None:
    """The id by which later messages can change what this one shows."""
    id = (content.get("transient") or {}).get("display_id")
    return id if id and isinstance(id, str) else None


def overwritten(text: str) -> str:
    """Of each line, what follows its last carriage return, as in a progress bar."""
    if "\r" not in text:
        return text
    lines = re.sub(r"(?<!\r)\r+\n", "\n", text).split("\n")
    return "\n".join(line[line.rstrip("\r").rfind("\r") + 1 :] for line in lines)
