"""What the server tells the guard as it starts. The guard imports only the standard library."""

from typing import Literal, NotRequired, TypedDict

Zone = Literal[
    "covered",  # Changes are journaled, and what they destroy is kept.
    "free",  # scratch space, and the agent's own folders
    "secret",  # a credential store: never journaled or kept
    "ours",  # our state, which the agent may not change
    "shelf",  # ours too, but among people's files
    "fenced",  # what work in a private copy may not change: the project, and its environments
]


class Zoning(TypedDict):
    places: dict[str, Zone]  # by real path; "" is the whole system
    endings: dict[str, Zone]  # by the end of a path, outside scratch space
    noise: list[str]  # A path that starts with one of these is free.
    usual: list[str]  # folders whose making is no news
    renewers: dict[str, str]  # by the end of a store's path: the program that rewrites it in use


class Fencing(TypedDict):
    """The fence around a private copy. All paths are real, and none ends with a slash."""

    copy: str  # the folder that stands for the project's
    recorded: bool  # False for the passing copy in which a notebook is checked
    shared: str  # A link whose target starts with this leads to data that the copy shares.
    originals: list[str]  # the project, and any copy that this one was made from
    environments: list[str]
    linked: dict[str, str]  # what lies outside the project, each with the copy's link to it


class Setting(TypedDict):
    project: str
    state: str
    history: str  # its folder
    zoning: Zoning
    largest_copy: int  # bytes
    contained: bool  # The command is a container's engine.
    fence: NotRequired[Fencing]
