"""The types that have a schema of their own, by its name. Any other is spelled out where used.

Clients generate code from these names, so a name stays when its class is renamed.
"""

from typing import Annotated, Any

from msgspec import Raw, Struct

from ...agents import catalog, definitions, environments, events, launch
from ...agents.drivers import base as drivers
from ...agents.setup import authoring, endpoint_setup, sign_in, sign_ins
from ...content import cells, lines, notebooks
from ...core.records import Person
from ...core.schema import doc
from ...history import records as history
from ...hub.roles import Role
from ...live.kernels.variables import records as variables
from ...sessions import away, records, views
from ...sessions.attempts import views as attempts
from ...sessions.course import usage
from ...sessions.files import exchange, storage
from ...sessions.review import committing, edit_markers, overview
from ...sessions.review.variables import UndoOutcome
from ...sessions.runtime import account, guard, launch_steps
from ...sessions.schedules.views import ScheduleView
from ...sessions.store import comments, memory
from ...sessions.turns import holds
from ...sessions.workspace import changes, git_branch
from .. import project, socket
from ..sessions import lifecycle, terminals
from ..setup import course, credentials, notifications, shares


class EventHeader(Struct):
    seq: Annotated[int, doc("1, 2, 3… within a session")]
    time: str
    turn: str | None


NAMED: dict[str, Any] = {
    # The project, and setting it up
    "Status": project.ProjectStatus,
    "Person": Person,
    "Role": Annotated[
        Role, doc("The server's owner is an admin, as is everyone where there is no Hub")
    ],
    "Shares": shares.ShareList,
    "Policy": course.PolicyView,
    "Used": usage.Used,
    "Definition": catalog.Listing,
    "DefinitionSource": authoring.Source,
    "DefinitionVerdict": authoring.Verdict,
    "Environment": environments.Listing,
    "Credentials": credentials.CredentialList,
    "Credential": sign_ins.Standing,
    "SignIn": sign_in.Progress,
    "EndpointWish": endpoint_setup.EndpointForm,
    "EndpointFindings": endpoint_setup.Findings,
    # Sessions
    "Session": views.SessionView,
    "SessionSettings": launch.Settings,
    "Permissions": definitions.Permissions,
    "Model": drivers.Model,
    "Account": account.AccountView,
    "Guard": guard.GuardView,
    "Launch": launch_steps.LaunchReport,
    "LaunchStep": launch_steps.LaunchStep,
    "Hold": holds.Hold,
    "Rewind": records.Rewind,
    "Unread": records.Unread,
    "Task": views.TaskView,
    "TaskState": records.TaskState,
    "WhenBusy": Annotated[records.WhenBusy, doc("What to do about a task that is running")],
    "Attempt": records.Attempt,
    "Attempts": attempts.Attempts,
    "AttemptResult": attempts.Result,
    "Comparison": attempts.Comparison,
    "Turn": views.TurnView,
    "TurnState": records.TurnState,
    "Reference": records.Reference,
    "Event": Raw,
    "Usage": events.Usage,
    "Request": events.Request,
    "Patch": events.Patch,
    "NamedCell": events.NamedCell,
    "SessionFile": storage.File,
    "Note": memory.Note,
    "Copy": changes.Summary,
    "Branch": git_branch.Branch,
    "GitOperation": records.GitOperation,
    "Commit": committing.Commit,
    "Window": lifecycle.Look,
    # Work that nobody watches
    "Schedule": ScheduleView,
    "Missed": away.Missed,
    "Notifications": notifications.Notifications,
    # Review
    "Review": overview.Review,
    "ReviewProgress": overview.ReviewProgress,
    "ReviewedTurn": overview.ReviewedTurn,
    "StandingUndo": overview.StandingUndo,
    "OpenConflict": overview.OpenConflict,
    "Comment": comments.Comment,
    "Spot": comments.Spot,
    "Marker": edit_markers.Marker,
    "Place": edit_markers.Position,
    "Parts": Annotated[
        dict[str, list[str]],
        doc(
            "For each path, ids of hunks or cells from its diff. "
            "A notebook's own metadata is `metadata`."
        ),
    ],
    # History
    "HistoryStatus": history.Status,
    "Progress": history.Progress,
    "Author": history.Author,
    "Certainty": Annotated[
        history.Certainty, doc("Undo skips an ambiguous change unless its path is named")
    ],
    "EntryType": history.EntryType,
    "PathReason": history.PathReason,
    "Change": history.Change,
    "PackageChange": history.PackageChange,
    "FileChange": history.FileChange,
    "Mark": history.Mark,
    "Marks": history.Marks,
    "Outcome": history.Outcome,
    "UndoOutcome": UndoOutcome,
    "Variable": variables.Variable,
    "VariableChange": variables.VariableChange,
    "VariableOutcome": variables.VariableOutcome,
    "Skipped": history.Skipped,
    "Action": history.Action,
    "Restore": history.Restore,
    "Conflict": history.ConflictView,
    "CellConflict": cells.CellConflict,
    "Diff": history.Diff,
    "Sides": history.BaseDiff,
    "Side": history.Side,
    "Hunk": lines.Hunk,
    "CellDiff": notebooks.CellDiff,
    "Checkpoint": history.Checkpoint,
    "Version": history.Version,
    "Versions": history.Versions,
    "Origin": history.Origin,
    "Span": history.Span,
    "Timeline": history.Timeline,
    "TimelineEntry": history.TimelineEntry,
    "Deleted": history.Deleted,
    "MassDeletion": history.MassDeletion,
    "DiskUse": history.DiskUse,
    "Kept": history.Kept,
    "PathUse": history.PathUse,
    "Purged": history.Purged,
    "Integrity": history.Integrity,
    "Damage": history.Damage,
    # WebSockets
    "ClientMessage": socket.ClientMessage,
    "ServerMessage": socket.ServerMessage,
    "WindowMessage": terminals.WindowMessage,
    "TerminalMessage": terminals.TerminalMessage,
}

# Members of unions, with their tags. Those whose names end in `Event` make up `Event`.
VARIANTS: dict[str, Any] = {
    "TextDiff": history.TextDiff,
    "NotebookDiff": history.NotebookDiff,
    "ImageDiff": history.ImageDiff,
    "BinaryDiff": history.BinaryDiff,
    "LinkDiff": history.LinkDiff,
    "PlainDiff": history.FolderDiff | history.ModeDiff,
    "PromptEvent": records.Prompt,
    "TextEvent": events.Text | events.Reasoning,
    "ToolEvent": events.Tool,
    "ToolOutputEvent": events.ToolOutput,
    "PlanEvent": events.Plan,
    "UsageEvent": events.Usage,
    "RequestEvent": events.Request,
    "AnswerEvent": records.Answered,
    "WithdrawnEvent": records.Withdrawn,
    "TurnEvent": records.TurnChanged,
    "ChangesEvent": records.Changes,
    "UndoEvent": records.Undone | records.Redone,
    "VariablesEvent": records.VariablesChanged,
    "VariablesUndoEvent": records.VariablesUndone,
    "NoticeEvent": events.Notice,
    "TaskEvent": records.TaskChanged,
    "ArtifactsEvent": exchange.Artifacts,
    "LaunchEvent": launch_steps.Launched,
}
