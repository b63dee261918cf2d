"""The tools that every agent gets, as an MCP server. To add one, write it and list it here."""

from . import (
    browsing,
    checking,
    delegating,
    editing,
    origins,
    past,
    publishing,
    reading,
    remembering,
    running,
    scheduling,
)
from .registry import Registry

TOOLS = Registry(
    reading.read_notebook,
    reading.read_cells,
    editing.create_notebook,
    editing.insert_cells,
    editing.edit_cell,
    editing.move_cell,
    editing.delete_cells,
    running.run_cells,
    running.run_code,
    running.wait_for_cells,
    running.list_variables,
    running.interrupt_kernel,
    running.restart_kernel,
    checking.check_in_fresh_kernel,
    past.file_history,
    origins.file_origin,
    delegating.delegate,
    delegating.cancel_task,
    scheduling.schedule_prompt,
    scheduling.list_schedules,
    scheduling.delete_schedule,
    remembering.search_memory,
    remembering.remember,
    publishing.publish_file,
    *browsing.TOOLS,
)
