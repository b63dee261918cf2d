"""How whatever prepares or starts an agent says what it is doing."""

from typing import Literal, NamedTuple

StepName = Literal["definition", "credential", "environment", "image", "process", "mcp", "ready"]


class LaunchStep(NamedTuple):
    title: str
    patience: float  # seconds of silence after which the step counts as stalled
    cause: str  # of a stall


STEPS: dict[StepName, LaunchStep] = {
    "definition": LaunchStep(
        "Definition", 10, "The disk or the network file system is slow, or the server is very busy."
    ),
    "credential": LaunchStep(
        "Credential", 10, "The program may be waiting for a locked keyring, or for the network."
    ),
    "environment": LaunchStep(
        "Environment",
        15,
        "Copying a large project, activating a conda environment and waking a container engine "
        "can each take a while.",
    ),
    "image": LaunchStep(
        "Image",
        45,
        "A first launch downloads or builds the image, which can take minutes. If the log stands "
        "still, check the network and the proxy.",
    ),
    "process": LaunchStep(
        "Process",
        10,
        "The program has started but does not answer. It may be downloading itself, waiting for "
        "a first-run question, or not speak its driver's protocol: check the definition's "
        "`command` in a terminal.",
    ),
    "mcp": LaunchStep(
        "MCP servers",
        10,
        "A server that runs through `npx` or `uvx` is downloaded on first use. Otherwise it may "
        "be waiting for a sign-in, or its address may not answer.",
    ),
    "ready": LaunchStep("Ready", 10, "The agent is slow to list its models and commands."),
}


class Progress:
    """Any thread may call these methods. The base class tells nobody."""

    def step(self, name: StepName) -> None:
        """The step before has gone well, and this one begins."""

    def log(self, text: str) -> None:
        """More of the running step's log, as it comes: end each line with a newline."""
