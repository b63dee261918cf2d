"""Every operation of the API: what it is for, who may use it, and the structs that it uses."""

from typing import Annotated, Any, Literal

from ...agents.events import Patch
from ...agents.setup import authoring, endpoint_setup, sign_in
from ...core.schema import doc
from ...history import records
from ...sessions.files import previews
from ...sessions.files.storage import File
from ...sessions.review import overview
from ...sessions.review.variables import UndoOutcome
from ...sessions.runtime.launch_steps import LaunchReport
from ...sessions.store import search
from ...sessions.store.memory import Note
from ...sessions.views import SessionView, TurnPage, TurnView
from ...sessions.workspace import git_branch, private_copy
from ...tools.notebooks.fresh_check import CheckView
from .. import project, socket
from ..base import InPath
from ..history import browsing, restores, review
from ..sessions import (
    completions,
    environments,
    files,
    launches,
    lifecycle,
    live,
    memory,
    notebooks,
    tasks,
    terminals,
    turns,
    upkeep,
)
from ..setup import course, credentials, definitions, endpoints, shares
from .operation import BYTES, HTML, TEXT, Media, Operation

INTRODUCTION = """\
JSON under `{base_url}api/agents/`, with Jupyter's own authentication. A refusal is a 4xx
whose `message` names the cause. Paths are relative to the project, with `/`. Ids are opaque
strings and times are ISO 8601. Later releases add fields, routes and event types, so ignore
the ones that you don't know.

A `GET` needs the role `viewer` and any other method `editor`, unless its `x-role` says
otherwise. `owner` there means the session's owner or an admin, and `agent` a runtime's token.
"""
SECURITY_SCHEMES = {
    "token": {
        "type": "apiKey",
        "in": "header",
        "name": "Authorization",
        "description": "`token TOKEN`",
    },
    "runtime": {"type": "http", "scheme": "bearer"},
}
# Any other is a string that needs no description.
PATH_PARAMETERS: dict[str, Any] = {
    "program": Literal["codex", "claude"],
    "endpoint": Annotated[str, doc("Its `program` among the credentials' `endpoints`")],
    "task": Annotated[str, doc("The task's session")],
}
JSON_RPC = Media({"application/json": {"type": "object", "description": "One JSON-RPC message"}})
JSON_RPC_OR_STREAM = Media({**JSON_RPC, "text/event-stream": {"type": "string"}})

OPERATIONS = {
    "GET /status": Operation(
        "Whether the extension can work, and who the caller is", project.ProjectStatus
    ),
    "GET /definitions": Operation(
        "The agents that the caller could start", project.DefinitionList, query=project.Where
    ),
    "GET /shares": Operation("Whom this server is shared with on its Hub", shares.ShareList),
    "PUT /shares": Operation(
        "Share this whole server with a person, or change their role",
        shares.ShareList,
        body=shares.NewShare,
        role="admin",
    ),
    "DELETE /shares": Operation(
        "Withdraw a share", shares.ShareList, query=shares.Guest, role="admin"
    ),
    "GET /credentials": Operation(
        "The caller's credential for each program, without its secret", credentials.CredentialList
    ),
    "PUT /credentials/{program}": Operation(
        "Store an API key in place of the caller's key or sign-in. Running agents keep theirs.",
        credentials.CredentialList,
        body=credentials.Key,
    ),
    "PATCH /credentials/{program}": Operation(
        "On a Hub, let everyone who may prompt on this server spend on the caller's credential",
        credentials.CredentialList,
        body=credentials.Sharing,
    ),
    "DELETE /credentials/{program}": Operation(
        "Remove the caller's stored key or sign-in", credentials.CredentialList
    ),
    "POST /credentials/{program}/sign-in": Operation(
        "Start the program's own sign-in, ending any that the caller has under way",
        sign_in.Progress,
        status=201,
        body=credentials.Way,
    ),
    "POST /endpoint-check": Operation(
        "Ask a model server for its models and, given a `model`, for one short reply. It stores "
        "nothing.",
        endpoint_setup.Findings,
        body=endpoint_setup.EndpointForm,
        details="Whatever keeps the model from answering is a 400.",
    ),
    "POST /endpoints": Operation(
        "Save a definition for a `model` at this address, unless there is one, and store the "
        "caller's key for the address",
        endpoints.SavedDefinition,
        status=201,
        body=endpoint_setup.EndpointForm,
    ),
    "PUT /endpoints/{endpoint}": Operation(
        "Store the caller's key for a model server. Running agents keep theirs.",
        credentials.CredentialList,
        body=credentials.Key,
    ),
    "PATCH /endpoints/{endpoint}": Operation(
        "On a Hub, let everyone who may prompt on this server use the caller's key",
        credentials.CredentialList,
        body=credentials.Sharing,
    ),
    "DELETE /endpoints/{endpoint}": Operation(
        "Remove the caller's key", credentials.CredentialList
    ),
    "GET /sign-ins/{id}": Operation(
        "How a sign-in stands. Only the person who started it is told its id.", sign_in.Progress
    ),
    "DELETE /sign-ins/{id}": Operation("Cancel a sign-in. The earlier credential stays."),
    "POST /sign-ins/{id}/input": Operation(
        "Enter a line in the sign-in's terminal", sign_in.Progress, body=credentials.Line
    ),
    "GET /policy": Operation(
        "What the site's policy allows, and what the caller has used today", course.PolicyView
    ),
    "GET /usage": Operation(
        "What each person used on each day, in every store of this server's state folder",
        course.UsageList,
        query=course.Period,
    ),
    "GET /definitions/{name}": Operation(
        "A definition's text. A built-in one is given as the template, filled in.",
        authoring.Source,
        details="A file may hold tokens, so a viewer is refused it.",
    ),
    "PUT /definitions/{name}": Operation(
        "Write the definition's file, in the user's Jupyter config folder",
        authoring.Source,
        body=definitions.Save,
        details="400 for a text with a fault, 403 where the site forbids it, and 409 when the "
        "file is not at `revision`.",
    ),
    "DELETE /definitions/{name}": Operation("Delete the user's own file of this definition"),
    "GET /definition-template": Operation(
        "The commented text that a new definition starts from", definitions.TemplateText
    ),
    "POST /definition-check": Operation(
        "Check a definition's text, and save nothing", authoring.Verdict, body=definitions.Draft
    ),
    "GET /environments": Operation(
        "Where agents can run. It starts a real sandbox and asks the container engine.",
        environments.EnvironmentList,
        query=environments.InFolder,
    ),
    "GET /sessions": Operation("All sessions, most recently active first", lifecycle.SessionList),
    "POST /sessions": Operation(
        "Start a session",
        SessionView,
        status=201,
        body=lifecycle.NewSession,
        details="A launch that fails, for a missing program or sign-in, leaves the session "
        "`failed`.",
    ),
    "GET /sessions/{session}": Operation("One session", SessionView),
    "PATCH /sessions/{session}": Operation(
        "Rename a session, or change the settings of its next turns",
        SessionView,
        body=lifecycle.SessionEdit,
    ),
    "DELETE /sessions/{session}": Operation(
        "Stop a session and erase its transcript, its tasks and their notes in memory for good. "
        "File history stays.",
        role="owner",
    ),
    "POST /sessions/{session}/interrupt": Operation(
        "End the running turn. The queue then goes on.",
        SessionView,
        details="An agent that has not stopped after five seconds has its runtime ended. While "
        "the agent is starting, the first waiting prompt ends as `interrupted`, and the "
        "launch is cancelled unless others wait.",
    ),
    "POST /sessions/{session}/take-over": Operation(
        "Interrupt the agent, and hold its queue until someone hands back or sends a prompt, "
        "which then goes first",
        SessionView,
    ),
    "POST /sessions/{session}/hand-back": Operation(
        "Have the agent carry on, knowing all that people changed. 409 unless someone took over.",
        SessionView,
    ),
    "POST /sessions/{session}/tasks": Operation(
        "Start a background task, which is a session of its own",
        SessionView,
        status=201,
        body=tasks.NewTask,
        details="While another task runs, it is refused with 409 unless `when_busy` says what to "
        "do.",
    ),
    "POST /sessions/{session}/tasks/{task}/cancel": Operation(
        "End a task and its own tasks. Their processes have gone when it answers.", SessionView
    ),
    "POST /sessions/{session}/tasks/{task}/resume": Operation(
        "Have a task that was interrupted, was cancelled or failed carry on",
        SessionView,
        body=tasks.Resumption,
    ),
    "POST /sessions/{session}/seen": Operation(
        "Take the caller's mark, and anyone's, out of `unread`", SessionView
    ),
    "GET /memory": Operation(
        "The project's notes, best match first, or newest first without a query",
        memory.NotePage,
        query=memory.Search,
    ),
    "PATCH /memory": Operation(
        "Switch memory on or off for the whole project. The notes stay.", body=memory.Switch
    ),
    "POST /memory/notes": Operation("Add a note", Note, status=201, body=memory.Text),
    "GET /memory/notes/{note}": Operation("One note", Note),
    "PATCH /memory/notes/{note}": Operation("Edit a note", Note, body=memory.Edit),
    "DELETE /memory/notes/{note}": Operation("Erase a note for good"),
    "GET /sessions/{session}/last-edit": Operation(
        "Where the agent last edited a text or a notebook", live.EditPlace
    ),
    "POST /sessions/{session}/stop": Operation(
        "End the runtime and all its processes, and cancel its tasks. Queued prompts are held.",
        SessionView,
        details="Later prompts go ahead of the held ones, which run after `resume`, or after "
        "`restart` while the agent is stopped.",
    ),
    "POST /sessions/{session}/resume": Operation(
        "Let the held prompts run, starting the agent if need be", SessionView
    ),
    "POST /sessions/{session}/restart": Operation(
        "Start a new runtime from the definition as it is now, resuming the conversation",
        SessionView,
    ),
    "POST /sessions/{session}/reset": Operation(
        "Restart with the agent's context cleared. The transcript stays.", SessionView
    ),
    "POST /sessions/{session}/rebuild": Operation(
        "Build or pull the image again, drop what the agent installed, and restart. Files, the "
        "copy and the conversation stay.",
        SessionView,
    ),
    "POST /sessions/{session}/review-trust": Operation(
        "Forget whether the session's folder is trusted, and restart, which asks again",
        SessionView,
    ),
    "PUT /sessions/{session}/environment": Operation(
        "Restart the agent with another conda or virtual environment, which ends its jobs. A "
        "session in a sandbox stays in it.",
        SessionView,
        body=environments.EnvironmentChoice,
    ),
    "PUT /sessions/{session}/guard": Operation(
        "Restart the agent with or without the guard, which ends its jobs. The choice stays with "
        "the session. A site's policy may refuse it.",
        SessionView,
        body=lifecycle.GuardChoice,
    ),
    "POST /sessions/{session}/archive": Operation(
        "Stop a session and put it away, or bring it back. A prompt or a restart also brings it "
        "back.",
        SessionView,
        body=upkeep.Archiving,
    ),
    "GET /sessions/{session}/export": Operation(
        "The conversation as Markdown, or `{session, turns, events}` as JSON",
        BYTES,
        query=upkeep.Format,
    ),
    "GET /search": Operation(
        "The titles, prompts, replies, questions, answers, tool calls and errors of all sessions "
        "that hold every word, newest first",
        search.Found,
        query=upkeep.Query,
    ),
    "POST /sessions/{session}/fork": Operation(
        "A new session whose agent knows this conversation", SessionView, status=201
    ),
    "GET /sessions/{session}/launch": Operation(
        "The latest launch since the server started, with its whole logs", LaunchReport
    ),
    "POST /sessions/{session}/warm": Operation(
        "Start a stopped chat's agent ahead of a prompt",
        SessionView,
        details="It does nothing where the launch would fail, or would do more, such as run a "
        "waiting prompt or a terminal's command, or stop another agent.",
    ),
    "GET /sessions/{session}/mcp-servers": Operation(
        "The running agent's MCP servers, as its program reports them or as far as we can tell",
        launches.McpServerList,
    ),
    "GET /sessions/{session}/hand-in": Operation(
        "One HTML page with the conversation, each turn's diffs, and who else changed those files",
        BYTES,
    ),
    "GET /sessions/{session}/copy": Operation(
        "What a disposable session's copy holds that the project does not", private_copy.Summary
    ),
    "DELETE /sessions/{session}/copy": Operation(
        "Stop the agent and discard the copy for good. The next runtime gets a new one.",
        query=environments.Discarding,
    ),
    "POST /sessions/{session}/copy/apply": Operation(
        "Merge the copy's changes into the project, as one restore that can be undone",
        records.Outcome,
        body=environments.Merge,
    ),
    "POST /sessions/{session}/copy/branch": Operation(
        "Commit the copy's changes on a new git branch. The project's files, index and HEAD stay "
        "as they are.",
        git_branch.Branch,
        status=201,
        body=environments.NewBranch,
    ),
    "GET /sessions/{session}/jobs": Operation(
        "Processes that the agent left running, which a stop or a restart would end",
        lifecycle.JobList,
    ),
    "POST /sessions/{session}/input": Operation(
        "Type into the terminal, taking control of it. 409 for a chat, or when the program is not "
        "running.",
        SessionView,
        body=terminals.Keys,
        details="The keys are not stored. An Enter between turns waits for a checkpoint and "
        "starts one.",
    ),
    "GET /sessions/{session}/screen": Operation(
        "The terminal's visible rows, also after the program has gone. 409 for a chat.",
        terminals.ScreenRows,
    ),
    "GET /sessions/{session}/text": Operation(
        "The terminal's scrollback and screen, after the output of turns that it no longer shows. "
        "409 for a chat.",
        TEXT,
    ),
    "GET /sessions/{session}/terminal": Operation(
        "A WebSocket that is a window on the terminal",
        status=101,
        details="Binary messages are output from the server, and keys from the client. Text "
        "messages are JSON: the client sends `WindowMessage` and receives "
        "`TerminalMessage`. The server answers the program's queries, so a window must "
        "not. Keys take control unless someone else has it.",
        messages=(terminals.WindowMessage, terminals.TerminalMessage),
    ),
    "POST /sessions/{session}/prompts": Operation(
        "Send a prompt. It is queued while the session is busy, and wakes a stopped one.",
        turns.QueuedPrompt,
        status=202,
        body=turns.NewPrompt,
    ),
    "POST /sessions/{session}/attachments": Operation(
        "Upload a file of at most 100 MiB, for a prompt's `context` to name",
        files.Uploaded,
        status=201,
        query=files.Named,
        body=BYTES,
    ),
    "GET /sessions/{session}/files": Operation(
        "The session's artifacts and its prompts' attachments, oldest first",
        files.FileList,
        query=files.Listing,
    ),
    "GET /sessions/{session}/files/{file}": Operation("One attachment or artifact", File),
    "DELETE /sessions/{session}/files/{file}": Operation(
        "Remove an upload that no prompt has taken; 409 for any other file"
    ),
    "GET /sessions/{session}/files/{file}/content": Operation("The bytes, as a download", BYTES),
    "GET /sessions/{session}/files/{file}/page": Operation(
        "An HTML file as a page, sandboxed in an origin of its own", HTML, query=files.Mode
    ),
    "GET /sessions/{session}/files/{file}/preview": Operation(
        "The first rows of a table, or the first lines of a text", previews.Start, query=files.Lines
    ),
    "POST /sessions/{session}/files/{file}/save": Operation(
        "Save it into the project, as the caller's change. 409 when the path is taken, unless "
        "`overwrite`.",
        files.SavedFile,
        status=201,
        body=files.Destination,
    ),
    "GET /sessions/{session}/commands": Operation(
        "What a prompt that starts with `/name` can ask for; empty until the agent has started",
        completions.CommandList,
    ),
    "GET /files": Operation(
        "The 30 files and folders whose paths best match, of those that history knows",
        completions.FoundFiles,
        query=completions.Search,
    ),
    "GET /sessions/{session}/turns": Operation(
        "The session's turns, oldest first. Without `limit`, all of them.",
        TurnPage,
        query=turns.Page,
    ),
    "GET /sessions/{session}/turns/{turn}": Operation("One turn", TurnView),
    "PATCH /sessions/{session}/turns/{turn}": Operation(
        "Edit a queued prompt. Whoever edits it becomes its author.", TurnView, body=turns.Prompt
    ),
    "DELETE /sessions/{session}/turns/{turn}": Operation("Withdraw a queued prompt", TurnView),
    "POST /sessions/{session}/turns/{turn}/send": Operation(
        "Send a queued prompt now",
        TurnView,
        details="Where the driver can steer, the prompt joins the running turn, and its own turn "
        "ends as `completed` with `joined` naming that one. Otherwise the running turn is "
        "interrupted and this one goes next.",
    ),
    "GET /sessions/{session}/turns/{turn}/diff": Operation(
        "What the turn did to one file, as a unified diff. A notebook's is by cell.",
        Patch,
        query=InPath,
    ),
    "POST /sessions/{session}/turns/{turn}/undo": Operation(
        "Take back the turn's changes, and keep everything since", UndoOutcome, body=turns.Undo
    ),
    "GET /sessions/{session}/review": Operation(
        "What one turn or the whole session changed, and what has been kept or undone",
        overview.Review,
        query=review.OfTurn,
    ),
    "GET /sessions/{session}/review/diff": Operation(
        "What turns did to one file, leaving out other people's edits in between",
        records.Diff,
        query=review.OfFile,
    ),
    "GET /notebooks/stale": Operation(
        "The cells whose outputs no longer follow from the code, in a notebook that an agent has "
        "edited",
        notebooks.StaleCells,
        query=InPath,
    ),
    "POST /notebooks/check": Operation(
        "Begin to run a notebook in a fresh kernel, on a private copy of the project",
        CheckView,
        body=notebooks.NewCheck,
    ),
    "GET /notebooks/check": Operation(
        "How that check stands. It waits up to a second for the end.",
        CheckView,
        query=InPath,
    ),
    "DELETE /notebooks/check": Operation("Cancel that check", None, status=204, query=InPath),
    "GET /markers": Operation(
        "Agents' edits in a document that nobody has kept or rejected, placed in its present "
        "content",
        live.MarkerList,
        query=InPath,
        details="At most 500, from the last 10 turns that changed the file.",
    ),
    "POST /save-claims": Operation(
        "Ask to be the one browser that saves a document which is not shared, in answer to `save`",
        live.ClaimAnswer,
        body=live.Claim,
    ),
    "POST /history/unsaved": Operation(
        "Record typing that only a browser holds, as a version that is not on disk",
        body=live.Typed,
        details="Nothing is recorded if the text is what the file holds, or history does not "
        "cover the path.",
    ),
    "POST /sessions/{session}/review/keep": Operation(
        "Mark files, hunks or cells as reviewed, for everyone. With none named, every file.",
        records.Marks,
        body=review.Keeping,
        details="The reply has the marks of those turns.",
    ),
    "POST /sessions/{session}/review/undo": Operation(
        "Take back several turns as one restore, or reject some of their files, hunks or cells",
        UndoOutcome,
        body=review.Undoing,
        details="Give `turns` or `since`. The agent is told with its next prompt.",
    ),
    "GET /sessions/{session}/review/conflict": Operation(
        "The sides of a conflict that undoing these turns meets in one file",
        records.ConflictView,
        query=review.OfParts,
    ),
    "POST /sessions/{session}/review/conflict": Operation(
        "Settle a conflict with exactly one of `text`, `cells` and `take`",
        records.Outcome,
        body=review.Resolution,
    ),
    "GET /sessions/{session}/events": Operation(
        "A page of the transcript, oldest first",
        lifecycle.EventPage,
        query=lifecycle.Page,
        details="With `after`, the first events that follow it. With `before`, the last events "
        "that precede it. `more` says whether the transcript goes on in that direction. A "
        "page may hold fewer than `limit` events, since it also stops at about 4 MiB.",
    ),
    "GET /sessions/{session}/output": Operation(
        "The whole output of a tool call that is marked `truncated`", TEXT, query=lifecycle.Call
    ),
    "POST /sessions/{session}/requests/{request}": Operation(
        "Answer an approval or a question. The first answer counts, and later ones get 409.",
        SessionView,
        body=lifecycle.Choice,
    ),
    "POST /mcp": Operation(
        "The tools that agents get, as MCP over streamable HTTP",
        JSON_RPC_OR_STREAM,
        body=JSON_RPC,
        also={202: "The notification was taken"},
        details="Each runtime is handed a token that opens this route alone, acts for its session "
        "alone, and ends with it. Jupyter's own tokens and cookies do not open it. The "
        "reply to `tools/call` is an event stream.",
        role="agent",
    ),
    "GET /history/status": Operation("Whether history is recording", records.Status),
    "GET /history/checkpoints": Operation(
        "Checkpoints, newest first. All named ones, and the starts of the last `limit` turns.",
        browsing.CheckpointList,
        query=browsing.Limited,
    ),
    "POST /history/checkpoints": Operation(
        "Record the state of the whole project",
        browsing.MadeCheckpoint,
        status=201,
        body=browsing.NewCheckpoint,
    ),
    "GET /history/checkpoints/{checkpoint}/zip": Operation(
        "The project or one folder at a checkpoint, as a download",
        BYTES,
        query=browsing.OfFolder,
        details="What history does not hold is listed in a file inside the archive.",
    ),
    "GET /history/timeline": Operation(
        "Turns, saves, restores and named checkpoints, newest first",
        records.Timeline,
        query=browsing.OfAuthor,
    ),
    "GET /history/versions": Operation(
        "A path's versions, newest first, under its earlier names too",
        records.Versions,
        query=browsing.OfPath,
    ),
    "GET /history/diff": Operation(
        "Compare two versions. A side that is left out counts as no file.",
        records.Diff,
        query=browsing.Sides,
    ),
    "GET /history/versions/{version}/content": Operation(
        "A version's bytes, as a download", BYTES, query=browsing.Shown
    ),
    "GET /history/restores": Operation(
        "Restores and undos. Unfinished ones come first, then the newest.",
        restores.RestoreList,
        query=browsing.Limited,
    ),
    "POST /history/restores": Operation(
        "Put files back as they were at a checkpoint, or one file to one of its versions",
        records.Outcome,
        body=restores.NewRestore,
    ),
    "POST /history/restores/{restore}/undo": Operation(
        "Take back a restore or an undo. Undoing an undo is redo.",
        UndoOutcome,
        body=restores.TakingBack,
    ),
    "GET /history/restores/{restore}/conflict": Operation(
        "The sides of a conflict that taking back this restore meets in one file",
        records.ConflictView,
        query=InPath,
    ),
    "POST /history/restores/{restore}/conflict": Operation(
        "Settle that conflict, as for a turn's", records.Outcome, body=restores.RestoreResolution
    ),
    "POST /history/restores/{restore}/finish": Operation(
        "Write the rest of a restore that a kill cut short", records.Outcome, body=restores.Narrowed
    ),
    "GET /history/deleted": Operation(
        "Deleted files, newest first. A deleted folder stands for what went with it.",
        restores.DeletedList,
        query=browsing.Limited,
    ),
    "GET /history/deletions": Operation(
        "Mass deletions that nobody has brought back or dismissed", restores.DeletionList
    ),
    "DELETE /history/deletions/{deletion}": Operation(
        "Dismiss a mass deletion's notice for everyone. Its files can still be brought back."
    ),
    "POST /history/recoveries": Operation(
        "Bring back deleted `paths`, or a mass `deletion`. It overwrites nothing.",
        records.Outcome,
        body=restores.NewRecovery,
    ),
    "GET /history/unprotected": Operation(
        "Paths of which history holds no copy, each with the reason",
        browsing.UnprotectedList,
        query=browsing.Limited,
    ),
    "GET /history/disk": Operation("What the store takes on disk", records.DiskUse),
    "POST /history/kept/release": Operation(
        "Let go of files that are kept whole. What needs them can no longer be undone.",
        records.Kept,
        body=browsing.Release,
    ),
    "POST /history/purge": Operation(
        "Erase the versions of a file or folder for good. The project is not touched.",
        records.Purged,
        body=browsing.Purging,
        role="admin",
    ),
    "POST /history/check": Operation(
        "Read back everything stored, and repair what the project's files still hold",
        records.Integrity,
    ),
    "GET /ws": Operation(
        "The WebSocket",
        status=101,
        details="JSON text messages: the client sends `ClientMessage` and receives "
        "`ServerMessage`. An event is stored before it is sent, so a client that "
        "reconnects and subscribes after its last number gets no gap and no double.",
        messages=(socket.ClientMessage, socket.ServerMessage),
    ),
}
