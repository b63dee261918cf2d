"""The spawn hook: each server gets a key of its own from a LiteLLM gateway. See docs/course.md.

Load it from your JupyterHub configuration: `load_subconfig("/path/to/gateway.py")`. It sets
`Spawner.pre_spawn_hook` and `post_stop_hook`, so hooks of your own must come later and await these.
It reads the following from the Hub's environment, and none of them reaches a person's server:

GATEWAY_URL        the gateway's address, without /v1
GATEWAY_ADMIN_KEY  a key that may make users and keys
GATEWAY_BUDGET     US dollars for each person in each period (default: 5)
GATEWAY_PERIOD     such as 1d, 7d or 30d (default: 7d)
GATEWAY_PREFIX     tells this Hub's people from others' on the gateway (default: jupyterhub)

The server gets its key as COURSE_API_KEY, which the policy names as its `provider.api_key_env`.
"""

import hashlib
import json
import os

from tornado.httpclient import AsyncHTTPClient

c = get_config()  # noqa: F821

VARIABLE = "COURSE_API_KEY"
URL = os.environ["GATEWAY_URL"].strip().rstrip("/")
ADMIN_KEY = os.environ["GATEWAY_ADMIN_KEY"].strip()
BUDGET = float(os.environ.get("GATEWAY_BUDGET", "5"))
PERIOD = os.environ.get("GATEWAY_PERIOD", "7d")
PREFIX = os.environ.get("GATEWAY_PREFIX", "jupyterhub")


async def call(route, body, harmless=None):
    reply = await AsyncHTTPClient().fetch(
        URL + route,
        method="POST",
        headers={"Authorization": f"Bearer {ADMIN_KEY}", "Content-Type": "application/json"},
        body=json.dumps(body),
        follow_redirects=False,
        request_timeout=10,
        raise_error=False,
    )
    if reply.code not in (200, harmless):
        raise RuntimeError(f"{route} answered {reply.code}: {reply.body[:300]!r}")
    return json.loads(reply.body)


def alias(spawner):
    """The gateway is strict about an alias's characters, and a Hub's names may hold any."""
    server = json.dumps([spawner.user.name, spawner.name])
    return f"{PREFIX}-{hashlib.sha256(server.encode()).hexdigest()[:24]}"


async def revoke(spawner):
    await call("/key/delete", {"key_aliases": [alias(spawner)]}, harmless=404)


async def new_key(spawner):
    """The budget is the person's, so neither a restart nor a second server renews it."""
    user = f"{PREFIX}-{spawner.user.name}"
    account = {
        "user_id": user,
        "user_role": "internal_user_viewer",
        "max_budget": BUDGET,
        "budget_duration": PERIOD,
        "auto_create_key": False,
    }
    await call("/user/new", account, harmless=409)
    await revoke(spawner)  # one that a crash left behind
    key = {
        "user_id": user,
        "key_alias": alias(spawner),
        "key_type": "llm_api",
        "metadata": {"jupyterhub_server": f"{spawner.user.name}/{spawner.name}"},
    }
    return (await call("/key/generate", key))["key"]


async def give_key(spawner):
    environment = {name: value for name, value in spawner.environment.items() if name != VARIABLE}
    try:
        environment[VARIABLE] = await new_key(spawner)
    except Exception as error:  # Notebooks must open even when the gateway is down.
        spawner.log.error("%s gets no key for agents: %s", spawner.user.name, error)
    spawner.environment = environment


async def take_key(spawner):
    try:
        await revoke(spawner)
    except Exception as error:
        spawner.log.error("The key of %s stays valid: %s", spawner.user.name, error)


c.Spawner.pre_spawn_hook = give_key
c.Spawner.post_stop_hook = take_key
