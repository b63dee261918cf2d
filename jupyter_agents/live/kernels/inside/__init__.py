"""Code that runs inside a person's Python kernel, or in a fork of it, and never in the server.

It needs only Python 3.9 and its standard library. The server copies this folder, with its own
cloudpickle, to a place from which the kernel imports it under a private name.
"""
