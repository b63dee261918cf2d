"""Tells a secret by the name that it has, as a variable or in a text.

Code is full of `key`, `token` and `pass`, and hiding code would spoil a review. So the less sure a
name is, and the more its line looks like code, the more its value has to look like a secret.
"""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import Literal

from . import shapes
from .shapes import Span

# A shorter value may well be an ordinary word, such as "postgres", so it is hidden only beside
# its name.
SHORTEST = 12
_SEARCHED = 200  # characters of a harmless value, up to which it is searched for other names
Sureness = Literal["sure", "likely", "doubtful"]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ALWAYS = ("password", "passwd", "passphrase", "secret", "apikey", "pgpass", "sshpass")
_ABBREVIATED = _words("pass pwd pw")
_SOMETIMES = ("key", "keys", "token", "credential", "credentials")
_MAKES_SURE = _words("api access auth secret private refresh bearer signing encryption github gh")
# Before the secret's word, as in SORT_KEY, or after it, as in TOKEN_FILE.
_ORDINARY_BEFORE = {
    "key": _words("sort primary foreign partition cache group index row column join label hot"),
    "token": _words("pad eos bos unk sep cls mask first"),
    "pass": _words(
        "low high band first second one two single multi forward backward render "
        "qc quality filter check checks tests"
    ),
}
_ORDINARY_BEFORE_ANY = _words("max min num n is has use no show ask require")
_ORDINARY_AFTER = _words(
    "file files path dir folder url uri endpoint host port id ids name names type kind env var "
    "header field column col prefix format length len size num count limit rate budget usage ttl "
    "timeout expiry expires lifetime enabled required prompt label helper provider command cmd"
)
# What stands in for a value, even in a variable.
_STAND_IN = re.compile(
    r"(?i:true|false|yes|no|on|off|none|null|nil|undefined|required|optional|hidden|redacted"
    r"|str|string|bytes|any|int|bool|secretstr|password|secret|token)\Z"
    r"|\[hidden|[*.x…-]+\Z|<.*>\Z|\$[{(].*[})]\Z|\$[A-Z_][A-Z_\d]*\Z|[{\[]\s*[\"{}\]]"
)
# In a text, a value may also be worked out by a shell, a template or a program.
_COMPUTED = re.compile(r"<.*>|[{\[]|\(\Z|%[(s]|\$[{(]|\$[A-Za-z_]+\Z|`")
_PATH = re.compile(
    r"[~.]{0,2}/[^/]*/|[~.]{1,2}/|\w+://|[\w./-]+\.(?:json|pem|key|txt|csv|ya?ml)\Z"
    r"|(?:[\w.=-]++/)++[\w.-]+\.[a-z][a-z\d]{1,7}\Z"
)
_CONSTANT = r"[A-Z]+(?:_[A-Z\d]+)+\Z"
_CODE = re.compile(rf"[A-Za-z_][\w.]*[(\[]|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+\Z|{_CONSTANT}")
# A password may have a dot or a bracket too, so where a shell would take it, code must be plainer.
_PLAINLY_CODE = re.compile(
    r"""[A-Za-z_][\w.]*+[(\[](?!\d+[A-Za-z])(?:['"]|\Z|.*[)\],]\Z)"""
    r"|(?:self|args|os|config|cfg|settings|env|process)\."
    rf"|(?:[A-Za-z_]++\.)++[A-Za-z_]*(?i:password|secret|token|key)\Z|{_CONSTANT}"
)
_SHORT_EXPRESSION = re.compile(r"[\w+*/%-]{1,11}\Z|[a-z_]+\d?\Z")
# A name and its value, such as `reads_pass` and 0.95. In a variable, a whole number may be a PIN.
_MEASURE = re.compile(r".*(?:pass\0-?\d{1,3}|(?i:pass)\0-?\d*\.\d+(?:e-?\d+)?)%?\Z")

_HINT = re.compile(
    rb"(?:p(?:ass|at|w)|secret|token|key|cred|auth)[\w-]{0,40}+[\\\"'\] \t]{0,12}+[:=]"
)
_NAME_START = re.compile(r"[A-Za-z0-9_.-]{0,60}")  # matched backwards
_ASSIGNMENT = re.compile(
    r"""[\w-]*+(?P<closing>\\?["']\]?)?(?P<sign>[ \t]*+(?::[ ]?str[ ]?=|:=|=>|[:=])(?![=:])[ \t]*+)
    (?:\\"(?P<escaped>[^"\\\n]{1,4096}+)
      |"(?P<double>(?:[^"\\\n]{1,2048}+|\\.){1,16}+)
      |'(?P<single>[^'\n]{1,4096}+)
      |(?P<bare>[^\s\\]{1,2048}+(?:\\(?![nr"])[^\s\\]{0,200}+){0,8}+)
    )?""",
    re.VERBOSE | re.ASCII,
)
_IN_A_LINE = re.compile(r"""[^"'`;&|,)}]*""")  # what a bare value is, when more follows on its line
_LINE_START = re.compile(r"(?:\A|\n|\\n|\")[^A-Za-z\n]*(?:export |declare -x )?\Z")
_LINE_END = re.compile(r"[ \t]*(?:[\r\n]|\\[rn]|\Z|#)")
# The neighbours of a value in a line such as `host=db password=x dbname=lab`.
_PAIR_BEFORE, _PAIR_AFTER = re.compile(r"\w=[^\s,;]+ \Z"), re.compile(r" \w{1,40}=")
_NAME_BEFORE = re.compile(r"""([\w-]+)["'\]]* ?[:=] ?["']?\Z""")


@functools.lru_cache(4096)
def sureness(name: str) -> Sureness | None:
    """How surely a value with this name is a secret."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    words = re.findall(r"[a-z]\d+[a-z](?![a-z])|[a-z]+", spaced)  # N8N is one word.
    for at in reversed(range(len(words))):
        word, before = words[at], words[at - 1] if at else ""
        if word in _ORDINARY_AFTER:
            return None
        if word.endswith(_ALWAYS):
            return "likely" if before in _ORDINARY_BEFORE_ANY else "sure"
        sometimes = (
            word.endswith(_SOMETIMES)
            or word == "pat"
            or words[at:] == ["auth"]
            or words == ["pass"]
        )
        if sometimes and before in ("public", "pub"):
            return None
        if sometimes or (word in _ABBREVIATED and before):
            ordinary = _ORDINARY_BEFORE.get(word.replace("keys", "key"), ())
            if before in ordinary or before in _ORDINARY_BEFORE_ANY:
                return "doubtful"
            return "sure" if before in _MAKES_SURE or not sometimes else "likely"
    return None


def is_named(text: str, start: int) -> bool:
    """Whether the value that starts here is given to a secret's name."""
    name = _NAME_BEFORE.search(text, max(start - 80, 0), start)
    return bool(name and sureness(name[1]))


def of_variables(pairs: Iterable[tuple[str, str]]) -> set[str]:
    """The secrets among variables. A short one comes with its name: see `with_name`."""
    found = set()
    for name, raw in pairs:
        value = raw.strip()
        found |= {value[start:end] for start, end in shapes.find(value)}
        if not (sure := sureness(name)) or not _could_be_secret(name, value, sure):
            continue
        if len(value) >= SHORTEST:
            found.add(value)
        elif _suits_a_variable(value, sure):
            found.add(with_name(name, value))
    return found


def with_name(name: str, value: str) -> str:
    """A secret that is hidden only beside its name. No variable can hold a NUL."""
    return f"{name}\0{value}"


def find(text: str) -> Iterator[Span]:
    """The values that stand beside a secret's name."""
    done = 0
    for at in shapes.places(_HINT, text.encode("ascii", "replace").lower()):
        if at >= done and (found := _assignment(text, at)):
            start, done, secret = _value(text, *found)
            if secret:
                yield start, done
            elif done - start < _SEARCHED:
                done = start


def unfinished(text: str) -> int | None:
    """Where a value starts that has a secret's name, if more of it may follow the text."""
    line = max(text.rfind("\n") + 1, len(text) - 2000)
    for hint in _HINT.finditer(text[line:].encode("ascii", "replace").lower()):
        found = _assignment(text, line + hint.start())
        if found and (match := found[2]).lastgroup != "sign" and match.end() >= len(text) - 1:
            closed = match.end() < len(text) and text[-1] in "\"'"
            return None if closed else match.start(match.lastgroup or 0)
    return None


def _assignment(text: str, hint: int) -> tuple[int, Sureness, re.Match[str]] | None:
    """Where the name around `hint` starts, how sure it is, and what follows it."""
    match = _ASSIGNMENT.match(text, hint)
    before = _NAME_START.match(text[max(hint - 60, 0) : hint][::-1])
    if not (match and before):
        return None
    start = hint - before.end()
    start += text[start - 1 : start + 1] == "\\n"  # a line break inside a JSON string
    sure = sureness(text[start : match.start("sign")])
    return (start, sure, match) if sure else None


def _value(text: str, named: int, sure: Sureness, match: re.Match[str]) -> tuple[int, int, bool]:
    """Where an assignment's value starts and ends, and whether it is a secret."""
    if (kind := match.lastgroup or "sign") == "sign":
        return match.end(), match.end(), False
    (start, end), name, sign = match.span(kind), text[named : match.start("sign")], match["sign"]
    starts_line = bool(_LINE_START.search(text[max(named - 40, 0) : named]))
    alone = starts_line and bool(_LINE_END.match(text, end))
    variable = name.isupper() and sign == "=" and not match["closing"]
    if kind == "bare" and not (alone and variable and '"' not in match[kind]):
        part = _IN_A_LINE.match(text, start, end)
        alone &= part is not None and part.end() == end
        end = part.end() if part else end
    value = text[start:end]
    word = name.strip("\\\"'-")
    repeats_name = value.lower() == word.lower()
    if not _could_be_secret(word, value, sure) or _COMPUTED.match(value) or repeats_name:
        secret = False
    elif kind != "bare":
        closed = text.startswith(("'", '"', '\\"'), end)
        # In `input("Password: ")`, the quote ends a string.
        opened = value[0] not in " ),+" and (closed or " " not in value)
        variable |= name.isupper() and bool(match["closing"])  # as in `environ["HF_TOKEN"]`
        secret = opened and (_suits_a_variable if variable else _suits_code)(value, sure)
    elif variable and not (_CODE if text[end : end + 1] in (",", ")") else _PLAINLY_CODE).match(
        value
    ):
        secret = _suits_a_variable(value, sure)
    elif sign == "=" and _is_among_pairs(text, named, end):
        secret = not _PLAINLY_CODE.match(value) and _suits_code(value, sure)
    elif " =" in sign and not re.search("(?i)pass|pw", word) and _SHORT_EXPRESSION.match(value):
        secret = _is_random(value)  # People choose short passwords, but no key is that short.
    else:
        option = name.startswith("--") or text[named - 1 : named] in ("?", "&", ";")
        setting = alone and ":" in sign and not name.istitle() and not value[0].isupper()
        literal = option or setting or (alone and not re.fullmatch(r"[A-Za-z_]+", value))
        secret = not _CODE.match(value.rstrip(",")) and (
            _is_random(value) or (literal and _suits_code(value, sure))
        )
        secret |= variable and _is_random(value)
    return start, end, secret


def _is_among_pairs(text: str, start: int, end: int) -> bool:
    before = _PAIR_BEFORE.search(text, max(start - 80, 0), start)
    return bool(before or _PAIR_AFTER.match(text, end))


def _could_be_secret(name: str, value: str, sure: Sureness) -> bool:
    if not value or _STAND_IN.match(value):
        return False
    if _MEASURE.match(with_name(name, value)):
        return False
    # A row's or a cache's key is often a hash, which has letters of one case.
    if sure == "doubtful" and not (_is_random(value) and value.lower() != value != value.upper()):
        return False
    # One AWS secret in 64 starts with a slash.
    encoded = re.fullmatch(r"[A-Za-z0-9/+]{20,}=*", value) is not None
    return not _PATH.match(value) or (encoded and sum(map(str.isupper, value)) * 6 > len(value))


def _suits_a_variable(value: str, sure: Sureness) -> bool:
    mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return sure == "sure" or mixed or len(value) >= SHORTEST


def _suits_code(value: str, sure: Sureness) -> bool:
    if re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value):  # the name of the variable that holds it
        return False
    return sure == "sure" or _is_random(value)


def _is_random(value: str) -> bool:
    """Whether letters and digits follow one another as they do in no word or identifier."""
    return len(value) >= 16 and len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z]{2}", value)) >= 4
