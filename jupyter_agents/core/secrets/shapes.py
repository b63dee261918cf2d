"""Tells a secret by its shape: issuers' prefixes, private keys, and passwords in addresses."""

import re
from collections.abc import Iterator
from typing import Any

Span = tuple[int, int]
LONGEST = 16 << 10  # characters of one secret
_WINDOW = 1 << 16

# Each issuer's prefixes, and the fewest characters that follow one.
_ISSUERS = {
    "Anthropic, OpenAI, OpenRouter, DeepSeek": ("sk-", 32),
    "AWS": ("AKIA ASIA", 16),
    "Databricks": ("dapi", 32),
    "DigitalOcean": ("dop_v1_ doo_v1_", 40),
    "Docker": ("dckr_pat_", 20),
    "GitHub": ("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", 30),
    "GitLab": ("glpat- gldt- glrt- glptt-", 20),
    "Google": ("AIza ya29. GOCSPX-", 28),
    "Groq, NVIDIA, Perplexity, Replicate, xAI": ("gsk_ nvapi- pplx- r8_ xai-", 36),
    "Hugging Face": ("hf_", 30),
    "JSON web tokens": ("eyJ", 40),
    "LangSmith, Weights & Biases": ("lsv2_ wandb_v1_", 36),
    "npm, PyPI": ("npm_ pypi-", 36),
    "SendGrid": ("SG.", 60),
    "Slack": ("xoxa- xoxb- xoxp- xoxr- xoxs- xapp-", 20),
    "Stripe": ("sk_live_ sk_test_ rk_live_ rk_test_ whsec_", 20),
    "Vault": ("hvs. hvb.", 24),
}
_LEAST = {prefix: least for prefixes, least in _ISSUERS.values() for prefix in prefixes.split()}
_PREFIX = "|".join(map(re.escape, _LEAST))
_STARTS = {prefix[:length] for prefix in _LEAST for length in range(1, len(prefix))}
_DOTTED = ("eyJ", "SG.", "ya29.", "glpat-")
_BODY, _DOTTED_BODY = re.compile(r"[\w-]*", re.ASCII), re.compile(r"(?:\.?[\w-]+)*+", re.ASCII)
_TOKEN = re.compile(_PREFIX)
# A colour code or an escaped line break ends in a letter, and still comes before a word.
_WORD_START = re.compile(r"(?:\A|[^A-Za-z0-9_]|\\[nrt]|\[[\d;]*[mK])\Z")

_KEY_BEGINS = re.compile(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_LINE = re.compile(r"(?<!\\)[A-Za-z0-9/][A-Za-z0-9+/=]{19,}")
_KEY_REST = re.compile(
    r"(?:[\s\",]|\\[rn])+(?:\d+[\t→:]|[+-])?([A-Za-z0-9+/]{1,19}=*)(?=[\r\n\\]|\Z)"
)
_IN_ADDRESS = r"""(?x)://[^\s:/@"'\[]{0,200}+:
    (?!\d{1,5}(?:/|[?\#][\w-]{0,60}=))  # a port, and then a path or a query
    (?P<secret>[^\s/"']{1,500}
      # With a slash, unless the start stands for a port, or follows a drive's letter.
      |(?!\d{1,5}\W|\$\w+/|(?i:port)/|(?<=//[A-Z]:)/)[^\s"'@,]{1,500}+
    )@(?!sha\d+:)  # an image's tag, and then its digest
"""
# What comes before a credential, and the credential.
_INTRODUCED = {
    "://": _IN_ADDRESS,
    "Bearer ": r"Bearer (?P<secret>(?=[\w.~+/-]{0,200}?[\d_-])[\w.~+/-]{16,}+=*)",
    "uthorization": r"uthorization\W{1,8}(?:Basic|[Tt]oken) (?P<secret>[\w+/-]{8,}=*)",
    "--": r"--(?:password|token|api-key|secret) (?P<secret>(?=[a-z_-]*[^a-z_\s-])\w[^\s\"';&|]+)",
    "hooks.slack.com/": r"hooks\.slack\.com/services/(?P<secret>[\w/]{30,})",
}
_FORMS = {start: re.compile(form, re.ASCII) for start, form in _INTRODUCED.items()}
_UNFINISHED = re.compile(
    r"(?:://[^\s:/@\"']*:(?=[^\s\"']*\Z)|(?:Bearer|Basic|uthorization\W+[Tt]oken) "
    r"|--(?:password|token|api-key|secret) |hooks\.slack\.com/services/)(\S+)\Z"
)
_PLACEHOLDER = re.compile(r"[{<\[*]|\$\{|\$[A-Z_]+\Z|%[(s]|(?i:pass(word)?)\Z")


def places(pattern: re.Pattern[Any], text: str | bytes) -> Iterator[int]:
    """Where a short pattern matches. A search holds every thread up, so each is of one window."""
    for start in range(0, len(text), _WINDOW):
        for match in pattern.finditer(text, start, start + _WINDOW + 100):
            if match.start() < start + _WINDOW:
                yield match.start()


def find(text: str) -> Iterator[Span]:
    done = 0
    for at in places(_TOKEN, text):
        if at >= done and (token := _token(text, at)):
            prefix, done = token
            if _is_issued(prefix, text[at + len(prefix) : done]):
                yield at, done
    for start, form in _FORMS.items():
        at = -1
        while (at := text.find(start, at + 1)) >= 0:
            if (match := form.match(text, at)) and not _PLACEHOLDER.match(match["secret"]):
                yield match.span("secret")
    done = 0
    for begun in _KEY_BEGINS.finditer(text) if "PRIVATE KEY" in text else ():
        if begun.start() >= done:
            yield from _key_lines(text, begun.end())
            done = _key_end(text, begun.end())


def open_key(text: str) -> int | None:
    """Where a private key starts whose lines are still coming."""
    at = text.rfind("-----BEGIN ", max(len(text) - LONGEST, 0))
    return at if at >= 0 and _KEY_BEGINS.match(text, at) and "-----END" not in text[at:] else None


def unfinished(text: str) -> int | None:
    """Where the text's end starts, if what follows could make a secret of it."""
    word = len(text) - len(text[-LONGEST:].rsplit(None, 1)[-1]) if text[-1:].strip() else len(text)
    if open_key(text) is not None:
        return word
    starts = [
        at
        for at in range(max(len(text) - 11, word), len(text))
        if text[at:] in _STARTS and _starts_word(text, at)
    ]
    done = 0
    for match in _TOKEN.finditer(text, word):
        if match.start() >= done and (token := _token(text, match.start())):
            done = token[1]
            if text[done:] in ("", "."):
                starts.append(match.start())
    if introduced := _UNFINISHED.search(text, max(word - 30, len(text) - 1000, 0)):
        starts.append(introduced.start(1))
    return min(starts, default=None)


def _starts_word(text: str, at: int) -> bool:
    return _WORD_START.search(text[max(at - 24, 0) : at]) is not None


def _token(text: str, at: int) -> tuple[str, int] | None:
    """The issuer's prefix that starts a word here, and where that word ends."""
    if not (prefix := _TOKEN.match(text, at)) or not _starts_word(text, at):
        return None
    body = (_DOTTED_BODY if prefix[0] in _DOTTED else _BODY).match(text, prefix.end())
    return prefix[0], body.end() if body else prefix.end()


def _is_issued(prefix: str, body: str) -> bool:
    """A name such as `hf_hub_download_with_many_retries` has the prefix and the length too."""
    if prefix in ("AKIA", "ASIA"):  # So has a protein's sequence, but for its exact length.
        return re.fullmatch("[A-Z0-9]{16}", body) is not None
    if prefix == "eyJ" and body.count(".") < 2:  # any JSON in base64
        return False
    unbroken = re.findall(r"[A-Za-z0-9]{10,}", body)
    return len(body) >= _LEAST[prefix] and any(
        not re.fullmatch("[a-z]{,19}", run) for run in unbroken
    )


def _key_end(text: str, start: int) -> int:
    end = text.find("-----END", start, start + LONGEST)
    return min(start + LONGEST, len(text)) if end < 0 else end + len("-----END")


def _key_lines(text: str, start: int) -> Iterator[Span]:
    """Line by line, since each may follow a line's number or a diff's sign."""
    at = start
    for line in _KEY_LINE.finditer(text, start, _key_end(text, start)):
        if line.start() - at > 200:  # The heading was only quoted.
            break
        at = line.end()
        yield line.span()
    if at > start and (rest := _KEY_REST.match(text, at)):
        yield rest.span(1)
