"""Turns a model provider's failure into a cause and a fix."""

import contextlib
import re
import shlex
from datetime import UTC, datetime

from .. import policy
from ..credentials import accounts
from ..credentials.endpoint import Endpoint
from ..events import Notice
from ..launch import Launch

TOO_LONG = 413
CUT_SHORT = {
    "max_tokens": "The reply was cut off at the model's limit.",
    "max_turn_requests": "The agent reached its limit of steps for one turn.",
    "refusal": "The agent declined to go on.",
}
_OVERFLOW = re.compile(r"prompt is too long|context_length_exceeded|maximum context length", re.I)
_OVER_BUDGET = re.compile(r"ExceededBudget|budget has been exceeded|exceeded budget", re.I)
_GOOGLE_LOGIN = "gcloud auth application-default login"


def plan_limit(reached: bool, resets_at: int | None) -> str:
    text = f"The plan's usage limit is {'reached' if reached else 'nearly reached'}."
    if resets_at:
        with contextlib.suppress(OverflowError, OSError):
            text += f" It resets on {datetime.fromtimestamp(resets_at, UTC):%d %B at %H:%M} UTC."
    return text


def retrying(status: int | None, seconds: float) -> Notice:
    """The model is asked again in `seconds`. `status` is the provider's HTTP code, if any."""
    if status == 429 and policy.current().provider:  # Codex does not pass on which it is.
        cause = "The rate limit is reached, or your budget on this site is used up."
    elif status == 429:
        cause = "The model provider's rate limit is reached."
    elif status:
        cause = f"The model provider is failing or overloaded ({status})."
    else:
        cause = "The model did not answer."
    return Notice("warning", cause, retry_in=round(seconds, 1))


def sign_in(launch: Launch, arguments: str) -> str:
    by_hand = (
        f"`{shlex.join(launch.command)} {arguments}` in a terminal, then restart this session."
    )
    if accounts.needed_by(launch.definition) is None:
        return f"Run {by_hand}"
    stored = accounts.runs_on_stored(launch.definition, launch.env)
    return accounts.WHERE if stored else f"{accounts.WHERE} Or run {by_hand}"


def model_failure(launch: Launch, status: int | None, message: str, login: str) -> str:
    """`status` is the provider's HTTP code: 0 when it was not reached, None when unknown."""
    provider = launch.definition.provider
    where = provider.title if provider else "The model provider"
    from_site = policy.current().provides(provider)
    if _OVER_BUDGET.search(message):  # LiteLLM's words, which have come with 400, 401 and 429
        advice = (
            f"Your budget at {where} is used up. Wait until it renews, or ask whoever runs that."
        )
    elif status in (401, 403):
        fix = sign_in(launch, login)
        if Endpoint.of(launch.definition):
            fix = f"Add or replace its key {accounts.PLACE}"
        elif provider and provider.api_key_env:
            own = f"Correct `{provider.api_key_env}`, then restart the Jupyter server."
            fix = accounts.NEW_SITE_KEY if from_site else own
        elif provider:
            login = "aws login" if provider.service == "bedrock" else _GOOGLE_LOGIN
            fix = f"Sign in again, as with `{login}`, and check that the account may use the model."
        advice = f"{where} refused the credential. {fix}"
    elif status in (402, 429) and from_site:
        advice = (
            f"{where} says that your budget is used up or the rate limit is reached. "
            "Try again later, or ask whoever runs this site."
        )
    elif status in (402, 429):
        advice = (
            f"{where} says that the quota is spent or the rate limit is reached. "
            "Wait, or check the account's plan and billing, then try again."
        )
    elif status == TOO_LONG or _OVERFLOW.search(message):
        advice = (
            "The conversation no longer fits in the model's context. "
            "Send `/compact`, or clear the agent's context."
        )
    elif status == 404:
        advice = f"{where} does not know this model or address. Pick another model."
    elif status == 0:
        advice = (
            f"{where} could not be reached. Check that it is up, and the network, then try again."
        )
    elif status is not None and status >= 500:
        advice = f"{where} is failing or overloaded. Try again shortly."
    else:
        return message
    return f"{advice}\n{message}"
