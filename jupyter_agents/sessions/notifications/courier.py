"""A script that checks Apprise addresses, and sends one message to each.

It is a process of its own, so that a dead receiver can be given up on, and so that nothing which
Apprise logs or raises, where addresses are quoted, reaches the server. It reads one JSON object,
and prints a line for each address.
"""

import contextlib
import fnmatch
import importlib
import ipaddress
import json
import logging
import re
import signal
import smtplib
import socket
import ssl
import sys
import threading
from typing import Any

import apprise

# Only these plugins are loaded for people's addresses. Others run programs, or write to the
# system's log or to devices. Each has its module, its class, and its host unless the address has.
SERVICES = {
    "mailto mailtos": ("email", "NotifyEmail", None),
    "ntfy ntfys": ("ntfy", "NotifyNtfy", None),
    "json jsons": ("custom_json", "NotifyJSON", None),
    "form forms": ("custom_form", "NotifyForm", None),
    "gotify gotifys": ("gotify", "NotifyGotify", None),
    "mmost mmosts": ("mattermost", "NotifyMattermost", None),
    "workflow workflows": ("workflows", "NotifyWorkflows", None),
    "slack": ("slack", "NotifySlack", "slack.com"),
    "discord": ("discord", "NotifyDiscord", "discord.com"),
    "tgram": ("telegram", "NotifyTelegram", "api.telegram.org"),
    "pover": ("pushover", "NotifyPushover", "api.pushover.net"),
    "gchat": ("google_chat", "NotifyGoogleChat", "chat.googleapis.com"),
}
_BY_SCHEME = {scheme: entry for names, entry in SERVICES.items() for scheme in names.split()}
# Of the options that are left out, some read a file (`template`, `pgppub`) or follow redirects.
_OPTIONS = """
    to from name user pass password smtp mode cc bcc reply token auth priority tags xtags format
    method channel channels team thread topic port verify botname sound key image footer cto rto
    api-version ver sp sv sig
"""
_AS_ISSUED = ("slack", "discord", "workflow", "gchat", "ntfy")  # whose own https:// links will do
_LONGEST_LIFE = 60  # seconds, should the server be killed meanwhile
_CAUSES: list[tuple[type[BaseException], str]] = [
    (PermissionError, "The server may not connect to that host."),
    (smtplib.SMTPAuthenticationError, "The mail server refused the name or the password."),
    (smtplib.SMTPRecipientsRefused, "The mail server refused the recipient."),
    (ssl.SSLError, "No secure connection could be made. Check the port and the certificate."),
    (socket.gaierror, "Its host was not found."),
    (ConnectionRefusedError, "Its host refused the connection."),
    (TimeoutError, "It did not answer in time."),
]
_PASSING = (socket.gaierror, ConnectionRefusedError, TimeoutError)  # worth another try

_thread = threading.local()
_printing = threading.Lock()


class Unfit(Exception):
    """The message is ours, and holds nothing secret."""


class _Faults(logging.Handler):
    """A plugin says why it failed only in its log. This takes the cause, and none of the text."""

    def emit(self, record: logging.LogRecord) -> None:
        error = sys.exception()
        if status := re.search(r"error=(\d{3})\.$", record.getMessage()):
            moved = ", a redirect, which is not followed" if status[1][0] == "3" else ""
            _thread.fault = f"It answered with status {status[1]}{moved}."
            _thread.passing = status[1][0] == "5" or status[1] == "429"
        while error:
            if cause := next((words for kind, words in _CAUSES if isinstance(error, kind)), None):
                _thread.fault, _thread.passing = cause, isinstance(error, _PASSING)
            error = error.__cause__ or error.__context__


def is_link_local(host: str) -> bool:
    """That is where a cloud's machines are handed their own credentials."""
    with contextlib.suppress(ValueError):
        address = ipaddress.ip_address(host)
        return (getattr(address, "ipv4_mapped", None) or address).is_link_local
    return False


def _refuse_link_local(event: str, arguments: tuple[Any, ...]) -> None:
    target = arguments[1] if event == "socket.connect" else None
    if isinstance(target, tuple) and is_link_local(target[0]):
        raise PermissionError


def _class(scheme: str) -> Any:
    module, name, _ = _BY_SCHEME[scheme]
    return getattr(importlib.import_module(f"apprise.plugins.{module}"), name)


def _plugin(url: str, trusted: bool) -> Any:
    """A `trusted` address is from the server's own configuration, which could do anything."""
    # With no limit of its own, Apprise sends on the caller's thread, which `_Faults` relies on.
    asset = apprise.AppriseAsset(service_timeout=0)
    asset.app_id = asset.app_desc = "Jupyter Agents"
    asset.http_redirects, asset.image_url_mask, asset.image_url_logo = False, "", ""
    scheme = url.partition("://")[0].lower()
    if scheme in _BY_SCHEME:
        fields = _class(scheme).parse_url(url)
    elif trusted:
        return apprise.Apprise.instantiate(url, asset)
    elif scheme in ("http", "https"):
        fields = next(filter(None, (_class(s).parse_native_url(url) for s in _AS_ISSUED)), None)
        if fields is None:
            raise Unfit("For a webhook, write `jsons://` in place of `https://`.")
    else:
        known = ", ".join(f"`{names.split()[-1]}://`" for names in SERVICES)
        raise Unfit(f"An address starts with one of {known}.")
    for option in () if trusted else fields["qsd"]:
        if option[:1] not in "+-:" and option not in _OPTIONS.split():
            named = f" `{option}`" if re.fullmatch("[a-z_]{1,12}", option) else ""
            raise Unfit(f"An address here cannot have the option{named or ' that it has'}.")
    return _class(fields["schema"])(**fields, asset=asset)


def _host(plugin: Any) -> str:
    """Where the message really goes. Empty if that is not known."""
    if plugin.schema not in _BY_SCHEME:
        return ""
    if plugin.schema.startswith("ntfy") and plugin.mode == "cloud":
        return "ntfy.sh"  # What stands in the place of a host is then the topic, a secret.
    host = _BY_SCHEME[plugin.schema][2] or getattr(plugin, "smtp_host", None) or plugin.host
    if not re.fullmatch(r"[\w.-]+|\[?[0-9a-fA-F:.]+\]?", host):
        raise Unfit("Its host is not a host's name.")
    return str(host).lower()


def _deliver(address: dict[str, Any], job: dict[str, Any], told: dict[str, Any]) -> None:
    plugin = _plugin(address["url"], address["trusted"])
    host, schemes, hosts = _host(plugin), job["schemes"], job["hosts"]
    told["label"] = f"{plugin.schema}://{host or '…'}"
    if schemes is not None and plugin.schema not in schemes:
        raise Unfit(
            f"This site allows only these kinds of address: {', '.join(schemes) or 'none'}."
        )
    for allowed in hosts:
        if not (host and any(fnmatch.fnmatchcase(host, each.lower()) for each in allowed)):
            raise Unfit(f"This site sends notifications only to: {', '.join(allowed) or 'nobody'}.")
    if message := job["message"]:
        _thread.fault, _thread.passing = "The receiver did not take the message.", True
        sender = apprise.Apprise(plugin, asset=plugin.asset)
        if not sender.notify(message["body"], message["title"], message["kind"], "text"):
            told["passing"] = _thread.passing
            raise Unfit(_thread.fault)


def _report(number: int, address: dict[str, Any], job: dict[str, Any]) -> None:
    told: dict[str, Any] = {"number": number}
    try:
        _deliver(address, job, told)
    except Unfit as unfit:
        told["fault"] = str(unfit)
    except Exception:
        told["fault"] = "Apprise cannot use that address. Compare it with its service's example."
    with _printing:
        print(json.dumps(told), flush=True)


def main() -> None:
    signal.alarm(_LONGEST_LIFE)
    sys.addaudithook(_refuse_link_local)
    logging.getLogger("apprise").addHandler(_Faults(logging.WARNING))
    job = json.load(sys.stdin)
    for number, address in enumerate(job["addresses"]):
        threading.Thread(target=_report, args=(number, address, job)).start()
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            thread.join()


if __name__ == "__main__":
    main()
