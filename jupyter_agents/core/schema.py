"""What the API's reference says of a struct's field, beyond its type."""

from typing import Literal

from msgspec import Meta


def doc(
    text: str | None = None,
    *,
    sent: Literal["always", "maybe", "never"] | None = None,
    **keywords: object,
) -> Meta:
    """For `Annotated`. Nothing here is checked when a value is decoded.

    `sent` corrects what the field's default implies about replies. `keywords` are JSON Schema's,
    for limits that other code enforces with a better message.
    """
    return Meta(description=text, extra_json_schema=keywords or None, extra={"sent": sent})
