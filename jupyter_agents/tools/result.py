"""What a tool gives back."""

from dataclasses import dataclass, field

from ..agents.events import ToolStatus


@dataclass
class Result:
    text: str
    images: list[tuple[str, str]] = field(default_factory=list)  # (MIME type, base64)
    status: ToolStatus = "completed"  # as the chat shows it
    quiet: bool = False  # the chat shows the call, but not this text and these images
