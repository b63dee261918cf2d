"""A server's settings under which a request with `?viewer`, and any socket, may only read."""

VIEWERS = """
from jupyter_server.auth import Authorizer

class Viewers(Authorizer):
    def is_authorized(self, handler, user, action, resource):
        viewer = "viewer" in handler.request.query_arguments or handler.request.path.endswith("/ws")
        return action == "read" or not viewer

c.ServerApp.authorizer_class = Viewers
"""
