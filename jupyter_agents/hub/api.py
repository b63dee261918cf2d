"""Requests to the Hub, and to its services."""

import json
from typing import Any

from tornado.httpclient import AsyncHTTPClient, HTTPClientError, HTTPResponse

from ..core.errors import Unavailable


async def ask(
    hub_auth: Any, token: str, method: str, address: str, body: object = None
) -> HTTPResponse:
    """`hub_auth` is JupyterHub's `HubAuth`. An `address` that starts with `/` is in its API."""
    try:
        return await AsyncHTTPClient().fetch(
            hub_auth.api_url.rstrip("/") + address if address.startswith("/") else address,
            method=method,
            body=None if body is None else json.dumps(body),
            headers={"Authorization": f"token {token}"},
            client_key=hub_auth.keyfile or None,
            client_cert=hub_auth.certfile or None,
            ca_certs=hub_auth.client_ca or None,
            raise_error=False,
        )
    except (OSError, HTTPClientError) as error:
        raise Unavailable(f"The Hub cannot be reached: {error}. Try again.") from None
