"$id": "urn:jupyter-agents:share:v1"
version: "1"
title: A server was shared, or a share was withdrawn
description: Only through jupyter-agents. The Hub's own API can share a server too.
personal-data: true
type: object
additionalProperties: false
required: [server, user, guest, role]
properties:
  server: { type: string, description: "The server's owner and its name, as `owner/name`." }
  user: { type: string, description: Who gave or withdrew it. }
  guest: { type: string, description: "The person or the group, as the name was typed." }
  role: { type: string, enum: [viewer, editor, none] }
