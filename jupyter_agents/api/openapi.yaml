openapi: 3.1.0
info:
  title: jupyter-agents
  version: "1"
  description: |
    JSON under `{base_url}api/agents/`, with Jupyter's own authentication. A refusal is a 4xx
    whose `message` names the cause. Paths are relative to the project, with `/`. Ids are opaque
    strings and times are ISO 8601. Later releases add fields, routes and event types, so ignore
    the ones that you don't know.

    A `GET` needs the role `viewer` and any other method `editor`, unless its `x-role` says
    otherwise. `owner` there means the session's owner or an admin, and `agent` a runtime's token.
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
      parameters:
        - { name: environment, in: query, schema: { type: string }, description: Say whether each could start in this one rather than in its own }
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

  /shares:
    get:
      summary: Whom this server is shared with on its Hub
      responses: &gives_shares
        "200": { description: The shares, content: { application/json: { schema: { $ref: "#/components/schemas/Shares" } } } }
        4XX: *refused
    put:
      summary: Share this whole server with a person, or change their role
      x-role: admin
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, role]
              properties:
                name: { type: string, minLength: 1, maxLength: 255 }
                role: { type: string, enum: [viewer, editor] }
      responses: *gives_shares
    delete:
      summary: Withdraw a share
      x-role: admin
      parameters:
        - { name: name, in: query, required: true, schema: { type: string } }
        - { name: kind, in: query, schema: { type: string, enum: [user, group] } }
      responses: *gives_shares

  /credentials:
    get:
      summary: The caller's credential for each program, without its secret
      responses: &gives_credentials
        "200": { description: The credentials, content: { application/json: { schema: { $ref: "#/components/schemas/Credentials" } } } }
        4XX: *refused
  /credentials/{program}:
    parameters: &of_program [{ name: program, in: path, required: true, schema: { type: string, enum: [codex, claude] } }]
    put:
      summary: Store an API key in place of the caller's key or sign-in. Running agents keep theirs.
      requestBody:
        required: true
        content: { application/json: { schema: { type: object, required: [key], properties: { key: { type: string, maxLength: 4096 } } } } }
      responses: *gives_credentials
    patch:
      summary: On a Hub, let everyone who may prompt on this server spend on the caller's credential
      requestBody:
        required: true
        content: { application/json: { schema: { type: object, required: [shared], properties: { shared: { type: boolean } } } } }
      responses: *gives_credentials
    delete:
      summary: Remove the caller's stored key or sign-in
      responses: *gives_credentials
  /credentials/{program}/sign-in:
    parameters: *of_program
    post:
      summary: Start the program's own sign-in, ending any that the caller has under way
      responses:
        "201": &sign_in { description: The sign-in, content: { application/json: { schema: { $ref: "#/components/schemas/SignIn" } } } }
        4XX: *refused
  /endpoint-check:
    post:
      summary: Ask a model server for its models and, given a `model`, for one short reply. It stores nothing.
      description: Whatever keeps the model from answering is a 400.
      requestBody: &endpoint_wish
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/EndpointWish" } } }
      responses:
        "200": { description: What was found, content: { application/json: { schema: { $ref: "#/components/schemas/EndpointFindings" } } } }
        4XX: *refused
  /endpoints:
    post:
      summary: Save a definition for a `model` at this address, unless there is one, and store the caller's key for the address
      requestBody: *endpoint_wish
      responses:
        "201": { description: The definition's name, content: { application/json: { schema: { type: object, required: [name], properties: { name: { type: string } } } } } }
        4XX: *refused
  /endpoints/{endpoint}:
    parameters: [{ name: endpoint, in: path, required: true, schema: { type: string }, description: "Its `program` among the credentials' `endpoints`" }]
    put:
      summary: Store the caller's key for a model server. Running agents keep theirs.
      requestBody:
        required: true
        content: { application/json: { schema: { type: object, required: [key], properties: { key: { type: string, maxLength: 4096 } } } } }
      responses: *gives_credentials
    patch:
      summary: On a Hub, let everyone who may prompt on this server use the caller's key
      requestBody:
        required: true
        content: { application/json: { schema: { type: object, required: [shared], properties: { shared: { type: boolean } } } } }
      responses: *gives_credentials
    delete:
      summary: Remove the caller's key
      responses: *gives_credentials
  /sign-ins/{id}:
    parameters: &in_sign_in [{ name: id, in: path, required: true, schema: { type: string } }]
    get:
      summary: How a sign-in stands. Only the person who started it is told its id.
      responses: { "200": *sign_in, 4XX: *refused }
    delete:
      summary: Cancel a sign-in. The earlier credential stays.
      responses: { "204": { description: Done }, 4XX: *refused }
  /sign-ins/{id}/input:
    parameters: *in_sign_in
    post:
      summary: Enter a line in the sign-in's terminal
      requestBody:
        required: true
        content: { application/json: { schema: { type: object, required: [text], properties: { text: { type: string, maxLength: 1000 } } } } }
      responses: { "200": *sign_in, 4XX: *refused }

  /policy:
    get:
      summary: What the site's policy allows, and what the caller has used today
      responses:
        "200": { description: The policy, content: { application/json: { schema: { $ref: "#/components/schemas/Policy" } } } }
        4XX: *refused

  /usage:
    get:
      summary: What each person used on each day, in every store of this server's state folder
      parameters:
        - { name: since, in: query, schema: { type: string, format: date } }
        - { name: until, in: query, schema: { type: string, format: date }, description: The last day that counts }
      responses:
        "200":
          description: Oldest first. Two servers that share a state folder give the same rows, so tell them apart by `store`, `day` and `username`.
          content:
            application/json:
              schema:
                type: object
                required: [usage]
                properties:
                  usage: { type: array, items: { $ref: "#/components/schemas/Used" } }
        4XX: *refused

  /definitions/{name}:
    parameters: [{ name: name, in: path, required: true, schema: { type: string } }]
    get:
      summary: A definition's text. A built-in one is given as the template, filled in.
      description: A file may hold tokens, so a viewer is refused it.
      responses: &gives_source
        "200": { description: The text, content: { application/json: { schema: { $ref: "#/components/schemas/DefinitionSource" } } } }
        4XX: *refused
    put:
      summary: Write the definition's file, in the user's Jupyter config folder
      description: 400 for a text with a fault, 403 where the site forbids it, and 409 when the file is not at `revision`.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [text]
              additionalProperties: false
              properties:
                text: { type: string, description: At most 1 MiB }
                revision: { type: [string, "null"], description: "Of the text that was edited. Without it, the file must be new." }
      responses: *gives_source
    delete:
      summary: Delete the user's own file of this definition
      responses:
        "204": { description: Deleted }
        4XX: *refused
  /definition-template:
    get:
      summary: The commented text that a new definition starts from
      responses:
        "200":
          description: The template
          content:
            application/json:
              schema:
                type: object
                required: [text, refusal]
                properties:
                  text: { type: string }
                  refusal: { type: [string, "null"], description: "Why people cannot save definitions on this site" }
        4XX: *refused
  /definition-check:
    post:
      summary: Check a definition's text, and save nothing
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [text]
              additionalProperties: false
              properties:
                text: { type: string }
                name: { type: [string, "null"], maxLength: 200, description: "The name that it has, or would be saved under" }
      responses:
        "200": { description: What is wrong, content: { application/json: { schema: { $ref: "#/components/schemas/DefinitionVerdict" } } } }
        4XX: *refused

  /environments:
    get:
      summary: Where agents can run. It starts a real sandbox and asks the container engine.
      responses:
        "200":
          description: The environments
          content:
            application/json:
              schema:
                type: object
                required: [environments]
                properties:
                  environments: { type: array, items: { $ref: "#/components/schemas/Environment" } }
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
                command: { type: [array, "null"], minItems: 1, items: { type: string }, description: "For the agent `command`: the program to run in a terminal, and its arguments" }
                window: { $ref: "#/components/schemas/Window" }
                temporary: { type: boolean, description: Delete it soon after the last subscriber to its events has left }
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
      x-role: owner
      summary: Stop a session and erase its transcript, its tasks and their notes in memory for good. File history stays.
      responses: &gives_nothing { "204": { description: Done }, 4XX: *refused }

  /sessions/{session}/interrupt:
    parameters: *in_session
    post:
      summary: End the running turn. The queue then goes on.
      description: An agent that has not stopped after five seconds has its runtime ended. While the agent is starting, the first waiting prompt ends as `interrupted`, and the launch is cancelled unless others wait.
      responses: *gives_session
  /sessions/{session}/take-over:
    parameters: *in_session
    post:
      summary: Interrupt the agent, and hold its queue until someone hands back or sends a prompt, which then goes first
      responses: *gives_session
  /sessions/{session}/hand-back:
    parameters: *in_session
    post:
      summary: Have the agent carry on, knowing all that people changed. 409 unless someone took over.
      responses: *gives_session
  /sessions/{session}/tasks:
    parameters: *in_session
    post:
      summary: Start a background task, which is a session of its own
      description: While another task runs, it is refused with 409 unless `when_busy` says what to do.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              properties:
                text: { type: string }
                context: { type: array, maxItems: 50, items: { $ref: "#/components/schemas/Reference" } }
                agent: { type: string, description: "A definition's name; by default the session's own" }
                title: { type: string, maxLength: 200 }
                when_busy: { $ref: "#/components/schemas/WhenBusy" }
      responses: { "201": *session, 4XX: *refused }
  /sessions/{session}/tasks/{task}/cancel:
    parameters: &in_task
      - { $ref: "#/components/parameters/session" }
      - { name: task, in: path, required: true, schema: { type: string }, description: The task's session }
    post:
      summary: End a task and its own tasks. Their processes have gone when it answers.
      responses: *gives_session
  /sessions/{session}/tasks/{task}/resume:
    parameters: *in_task
    post:
      summary: Have a task that was interrupted, was cancelled or failed carry on
      requestBody:
        content:
          application/json:
            schema: { type: object, properties: { when_busy: { $ref: "#/components/schemas/WhenBusy" } } }
      responses: *gives_session
  /sessions/{session}/seen:
    parameters: *in_session
    post:
      summary: Take the caller's mark, and anyone's, out of `unread`
      responses: *gives_session
  /memory:
    get:
      summary: The project's notes, best match first, or newest first without a query
      parameters:
        - { name: query, in: query, schema: { type: string, maxLength: 1000 } }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 5000, default: 100 } }
      responses:
        "200":
          description: The notes
          content:
            application/json:
              schema:
                type: object
                required: [enabled, notes, more]
                properties:
                  enabled: { type: boolean }
                  notes: { type: array, items: { $ref: "#/components/schemas/Note" } }
                  more: { type: boolean }
        4XX: *refused
    patch:
      summary: Switch memory on or off for the whole project. The notes stay.
      requestBody:
        required: true
        content: { application/json: { schema: { type: object, required: [enabled], properties: { enabled: { type: boolean } } } } }
      responses: *gives_nothing
  /memory/notes:
    post:
      summary: Add a note
      requestBody:
        required: true
        content: { application/json: { schema: { type: object, required: [text], properties: { text: { type: string, maxLength: 4000 } } } } }
      responses:
        "201": &note { description: The note, content: { application/json: { schema: { $ref: "#/components/schemas/Note" } } } }
        4XX: *refused
  /memory/notes/{note}:
    parameters: [{ name: note, in: path, required: true, schema: { type: string } }]
    get:
      summary: One note
      responses: { "200": *note, 4XX: *refused }
    patch:
      summary: Edit a note
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              properties:
                text: { type: string, maxLength: 4000 }
                revision: { type: [integer, "null"], description: "That of the text which was edited. If the note has changed since, the answer is 409." }
      responses: { "200": *note, 4XX: *refused }
    delete:
      summary: Erase a note for good
      responses: *gives_nothing
  /sessions/{session}/last-edit:
    parameters: *in_session
    get:
      summary: Where the agent last edited a text or a notebook
      responses:
        "200":
          description: The place, or null
          content:
            application/json:
              schema:
                type: object
                required: [edit]
                properties: { edit: { oneOf: [{ $ref: "#/components/schemas/Place" }, { type: "null" }] } }
        4XX: *refused
  /sessions/{session}/stop:
    parameters: *in_session
    post:
      summary: End the runtime and all its processes, and cancel its tasks. Queued prompts are held.
      description: Later prompts go ahead of the held ones, which run after `resume`, or after `restart` while the agent is stopped.
      responses: *gives_session
  /sessions/{session}/resume:
    parameters: *in_session
    post:
      summary: Let the held prompts run, starting the agent if need be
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
      summary: Build or pull the image again, drop what the agent installed, and restart. Files, the copy and the conversation stay.
      responses: *gives_session
  /sessions/{session}/archive:
    parameters: *in_session
    post:
      summary: Stop a session and put it away, or bring it back. A prompt or a restart also brings it back.
      requestBody: { content: { application/json: { schema: { type: object, properties: { archived: { type: boolean, description: True unless given } } } } } }
      responses: *gives_session
  /sessions/{session}/export:
    parameters: *in_session
    get:
      summary: The conversation as Markdown, or `{session, turns, events}` as JSON
      parameters: [{ name: format, in: query, schema: { type: string, enum: [markdown, json], default: markdown } }]
      responses:
        "200": { description: A download, content: { application/octet-stream: {} } }
        4XX: *refused
  /search:
    get:
      summary: The titles, prompts, replies, questions, answers, tool calls and errors of all sessions that hold every word, newest first
      parameters:
        - { name: query, in: query, required: true, description: "Beginnings of words, and phrases in double quotes", schema: { type: string, maxLength: 1000 } }
        - { name: start, in: query, description: An earlier page's `next`, schema: { type: string } }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 200, default: 30 } }
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema:
                type: object
                required: [titles, matches, next]
                properties:
                  titles: { type: array, items: { type: object, required: [session, title], properties: { session: { type: string }, title: { type: string } } }, description: "The sessions whose titles match, on the first page" }
                  next: { type: [string, "null"] }
                  matches:
                    type: array
                    items:
                      type: object
                      required: [session, seq, time, kind, snippet]
                      properties:
                        session: { type: string }
                        seq: { type: integer, description: The first event of the passage }
                        time: { type: string }
                        kind: { type: string, enum: [prompt, reply, question, answer, tool, error] }
                        snippet: { type: array, items: { type: object, required: [text, match], properties: { text: { type: string }, match: { type: boolean } } } }
        4XX: *refused
  /sessions/{session}/fork:
    parameters: *in_session
    post:
      summary: A new session whose agent knows this conversation
      responses: { "201": *session, 4XX: *refused }
  /sessions/{session}/launch:
    parameters: *in_session
    get:
      summary: The latest launch since the server started, with its whole logs
      responses:
        "200":
          description: Its steps so far
          content: { application/json: { schema: { $ref: "#/components/schemas/Launch" } } }
  /sessions/{session}/warm:
    parameters: *in_session
    post:
      summary: Start a stopped chat's agent ahead of a prompt
      description: It does nothing where the launch would fail, or would do more, such as run a waiting prompt or a terminal's command, or stop another agent.
      responses: *gives_session
  /sessions/{session}/mcp-servers:
    parameters: *in_session
    get:
      summary: The running agent's MCP servers, as its program reports them or as far as we can tell
      responses:
        "200":
          description: None while the session has no runtime
          content:
            application/json:
              schema:
                type: object
                required: [servers]
                properties:
                  servers:
                    type: array
                    items:
                      type: object
                      required: [name, state, error, note]
                      properties:
                        name: { type: string }
                        state: { type: string, enum: [starting, connected, failed, disabled, unknown], description: "`unknown` where the program does not report" }
                        error: { type: [string, "null"], description: The cause and the fix }
                        note: { type: [string, "null"], description: What we found out ourselves about an `unknown` one }
        4XX: *refused
  /sessions/{session}/hand-in:
    parameters: *in_session
    get:
      summary: One HTML page with the conversation, each turn's diffs, and who else changed those files
      responses:
        "200": { description: A download, content: { application/octet-stream: { schema: { type: string, format: binary } } } }
        4XX: *refused

  /sessions/{session}/copy:
    parameters: *in_session
    get:
      summary: What a disposable session's copy holds that the project does not
      responses:
        "200": { description: The copy, content: { application/json: { schema: { $ref: "#/components/schemas/Copy" } } } }
        4XX: *refused
    delete:
      summary: Stop the agent and discard the copy for good. The next runtime gets a new one.
      parameters:
        - { name: seen, in: query, schema: { type: string }, description: "The copy's `fingerprint`. If something else would be lost once the agent has stopped, the copy stays and the answer is 409." }
      responses: { "204": { description: Discarded }, 4XX: *refused }
  /sessions/{session}/copy/apply:
    parameters: *in_session
    post:
      summary: Merge the copy's changes into the project, as one restore that can be undone
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                overwrite: { type: array, items: { type: string }, description: "Files or folders where the copy's version replaces the project's, with no merge" }
      responses:
        "200": { description: The outcome, content: { application/json: { schema: { $ref: "#/components/schemas/Outcome" } } } }
        4XX: *refused
  /sessions/{session}/copy/branch:
    parameters: *in_session
    post:
      summary: Commit the copy's changes on a new git branch. The project's files, index and HEAD stay as they are.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              additionalProperties: false
              properties:
                name: { type: string, maxLength: 200 }
                message: { type: [string, "null"], maxLength: 10000, description: "By default the session's title" }
      responses:
        "201": { description: The branch, content: { application/json: { schema: { $ref: "#/components/schemas/Branch" } } } }
        4XX: *refused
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

  /sessions/{session}/input:
    parameters: *in_session
    post:
      summary: Type into the terminal, taking control of it. 409 for a chat, or when the program is not running.
      description: The keys are not stored. An Enter between turns waits for a checkpoint and starts one.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [data]
              properties: { data: { type: string, description: "At most 1 MiB. Enter is `\\r`." } }
      responses: *gives_session
  /sessions/{session}/screen:
    parameters: *in_session
    get:
      summary: The terminal's visible rows, also after the program has gone. 409 for a chat.
      responses:
        "200":
          description: The screen
          content:
            application/json:
              schema:
                type: object
                required: [lines, columns, rows]
                properties:
                  lines: { type: array, items: { type: string } }
                  columns: { type: integer }
                  rows: { type: integer }
        4XX: *refused
  /sessions/{session}/text:
    parameters: *in_session
    get:
      summary: The terminal's scrollback and screen, after the output of turns that it no longer shows. 409 for a chat.
      responses:
        "200": { description: The text, content: { text/plain: { schema: { type: string } } } }
        4XX: *refused
  /sessions/{session}/terminal:
    parameters: *in_session
    get:
      summary: A WebSocket that is a window on the terminal
      description: |
        Binary messages are output from the server, and keys from the client. Text messages are
        JSON: the client sends `WindowMessage` and receives `TerminalMessage`. The server answers
        the program's queries, so a window must not. Keys take control unless someone else has it.
      responses:
        "101": { description: Switching protocols }
        4XX: *refused

  /sessions/{session}/prompts:
    parameters: *in_session
    post:
      summary: Send a prompt. It is queued while the session is busy, and wakes a stopped one.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              properties:
                text: &prompt_text { type: string, minLength: 1, description: At most 1 MiB }
                context: &context
                  type: array
                  maxItems: 50
                  items: { $ref: "#/components/schemas/Reference" }
                  description: What the prompt points at. The agent gets each in a block of its own.
      responses:
        "202":
          description: The prompt is stored
          content:
            application/json:
              schema: { type: object, required: [turn], properties: { turn: { type: string } } }
        4XX: *refused

  /sessions/{session}/attachments:
    parameters: *in_session
    post:
      summary: Upload a file of at most 100 MiB, for a prompt's `context` to name
      parameters: [{ name: name, in: query, required: true, schema: { type: string } }]
      requestBody: { content: { application/octet-stream: { schema: { type: string, format: binary } } } }
      responses:
        "201":
          description: It is stored
          content:
            application/json:
              schema:
                type: object
                required: [file, location]
                properties:
                  file: { $ref: "#/components/schemas/SessionFile" }
                  location: { type: string, description: The absolute path at which the agent finds it }
        4XX: *refused
  /sessions/{session}/files:
    parameters: *in_session
    get:
      summary: The session's artifacts and its prompts' attachments, oldest first
      parameters: [{ name: role, in: query, schema: { type: string, enum: [attachment, artifact] } }]
      responses:
        "200":
          description: The files
          content:
            application/json:
              schema:
                type: object
                required: [files]
                properties: { files: { type: array, items: { $ref: "#/components/schemas/SessionFile" } } }
        4XX: *refused
  /sessions/{session}/files/{file}:
    parameters: &of_session_file
      - { $ref: "#/components/parameters/session" }
      - { name: file, in: path, required: true, schema: { type: string } }
    get:
      summary: One attachment or artifact
      responses:
        "200": { description: The file, content: { application/json: { schema: { $ref: "#/components/schemas/SessionFile" } } } }
        4XX: *refused
    delete:
      summary: Remove an upload that no prompt has taken; 409 for any other file
      responses:
        "204": { description: It is gone }
        4XX: *refused
  /sessions/{session}/files/{file}/content:
    parameters: *of_session_file
    get:
      summary: The bytes, as a download
      responses:
        "200": { description: The bytes, content: { application/octet-stream: { schema: { type: string, format: binary } } } }
        4XX: *refused
  /sessions/{session}/files/{file}/page:
    parameters: *of_session_file
    get:
      summary: An HTML file as a page, sandboxed in an origin of its own
      parameters:
        - { name: mode, in: query, description: "`active` lets it run scripts and load from HTTPS sites", schema: { type: string, enum: [still, active], default: still } }
      responses:
        "200": { description: The page, content: { text/html: { schema: { type: string } } } }
        4XX: *refused
  /sessions/{session}/files/{file}/preview:
    parameters: *of_session_file
    get:
      summary: The first rows of a table, or the first lines of a text
      parameters: [{ name: lines, in: query, schema: { type: integer, minimum: 1, maximum: 2000, default: 10 } }]
      responses:
        "200":
          description: The start
          content:
            application/json:
              schema:
                type: object
                required: [more]
                properties:
                  more: { type: boolean, description: Whether anything is left out }
                  text: { type: string }
                  rows: { type: array, items: { type: array, items: { type: string } } }
        4XX: *refused
  /sessions/{session}/files/{file}/save:
    parameters: *of_session_file
    post:
      summary: Save it into the project, as the caller's change. 409 when the path is taken, unless `overwrite`.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [path]
              properties: { path: { type: string }, overwrite: { type: boolean } }
      responses:
        "201":
          description: It is saved
          content: { application/json: { schema: { type: object, required: [path], properties: { path: { type: string } } } } }
        4XX: *refused

  /sessions/{session}/commands:
    parameters: *in_session
    get:
      summary: What a prompt that starts with `/name` can ask for; empty until the agent has started
      responses:
        "200":
          description: The commands
          content:
            application/json:
              schema:
                type: object
                required: [commands]
                properties:
                  commands:
                    type: array
                    items:
                      type: object
                      required: [name, description, hint]
                      properties:
                        name: { type: string }
                        description: { type: string }
                        hint: { type: [string, "null"], description: What may follow the name }
        4XX: *refused
  /files:
    get:
      summary: The 30 files and folders whose paths best match, of those that history knows
      parameters: [{ name: query, in: query, schema: { type: string, maxLength: 200 } }]
      responses:
        "200":
          description: The matches, best first
          content:
            application/json:
              schema:
                type: object
                required: [files]
                properties:
                  files:
                    type: array
                    items:
                      type: object
                      required: [path, folder]
                      properties: { path: { type: string }, folder: { type: boolean } }
        4XX: *refused

  /sessions/{session}/turns:
    parameters: *in_session
    get:
      summary: The session's turns, oldest first. Without `limit`, all of them.
      parameters:
        - { name: after, in: query, description: The last turn of the page before, schema: { type: string } }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 1000 } }
      responses:
        "200":
          description: The turns
          content:
            application/json:
              schema:
                type: object
                required: [turns, more]
                properties:
                  turns: { type: array, items: { $ref: "#/components/schemas/Turn" } }
                  more: { type: boolean }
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
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, required: [text], properties: { text: *prompt_text } }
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
                without: &without
                  type: array
                  items: { type: string }
                  description: Files or folders to leave as they are, named as in the preview
                preview: &preview { type: boolean, description: "Say what would happen, and change nothing" }
      responses: &gives_outcome
        "200": { description: The outcome, content: { application/json: { schema: { $ref: "#/components/schemas/Outcome" } } } }
        4XX: *refused

  /sessions/{session}/review:
    parameters: *in_session
    get:
      summary: What one turn or the whole session changed, and what has been kept or undone
      parameters: [{ name: turn, in: query, schema: { type: string } }]
      responses:
        "200": { description: The review, content: { application/json: { schema: { $ref: "#/components/schemas/Review" } } } }
        4XX: *refused
  /sessions/{session}/review/diff:
    parameters: *in_session
    get:
      summary: What turns did to one file, leaving out other people's edits in between
      parameters:
        - *path
        - &turns { name: turns, in: query, description: Ids joined by commas; all turns if absent, schema: { type: string } }
      responses:
        "200": { description: The diff, content: { application/json: { schema: { $ref: "#/components/schemas/Diff" } } } }
        4XX: *refused
  /markers:
    get:
      summary: Agents' edits in a document that nobody has kept or rejected, placed in its present content
      description: At most 500, from the last 10 turns that changed the file.
      parameters: [*path]
      responses:
        "200":
          description: In the document's order
          content:
            application/json:
              schema:
                type: object
                required: [markers]
                properties: { markers: { type: array, items: { $ref: "#/components/schemas/Marker" } } }
        4XX: *refused
  /save-claims:
    post:
      summary: Ask to be the one browser that saves a document which is not shared, in answer to `save`
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [id, path, modified]
              properties:
                id: { type: string, maxLength: 200, description: "Of the `save` message" }
                path: { type: string }
                modified: { type: string, maxLength: 200, description: "The file's `last_modified`" }
      responses:
        "200":
          description: Granted, unless the server has stopped waiting, or that path and time were claimed in the last 20 seconds
          content:
            application/json:
              schema: { type: object, required: [granted], properties: { granted: { type: boolean } } }
        4XX: *refused
  /history/unsaved:
    post:
      summary: Record typing that only a browser holds, as a version that is not on disk
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [path, content]
              properties: { path: { type: string }, content: { type: string } }
      responses:
        "204": { description: "Recorded, unless it is what the file holds or history does not cover the path" }
        4XX: *refused
  /sessions/{session}/review/keep:
    parameters: *in_session
    post:
      summary: Mark files, hunks or cells as reviewed, for everyone. With none named, every file.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                turns: { type: [array, "null"], items: { type: string }, description: All turns if absent }
                paths: &some_paths { type: [array, "null"], items: { type: string }, description: Files or folders }
                parts: { $ref: "#/components/schemas/Parts" }
                kept: { type: boolean, description: False clears the marks }
      responses:
        "200": { description: The marks of those turns, content: { application/json: { schema: { $ref: "#/components/schemas/Marks" } } } }
        4XX: *refused
  /sessions/{session}/review/undo:
    parameters: *in_session
    post:
      summary: Take back several turns as one restore, or reject some of their files, hunks or cells
      description: Give `turns` or `since`. The agent is told with its next prompt.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                turns: { type: [array, "null"], items: { type: string } }
                since: { type: [string, "null"], description: This turn and all that followed it }
                paths: *paths
                parts: { $ref: "#/components/schemas/Parts" }
                also: { type: array, items: { type: string }, description: "Ambiguous paths to include, which narrows nothing" }
                without: *without
                spare_kept: { type: boolean, description: "Leave the files, hunks and cells that are marked as kept" }
                preview: *preview
      responses: *gives_outcome
  /sessions/{session}/review/conflict:
    parameters: *in_session
    get:
      summary: The sides of a conflict that undoing these turns meets in one file
      parameters:
        - *path
        - *turns
        - { name: parts, in: query, description: "Only these hunks or cells, joined by commas", schema: { type: string } }
      responses:
        "200": { description: The conflict, content: { application/json: { schema: { $ref: "#/components/schemas/Conflict" } } } }
        4XX: *refused
    post:
      summary: Settle a conflict with exactly one of `text`, `cells` and `take`
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [turns, path, version]
              properties:
                turns: { type: array, items: { type: string } }
                path: { type: string }
                version: { type: string, description: "The conflict's. If the file has changed since, the reply is 409." }
                parts: { type: array, items: { type: string }, description: As they were named to get the conflict }
                text: { type: [string, "null"], description: The whole file }
                cells: { type: [object, "null"], additionalProperties: { type: [string, "null"] }, description: "A source for each conflicting cell; null deletes it" }
                take: { enum: [current, undone, null], description: One side whole }
      responses: *gives_outcome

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

  /mcp:
    post:
      x-role: agent
      summary: The tools that agents get, as MCP over streamable HTTP
      description: |
        Each runtime is handed a token that opens this route alone, acts for its session alone, and
        ends with it. Jupyter's own tokens and cookies do not open it.
      security: [{ runtime: [] }]
      requestBody:
        required: true
        content: { application/json: { schema: { type: object, description: One JSON-RPC message } } }
      responses:
        "200":
          description: The reply. That of `tools/call` is an event stream.
          content: { application/json: { schema: { type: object } }, text/event-stream: {} }
        "202": { description: The notification was taken }
        4XX: *refused

  /history/status:
    get:
      summary: Whether history is recording
      responses:
        "200": { description: The status, content: { application/json: { schema: { $ref: "#/components/schemas/HistoryStatus" } } } }
        4XX: *refused
  /history/checkpoints:
    get:
      summary: Checkpoints, newest first. All named ones, and the starts of the last `limit` turns.
      parameters: [&limit { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 100000 } }]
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
  /history/checkpoints/{checkpoint}/zip:
    parameters: [{ name: checkpoint, in: path, required: true, schema: { type: string } }]
    get:
      summary: The project or one folder at a checkpoint, as a download
      description: What history does not hold is listed in a file inside the archive.
      parameters: [{ name: folder, in: query, schema: { type: string } }]
      responses:
        "200": { description: The archive, content: { application/octet-stream: {} } }
        4XX: *refused
  /history/timeline:
    get:
      summary: Turns, saves, restores and named checkpoints, newest first
      parameters:
        - { name: author, in: query, description: "`agent`, `person`, `unknown`, `user:USERNAME` or `session:ID`", schema: { type: string } }
        - { name: folder, in: query, description: "Only what changed in it, and named checkpoints", schema: { type: string } }
        - &before { name: before, in: query, description: "The last page's `next`", schema: { type: string } }
        - *limit
      responses:
        "200": { description: The page, content: { application/json: { schema: { $ref: "#/components/schemas/Timeline" } } } }
        4XX: *refused
  /history/versions:
    get:
      summary: A path's versions, newest first, under its earlier names too
      parameters: [*path, *before, *limit]
      responses:
        "200": { description: The page, content: { application/json: { schema: { $ref: "#/components/schemas/Versions" } } } }
        4XX: *refused
  /history/diff:
    get:
      summary: Compare two versions. A side that is left out counts as no file.
      parameters:
        - { name: before, in: query, schema: { type: string } }
        - { name: after, in: query, schema: { type: string } }
      responses:
        "200": { description: The diff, content: { application/json: { schema: { $ref: "#/components/schemas/Diff" } } } }
        4XX: *refused
  /history/versions/{version}/content:
    parameters: [{ name: version, in: path, required: true, schema: { type: string } }]
    get:
      summary: A version's bytes, as a download
      parameters:
        - name: masked
          in: query
          description: Hide its secrets, for text that is only to be shown
          schema: { type: boolean, default: false }
      responses:
        "200": { description: The bytes, content: { application/octet-stream: {} } }
        4XX: *refused
  /history/restores:
    get:
      summary: Restores and undos. Unfinished ones come first, then the newest.
      parameters: [*limit]
      responses:
        "200":
          description: The restores
          content:
            application/json:
              schema:
                type: object
                required: [restores]
                properties:
                  restores: { type: array, items: { $ref: "#/components/schemas/Restore" } }
        4XX: *refused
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
                without: *without
                preview: *preview
      responses: *gives_outcome
  /history/restores/{restore}/undo:
    parameters: &in_restore [{ name: restore, in: path, required: true, schema: { type: string } }]
    post:
      summary: Take back a restore or an undo. Undoing an undo is redo.
      requestBody:
        content: { application/json: { schema: { type: object, properties: { without: *without, preview: *preview } } } }
      responses: *gives_outcome
  /history/restores/{restore}/conflict:
    parameters: *in_restore
    get:
      summary: The sides of a conflict that taking back this restore meets in one file
      parameters: [*path]
      responses:
        "200": { description: The conflict, content: { application/json: { schema: { $ref: "#/components/schemas/Conflict" } } } }
        4XX: *refused
    post:
      summary: Settle that conflict, as for a turn's
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [path, version]
              properties:
                path: { type: string }
                version: { type: string }
                text: { type: [string, "null"] }
                cells: { type: [object, "null"], additionalProperties: { type: [string, "null"] } }
                take: { enum: [current, undone, null] }
      responses: *gives_outcome
  /history/restores/{restore}/finish:
    parameters: *in_restore
    post:
      summary: Write the rest of a restore that a kill cut short
      requestBody:
        content: { application/json: { schema: { type: object, properties: { preview: *preview } } } }
      responses: *gives_outcome
  /history/deleted:
    get:
      summary: Deleted files, newest first. A deleted folder stands for what went with it.
      parameters: [*limit]
      responses:
        "200":
          description: What was deleted
          content:
            application/json:
              schema:
                type: object
                required: [deleted]
                properties:
                  deleted: { type: array, items: { $ref: "#/components/schemas/Deleted" } }
        4XX: *refused
  /history/deletions:
    get:
      summary: Mass deletions that nobody has brought back or dismissed
      responses:
        "200":
          description: The mass deletions
          content:
            application/json:
              schema:
                type: object
                required: [deletions]
                properties:
                  deletions: { type: array, items: { $ref: "#/components/schemas/MassDeletion" } }
        4XX: *refused
  /history/deletions/{deletion}:
    parameters: [{ name: deletion, in: path, required: true, schema: { type: string } }]
    delete:
      summary: Dismiss a mass deletion's notice for everyone. Its files can still be brought back.
      responses: *gives_nothing
  /history/recoveries:
    post:
      summary: Bring back deleted `paths`, or a mass `deletion`. It overwrites nothing.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                paths: *some_paths
                deletion: { type: [string, "null"] }
                preview: *preview
      responses: *gives_outcome
  /history/unprotected:
    get:
      summary: Paths of which history holds no copy, each with the reason
      parameters: [*limit]
      responses:
        "200":
          description: The paths
          content:
            application/json:
              schema:
                type: object
                required: [unprotected]
                properties:
                  unprotected: { type: array, items: { $ref: "#/components/schemas/PathReason" } }
        4XX: *refused
  /history/disk:
    get:
      summary: What the store takes on disk
      responses:
        "200": { description: The figures, content: { application/json: { schema: { $ref: "#/components/schemas/DiskUse" } } } }
        4XX: *refused
  /history/purge:
    post:
      x-role: admin
      summary: Erase the versions of a file or folder for good. The project is not touched.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [path]
              properties:
                path: { type: string, minLength: 1 }
                keep_current: { type: boolean, description: Spare the present version }
      responses:
        "200": { description: What was erased, content: { application/json: { schema: { $ref: "#/components/schemas/Purged" } } } }
        4XX: *refused
  /history/check:
    post:
      summary: Read back everything stored, and repair what the project's files still hold
      responses:
        "200": { description: The findings, content: { application/json: { schema: { $ref: "#/components/schemas/Integrity" } } } }
        4XX: *refused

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
    runtime: { type: http, scheme: bearer }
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
    Role: { type: string, enum: [viewer, editor, admin], description: "The server's owner is an admin, as is everyone where there is no Hub" }
    Shares:
      type: object
      required: [shares, reason]
      properties:
        shares:
          type: array
          items:
            type: object
            required: [kind, name, role]
            properties:
              kind: { type: string, enum: [user, group] }
              name: { type: string }
              role: { $ref: "#/components/schemas/Role" }
        reason: { type: [string, "null"], description: Why the caller cannot share this server }
    Policy:
      type: object
      required: ["off", exhausted, allowed_agents, own_definitions, permissions, environment, instructions, provider, turns_per_day, tokens_per_day, today]
      properties:
        "off": { type: [string, "null"], description: Why no agent may run }
        exhausted: { type: [string, "null"], description: Why the caller may take no more turns today }
        allowed_agents: { type: [array, "null"], items: { type: string } }
        own_definitions: { type: boolean, description: "Whether people may define agents, and run commands as agents" }
        permissions: { type: array, items: { $ref: "#/components/schemas/Permissions" }, description: The modes that may be chosen }
        environment: { type: [string, "null"], description: The one that every agent runs in }
        instructions: { type: [string, "null"], description: What the site tells every agent }
        provider: { type: boolean, description: Whether the site provides the model }
        turns_per_day: { type: [integer, "null"] }
        tokens_per_day: { type: [integer, "null"] }
        today:
          type: object
          required: [turns, tokens]
          properties: { turns: { type: integer }, tokens: { type: integer } }
    Used:
      type: object
      required: [store, day, username, name, turns, input_tokens, output_tokens, cost]
      properties:
        store: { type: string }
        day: { type: string, format: date }
        username: { type: string }
        name: { type: string }
        turns: { type: integer }
        input_tokens: { type: integer }
        output_tokens: { type: integer }
        cost: { type: number, description: "In US dollars, where the agent reports it" }
    Status:
      type: object
      required: [version, user, role, root, fault, notes]
      properties:
        version: { type: string }
        user: { $ref: "#/components/schemas/Person" }
        role: { $ref: "#/components/schemas/Role" }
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
        environment: { type: [string, "null"], description: "Where it runs unless a session names another" }
        install: { type: [string, "null"], description: "For a built-in definition whose program is missing, the command that installs it" }
        sign_in: { type: [string, "null"], description: "The program that the caller has no credential for. JupyterLab's command `agents:sign-in` takes it as `program`." }
    Credentials:
      type: object
      required: [personal, credentials, endpoints]
      properties:
        personal: { type: boolean, description: "Each person has their own, as on a Hub" }
        credentials: { type: array, items: { $ref: "#/components/schemas/Credential" } }
        endpoints: { type: array, items: { $ref: "#/components/schemas/Credential" }, description: "The model servers that definitions name, or that the caller has a key for" }
    EndpointFindings:
      type: object
      required: [address, models, agent]
      properties:
        address: { type: string, description: As a definition should have it }
        models: { type: [array, "null"], items: { type: string }, description: Null if the server does not list them }
        agent: { type: [string, "null"], enum: [codex, claude, opencode, null], description: One in whose format the model answered }
    EndpointWish:
      type: object
      required: [address]
      additionalProperties: false
      properties:
        address: { type: string, maxLength: 2000 }
        key: { type: [string, "null"], maxLength: 4096, description: "Without it, the key that is stored for the address, if one is" }
        model: { type: [string, "null"], maxLength: 200 }
        agent: { type: [string, "null"], enum: [codex, claude, opencode, null], description: "Without it a check tries each, and a definition is for Codex" }
    Credential:
      type: object
      required: [program, title, key_from, offered, kind, detail, added, shared, lender]
      properties:
        program: { type: string }
        title: { type: string }
        address: { type: [string, "null"], description: Of a model server }
        optional: { type: boolean, description: A model server's agents start without a key }
        key_from: { type: string, description: Who issues its API keys }
        offered: { type: boolean, description: Some agent here runs on a person's credential for it }
        kind: { type: [string, "null"], enum: [key, sign-in, server, null], description: "`server` is what the server's Unix user is signed in with" }
        detail: { type: [string, "null"], description: "The account's address, or where the server's own was found" }
        added: { type: [string, "null"] }
        shared: { type: boolean }
        lender: { oneOf: [{ $ref: "#/components/schemas/Person" }, { type: "null" }], description: "Whose shared credential the caller uses, having none" }
    SignIn:
      type: object
      required: [id, program, state, url, code, terminal, error]
      properties:
        id: { type: string }
        program: { type: string }
        state: { type: string, enum: [starting, waiting, completed, failed, cancelled] }
        url: { type: [string, "null"], description: The page to open }
        code: { type: [string, "null"], description: The code to enter there }
        terminal: { type: [string, "null"], description: "The text of the program's terminal, where it has one" }
        error: { type: [string, "null"] }
    Account:
      type: object
      description: The credential of a session's runtime
      required: [program, payer, shared, changed, refused]
      properties:
        program: { type: string }
        payer: { oneOf: [{ $ref: "#/components/schemas/Person" }, { type: "null" }], description: "On a Hub, while a runtime runs" }
        shared: { type: boolean, description: Other people's prompts run on it too }
        changed: { type: boolean, description: It was replaced or removed after the runtime started }
        refused: { type: boolean, description: The provider refused it in the last turn }

    DefinitionSource:
      type: object
      required: [name, text, path, revision, barred]
      properties:
        name: { type: string }
        text: { type: string }
        path: { type: [string, "null"], description: "Its file; null for a built-in one" }
        revision: { type: [string, "null"], description: "Null unless it is the user's own file, which can be changed" }
        barred: &barred { type: [string, "null"], description: Why this site lets no agent of this name start }
    DefinitionVerdict:
      type: object
      required: [fault, line, obstacle, barred, replaces]
      properties:
        fault: { type: [string, "null"], description: Why the text is no definition }
        line: { type: [integer, "null"], description: "Where the fault is, from 1" }
        obstacle: { type: [string, "null"], description: "Why it could not start here, though it is sound" }
        barred: *barred
        replaces: { type: [string, "null"], description: The title of the built-in definition whose place it would take }
    Environment:
      type: object
      required: [name, title, description, isolated, disposable, launchable, reason, fix]
      properties:
        name: { type: string }
        title: { type: string }
        description: { type: string }
        isolated: { type: boolean }
        disposable: { type: boolean }
        launchable: { type: boolean }
        reason: { type: [string, "null"], description: "The cause, then the fix. Commands are in backticks." }
        fix: { type: [string, "null"], description: The fix alone }
    Copy:
      type: object
      required: [made, location, git, changes, total, unsaved, fingerprint, changing]
      properties:
        made: { type: string }
        location: { type: string, description: "Its folder on the server" }
        git: { type: boolean, description: Whether a branch can be made }
        changes:
          type: array
          description: The first 1,000
          items:
            type: object
            required: [path, kind, what, branch]
            properties:
              path: { type: string }
              kind: { type: string, enum: [added, modified, deleted] }
              what: { type: string, enum: [file, commits, uncovered], description: "Apply takes files, and a branch takes files and commits. Neither takes an environment, a cache or a credential store." }
              branch: { type: [string, "null"], description: A branch that holds it as it is now }
        total: { type: integer }
        unsaved: { type: integer, description: How many of the changes would be lost with the copy }
        fingerprint: { type: string, description: It changes with what would be lost }
        changing: { type: boolean, description: Whether a turn or a job may be writing to the copy }
    Branch:
      type: object
      required: [branch, commit, skipped]
      properties:
        branch: { type: string }
        commit: { type: string }
        skipped: { type: array, items: { type: object, required: [path, reason], properties: { path: { type: string }, reason: { type: string } } } }

    LaunchStep:
      type: object
      required: [name, title, started, status, seconds, stall, log]
      properties:
        name: { type: string, enum: [definition, credential, environment, image, process, mcp, ready] }
        title: { type: string }
        started: { type: string }
        status: { type: string, enum: [running, completed, failed, cancelled] }
        seconds: { type: [number, "null"], description: "How long it took, once it has ended" }
        stall: { type: [string, "null"], description: "The usual cause, once it has been silent for longer than it should be" }
        log: { type: string, description: "The last 32 KiB. In a session, only the last line." }
    Launch:
      type: object
      required: [steps]
      properties:
        steps: { type: array, items: { $ref: "#/components/schemas/LaunchStep" } }

    Session:
      type: object
      required: [id, agent, agent_title, driver, title, cwd, state, error, owner, created, updated, last_seq, scripted, suggestions, settings, models, capabilities, usage, taken_over, running, queue, requests, launch, watchers]
      properties:
        id: { type: string }
        agent: { type: string }
        agent_title: { type: string }
        driver: { type: string }
        title: { type: string, description: "The agent's title, until the first prompt or a person names it" }
        cwd: { type: string }
        state: { type: string, enum: [starting, idle, working, waiting, stopped, failed] }
        error: { type: [string, "null"], description: "The step that failed, the cause and the fix. Commands are in backticks." }
        runs_in: { type: string, description: "The environment of its latest launch, whether the caller, the definition or the site chose it" }
        has_copy: { type: boolean, description: It has a private copy of its folder }
        launch: { type: array, items: { $ref: "#/components/schemas/LaunchStep" }, description: "The steps of the latest launch since the server started, live" }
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
          properties: { steer: { type: boolean }, resume: { type: boolean }, terminal: { type: boolean } }
        usage: { oneOf: [{ $ref: "#/components/schemas/Usage" }, { type: "null" }] }
        taken_over: { oneOf: [{ $ref: "#/components/schemas/Person" }, { type: "null" }], description: Who has taken over }
        archived: { type: boolean }
        temporary: { type: boolean, description: It is deleted once nobody is subscribed to it }
        account: { oneOf: [{ $ref: "#/components/schemas/Account" }, { type: "null" }], description: "Null where the definition brings its own credential, and until a launch" }
        running: { type: [string, "null"], description: The running turn }
        queue:
          description: In the order in which they will run
          type: array
          items:
            type: object
            required: [turn, text, author, editors, held]
            properties:
              turn: { type: string }
              text: { type: string }
              author: { $ref: "#/components/schemas/Person" }
              editors: { type: array, items: { $ref: "#/components/schemas/Person" }, description: "Who has it open in an editor. It waits for them, and so do those behind it." }
              held: { oneOf: [{ $ref: "#/components/schemas/Hold" }, { type: "null" }], description: Why it waits for `resume` }
        requests: { type: array, items: { $ref: "#/components/schemas/Request" }, description: "Those that await an answer: its own, oldest first, then its tasks'" }
        task: { oneOf: [{ $ref: "#/components/schemas/Task" }, { type: "null" }], description: When it works for another session }
        tasks_full: { type: boolean, description: A new task would have to wait for a running one or replace it }
        prompter: { type: [string, "null"], description: The username behind its latest turn }
        unread: { type: array, items: { $ref: "#/components/schemas/Unread" } }
        watchers: { type: array, items: { $ref: "#/components/schemas/Person" }, description: Everyone who is subscribed }
        command: { type: [array, "null"], items: { type: string }, description: The command that it was started with }
        control: &control { oneOf: [{ $ref: "#/components/schemas/Person" }, { type: "null" }], description: Who has control of its terminal }
        attention: { type: [string, "null"], description: "Its terminal's notification, or empty for a bell. The state is then `waiting`." }
    Hold:
      type: object
      required: [cause, by]
      properties:
        cause: { type: string, enum: [stop, server, edit], description: "The agent was stopped, the server was, or an edit of this prompt or of one ahead was left unfinished" }
        by: { oneOf: [{ $ref: "#/components/schemas/Person" }, { type: "null" }] }
    TaskState: { type: string, enum: [waiting, running, completed, failed, cancelled, interrupted] }
    WhenBusy: { type: string, enum: [wait, replace], description: What to do about a task that is running }
    Task:
      type: object
      required: [parent, author, delegated, state, since]
      properties:
        parent: { type: string }
        author: { $ref: "#/components/schemas/Person" }
        delegated: { type: boolean, description: "By the parent's agent, on a prompt from `author`" }
        state: { $ref: "#/components/schemas/TaskState" }
        since: { type: string, description: When it got that state }
    Unread:
      description: The latest ending that one person has not seen
      type: object
      required: [username, state, time, task]
      properties:
        username: { type: [string, "null"], description: "Null is anyone, for a session that nobody has opened yet" }
        state: { type: string, enum: [completed, failed, interrupted] }
        time: { type: string }
        task: { type: [string, "null"], description: "Its title, when it was a task that ended" }
    Note:
      type: object
      required: [id, kind, text, time, author, agent_title, session, edited_by, revision]
      properties:
        id: { type: string }
        kind: { type: string, enum: [task, agent, person] }
        text: { type: string }
        time: { type: string }
        author: { $ref: "#/components/schemas/Person" }
        agent_title: { type: [string, "null"] }
        session: { type: [string, "null"], description: The note is erased with it }
        revision: { type: integer, description: It rises with each edit }
        edited_by: { oneOf: [{ $ref: "#/components/schemas/Person" }, { type: "null" }] }
    Marker:
      type: object
      required: [session, turn, agent, part, start, end, running, path]
      properties:
        session: { type: string }
        turn: { type: string }
        agent: { type: string, description: Its title }
        part: { type: string, description: "The id of the hunk or cell, to keep or reject it by" }
        start: { type: integer, description: "The first line or cell, counted from 0" }
        end: { type: integer, description: The one after the last. It equals `start` for a deletion. }
        running: { type: boolean, description: The turn has not ended }
        path: { type: string, description: "The file's name in that turn, to keep or reject it by" }
    Place:
      type: object
      required: [path, version, at]
      properties:
        path: { type: string }
        version: { type: string }
        at: { type: integer, description: "A line, or a cell of a notebook, counted from 0" }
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
        language: &language { type: [string, "null"], description: "The language of `command`, when it is not a shell's" }
        cells: &named_cells { type: array, items: { $ref: "#/components/schemas/NamedCell" }, description: "The first 20 of the cells that the title speaks of" }
        patches: { type: array, items: { $ref: "#/components/schemas/Patch" } }
        call: { type: [string, "null"], description: The tool call that waits }
        task: { type: string, description: "The session that asks, when that is a task below this one" }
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

    Reference:
      type: object
      description: A file (or notebook), folder, cell or selection, as the asker saw it
      required: [kind, path]
      properties:
        kind: { type: string, enum: [file, folder, cell, selection, attachment] }
        path: { type: string, description: "Of an `attachment`, its name" }
        file: { type: string, description: "An `attachment` needs it: the id of an upload or an artifact" }
        session: { type: string, description: "The session that holds that file, if another does" }
        cell: { type: integer, minimum: 1, description: "A cell's number; a `cell` needs it" }
        cell_id: { type: string, maxLength: 64 }
        first_line: { type: integer, minimum: 1 }
        last_line: { type: integer, minimum: 1 }
        text: { type: string, maxLength: 32000, description: "The cell's source, or what is selected" }
        error: { type: string, maxLength: 32000, description: "The cell's traceback" }
    SessionFile:
      type: object
      description: An attachment or an artifact. It never changes.
      required: [id, session, role, name, size, type, preview, digest, time, turn, caption]
      properties:
        id: { type: string }
        session: { type: string }
        role: { type: string, enum: [attachment, artifact] }
        name: { type: string }
        size: { type: integer }
        type: { type: string, description: Its media type }
        preview: { type: [string, "null"], enum: [image, table, pdf, html, text, null] }
        digest: { type: string, description: BLAKE3 }
        time: { type: string }
        turn: { type: [string, "null"] }
        caption: { type: [string, "null"] }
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
        title: { type: [string, "null"], description: "What changed, if it has no prompt" }
        error: { type: [string, "null"] }
        context: *context
        origin:
          type: string
          enum: [prompt, agent, keys, launch, task]
          description: "What began it: a prompt, the agent itself, Enter in its terminal, a start that changed files, or a task's end. The first has a person's `prompt`, and the last one of ours."
        joined: { type: [string, "null"], description: The turn that this prompt steered }
        payer: { oneOf: [{ $ref: "#/components/schemas/Person" }, { type: "null" }], description: "On a Hub, whose account it ran on" }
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
        type: { $ref: "#/components/schemas/EntryType" }
        renamed_from: { type: [string, "null"] }
        renamed_to: { type: [string, "null"] }
        before: { type: [string, "null"], description: "A version" }
        after: { type: [string, "null"], description: "A version" }
        cause: { type: [string, "null"], description: "Why the author is only inferred, or ambiguous" }
        note: { type: [string, "null"], description: "What the path does not say, such as what a repository lost" }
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
        skipped: { type: array, items: { $ref: "#/components/schemas/Skipped" } }
        conflicts: *reasons
        failed: *reasons
        warnings: { type: array, items: { type: string } }
        actions: { type: array, items: { $ref: "#/components/schemas/Action" } }
        complete: { type: boolean, description: "Whether all that was asked for is done, or would be" }
    Skipped:
      allOf:
        - { $ref: "#/components/schemas/PathReason" }
        - type: object
          required: [ambiguous]
          properties:
            ambiguous: { type: boolean, description: "Choosing this path would undo it" }
            already: { type: boolean, description: "It is as was asked, so nothing is left to do" }
    Action:
      description: "What happens to one applied path. `merge` keeps later edits; `replace` has none to keep."
      type: object
      required: [path, action, type]
      properties:
        path: { type: string }
        action: { type: string, enum: [create, delete, replace, merge, mode] }
        type: { $ref: "#/components/schemas/EntryType" }
        certainty: { oneOf: [{ $ref: "#/components/schemas/Certainty" }, { type: "null" }], description: Of the change that an undo takes back }
        cause: { type: [string, "null"], description: "Why the author is only inferred, or ambiguous" }
        note: { type: [string, "null"], description: "What else to know, such as that it cannot be taken back" }
        kept: { type: boolean, description: Someone has marked some of that change as kept }
    EntryType: { type: string, enum: [file, link, folder, repository, special] }

    Review:
      type: object
      required: [turns, files, unprotected, undos, conflicts]
      properties:
        turns: { type: array, items: { $ref: "#/components/schemas/ReviewedTurn" }, description: "All turns of the session that changed something, oldest first" }
        files: { type: array, items: { $ref: "#/components/schemas/FileChange" } }
        unprotected: { type: array, items: { $ref: "#/components/schemas/PathReason" } }
        undos: { type: array, items: { $ref: "#/components/schemas/StandingUndo" }, description: "Newest first" }
        conflicts: { type: array, items: { $ref: "#/components/schemas/OpenConflict" } }
    ReviewedTurn:
      type: object
      required: [id, number, state, author, prompt, count]
      properties:
        id: { type: string }
        number: { type: integer }
        state: { $ref: "#/components/schemas/TurnState" }
        author: { $ref: "#/components/schemas/Person" }
        prompt: { type: string, description: "Its first 1000 characters" }
        title: { type: [string, "null"], description: "What changed, if it has no prompt" }
        count: { type: integer, description: "Paths changed" }
    FileChange:
      allOf:
        - { $ref: "#/components/schemas/Change" }
        - type: object
          required: [turns, undone, kept]
          properties:
            turns: { type: array, items: { type: string }, description: "The turns to name for its diff, and to keep or undo it" }
            undone: { oneOf: [{ $ref: "#/components/schemas/Mark" }, { type: "null" }] }
            kept: { oneOf: [{ $ref: "#/components/schemas/Mark" }, { type: "null" }] }
    Mark:
      description: "A whole file, or the hunks or cells in `parts`"
      type: object
      required: [path, whole, parts]
      properties:
        path: { type: string }
        whole: { type: boolean }
        parts: { type: array, items: { type: string } }
        restores: { type: object, additionalProperties: { type: string }, description: "The restore that undid each part, and under `\"\"` the whole file" }
    Marks:
      type: object
      required: [undone, kept]
      properties:
        undone: { type: array, items: { $ref: "#/components/schemas/Mark" } }
        kept: { type: array, items: { $ref: "#/components/schemas/Mark" } }
    Parts:
      type: object
      description: For each path, ids of hunks or cells from its diff. A notebook's own metadata is `metadata`.
      additionalProperties: { type: array, items: { type: string } }
    StandingUndo:
      description: "An undo that has not been taken back, so that it can be redone"
      type: object
      required: [restore, author, turns, count, paths, parts]
      properties:
        restore: { type: string }
        author: { $ref: "#/components/schemas/Person" }
        turns: { type: integer, description: "How many turns it undid" }
        count: { type: integer, description: "How many paths it wrote" }
        paths: { type: array, items: { type: string }, description: "Those of the reviewed turns, at most 200 a turn" }
        parts: { $ref: "#/components/schemas/Parts" }
    OpenConflict:
      description: "An undo left this file alone, and nobody has resolved that or kept the file"
      allOf:
        - { $ref: "#/components/schemas/PathReason" }
        - type: object
          required: [parts]
          properties:
            parts: { type: array, items: { type: string }, description: The hunks or cells that were to be undone; none for the whole file }
            turns: { type: array, items: { type: string }, description: Of the diff that the parts belong to }
            restore: { type: [string, "null"], description: "When it was a redo that failed: the undo to resolve it with" }
    Conflict:
      description: A side is null where it is absent or not text, and when there are `cells`
      type: object
      required: [path, version, reason, base, current, undone, merged, cells]
      properties:
        path: { type: string }
        version: { type: string, description: Of the file as it is now }
        reason: { type: string }
        base: { type: [string, "null"], description: What the turns left }
        current: { type: [string, "null"] }
        undone: { type: [string, "null"], description: What was there before them }
        merged: { type: [string, "null"], description: "Every clean part undone, and the conflicting ones as they are now" }
        forced: { type: [string, "null"], description: "Like `merged`, with the conflicting parts undone too" }
        cells: { type: array, items: { $ref: "#/components/schemas/CellConflict" } }
    CellConflict:
      description: Sources of one cell; null where that side has no such cell
      type: object
      required: [id, base, current, undone]
      properties:
        id: { type: string }
        base: { type: [string, "null"] }
        current: { type: [string, "null"] }
        undone: { type: [string, "null"] }
        merged: { type: [string, "null"], description: As in `Conflict` }
        forced: { type: [string, "null"] }
    Diff:
      oneOf:
        - { $ref: "#/components/schemas/TextDiff" }
        - { $ref: "#/components/schemas/NotebookDiff" }
        - { $ref: "#/components/schemas/ImageDiff" }
        - { $ref: "#/components/schemas/BinaryDiff" }
        - { $ref: "#/components/schemas/LinkDiff" }
        - { $ref: "#/components/schemas/PlainDiff" }
    Sides:
      description: "A side is null where the path did not exist"
      type: object
      required: [path, before, after]
      properties:
        path: { type: string }
        before: { oneOf: [{ $ref: "#/components/schemas/Side" }, { type: "null" }] }
        after: { oneOf: [{ $ref: "#/components/schemas/Side" }, { type: "null" }] }
    Side:
      type: object
      required: [version, type, size, mode]
      properties:
        version: { type: string }
        type: { $ref: "#/components/schemas/EntryType" }
        size: { type: integer }
        mode: { type: integer }
    TextDiff:
      allOf:
        - { $ref: "#/components/schemas/Sides" }
        - type: object
          required: [type, before_text, after_text, hunks, note]
          properties:
            type: { const: text }
            before_text: { type: string }
            after_text: { type: string }
            hunks: { type: array, items: { $ref: "#/components/schemas/Hunk" } }
            note: { type: [string, "null"] }
    Hunk:
      description: "Line ranges count from 0 and leave out their end. Only a line feed ends a line."
      type: object
      required: [id, before_start, before_end, after_start, after_end]
      properties:
        id: { type: string }
        before_start: { type: integer }
        before_end: { type: integer }
        after_start: { type: integer }
        after_end: { type: integer }
    NotebookDiff:
      allOf:
        - { $ref: "#/components/schemas/Sides" }
        - type: object
          required: [type, cells, before_metadata, after_metadata]
          properties:
            type: { const: notebook }
            cells: { type: array, items: { $ref: "#/components/schemas/CellDiff" } }
            before_metadata: { type: object, additionalProperties: true }
            after_metadata: { type: object, additionalProperties: true }
            note: { type: [string, "null"], description: Such as that outputs were left out }
    CellDiff:
      description: "Its sides are cells as they were saved, so they are neither trusted nor always valid"
      type: object
      required: [id, status, before, after, before_index, after_index]
      properties:
        id: { type: string }
        status: { type: string, enum: [added, removed, modified, moved, unchanged] }
        before: { type: [object, "null"], additionalProperties: true }
        after: { type: [object, "null"], additionalProperties: true }
        before_index: { type: [integer, "null"] }
        after_index: { type: [integer, "null"] }
    ImageDiff:
      allOf:
        - { $ref: "#/components/schemas/Sides" }
        - type: object
          required: [type, mime]
          properties:
            type: { const: image }
            mime: { type: string }
    BinaryDiff:
      allOf:
        - { $ref: "#/components/schemas/Sides" }
        - type: object
          required: [type, reason]
          properties:
            type: { const: binary }
            reason: { type: string, description: "Why there are only sizes" }
    LinkDiff:
      allOf:
        - { $ref: "#/components/schemas/Sides" }
        - type: object
          required: [type, before_target, after_target]
          properties:
            type: { const: link }
            before_target: { type: [string, "null"] }
            after_target: { type: [string, "null"] }
    PlainDiff:
      description: "A folder or a repository, or a file whose mode alone changed"
      allOf:
        - { $ref: "#/components/schemas/Sides" }
        - type: object
          required: [type]
          properties:
            type: { type: string, enum: [folder, mode] }

    HistoryStatus:
      type: object
      required: [state, reason, files, bytes, budget, unprotected, progress, unfinished_restores]
      properties:
        state: { type: string, enum: [indexing, ready, degraded, paused] }
        reason: { type: [string, "null"] }
        files: { type: integer }
        bytes: { type: integer, description: "What the store takes on disk" }
        budget: { type: integer }
        unprotected: { type: integer }
        progress: { oneOf: [{ $ref: "#/components/schemas/Progress" }, { type: "null" }] }
        unfinished_restores: { type: integer }
    Progress:
      type: object
      required: [done, total]
      properties:
        done: { type: integer }
        total: { type: integer, description: "0 while files are still being counted" }
    Author:
      description: "For an agent, `username` and `name` say who prompted it"
      type: object
      required: [kind, certainty, session, turn, agent, username, name, restore]
      properties:
        kind: { type: string, enum: [agent, person, unknown] }
        certainty: { oneOf: [{ $ref: "#/components/schemas/Certainty" }, { type: "null" }] }
        session: { type: [string, "null"] }
        turn: { type: [string, "null"] }
        agent: { type: [string, "null"] }
        username: { type: [string, "null"] }
        name: { type: [string, "null"] }
        restore: { type: [string, "null"], description: "Set when an undo or a restore wrote it" }
    Checkpoint:
      type: object
      required: [id, time, label, kind, author, cwd]
      properties:
        id: { type: string }
        time: { type: string }
        label: { type: string }
        kind: { type: string, enum: [named, turn] }
        author: { $ref: "#/components/schemas/Author" }
        cwd: { type: string, description: "The folder of its turn" }
    Version:
      type: object
      required: [id, path, time, size, deleted, author, parent, type, mode, renamed_from, unsaved, unavailable]
      properties:
        id: { type: string }
        path: { type: string }
        time: { type: string }
        size: { type: integer }
        deleted: { type: boolean }
        author: { $ref: "#/components/schemas/Author" }
        parent: { type: [string, "null"] }
        type: { oneOf: [{ $ref: "#/components/schemas/EntryType" }, { type: "null" }] }
        mode: { type: integer }
        renamed_from: { type: [string, "null"] }
        unsaved: { type: boolean, description: "Typed in an open document, not on disk" }
        unavailable: { type: [string, "null"], description: "Why its contents are not stored" }
    Versions:
      type: object
      required: [versions, next]
      properties:
        versions: { type: array, items: { $ref: "#/components/schemas/Version" } }
        next: { type: [string, "null"] }
    TimelineEntry:
      type: object
      required: [id, kind, time, author, label, count, paths, checkpoint, cwd]
      properties:
        id: { type: string, description: "For a restore, its id" }
        kind: { type: string, enum: [turn, save, restore, checkpoint, unknown] }
        time: { type: string }
        author: { $ref: "#/components/schemas/Author" }
        label: { type: string }
        count: { type: integer }
        paths: { type: array, items: { type: string }, description: "The first few" }
        checkpoint: { type: string, description: "The project just before this entry" }
        cwd: { type: string, description: The folder of its turn }
    Timeline:
      type: object
      required: [entries, next]
      properties:
        entries: { type: array, items: { $ref: "#/components/schemas/TimelineEntry" } }
        next: { type: [string, "null"] }
    Restore:
      type: object
      required: [id, time, kind, label, author, turns, count, finished, undone]
      properties:
        id: { type: string }
        time: { type: string }
        kind: { type: string, enum: [undo, redo, restore, recover, resolve] }
        label: { type: string }
        author: { $ref: "#/components/schemas/Author" }
        turns: { type: array, items: { type: string }, description: "The turns that it undid or redid" }
        count: { type: integer, description: "Paths written" }
        finished: { type: boolean }
        undone: { type: boolean }
    Deleted:
      type: object
      required: [path, type, time, author, files, size, version]
      properties:
        path: { type: string }
        type: { $ref: "#/components/schemas/EntryType" }
        time: { type: string }
        author: { $ref: "#/components/schemas/Author" }
        files: { type: integer }
        size: { type: integer }
        version: { type: string, description: "Its last contents" }
    MassDeletion:
      type: object
      required: [id, time, count, folder, author, repositories]
      properties:
        id: { type: string }
        time: { type: string }
        count: { type: integer }
        folder: { type: string, description: "The innermost folder that held them all" }
        repositories: { type: integer, description: "Of the count, each `.git` being one" }
        author: { $ref: "#/components/schemas/Author" }
    DiskUse:
      type: object
      required: [bytes, budget, free, files, versions, oldest, largest]
      properties:
        bytes: { type: integer }
        budget: { type: integer }
        free: { type: integer }
        files: { type: integer }
        versions: { type: integer }
        oldest: { type: [string, "null"] }
        largest: { type: array, items: { $ref: "#/components/schemas/PathUse" } }
    PathUse:
      type: object
      required: [path, versions, size]
      properties:
        path: { type: string }
        versions: { type: integer }
        size: { type: integer, description: "Of all its versions, before compression and sharing" }
    Purged:
      type: object
      required: [versions, copies, earlier_names]
      properties:
        versions: { type: integer }
        copies: { type: array, items: { type: string }, description: "Other paths with the same contents, which history therefore still holds" }
        earlier_names: { type: array, items: { type: string }, description: "Under which versions were erased too" }
    Integrity:
      type: object
      required: [ok, versions, damaged, repaired, problems]
      properties:
        ok: { type: boolean }
        versions: { type: integer, description: "How many were checked" }
        damaged: { type: array, items: { $ref: "#/components/schemas/Damage" } }
        repaired: { type: integer }
        problems: { type: array, items: { type: string }, description: "With the database itself" }
    Damage:
      type: object
      required: [path, version, reason]
      properties:
        path: { type: string }
        version: { type: string }
        reason: { type: string }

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
            - { $ref: "#/components/schemas/TaskEvent" }
            - { $ref: "#/components/schemas/ArtifactsEvent" }
            - { $ref: "#/components/schemas/LaunchEvent" }
    PromptEvent:
      description: A turn begins. A second one in the same turn steers it.
      type: object
      required: [type, text, author]
      properties:
        type: { const: prompt }
        text: { type: string }
        author: { $ref: "#/components/schemas/Person" }
        context: *context
    ArtifactsEvent:
      description: Files that the agent handed back
      type: object
      required: [type, files]
      properties:
        type: { const: artifacts }
        files: { type: array, items: { $ref: "#/components/schemas/SessionFile" } }
    TaskEvent:
      description: One of the session's tasks has a new state. Each ending is reported once.
      type: object
      required: [type, task, title, agent_title, author, state]
      properties:
        type: { const: task }
        task: { type: string, description: Its session }
        title: { type: string }
        agent_title: { type: string }
        author: { $ref: "#/components/schemas/Person" }
        state: { $ref: "#/components/schemas/TaskState" }
        result: { type: string, description: "Its conclusion, in Markdown" }
        error: { type: string }
        turns: { type: array, items: { type: string }, description: Those of the task's that this reports on }
        changed: { type: array, items: { type: string }, description: Those of them that changed files }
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
        language: *language
        cells: *named_cells
        images: { type: array, items: { type: string }, description: "Plots. Given as `call` to the `output` route, each yields a data URL." }
    NamedCell:
      type: object
      required: [path, id, number, name]
      properties:
        path: { type: string }
        id: { type: string }
        number: { type: integer, description: "Its place at the time, counted from 1" }
        name: { type: string, description: "As a title has it: by its first line" }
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
        title: { type: string, description: "What changed, for a turn that has no prompt" }
        author: { $ref: "#/components/schemas/Person" }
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
        parts: { $ref: "#/components/schemas/Parts" }
        turns: { type: array, items: { type: string }, description: Of the diff that the parts were chosen in }
    LaunchEvent:
      description: A launch has ended, as its last step says
      allOf:
        - { type: object, required: [type], properties: { type: { const: launch } } }
        - { $ref: "#/components/schemas/Launch" }
    NoticeEvent:
      description: Something that the session says, not the agent. Commands are in backticks.
      type: object
      required: [type, level, text]
      properties:
        type: { const: notice }
        level: { type: string, enum: [info, warning, error] }
        text: { type: string }

    Window:
      description: The size that would fit a window on a terminal, and whether its theme is dark
      type: object
      properties:
        columns: { type: integer, minimum: 2, maximum: 500 }
        rows: { type: integer, minimum: 1, maximum: 200 }
        dark: { type: boolean }
    WindowMessage:
      type: object
      minProperties: 1
      properties:
        window: { $ref: "#/components/schemas/Window" }
        most: { $ref: "#/components/schemas/Window", description: "The largest screen that it can show, or no size while it is out of view. The screen shrinks to fit the windows of those who may type." }
        control: { type: string, enum: [take, if-free] }
        drawn: { type: integer, minimum: 0, description: "Bytes of output drawn since the last such message. A window that is 128 KiB behind skips to a new `screen`." }
        seen: { const: true, description: The call for attention has been seen }
    TerminalMessage:
      oneOf:
        - description: Reset, and take this size. The next output draws the scrollback and the screen.
          type: object
          required: [type, columns, rows]
          properties: { type: { const: screen }, columns: { type: integer }, rows: { type: integer } }
        - type: object
          required: [type, control, mine, held, exit]
          properties:
            type: { const: state }
            control: *control
            mine: { type: boolean, description: This window has control }
            held: { type: boolean, description: Keys are waiting for a checkpoint }
            exit: { type: [integer, "null"], description: "The program's exit code, once all its output has been sent" }
        - { type: object, required: [type, message], properties: { type: { const: refused }, message: { type: string } } }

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
        - description: Whether this browser has a document open that only it can save. While it has none, it is sent no `save`.
          type: object
          required: [holds]
          properties: { holds: { type: boolean } }
        - description: A queued prompt waits while it is `open` in an editor here. Once `finished` it may run. If it is `left`, or this socket closes first, it is held. For editors only.
          type: object
          required: [editing]
          properties:
            editing:
              type: object
              required: [session, turn, state]
              properties: { session: { type: string }, turn: { type: string }, state: { type: string, enum: [open, finished, left] } }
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
        - description: Many files went at once. It comes again as the deletion grows, and with `count` 0 once it is dealt with.
          type: object
          required: [type, deletion]
          properties: { type: { const: deletion }, deletion: { $ref: "#/components/schemas/MassDeletion" } }
        - description: A checkpoint, a restore, a review mark or a purge was made
          type: object
          required: [type]
          properties: { type: { const: records } }
        - description: The site's policy has changed, or what is left of its daily limits
          type: object
          required: [type]
          properties: { type: { const: policy } }
        - description: |
            A checkpoint is about to be made for a turn, or files are about to be put back. Save the
            documents that have unsaved typing, then answer `saved`. The server waits two seconds,
            and 20 more once it has granted a claim.
          type: object
          required: [type, id]
          properties: { type: { const: save }, id: { type: string } }
