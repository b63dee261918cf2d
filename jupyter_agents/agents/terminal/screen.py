"""The server's own copy of what a terminal shows. The only module that knows the emulator."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any

from pyghostty import GhosttyError, Terminal, ffi, lib
from pyghostty.core import init_sized

from ...core.upstream import Upstream

_PYGHOSTTY = Upstream("pyghostty", "0.1.3")
SCROLLBACK = 10_000  # lines
_LIMITS = {
    "SCROLLBACK_MAX_BYTES": 24 << 20,
    "CONTINUATION_MAX_BYTES": 1 << 16,  # of an escape sequence that has not ended yet
    "APC_MAX_BYTES": 1 << 12,
    "CLIPBOARD_WRITE_MAX_BYTES": 1 << 12,
    "KITTY_IMAGE_STORAGE_LIMIT": 0,
}
_CANCEL = b"\x18"  # ends an unfinished escape sequence
# Ghostty can do more than the viewers' xterm.js, and must not promise it: kitty's keys and
# pictures, grapheme clusters, or whatever a program infers from its name.
_UNSUPPORTED = re.compile(rb"\x1b\[\?\d+u|\x1b_G|\x1b\[\?2027;|\x1bP>\|")
_NOT_REPLAYED = re.compile(rb"\x1b\[\?(?:47|104[789]|2026|3)h")


class Screen:
    """`reply` gets the answers to the program's queries, and `ring` a bell or a notification."""

    def __init__(
        self, columns: int, rows: int, reply: Callable[[bytes], None], ring: Callable[[str], None]
    ) -> None:
        def notified(_terminal: Any, _data: Any, note: Any) -> None:
            words = [
                ffi.buffer(s.ptr, min(s.len, 400))[:] for s in (note.title, note.body) if s.len
            ]
            ring(b": ".join(words).decode(errors="replace"))

        self._terminal = Terminal(columns, rows, SCROLLBACK)
        _PYGHOSTTY.require(self._terminal, "_t", "_format_sel")
        self._terminal.on_reply(lambda data: None if _UNSUPPORTED.match(data) else reply(data))
        self._callbacks = {
            "BELL": ffi.callback("GhosttyTerminalBellFn", lambda *_: ring("")),
            "DESKTOP_NOTIFICATION": ffi.callback("GhosttyTerminalDesktopNotificationFn", notified),
        }
        for option, callback in self._callbacks.items():
            self._set(option, callback)
        for option, limit in _LIMITS.items():
            self._set(option, ffi.new("size_t*", limit))
        self.feed: Callable[[bytes], None] = self._terminal.feed

    @property
    def size(self) -> tuple[int, int]:
        """Columns and rows."""
        return self._terminal.get("cols"), self._terminal.get("rows")

    @property
    def takes_pastes(self) -> bool:
        """Whether the program has asked for pasted text to come in brackets."""
        return bool(self._terminal.mode(2004))

    @property
    def alternate(self) -> bool:
        return _alternate(self._terminal)

    @property
    def scrolled(self) -> int:
        return int(self._terminal.get("scrollback_rows", "size_t"))

    def resize(self, columns: int, rows: int) -> None:
        self._terminal.resize(columns, rows)

    def set_dark(self, dark: bool) -> None:
        """What a program is told when it asks for the colours, to choose its own."""
        ink, paper = (255, 17) if dark else (0, 255)
        self._set("COLOR_FOREGROUND", ffi.new("GhosttyColorRgb*", [ink] * 3))
        self._set("COLOR_BACKGROUND", ffi.new("GhosttyColorRgb*", [paper] * 3))

    def lines(self, above: int = 0) -> list[str]:
        """The visible rows, after up to so many of the scrollback's."""
        (columns, rows), scrolled = self.size, self.scrolled
        above = min(above, scrolled)
        area = init_sized("GhosttySelection")
        area.end = self._terminal.ref(columns - 1, rows - 1)[0]
        top = (
            self._terminal.ref(0, scrolled - above, "screen") if above else self._terminal.ref(0, 0)
        )
        area.start = top[0]
        lines = [line.rstrip() for line in self._terminal._format_sel(area).split("\n")]
        return lines + [""] * (above + rows - len(lines))

    def before_cursor(self) -> str:
        """What the cursor's row shows to the left of it."""
        x, y = self._terminal.cursor
        return self.lines()[int(y)][: int(x)].strip()

    def snapshot(self) -> "ScreenSnapshot":
        handle = self._terminal._t[0]
        try:
            state = _allocated(lib.ghostty_snapshot_encode_alloc, handle)
        except RuntimeError:  # The parser is in a long sequence, such as a picture. Skip it.
            self.feed(_CANCEL + b"\x1b]99999;")
            state = _allocated(lib.ghostty_snapshot_encode_alloc, handle)
        return ScreenSnapshot(state, _allocated(lib.ghostty_terminal_continuation_alloc, handle))

    def _set(self, option: str, value: Any) -> None:
        number = getattr(lib, f"GHOSTTY_TERMINAL_OPT_{option}")
        _check(lib.ghostty_terminal_set(self._terminal._t[0], number, value), option)


class ScreenSnapshot:
    """A screen and its scrollback at one moment. Reading one is slow, so use a thread."""

    def __init__(self, state: bytes, unfinished: bytes) -> None:
        self._state, self._unfinished = state, unfinished

    def text(self) -> str:
        """The scrollback, the screen, then any full-screen view. Wrapped lines are whole."""
        parts = self._each_screen(lambda terminal: terminal.contents().encode())
        lines = b"\n".join(filter(None, parts)).decode(errors="replace").split("\n")
        return "\n".join(line.rstrip() for line in lines).strip("\n")

    def drawing(self) -> bytes:
        """The output that makes a fresh terminal of the same size show this, and go on from it."""
        return b"\x1b[?1049h\x1b[H".join(self._each_screen(_draw)) + self._unfinished

    def _each_screen(self, read: Callable[[Any], bytes]) -> list[bytes]:
        decoder, handle = ffi.new("GhosttySnapshotDecoder*"), ffi.new("GhosttyTerminal*")
        state = ffi.from_buffer(self._state)
        _check(
            lib.ghostty_snapshot_decoder_new_buf(ffi.NULL, decoder, state, len(state)), "decoder"
        )
        try:
            _check(lib.ghostty_snapshot_decoder_decode(decoder[0], handle), "decode")
        finally:
            lib.ghostty_snapshot_decoder_free(decoder[0])
        with Terminal(1, 1) as terminal:
            terminal._t = handle  # The binding has no other way to adopt a terminal.
            try:
                terminal.feed(_CANCEL if self._unfinished.startswith(b"\x1b") else b"")
                screens = [read(terminal)]
                if _alternate(terminal):
                    terminal.feed(b"\x1b[?1049l")
                    screens.insert(0, read(terminal))
                return screens
            finally:
                lib.ghostty_terminal_free(handle[0])


def _check(result: int, call: str) -> None:
    if result:
        raise GhosttyError(f"{call} failed: {result}")


def _alternate(terminal: Any) -> bool:
    return bool(terminal.get("active_screen", "int"))


def _draw(terminal: Any) -> bytes:
    """Ghostty leaves out the blank rows at the end, and puts modes first, where they would
    change how the text is drawn. So the pieces are asked for one by one."""
    drawn = _format(terminal, unwrap=False).count(b"\r\n") + 1
    blank = b"\r\n" * (terminal.get("total_rows", "size_t") - drawn)
    cell = init_sized("GhosttySelection")
    cell.start = cell.end = terminal.ref(0, 0)[0]
    bare = _format(terminal, selection=cell)
    modes = _format(terminal, selection=cell, extra={"modes": True}).removesuffix(bare)
    cursor = {"cursor": True, "style": True, "charsets": True}
    rest = _format(terminal, selection=cell, extra={"scrolling_region": True, "screen": cursor})
    return b"".join(
        [
            b"\x1b[0m\x1b(B\x1b[r\x1b[4l\x1b[?7h",
            _format(terminal, unwrap=True),
            blank,
            *_blanks(terminal),
            _NOT_REPLAYED.sub(b"", modes),
            rest.removeprefix(bare),
        ]
    )


def _blanks(terminal: Any) -> Iterator[bytes]:
    """Ghostty also draws a gap in the style of the text before it, and leaves out a row that has
    only a colour. This erases the visible ones again, each in its own colour."""
    for y, cells in enumerate(_rows(terminal), 1):
        x = 1
        for cell, run in itertools.groupby(cells):
            width = len(list(run))
            colour = _background(cell) if cell else b"0" if x + width <= len(cells) else None
            if colour:
                yield b"\x1b[%d;%dH\x1b[%sm\x1b[%dX" % (y, x, colour, width)
            x += width
    yield b"\x1b[0m"


def _rows(terminal: Any) -> list[list[int]]:
    """The visible cells, in Ghostty's own encoding. An untouched one is 0."""
    state, rows = ffi.new("GhosttyRenderState*"), ffi.new("GhosttyRenderStateRowIterator*")
    view, found = ffi.new("GhosttyCellsView*"), []
    _check(lib.ghostty_render_state_new(ffi.NULL, state), "state")
    _check(lib.ghostty_render_state_row_iterator_new(ffi.NULL, rows), "rows")
    try:
        _check(lib.ghostty_render_state_update(state[0], terminal._t[0]), "update")
        lib.ghostty_render_state_get(state[0], lib.GHOSTTY_RENDER_STATE_DATA_ROW_ITERATOR, rows)
        while lib.ghostty_render_state_row_iterator_next(rows[0]):
            raw = lib.GHOSTTY_RENDER_STATE_ROW_DATA_CELLS_RAW
            _check(lib.ghostty_render_state_row_get(rows[0], raw, view), "cells")
            found.append(ffi.unpack(view.ptr, view.len))
        return found
    finally:
        lib.ghostty_render_state_row_iterator_free(rows[0])
        lib.ghostty_render_state_free(state[0])


@functools.lru_cache(4096)
def _background(cell: int) -> bytes | None:
    """The graphic rendition of a cell that has a colour and no text."""
    kind, colour = ffi.new("int*"), ffi.new("GhosttyColorRgb*")
    lib.ghostty_cell_get(cell, lib.GHOSTTY_CELL_DATA_CONTENT_TAG, kind)
    if kind[0] == lib.GHOSTTY_CELL_CONTENT_BG_COLOR_RGB:
        lib.ghostty_cell_get(cell, lib.GHOSTTY_CELL_DATA_COLOR_RGB, colour)
        return b"48;2;%d;%d;%d" % (colour.r, colour.g, colour.b)
    if kind[0] == lib.GHOSTTY_CELL_CONTENT_BG_COLOR_PALETTE:
        lib.ghostty_cell_get(cell, lib.GHOSTTY_CELL_DATA_COLOR_PALETTE, colour)  # One byte.
        return b"48;5;%d" % colour.r
    return None


def _format(terminal: Any, **given: Any) -> bytes:
    options = init_sized("GhosttyFormatterTerminalOptions")
    options[0] = {"emit": lib.GHOSTTY_FORMATTER_FORMAT_VT, **given}  # The sizes stay.
    formatter = ffi.new("GhosttyFormatter*")
    _check(
        lib.ghostty_formatter_terminal_new(ffi.NULL, formatter, terminal._t[0], options[0]), "new"
    )
    try:
        return _allocated(lib.ghostty_formatter_format_alloc, formatter[0])
    finally:
        lib.ghostty_formatter_free(formatter[0])


def _allocated(function: Any, handle: Any) -> bytes:
    start, length = ffi.new("uint8_t**"), ffi.new("size_t*")
    _check(function(handle, ffi.NULL, start, length), "read")
    try:
        return bytes(ffi.buffer(start[0], length[0])) if length[0] else b""
    finally:
        lib.ghostty_free(ffi.NULL, start[0], length[0])
