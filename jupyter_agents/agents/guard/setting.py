"""What the server tells the guard as it starts. The guard imports only the standard library."""

from typing import Literal, TypedDict

Zone = Literal[
    "covered",  # Changes are journaled, and what they destroy is kept.
    "free",  # scratch space, and the agent's own folders
    "secret",  # a credential store: never journaled or kept
    "ours",  # our state, which the agent may not change
    "shelf",  # ours too, but among people's files
]


class Zoning(TypedDict):
    places: dict[str, Zone]  # by real path; "" is the whole system
    endings: dict[str, Zone]  # by the end of a path, outside scratch space
    noise: list[str]  # A path that starts with one of these is free.
    usual: list[str]  # folders whose making is no news
    renewers: dict[str, str]  # by the end of a store's path: the program that rewrites it in use


class Setting(TypedDict):
    project: str
    state: str
    history: str  # its folder
    zoning: Zoning
    largest_copy: int  # bytes
    contained: bool  # The command is a container's engine.
