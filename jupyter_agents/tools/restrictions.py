"""Which tools an agent gets. They run in the server, so each could be a way out of a sandbox.

An isolated agent gets only those named here. Each must take its paths through `Call.path`, and
change files only after `Call.permit_edit`.
"""

from ..agents import policy
from ..sessions.session import Session

# These run nothing outside. A task is isolated alike.
_ISOLATED = {
    *("file_history", "publish_file", "delegate", "cancel_task", "search_memory", "remember"),
    "file_origin",
    *("schedule_prompt", "list_schedules", "delete_schedule"),  # for this same session
    "read_notebook",
    "read_cells",
    "create_notebook",
    "insert_cells",
    "edit_cell",
    "move_cell",
    "delete_cells",
}


def refusal(session: Session, tool: str) -> str | None:
    """Why this session's agent may not have the tool."""
    if tool.startswith("browser_") and not policy.current().browser:
        return "This site has switched the browser off."
    if session.environment.isolated and tool not in _ISOLATED:
        return "This tool would act outside your sandbox or container. Use your own shell."
    return None


def instructions(session: Session, usual: str) -> str:
    if session.environment.isolated:
        return f"{usual} In this session you cannot run cells: the kernels are outside your reach."
    if session.record.in_copy:
        return (
            f"{usual} In this session the notebooks and their kernels are your private copy's own. "
            "A kernel starts with copies of the variables that people have in that notebook, so "
            "call list_variables before you run anything slow."
        )
    return usual
