"""A person with a shared document open, speaking jupyter-collaboration's protocol like a tab."""

import contextlib
import json
import select
import time

import websocket
from jupyter_ydoc import YFile, YNotebook
from pycrdt import (
    Awareness,
    Decoder,
    Doc,
    Encoder,
    Text,
    create_awareness_message,
    create_sync_message,
    create_update_message,
    handle_sync_message,
)

from tests.support.waiting import until

SYNC, RAW = 0, 2
REFUSED = 1003


class Editor:
    """It has no thread: what the server sent is applied whenever the document is looked at."""

    def __init__(self, client, path, notebook=None):
        self.client, self.path = client, path
        self.notebook = path.endswith(".ipynb") if notebook is None else notebook
        self.document = (YNotebook if self.notebook else YFile)(Doc())
        self.doc = self.document.ydoc
        kind = ("json", "notebook") if self.notebook else ("text", "file")
        body = {"format": kind[0], "type": kind[1]}
        session = client.http.put(f"api/collaboration/session/{path}", json=body).json()
        room = ":".join([*kind, session["fileId"]])
        self._route = f"api/collaboration/room/{room}?sessionId={session['sessionId']}"
        self._replies = []
        self.refusal = None  # what the server said, if it told this tab to reload
        self.connect()

    def connect(self):
        self._dial()
        until(lambda: self.receive() or self._synced or self.refusal)

    def _dial(self):
        self._socket = self.client.socket(self._route).connection
        self._synced = False
        self._send(create_sync_message(self.doc))

    def _send(self, message):
        with contextlib.suppress(ConnectionError):  # `receive` will find it closed.
            self._socket.send_binary(message)

    def _closed(self, frame):
        self.close()
        if int.from_bytes(frame[:2]) == REFUSED:
            self.refusal = json.loads(frame[2:])
        else:
            self._dial()

    @property
    def connected(self):
        return self._socket is not None

    def switch_autosave_off(self):
        awareness = Awareness(self.doc)
        awareness.set_local_state({"autosave": False})
        update = awareness.encode_awareness_update([awareness.client_id])
        self._socket.send_binary(create_awareness_message(update))

    def close(self):
        with contextlib.suppress(OSError, websocket.WebSocketException):
            self._socket.close(timeout=0)
        self._socket = None

    def receive(self, seconds=0.0):
        """Apply what arrives within that time."""
        deadline = time.monotonic() + seconds
        while self._socket and select.select([self._socket], [], [], seconds)[0]:
            kind, message = self._socket.recv_data()
            if kind == websocket.ABNF.OPCODE_CLOSE:
                self._closed(message)
            elif message[0] == SYNC:
                if reply := handle_sync_message(message[1:], self.doc):
                    self._send(reply)
                self._synced |= message[1] == 1
            elif message[0] == RAW:
                self._replies.append(json.loads(Decoder(message[1:]).read_var_string()))
            seconds = max(0, deadline - time.monotonic())

    @property
    def cells(self):
        self.receive()
        return self.document.get(deduplicate=False)["cells"]

    @property
    def sources(self):
        return [cell["source"] for cell in self.cells]

    @property
    def text(self):
        self.receive()
        return "\n".join(self.sources) if self.notebook else self.document.get()

    @property
    def trouble(self):
        self.receive()
        return json.loads(self.document.ystate.get("agents:trouble") or "null")

    def is_heard(self):
        """Waits until the server has applied all that this tab has sent."""
        self._synced = False
        self._send(create_sync_message(self.doc))
        until(lambda: self.receive() or self._synced)

    def shows(self, text):
        until(lambda: text in self.text)

    def type(self, keys, after):
        """Type right after the first place that reads `after`. False if there is none."""
        self.receive()
        cells = self.document.ycells if self.notebook else None
        texts = (
            [c["source"] for c in cells] if self.notebook else [self.doc.get("source", type=Text)]
        )
        for text in texts:
            if (at := str(text).encode().find(after.encode())) >= 0:
                with self.changing():
                    text.insert(at + len(after.encode()), keys)
                return True
        return False

    @contextlib.contextmanager
    def changing(self):
        before = self.doc.get_state()
        yield self.document
        if self._socket:
            self._send(create_update_message(self.doc.get_update(before)))

    def save(self):
        """Ctrl+S. Returns the server's verdict."""
        encoder = Encoder()
        encoder.write_var_uint(RAW)
        encoder.write_var_string("save")
        encoder.write_var_uint(1)
        self._socket.send_binary(encoder.to_bytes())
        until(lambda: self.receive() or self._replies)
        return self._replies.pop()["status"]
