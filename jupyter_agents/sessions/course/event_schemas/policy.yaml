"$id": "urn:jupyter-agents:policy:v1"
version: "1"
title: The policy
description: A server found a policy as it started, or saw it change.
personal-data: true
type: object
additionalProperties: false
required: [server, rules]
properties:
  server: { type: string, description: "The server's owner and its name, as `owner/name`." }
  rules:
    type: object
    description: All the files together, by the keys of a policy file, with `files` and `fault`.
