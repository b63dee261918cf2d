"""The source of openapi.yaml, which `make reference` writes. The server never imports this.

`routes` lists the operations, and `names` the types that have a schema of their own. All that is
said of a field comes from its struct.
"""
