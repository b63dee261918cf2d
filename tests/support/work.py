"""Files for the fake agent to work on, and prompts that make it do so."""

import json
import struct
import zlib


def lines(**changed):
    """Twelve numbered lines. `l3="x"` replaces the third."""
    return "".join(changed.get(f"l{n}", f"line {n}") + "\n" for n in range(1, 13))


def cell(id, source, *outputs):
    fields = {"metadata": {}, "execution_count": None, "outputs": list(outputs)}
    return {"id": id, "cell_type": "code", "source": source, **fields}


def notebook(*cells):
    document = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(document, indent=1)


def sources(file):
    return ["".join(cell["source"]) for cell in json.loads(file.read_text())["cells"]]


def png(width, height):
    """A grey gradient."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    rows = (b"\0" + bytes(255 * x // width for x in range(width))) * height
    chunks = [(b"IHDR", header), (b"IDAT", zlib.compress(rows)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*each) for each in chunks)


def write(files):
    """A prompt that writes these texts or bytes, by name."""
    contents = {name: c.encode() if isinstance(c, str) else c for name, c in files.items()}
    return "import pathlib\n" + "\n".join(
        f"pathlib.Path({name!r}).write_bytes({content!r})" for name, content in contents.items()
    )


def told(chat):
    """What the agent gets beside its next prompt."""
    return chat.run("say('\\n'.join(blocks[:-1]))")["reply"]
