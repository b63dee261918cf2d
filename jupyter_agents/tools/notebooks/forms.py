"""Chooses, among the forms in which a kernel gave an output, the one that tells a model most."""

import base64
import contextlib
import json
import re
import struct
from typing import Any

from ...core.text import shortened, uncoloured

Bundle = dict[str, Any]

MAX_HTML = 200_000  # characters that are converted, once scripts and styles are out
_ITEMS = 12  # of each list in a chart's description
_ASIDE = 2000  # characters of a richer form that follow a one-line plain text
_WIDGET = "application/vnd.jupyter.widget-view+json"
_PLOTLY = "application/vnd.plotly.v1+json"
_TEXTS = ("text/markdown", "text/latex", "text/html")
# What stands in for an object that has no text of its own, in Python, Julia and R.
_PLACEHOLDER = re.compile(
    r"<[\w.][^\n]*>|alt\.\w+\(\.\.\.\)|HTML\{.*|HTML widgets cannot be represented.*", re.DOTALL
)
_OVERSTRUCK = re.compile(".\b")  # R's help underlines with backspaces.
_INVISIBLE = re.compile(r"<(script|style|svg)\b.*?(?:</\1\s*>|\Z)", re.DOTALL | re.IGNORECASE)
_DRAWN = re.compile(r"<(script|svg|canvas|iframe|img|video|audio)\b", re.IGNORECASE)
_INLINED = re.compile(r"(data:[\w/+.-]+);base64,[\w+/=\s]+")
_INLINED_IMAGE = re.compile(r"data:(image/(?:png|jpeg|gif|webp));base64,([\w+/=\s]+)")
_PARTS = {
    "script": "what its scripts draw",
    "svg": "drawings",
    "canvas": "drawings",
    "iframe": "an embedded page",
    "img": "images",
    "video": "video",
    "audio": "sound",
}
_ARRAY_TYPES = {"i1": "b", "u1": "B", "i2": "h", "u2": "H", "i4": "i", "u4": "I"}
_ARRAY_TYPES |= {"f4": "f", "f8": "d"}


def plain(value: Any) -> str:
    text = "".join(map(str, value)) if isinstance(value, list) else str(value or "")
    return uncoloured(text)


def own_text(data: Bundle) -> str:
    """The plain text, unless that only names the object."""
    text = _OVERSTRUCK.sub("", plain(data.get("text/plain")))
    return "" if _PLACEHOLDER.fullmatch(text.strip()) else text


def inlined_images(data: Bundle) -> list[tuple[str, str]]:
    """The type and base64 of each picture inside HTML or Markdown."""
    text = plain(data.get("text/markdown") or data.get("text/html"))
    return _INLINED_IMAGE.findall(_INVISIBLE.sub("", text))


def as_text(data: Bundle) -> str:
    """For an output with no picture. Whatever the text cannot convey is named."""
    if chart := _chart(data):
        return chart
    text, rich = own_text(data), next((kind for kind in _TEXTS if kind in data), None)
    structured = next((kind for kind in data if kind.endswith(("/json", "+json"))), None)
    used = {"text/plain", *_TEXTS}
    if _WIDGET in data:
        return f"{text}\n[An interactive widget, which people see in the notebook.]".lstrip()
    if not text and rich:
        text = _converted(rich, data)
    elif not text and structured:
        text, used = json.dumps(data[structured], ensure_ascii=False), used | {structured}
    elif not text:
        text = plain(data.get("text/plain"))
    elif rich and "\n" not in text.strip():
        # One line may be all there is to say, or only a name for what the richer form shows.
        converted = _converted(rich, data)
        if len(converted) > 3 * len(text) + 40:
            text += "\n" + shortened(converted, _ASIDE)
    unseen = [kind for kind in data if kind not in used]
    return f"{text}\n[not shown: {', '.join(unseen)}]".lstrip() if unseen else text


def _converted(kind: str, data: Bundle) -> str:
    text = plain(data[kind])
    if kind != "text/html":
        return _INLINED.sub(r"\1,…", text)
    from markdownify import markdownify

    parts = dict.fromkeys(_PARTS[tag.lower()] for tag in _DRAWN.findall(text))
    html = _INLINED.sub(r"\1,…", _INVISIBLE.sub("", text))
    if len(html) > MAX_HTML:
        parts[f"the last {len(html) - MAX_HTML} characters"] = None
    verbatim = {"escape_asterisks": False, "escape_underscores": False}
    try:
        text = markdownify(html[:MAX_HTML], heading_style="atx", **verbatim).strip()  # type: ignore[arg-type]
    except RecursionError:
        text = html[:MAX_HTML]
    note = f"[HTML, given as text. Not shown: {', '.join(parts)}.]" if parts else ""
    return "\n".join(filter(None, [text, note])) or "[HTML with no text]"


def _chart(data: Bundle) -> str | None:
    """Only a browser can draw these, so the agent gets what they are drawn from."""
    if "application/vnd.bokehjs_load.v0+json" in data:
        return "[Bokeh's scripts were loaded.]"
    if "application/vnd.bokehjs_exec.v0+json" in data:
        return "[A Bokeh chart, which people see in the notebook but you cannot.]"
    name, description = "Vega", _vega(data)
    if isinstance(figure := data.get(_PLOTLY), dict):
        layout = figure["layout"] if isinstance(figure.get("layout"), dict) else {}
        own = {key: value for key, value in layout.items() if key != "template"}
        name, description = "Plotly", {"layout": own, "data": figure.get("data")}
    if description is None:
        return None
    return (
        f"[A {name} chart, which people see in the notebook but you cannot. It is drawn from:]\n"
        + json.dumps(_abridged(description), ensure_ascii=False)
    )


def _vega(data: Bundle) -> Any:
    if kind := next((kind for kind in data if kind.startswith("application/vnd.vega")), None):
        return data[kind]
    # Altair's HTML ends by calling a function with the chart's specification.
    html = plain(data.get("text/html"))
    if "vega.github.io/schema" in html and (start := html.rfind('})({"')) >= 0:
        with contextlib.suppress(ValueError, RecursionError):
            return json.JSONDecoder().raw_decode(html, start + len("})("))[0]
    return None


def _abridged(value: Any, depth: int = 20) -> Any:
    if isinstance(value, dict | list) and not depth:
        return "…"
    if isinstance(value, dict):
        if (numbers := _unpacked(value)) is not None:
            return numbers
        return {key: _abridged(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_abridged(item, depth - 1) for item in value[:_ITEMS]] + _rest(len(value))
    return shortened(value, 200) if isinstance(value, str) else value


def _unpacked(array: Bundle) -> list[Any] | None:
    """Plotly packs a NumPy array as base64."""
    try:
        code, packed = "<" + _ARRAY_TYPES[array["dtype"]], base64.b64decode(array["bdata"])
        size = struct.calcsize(code)
        first = [number for (number,) in struct.iter_unpack(code, packed[: size * _ITEMS])]
    except (KeyError, TypeError, ValueError, struct.error):
        return None
    return first + _rest(len(packed) // size)


def _rest(length: int) -> list[str]:
    return [f"… {length - _ITEMS} more"] if length > _ITEMS else []
