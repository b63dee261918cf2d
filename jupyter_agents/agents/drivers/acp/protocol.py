"""The parts of the Agent Client Protocol's messages that we read.

The protocol's own Python library is not used: each of its minor releases breaks the one before, so
it could not be installed beside another extension that needs it, such as Jupyter AI.
"""

import contextlib
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import msgspec
from msgspec import field

from ...events import StepStatus
from ...processes.json_lines import Json

VERSION = 1
AUTH_REQUIRED = -32000

T = TypeVar("T")
_Count = Annotated[int, msgspec.Meta(ge=0)]


class _Part(msgspec.Struct, rename="camel", kw_only=True):
    pass


class Program(_Part):
    name: str
    version: str
    title: str | None = None


class Capabilities(_Part):
    load_session: bool = False
    prompt_capabilities: Json = {}
    mcp_capabilities: Json = {}
    session_capabilities: Json = {}


class Hello(_Part):
    protocol_version: int
    agent_capabilities: Capabilities = field(default_factory=Capabilities)
    agent_info: Program | None = None


class Choice(_Part):
    """A value of a picker, or a group of them."""

    name: str
    value: str | None = None
    options: list["Choice"] = []


class Picker(_Part):
    id: str
    type: Literal["select"]
    current_value: str
    options: list[Choice]
    category: str | None = None

    @property
    def choices(self) -> dict[str, str]:
        """The name of each value."""
        listed = (choice for entry in self.options for choice in entry.options or [entry])
        return {choice.value: choice.name for choice in listed if choice.value is not None}


class OlderModel(_Part):
    model_id: str
    name: str | None = None


class OlderModels(_Part):
    """The protocol's older way to pick a model, which Gemini CLI uses."""

    current_model_id: str = ""
    available_models: list[OlderModel] = []


class Options(_Part):
    config_options: list[Picker] = []
    models: OlderModels = field(default_factory=OlderModels)


class NewSession(Options, kw_only=True):
    session_id: str


class Tokens(_Part):
    total_tokens: _Count
    input_tokens: _Count | None = None
    output_tokens: _Count | None = None
    thought_tokens: _Count | None = None
    cached_read_tokens: _Count | None = None
    cached_write_tokens: _Count | None = None


class Ending(_Part):
    stop_reason: str = "end_turn"
    usage: Tokens | None = None
    meta: Json = field(name="_meta", default={})


class Cost(_Part):
    amount: float
    currency: str


class ContextUsed(_Part):
    used: _Count
    size: _Count
    cost: Cost | None = None


class Block(_Part):
    type: str
    text: str = ""
    mime_type: str = ""
    data: str = ""
    name: str = ""
    uri: str = ""


class Chunk(_Part):
    content: Block
    message_id: str | None = None


class Location(_Part):
    path: str


class CallContent(_Part):
    type: str
    content: Block | None = None
    path: str = ""
    old_text: str | None = None
    new_text: str = ""


class CallUpdate(_Part):
    tool_call_id: str
    title: str | None = None
    kind: str | None = None
    status: str | None = None
    content: list[CallContent] = []
    locations: list[Location] = []
    raw_input: Any = None
    meta: Json = field(name="_meta", default={})


class PermissionOption(_Part):
    option_id: str
    name: str
    kind: Literal["allow_once", "allow_always", "reject_once", "reject_always"]


class Permission(_Part):
    tool_call: CallUpdate
    options: list[PermissionOption]


class PlanEntry(_Part):
    content: str
    status: StepStatus


class Plan(_Part):
    entries: list[PlanEntry]


class CommandInput(_Part):
    hint: str | None = None


class Command(_Part):
    name: str
    description: str
    input: CommandInput | None = None


class Commands(_Part):
    available_commands: list[Command]


def read(value: object, kind: type[T]) -> T:
    """As the protocol asks, an unreadable optional field or item of a list is left out."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:
        readable: Any
        if isinstance(kind, UnionType):  # Only optional fields are unions, and None is readable.
            (kind,) = set(get_args(kind)) - {NoneType}
        if get_origin(kind) is list and isinstance(value, list):
            readable = []
            for item in value:
                with contextlib.suppress(msgspec.ValidationError):
                    readable.append(read(item, get_args(kind)[0]))
        elif _is_part(kind) and isinstance(value, dict):
            readable = {}
            for each in msgspec.structs.fields(kind):  # type: ignore[arg-type]
                with contextlib.suppress(KeyError, msgspec.ValidationError):
                    readable[each.encode_name] = read(value[each.encode_name], each.type)
        else:
            raise
        return msgspec.convert(readable, kind)


def _is_part(kind: object) -> bool:
    return get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, _Part)
