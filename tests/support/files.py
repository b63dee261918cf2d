"""Uploading to a session, and reading what comes out of it."""

import struct
import zlib


def png(width=32, height=32, row=None):
    """`row(y)` gives a row's red, green and blue bytes."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    row = row or (lambda y: bytes([30, 255 * y // height, 200]) * width)
    pixels = zlib.compress(b"".join(b"\0" + row(y) for y in range(height)), 1)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def upload(chat, name, content):
    return chat.client.call(
        "post", f"{chat.path}/attachments", params={"name": name}, content=content
    )


def attached(file):
    """For a prompt's context."""
    return {"kind": "attachment", "path": "", "file": file["id"], "session": file["session"]}


def send(chat, text, *files, answer="allow_once"):
    turn = chat.do("prompts", text=text, context=[attached(file) for file in files])["turn"]
    return chat.finish(turn, answer)


def artifacts(chat):
    return chat.client.get(f"{chat.path}/files", role="artifact")["files"]


def route(file, action=""):
    return f"sessions/{file['session']}/files/{file['id']}/{action}".rstrip("/")


def content(chat, file):
    reply = chat.client.request("get", route(file, "content"))
    assert reply.status_code == 200, reply.text
    return reply.content
