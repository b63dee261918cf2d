"""The source of openapi.yaml, which `make reference` writes. The server never imports this.

`names` lists the types that have a schema of their own. All that is said of a route comes from its
handler, and of a field from its struct.
"""
