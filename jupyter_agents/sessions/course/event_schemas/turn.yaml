"$id": "urn:jupyter-agents:turn:v1"
version: "1"
title: A turn
description: A turn began, ended, or was refused by the policy.
personal-data: true
type: object
additionalProperties: false
required: [server, user, session, turn, agent, origin, state]
properties:
  server: { type: string, description: "The server's owner and its name, as `owner/name`." }
  user: { type: string, description: Whose allowance it counts against. }
  session: { type: string }
  turn: { type: string }
  agent: { type: string, description: The definition's name. }
  origin: { type: string, description: "What began it, such as `prompt`, `agent`, `keys` or `launch`." }
  state: { enum: [running, completed, interrupted, failed, refused] }
  permissions: { enum: [read-only, ask, edit, auto] }
  environment: { type: string }
  tokens: { type: integer, description: "Input and output, once it has ended." }
  changes: { type: integer, description: "How many paths it changed, once it has ended." }
  model: { type: string, description: "The model that answered, once it has ended." }
  program: { type: string, description: "The program's name and version, once it has ended." }
  error: { type: string }
