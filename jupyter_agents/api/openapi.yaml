openapi: 3.1.0
info:
  title: jupyter-agents
  version: "1"
  description: |
    JSON under `{base_url}api/agents/`, with Jupyter's own authentication. A refusal is a 4xx
    whose `message` names the cause. Paths are relative to the project, with `/`. Ids are opaque
    strings and times are ISO 8601. Later releases add fields, routes and event types, so ignore
    the ones that you don't know.
servers:
  - url: /api/agents
security:
  - token: []

paths:
  /status:
    get:
      summary: Whether the extension can work, and who the caller is
      responses:
        "200": { description: The status, content: { application/json: { schema: { $ref: "#/components/schemas/Status" } } } }
        4XX: &refused { $ref: "#/components/responses/Refused" }

  /definitions:
    get:
      summary: The agents that the caller could start
      responses:
        "200":
          description: The definitions
          content:
            application/json:
              schema:
                type: object
                required: [definitions]
                properties:
                  definitions: { type: array, items: { $ref: "#/components/schemas/Definition" } }
        4XX: *refused

  /sessions:
    get:
      summary: All sessions, most recently active first
      responses:
        "200":
          description: The sessions
          content:
            application/json:
              schema:
                type: object
                required: [sessions]
                properties:
                  sessions: { type: array, items: { $ref: "#/components/schemas/Session" } }
        4XX: *refused
    post:
      summary: Start a session
      description: A launch that fails, for a missing program or sign-in, leaves the session `failed`.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [agent]
              properties:
                agent: { type: string, description: A definition's name }
                cwd: { type: [string, "null"], description: A folder of the project }
                title: { type: [string, "null"], maxLength: 200 }
                environment: { type: [string, "null"] }
      responses:
        "201": &session { $ref: "#/components/responses/Session" }
        4XX: *refused

  /sessions/{session}:
    parameters: &in_session [{ $ref: "#/components/parameters/session" }]
    get:
      summary: One session
      responses: &gives_session { "200": *session, 4XX: *refused }
    patch:
      summary: Rename a session, or change the settings of its next turns
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                title: { type: string, minLength: 1, maxLength: 200 }
                model: { type: [string, "null"], maxLength: 200, description: Null is the agent's default }
                effort: { type: [string, "null"], maxLength: 200 }
                permissions: { $ref: "#/components/schemas/Permissions" }
      responses: *gives_session
    delete:
      summary: Stop a session and erase its transcript for good. File history stays.
      responses: &gives_nothing { "204": { description: Done }, 4XX: *refused }

  /sessions/{session}/interrupt:
    parameters: *in_session
    post:
      summary: End the running turn. The queue then goes on.
      description: An agent that has not stopped after five seconds has its runtime ended.
      responses: *gives_session
  /sessions/{session}/stop:
    parameters: *in_session
    post:
      summary: End the runtime and all its processes. Queued prompts wait until the session is woken.
      responses: *gives_session
  /sessions/{session}/restart:
    parameters: *in_session
    post:
      summary: Start a new runtime from the definition as it is now, resuming the conversation
      responses: *gives_session
  /sessions/{session}/reset:
    parameters: *in_session
    post:
      summary: Restart with the agent's context cleared. The transcript stays.
      responses: *gives_session
  /sessions/{session}/rebuild:
    parameters: *in_session
    post:
      summary: Remake the environment and restart. The project environment has nothing to remake.
      responses: *gives_session
  /sessions/{session}/fork:
    parameters: *in_session
    post:
      summary: A new session whose agent knows this conversation
      responses: { "201": *session, 4XX: *refused }
  /sessions/{session}/jobs:
    parameters: *in_session
    get:
      summary: Processes that the agent left running, which a stop or a restart would end
      responses:
        "200":
          description: The jobs
          content:
            application/json:
              schema:
                type: object
                required: [jobs]
                properties:
                  jobs:
                    type: array
                    items:
                      type: object
                      required: [pid, command]
                      properties: { pid: { type: integer }, command: { type: string } }
        4XX: *refused

  /sessions/{session}/prompts:
    parameters: *in_session
    post:
      summary: Send a prompt. It is queued while the session is busy, and wakes a stopped one.
      requestBody: &prompt_body
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              properties: { text: { type: string, minLength: 1, description: At most 1 MiB } }
      responses:
        "202":
          description: The prompt is stored
          content:
            application/json:
              schema: { type: object, required: [turn], properties: { turn: { type: string } } }
        4XX: *refused

  /sessions/{session}/turns:
    parameters: *in_session
    get:
      summary: The session's turns, oldest first
      responses:
        "200":
          description: The turns
          content:
            application/json:
              schema:
                type: object
                required: [turns]
                properties:
                  turns: { type: array, items: { $ref: "#/components/schemas/Turn" } }
        4XX: *refused
  /sessions/{session}/turns/{turn}:
    parameters: &in_turn
      - { $ref: "#/components/parameters/session" }
      - { name: turn, in: path, required: true, schema: { type: string } }
    get:
      summary: One turn
      responses: &gives_turn
        "200": { description: The turn, content: { application/json: { schema: { $ref: "#/components/schemas/Turn" } } } }
        4XX: *refused
    patch:
      summary: Edit a queued prompt. Whoever edits it becomes its author.
      requestBody: *prompt_body
      responses: *gives_turn
    delete:
      summary: Withdraw a queued prompt
      responses: *gives_turn
  /sessions/{session}/turns/{turn}/send:
    parameters: *in_turn
    post:
      summary: Send a queued prompt now
      description: |
        Where the driver can steer, the prompt joins the running turn, and its own turn ends as
        `completed` with `joined` naming that one. Otherwise the running turn is interrupted and
        this one goes next.
      responses: *gives_turn
  /sessions/{session}/turns/{turn}/diff:
    parameters: *in_turn
    get:
      summary: What the turn did to one file, as a unified diff. A notebook's is by cell.
      parameters: [&path { name: path, in: query, required: true, schema: { type: string } }]
      responses:
        "200": { description: The diff, content: { application/json: { schema: { $ref: "#/components/schemas/Patch" } } } }
        4XX: *refused
  /sessions/{session}/turns/{turn}/undo:
    parameters: *in_turn
    post:
      summary: Take back the turn's changes, and keep everything since
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                paths: &paths
                  type: [array, "null"]
                  items: { type: string }
                  description: Only these files or folders. Naming an ambiguous change includes it.
                preview: &preview { type: boolean, description: "Say what would happen, and change nothing" }
      responses: &gives_outcome
        "200": { description: The outcome, content: { application/json: { schema: { $ref: "#/components/schemas/Outcome" } } } }
        4XX: *refused

  /sessions/{session}/events:
    parameters: *in_session
    get:
      summary: A page of the transcript, oldest first
      description: |
        With `after`, the first events that follow it. With `before`, the last events that precede
        it. `more` says whether the transcript goes on in that direction. A page may hold fewer
        than `limit` events, since it also stops at about 4 MiB.
      parameters:
        - { name: after, in: query, schema: { type: integer, minimum: 0 } }
        - { name: before, in: query, schema: { type: integer, minimum: 0 } }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 5000, default: 1000 } }
      responses:
        "200":
          description: The page
          content:
            application/json:
              schema:
                type: object
                required: [events, more]
                properties:
                  events: { type: array, items: { $ref: "#/components/schemas/Event" } }
                  more: { type: boolean }
        4XX: *refused
  /sessions/{session}/output:
    parameters: *in_session
    get:
      summary: The whole output of a tool call that is marked `truncated`
      parameters: [{ name: call, in: query, required: true, schema: { type: string } }]
      responses:
        "200": { description: The output, content: { text/plain: { schema: { type: string } } } }
        4XX: *refused
  /sessions/{session}/requests/{request}:
    parameters:
      - { $ref: "#/components/parameters/session" }
      - { name: request, in: path, required: true, schema: { type: string } }
    post:
      summary: Answer an approval or a question. The first answer counts, and later ones get 409.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [option]
              properties:
                option: { type: string }
                also: { type: array, items: { type: string }, description: "More options, where the request is `multiple`" }
                text: { type: [string, "null"], description: "The person's words, for an option of kind `allow_text`" }
      responses: *gives_session

  /history/status:
    get:
      summary: Whether history is recording
      responses:
        "200": { description: The status, content: { application/json: { schema: { $ref: "#/components/schemas/HistoryStatus" } } } }
        4XX: *refused
  /history/checkpoints:
    get:
      summary: Checkpoints, newest first
      responses:
        "200":
          description: The checkpoints
          content:
            application/json:
              schema:
                type: object
                required: [checkpoints]
                properties:
                  checkpoints: { type: array, items: { $ref: "#/components/schemas/Checkpoint" } }
        4XX: *refused
    post:
      summary: Record the state of the whole project
      requestBody:
        content:
          application/json:
            schema: { type: object, properties: { label: { type: [string, "null"], maxLength: 200 } } }
      responses:
        "201":
          description: It is stored
          content:
            application/json:
              schema: { type: object, required: [id], properties: { id: { type: string } } }
        4XX: *refused
  /history/versions:
    get:
      summary: A path's versions, newest first
      parameters: [*path]
      responses:
        "200":
          description: The versions
          content:
            application/json:
              schema:
                type: object
                required: [versions]
                properties:
                  versions: { type: array, items: { $ref: "#/components/schemas/Version" } }
        4XX: *refused
  /history/versions/{version}/content:
    parameters: [{ name: version, in: path, required: true, schema: { type: string } }]
    get:
      summary: A version's bytes, as a download
      responses:
        "200": { description: The bytes, content: { application/octet-stream: {} } }
        4XX: *refused
  /history/restores:
    post:
      summary: Put files back as they were at a checkpoint, or one file to one of its versions
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                checkpoint: { type: [string, "null"] }
                version: { type: [string, "null"] }
                paths: *paths
                preview: *preview
      responses: *gives_outcome
  /history/restores/{restore}/undo:
    parameters: [{ name: restore, in: path, required: true, schema: { type: string } }]
    post:
      summary: Take back a restore or an undo. Undoing an undo is redo.
      requestBody:
        content: { application/json: { schema: { type: object, properties: { preview: *preview } } } }
      responses: *gives_outcome

  /ws:
    get:
      summary: The WebSocket
      description: |
        JSON text messages: the client sends `ClientMessage` and receives `ServerMessage`.
        An event is stored before it is sent, so a client that reconnects and subscribes after its
        last number gets no gap and no double.
      responses:
        "101": { description: Switching protocols }
        4XX: *refused

components:
  securitySchemes:
    token: { type: apiKey, in: header, name: Authorization, description: "`token TOKEN`" }
  parameters:
    session: { name: session, in: path, required: true, schema: { type: string } }
  responses:
    Refused:
      description: Refused, with the cause
      content:
        application/json:
          schema: { type: object, required: [message], properties: { message: { type: string } } }
    Session:
      description: The session
      content: { application/json: { schema: { $ref: "#/components/schemas/Session" } } }

  schemas:
    Person:
      type: object
      required: [username, name]
      properties: { username: { type: string }, name: { type: string } }
    Permissions: { type: string, enum: [read-only, ask, edit, auto] }
    Status:
      type: object
      required: [version, user, root, fault, notes]
      properties:
        version: { type: string }
        user: { $ref: "#/components/schemas/Person" }
        root: { type: string, description: "The project's absolute path, which agents use in their replies" }
        fault: { type: [string, "null"], description: "Why sessions and history cannot be used, with the remedy" }
        notes: { type: array, items: { type: string }, description: "Things to know, such as an older store of this project" }
    Definition:
      type: object
      required: [name, title, driver, launchable, reason, default, scripted]
      properties:
        name: { type: string }
        title: { type: string }
        driver: { type: [string, "null"], description: "`codex`, `claude`, `acp` or `terminal`; null for a file that cannot be read" }
        launchable: { type: boolean }
        reason: { type: [string, "null"], description: "Why not, and the fix. Commands are in backticks." }
        default: { type: boolean }
        scripted: { type: boolean, description: "It talks to the scripted model, and must be labelled so" }

    Session:
      type: object
      required: [id, agent, agent_title, driver, title, cwd, state, error, owner, created, updated, last_seq, scripted, suggestions, settings, models, capabilities, usage, running, queue, requests, watchers]
      properties:
        id: { type: string }
        agent: { type: string }
        agent_title: { type: string }
        driver: { type: string }
        title: { type: string, description: "The agent's title, until the first prompt or a person names it" }
        cwd: { type: string }
        state: { type: string, enum: [starting, idle, working, waiting, stopped, failed] }
        error: { type: [string, "null"], description: "The step that failed, the cause and the fix. Commands are in backticks." }
        owner: { $ref: "#/components/schemas/Person" }
        created: { type: string }
        updated: { type: string }
        last_seq: { type: integer, description: The number of the last stored event when this was sent }
        scripted: { type: boolean }
        suggestions: { type: array, items: { type: string }, description: Prompts to offer }
        settings: { $ref: "#/components/schemas/SessionSettings" }
        models: { type: array, items: { $ref: "#/components/schemas/Model" }, description: "What the agent offers; empty until it has started" }
        capabilities:
          type: object
          required: [steer, resume]
          properties: { steer: { type: boolean }, resume: { type: boolean } }
        usage: { oneOf: [{ $ref: "#/components/schemas/Usage" }, { type: "null" }] }
        running: { type: [string, "null"], description: The running turn }
        queue:
          type: array
          items:
            type: object
            required: [turn, text, author]
            properties: { turn: { type: string }, text: { type: string }, author: { $ref: "#/components/schemas/Person" } }
        requests: { type: array, items: { $ref: "#/components/schemas/Request" }, description: "Those that await an answer, oldest first" }
        watchers: { type: array, items: { $ref: "#/components/schemas/Person" }, description: Everyone who is subscribed }
    SessionSettings:
      type: object
      required: [model, effort, permissions]
      properties:
        model: { type: [string, "null"] }
        effort: { type: [string, "null"] }
        permissions: { $ref: "#/components/schemas/Permissions" }
    Model:
      type: object
      required: [id, label, efforts, default]
      properties:
        id: { type: string }
        label: { type: string }
        efforts: { type: array, items: { type: string } }
        default: { type: boolean, description: "The one in use while `settings.model` is null" }
    Usage:
      type: object
      description: Totals for the session so far, and how full the model's context is
      required: [input_tokens, output_tokens]
      properties:
        input_tokens: { type: integer }
        output_tokens: { type: integer }
        context_used: { type: [integer, "null"] }
        context_size: { type: [integer, "null"] }
        cost: { type: [number, "null"], description: "US dollars, where the agent reports it" }
    Patch:
      type: object
      required: [path, diff]
      properties:
        path: { type: string, description: Absolute when it lies outside the project }
        diff: { type: string, description: "Unified hunks (`@@` lines and their bodies) with no file header; empty where there is no text" }
        note: { type: [string, "null"], description: "What a diff cannot show, such as a binary file's sizes" }
    Request:
      type: object
      required: [request, kind, title, options]
      properties:
        request: { type: string }
        kind: { type: string, enum: [approval, question] }
        title: { type: string }
        detail: { type: [string, "null"], description: "Plain text: the agent's reason, a tool's arguments, a plan" }
        command: { type: [string, "null"] }
        patches: { type: array, items: { $ref: "#/components/schemas/Patch" } }
        call: { type: [string, "null"], description: The tool call that waits }
        multiple: { type: boolean, description: Several options may be chosen }
        options:
          type: array
          items:
            type: object
            required: [id, label, kind]
            properties:
              id: { type: string }
              label: { type: string }
              kind: { type: string, enum: [allow_once, allow_always, allow_choice, allow_text, reject_once, reject_always] }
              description: { type: [string, "null"] }

    TurnState: { type: string, enum: [queued, running, completed, interrupted, failed, cancelled] }
    Turn:
      type: object
      required: [id, state, author, prompt, reply, error, changes, unprotected]
      properties:
        id: { type: string }
        state: { $ref: "#/components/schemas/TurnState" }
        author: { $ref: "#/components/schemas/Person" }
        prompt: { type: string }
        reply: { type: string }
        error: { type: [string, "null"] }
        joined: { type: [string, "null"], description: The turn that this prompt steered }
        changes: { type: array, items: { $ref: "#/components/schemas/Change" } }
        unprotected: &reasons { type: array, items: { $ref: "#/components/schemas/PathReason" } }
    Change:
      type: object
      required: [path, kind]
      properties:
        path: { type: string }
        kind: { type: string, enum: [added, modified, deleted] }
        certainty: { $ref: "#/components/schemas/Certainty" }
        added: { type: [integer, "null"], description: Lines }
        removed: { type: [integer, "null"], description: Lines }
    Certainty:
      type: string
      enum: [exact, inferred, ambiguous]
      description: Undo skips an ambiguous change unless its path is named
    PathReason:
      type: object
      required: [path, reason]
      properties: { path: { type: string }, reason: { type: string } }
    Outcome:
      type: object
      required: [id, applied, skipped, conflicts, failed]
      properties:
        id: { type: [string, "null"], description: "The restore that this made; null for a preview" }
        applied: { type: array, items: { type: string } }
        skipped: *reasons
        conflicts: *reasons
        failed: *reasons
        warnings: { type: array, items: { type: string } }

    HistoryStatus:
      type: object
      required: [state, reason, files, bytes]
      properties:
        state: { type: string, enum: [indexing, ready, degraded, paused] }
        reason: { type: [string, "null"] }
        files: { type: integer }
        bytes: { type: integer }
    Checkpoint:
      type: object
      required: [id, time, label]
      properties: { id: { type: string }, time: { type: string }, label: { type: [string, "null"] } }
    Version:
      type: object
      required: [id, time, size, deleted, author]
      properties:
        id: { type: string }
        time: { type: string }
        size: { type: integer }
        deleted: { type: boolean }
        author:
          type: object
          required: [kind]
          properties: { kind: { type: string, enum: [agent, person, unknown] } }

    Event:
      allOf:
        - type: object
          required: [seq, time, turn]
          properties:
            seq: { type: integer, description: "1, 2, 3… within a session" }
            time: { type: string }
            turn: { type: [string, "null"] }
        - oneOf:
            - { $ref: "#/components/schemas/PromptEvent" }
            - { $ref: "#/components/schemas/TextEvent" }
            - { $ref: "#/components/schemas/ToolEvent" }
            - { $ref: "#/components/schemas/ToolOutputEvent" }
            - { $ref: "#/components/schemas/PlanEvent" }
            - { $ref: "#/components/schemas/UsageEvent" }
            - { $ref: "#/components/schemas/RequestEvent" }
            - { $ref: "#/components/schemas/AnswerEvent" }
            - { $ref: "#/components/schemas/WithdrawnEvent" }
            - { $ref: "#/components/schemas/TurnEvent" }
            - { $ref: "#/components/schemas/ChangesEvent" }
            - { $ref: "#/components/schemas/UndoEvent" }
            - { $ref: "#/components/schemas/NoticeEvent" }
    PromptEvent:
      description: A turn begins. A second one in the same turn steers it.
      type: object
      required: [type, text, author]
      properties: { type: { const: prompt }, text: { type: string }, author: { $ref: "#/components/schemas/Person" } }
    TextEvent:
      description: The next piece of the agent's reply or of its reasoning, in Markdown
      type: object
      required: [type, text]
      properties: { type: { enum: [text, reasoning] }, text: { type: string } }
    ToolEvent:
      description: A tool call as it now stands. It replaces an earlier one with the same `call` in its turn.
      type: object
      required: [type, call, kind, title, status]
      properties:
        type: { const: tool }
        call: { type: string }
        kind: { type: string, enum: [command, edit, read, search, fetch, other] }
        title: { type: string }
        status: { type: string, enum: [running, completed, failed, declined, interrupted, background] }
        command: { type: [string, "null"] }
        detail: { type: [string, "null"], description: "Its arguments, as plain text" }
        paths: { type: array, items: { type: string }, description: Absolute when outside the project }
        patches: { type: array, items: { $ref: "#/components/schemas/Patch" } }
        output: { type: [string, "null"], description: "Where present, it replaces the pieces in `tool_output`. It may hold ANSI colours." }
        truncated: { type: boolean }
        exit_code: { type: [integer, "null"] }
    ToolOutputEvent:
      description: The next piece of a running tool's output
      type: object
      required: [type, call, text]
      properties: { type: { const: tool_output }, call: { type: string }, text: { type: string } }
    PlanEvent:
      description: The agent's whole plan, as it now stands
      type: object
      required: [type, steps]
      properties:
        type: { const: plan }
        steps:
          type: array
          items:
            type: object
            required: [text, status]
            properties: { text: { type: string }, status: { type: string, enum: [pending, in_progress, completed] } }
    UsageEvent:
      allOf:
        - { type: object, required: [type], properties: { type: { const: usage } } }
        - { $ref: "#/components/schemas/Usage" }
    RequestEvent:
      allOf:
        - { type: object, required: [type], properties: { type: { const: request } } }
        - { $ref: "#/components/schemas/Request" }
    AnswerEvent:
      type: object
      required: [type, request, option, author, label]
      properties:
        type: { const: answer }
        request: { type: string }
        option: { type: string }
        author: { $ref: "#/components/schemas/Person" }
        label: { type: string, description: "The answer in words: the chosen labels, or what was typed" }
    WithdrawnEvent:
      description: A request needs no answer any more
      type: object
      required: [type, request]
      properties: { type: { const: withdrawn }, request: { type: string } }
    TurnEvent:
      description: |
        A turn's new state. `queued` comes before its `prompt`; a turn that is withdrawn, or that
        steers another, has no other events.
      type: object
      required: [type, state]
      properties:
        type: { const: turn }
        state: { $ref: "#/components/schemas/TurnState" }
        error: { type: [string, "null"] }
    ChangesEvent:
      description: |
        What a turn changed, just before its last `turn` event. It lists the first 200 of each
        kind of entry, and the turn's own route has them all.
      type: object
      required: [type, changes, unprotected, total]
      properties:
        type: { const: changes }
        changes: { type: array, items: { $ref: "#/components/schemas/Change" } }
        unprotected: *reasons
        total: { type: integer, description: How many changes there are }
    UndoEvent:
      description: |
        Someone took back changes of the event's `turn` (`undo`), or took back that undo (`redo`).
        It may come long after the turn.
      type: object
      required: [type, restore, applied, conflicts, failed, author]
      properties:
        type: { enum: [undo, redo] }
        restore: { type: string, description: "The undo's id, also in a `redo`" }
        applied: { type: array, items: { type: string } }
        conflicts: *reasons
        failed: *reasons
        author: { $ref: "#/components/schemas/Person" }
    NoticeEvent:
      description: Something that the session says, not the agent. Commands are in backticks.
      type: object
      required: [type, level, text]
      properties:
        type: { const: notice }
        level: { type: string, enum: [info, warning, error] }
        text: { type: string }

    ClientMessage:
      oneOf:
        - description: Send me this session's events that follow `after`, now and as they come
          type: object
          required: [subscribe]
          properties: { subscribe: { type: string }, after: { type: integer, minimum: 0 } }
        - { type: object, required: [unsubscribe], properties: { unsubscribe: { type: string } } }
        - description: Send me the project's news as well, which are the messages that have a `type`
          type: object
          required: [follow]
          properties: { follow: { const: true } }
        - description: This browser's open documents are saved, in answer to `save`
          type: object
          required: [saved]
          properties: { saved: { type: string } }
    ServerMessage:
      oneOf:
        - type: object
          required: [session, events]
          properties:
            session: { type: string }
            events: { type: array, items: { $ref: "#/components/schemas/Event" } }
        - description: A message was refused. `subscribe` names the session, where it was about one.
          type: object
          required: [error]
          properties: { error: { type: string }, subscribe: { type: string } }
        - description: Sessions that are new or have changed. The first one has `all`, and replaces what the client knew.
          type: object
          required: [type, sessions, all]
          properties:
            type: { const: sessions }
            sessions: { type: array, items: { $ref: "#/components/schemas/Session" } }
            all: { type: boolean }
        - { type: object, required: [type, id], properties: { type: { const: deleted }, id: { type: string } } }
        - description: Files changed on disk. `all` means too many to list.
          type: object
          required: [type, paths, all]
          properties: { type: { const: files }, paths: { type: array, items: { type: string } }, all: { type: boolean } }
        - type: object
          required: [type, status]
          properties: { type: { const: history }, status: { $ref: "#/components/schemas/HistoryStatus" } }
        - description: |
            A checkpoint is about to be made for a turn, or files are about to be put back. Save the
            documents that have unsaved typing, then answer `saved`. The server waits two seconds.
          type: object
          required: [type, id]
          properties: { type: { const: save }, id: { type: string } }
