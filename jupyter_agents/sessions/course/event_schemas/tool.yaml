"$id": "urn:jupyter-agents:tool:v1"
version: "1"
title: A tool call
description: An agent's tool call ended, or went into the background.
personal-data: true
type: object
additionalProperties: false
required: [server, session, kind, title, status]
properties:
  server: { type: string, description: "The server's owner and its name, as `owner/name`." }
  user: { type: string, description: Whose turn it was. }
  session: { type: string }
  turn: { type: string }
  kind: { enum: [command, edit, read, search, fetch, agent, other] }
  title: { type: string, description: "Such as a command's first line, with known keys masked." }
  status: { enum: [completed, failed, declined, interrupted, background] }
