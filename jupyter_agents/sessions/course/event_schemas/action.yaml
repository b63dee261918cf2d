"$id": "urn:jupyter-agents:action:v1"
version: "1"
title: A request that could change something
description: "Any request but a GET, refused ones too: launching, prompting, undoing, restoring,
  deleting and purging."
personal-data: true
type: object
additionalProperties: false
required: [server, method, route, status]
properties:
  server: { type: string, description: "The server's owner and its name, as `owner/name`." }
  user: { type: string, description: Absent when nobody was signed in. }
  method: { type: string }
  route: { type: string, description: "What follows `api/agents/`, without the query." }
  status: { type: integer, description: The reply's HTTP status. }
