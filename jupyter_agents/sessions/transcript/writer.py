"""Writes what a driver reports into the transcript: checked, bounded and masked."""

import asyncio
import logging
import zlib
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import astuple, replace

from ...agents.drivers.base import MALFORMED
from ...agents.events import Event, Reasoning, Text, Tool, ToolOutput, ToolStatus, Usage
from ...core.secrets.shapes import LONGEST
from ..store.database import put_output
from .log import Transcript
from .masking import Stream

INLINE_OUTPUT = 256 << 10
TAIL = 16_000  # characters from the end of a running call's output
_PIECE = 1 << 20
_TITLE = 300
_MOST = 10**10  # tokens or dollars in one report. A wild one would stay in the totals for good.
_HOLD = 0.5  # seconds, so that a pause after an innocent letter does not cut a word short
_INNOCENT = 6  # characters. A longer end that may be a secret waits however long the pause is.

log = logging.getLogger(__name__)


@dataclass
class _Call:
    tool: Tool
    turn: str | None
    streamed: int = 0
    output: Stream = field(default_factory=Stream)
    tail: str = ""  # not masked, and kept up when the transcript takes no more


def checked(event: Event) -> Event | None:
    """A copy of the event, unless an agent's message put the wrong type in one of its fields."""
    try:
        copy = msgspec.convert(msgspec.to_builtins(event), type(event))
        if isinstance(copy, Usage) and not all(0 <= n < _MOST for n in astuple(copy) if n):
            raise ValueError("a count is out of range")
        return copy
    except MALFORMED as error:
        log.warning("Skipped an agent's %s event: %s", type(event).__name__, error)
        return None


class TranscriptWriter:
    def __init__(self, transcript: Transcript, session: str) -> None:
        self.turn: str | None = None
        self._transcript, self._session = transcript, session
        self._calls: dict[str, _Call] = {}  # A background job's outlives its turn.
        self._message: str | None = None  # of the reply's last piece; None before the first
        self._thought: str | None = None
        self._hold: asyncio.TimerHandle | None = None
        self._words: tuple[type[Text], Stream] | None = None  # the reply or thought that goes on

    @property
    def open_calls(self) -> set[str]:
        return set(self._calls)

    def tail(self, id: str, ended: bool = False) -> str:
        """The latest of what an open call has printed, masked."""
        text = call.tail if (call := self._calls.get(id)) else ""
        stream, mask = Stream(), self._transcript.mask
        stream.add(mask, text[:-TAIL])  # A secret may begin before the cut.
        return stream.add(mask, text[-TAIL:], ended)

    def write(self, event: Event) -> None:
        if isinstance(event, Tool):
            self._tool(event)
        elif isinstance(event, ToolOutput):
            self._output(event)
        elif isinstance(event, Text):
            self._text(event)
        else:
            self._end_words()
            self._transcript.append(event, self.turn)

    def reopen(self, tool: Tool, turn: str | None) -> None:
        """More will be said of this call, and it belongs to that turn even if the turn is over."""
        self._calls.setdefault(tool.call, _Call(tool, turn))

    def end_turn(self, status: ToolStatus) -> None:
        """Give the turn's unfinished tool calls their last status."""
        self._end_words()
        for call in list(self._calls.values()):
            if call.turn == self.turn and call.tool.status == "running":
                stays = status != "background" or call.tool.command
                self._tool(replace(call.tool, status=status if stays else "completed"))
        self.turn = self._message = self._thought = None

    def end_runtime(self) -> None:
        """Background commands end with their runtime. Code in a kernel goes on."""
        for call in list(self._calls.values()):
            if call.tool.status != "background" or call.tool.language is None:
                self._tool(replace(call.tool, status="interrupted"))

    def _text(self, event: Text) -> None:
        if not event.text:
            return
        message = event.message or ""
        if isinstance(event, Reasoning):
            previous, self._thought = self._thought, message
        else:
            previous, self._message = self._message, message
        text = event.text if previous in (None, message) else "\n\n" + event.text
        if not self._words or self._words[0] is not type(event):
            self._end_words()
            self._words = type(event), Stream()
        for start in range(0, len(text), _PIECE):
            self._say(text[start : start + _PIECE])

    def _output(self, event: ToolOutput) -> None:
        if (call := self._calls.get(event.call)) is None:
            return
        if call.tool.output:  # Said again with the next status, it would replace this piece.
            call.tool = replace(call.tool, output=None)
        call.tail = (call.tail + event.text)[-TAIL - LONGEST :]
        if (room := INLINE_OUTPUT - call.streamed) > 0:
            call.streamed += len(event.text)
            self._print(call, event.text[:room])

    def _say(self, piece: str, last: bool = False) -> None:
        if self._words:
            kind, stream = self._words
            if shown := self._through(stream, piece, last):
                self._transcript.append(kind(shown), self.turn)

    def _end_words(self) -> None:
        self._say("", last=True)
        self._words = None

    def _print(self, call: _Call, piece: str, last: bool = False) -> None:
        if shown := self._through(call.output, piece, last):
            self._transcript.append(ToolOutput(call.tool.call, shown), call.turn)

    def _through(self, stream: Stream, piece: str, last: bool) -> str:
        """A secret may be split across pieces, so a piece's doubtful end waits for the next."""
        shown = stream.add(self._transcript.mask, piece, last) if piece or stream.held else ""
        if stream.held:
            if self._hold:
                self._hold.cancel()
            self._hold = asyncio.get_running_loop().call_later(_HOLD, self._release_innocent)
        return shown

    def _release_innocent(self) -> None:
        if self._words and len(self._words[1].held) <= _INNOCENT:
            self._say("", last=True)
        for call in self._calls.values():
            if len(call.output.held) <= _INNOCENT:
                self._print(call, "", last=True)

    def _tool(self, tool: Tool) -> None:
        self._end_words()
        call = self._calls.setdefault(tool.call, _Call(tool, self.turn))
        ended = tool.status not in ("running", "background")
        if tool.output and not ended:
            call.tail, call.output = tool.output[-TAIL - LONGEST :], Stream()
        if ended and call.streamed < INLINE_OUTPUT:  # At the limit, half a secret may be held.
            self._print(call, "", last=True)
        if tool.output and tool.status != "running":
            self._transcript.mask = self._transcript.mask.learning(tool.output[:INLINE_OUTPUT])
        mask = self._transcript.mask
        title = mask(tool.title).strip().partition("\n")[0]
        tool.title = title[:_TITLE] + (
            "…" if len(title) > _TITLE or "\n" in tool.title.strip() else ""
        )
        if tool.output and len(tool.output) > INLINE_OUTPUT:
            whole, half = tool.output, INLINE_OUTPUT // 2
            if tool.status != "running":
                self._transcript.save_output(tool.call, whole)
            # Masked with a margin before they are cut, or the end of a secret could be left.
            head, tail = mask(whole[: half + LONGEST]), mask(whole[-half - LONGEST :])
            tool.output = f"{head[:half]}\n…\n{tail[max(len(tail) - half, LONGEST) :]}"
            tool.truncated = tool.status != "running"
        for number, image in enumerate(tool.images):
            if image.startswith("data:"):  # Inline images would slow the opening of a transcript.
                tool.images[number] = key = f"{tool.call}/{zlib.crc32(image.encode()):x}"
                self._transcript.save(put_output(self._session, key, image.encode()))
        call.tool = tool
        self._transcript.append(tool, call.turn)
        if ended:  # Only now, since the transcript's observers may ask for the call's tail.
            del self._calls[tool.call]
