"""A block of a prompt that has an image with it."""

from pathlib import Path
from typing import Self


class Image(str):
    """As text it says where the file is. A driver whose agent takes images sends the image too."""

    path: Path
    type: str
    data: str  # base64

    def __new__(cls, text: str, path: Path, type: str, data: str) -> Self:
        block = super().__new__(cls, text)
        block.path, block.type, block.data = path, type, data
        return block


def images(blocks: list[str]) -> list[Image]:
    return [block for block in blocks if isinstance(block, Image)]
