"""Draws an SVG as a PNG, which is what models can look at.

The drawing is done by this file run as a program, so that a huge or damaged SVG cannot stall or
crash the server.
"""

import base64
import functools
import subprocess
import sys

SIDE = 1000  # pixels that the picture's longer side gets
_PATIENCE = 30.0
_SELF_CONTAINED = ("#", "data:image/png", "data:image/jpeg", "data:image/gif")


@functools.lru_cache(maxsize=4)  # A run's outputs are reported again each time it is waited for.
def as_png(svg: str) -> str | None:
    """In base64, or None if it cannot be drawn."""
    try:
        drawn = subprocess.run(
            [sys.executable, "-P", __file__],
            input=svg.encode(errors="replace"),
            capture_output=True,
            timeout=_PATIENCE,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return base64.b64encode(drawn.stdout).decode()


def _draw(svg: str) -> bytes:
    from xml.etree import ElementTree

    from resvg_py import svg_to_bytes

    root = ElementTree.fromstring(svg.strip())
    for element in root.iter():
        if not element.tag.startswith("{"):  # Browsers do without the namespace, but resvg cannot.
            element.tag = "{http://www.w3.org/2000/svg}" + element.tag
        for name, value in list(element.attrib.items()):
            # A link could draw in a file that is hidden from the agent.
            if name.endswith("href") and not value.startswith(_SELF_CONTAINED):
                del element.attrib[name]
    text = ElementTree.tostring(root, encoding="unicode")
    return bytes(svg_to_bytes(text, background="white", width=SIDE, height=SIDE, dpi=96))


if __name__ == "__main__":
    sys.stdout.buffer.write(_draw(sys.stdin.buffer.read().decode()))
