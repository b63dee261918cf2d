"""What is said of variables. Every record goes out as JSON unchanged."""

from typing import Annotated, Literal

from msgspec import Struct

from ....core.schema import doc


class Variable(Struct, frozen=True):
    notebook: Annotated[str, doc("Whose kernel it is in, by the path that this had in the turn")]
    name: str


class VariableChange(Variable, frozen=True):
    kind: Annotated[
        Literal["added", "replaced", "modified", "deleted"], doc("`modified` is changed in place")
    ]
    before: Annotated[str | None, doc("A few words for the value; null if there was none")]
    after: str | None
    lost: Annotated[str | None, doc("Why the earlier value cannot come back")] = None


class VariableOutcome(Variable, frozen=True):
    """What an undo or a redo did to one variable, or would do."""

    status: Annotated[
        Literal["applied", "already", "conflict", "held", "lost"],
        doc(
            "`already`: nothing is left to do. `conflict`: it was changed since. `held`: try "
            "again later. `lost`: the value cannot come back."
        ),
    ]
    before: Annotated[str | None, doc("A few words for the value that goes; null for none")]
    after: Annotated[str | None, doc("Likewise for the value that comes")]
    reason: Annotated[str | None, doc("Why it is not applied, or what else to know")] = None


class UnkeptKernel(Struct, frozen=True):
    """The agent used this notebook's kernel, and what that did to its variables is not known."""

    notebook: str
    reason: str
