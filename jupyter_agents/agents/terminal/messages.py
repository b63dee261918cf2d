"""What a console tells the windows that show it, apart from output."""

from typing import Annotated

from msgspec import Struct

from ...core.records import Person
from ...core.schema import doc


class NewScreen(Struct, tag="screen"):
    """Reset, and take this size. The next output draws the scrollback and the screen."""

    columns: int
    rows: int


class ConsoleState(Struct, tag="state"):
    control: Annotated[Person | None, doc("Who has control of its terminal")]
    mine: Annotated[bool, doc("This window has control")]
    held: Annotated[bool, doc("Keys are waiting for a checkpoint")]
    exit: Annotated[int | None, doc("The program's exit code, once all its output has been sent")]
