"$id": "urn:jupyter-agents:answer:v1"
version: "1"
title: An answer to an agent
description: A person answered an agent's request for approval, or its question.
personal-data: true
type: object
additionalProperties: false
required: [server, user, session, request, option]
properties:
  server: { type: string, description: "The server's owner and its name, as `owner/name`." }
  user: { type: string }
  session: { type: string }
  turn: { type: string }
  request: { type: string }
  option: { type: string, description: The id of the option that was chosen. }
