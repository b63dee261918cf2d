"""The programs that only read, and the arguments with which they would write or run something."""

import re
from collections.abc import Callable

from .syntax import Word

# No argument makes one of these change a file or start a program.
_ALWAYS = re.compile(
    r"basename|cat|cmp|column|comm|cut|df|diff|dirname|du|echo|[ef]?grep|false|fold|free|head"
    r"|hexdump|id|join|jq|ls|md5sum|nl|nproc|od|paste|ps|pwd|readlink|realpath|rev|seq|sha\d+sum"
    r"|sleep|stat|strings|tac|tail|tr|true|type|uname|wc|which|whoami|zcat"
)
_FIND_ACTIONS = re.compile(r"-(delete|exec|execdir|ok|okdir|fls|fprint\w*)")
_GIT_READS = re.compile(
    r"blame|cat-file|check-ignore|describe|diff|grep|log|ls-files|ls-tree|merge-base|rev-list"
    r"|rev-parse|shortlog|show|status"
)
_GIT_LISTS = re.compile(
    r"branch( (-[arv]+|--(all|list|remotes|show-current)))*|tag( -l| --list)?|remote( -v)?"
    r"|(stash|worktree) list"
)
# pip is not here: it runs the code of its environment, which an agent may have edited.
_EXACTLY = re.compile(
    r"(python3?|node|R|julia|uv|conda|git) --version"
    r"|command -v( [\w.-]+)+|date( -u)?( \+\S+)?|nvidia-smi"
)


def _sed_pattern(end: str) -> str:
    """Programs disagree on whether a bracket may hold the delimiter, so here none does."""
    bracket = rf"\[\^?+\]?+(?:\[:\w+:\]|\\[a-z.]|[^\]\[\\\n{end}])*+\]"
    return rf"(?:\\[^\nc]|{bracket}|[^\[\\\n{end}])*+"


_SED_ADDRESS = rf"(?:[+~]?\d+(?:~\d+)?|\$|/{_sed_pattern('/')}/I?)"
_SED_REPLACEMENT = "|".join(
    rf"s[{end}]{_sed_pattern(end)}[{end}](?:\\.|[^\\\n{end}])*+[{end}][gpiI\d]*" for end in "/|#@,"
)
# Of sed's commands and flags, `w` and `W` write, and `e` runs a program.
_SED_SCRIPT = re.compile(
    rf"(?:[\s;}}]*+(?:{_SED_ADDRESS}(?:, *{_SED_ADDRESS})?)? *+!? *+"
    rf"(?:\{{|(?:[pPdDqQnNl=]|{_SED_REPLACEMENT}) *+(?=[;}}\n]|\Z)))++[\s;}}]*"
)
_AWK_ACTS = re.compile(r"system|getline|ARGV|SYMTAB|@|\\\n|(?<!\|)\|(?!\|)|print.*>", re.DOTALL)


def always_reads(program: str) -> bool:
    return _ALWAYS.fullmatch(program) is not None


def only_reads(words: list[Word]) -> bool:
    """A word that is a pattern is taken to give no name that starts with a dash."""
    program, arguments = words[0], words[1:]
    if program.pattern or program.variable:
        return False
    if always_reads(program.text):
        return True
    if any(w.variable or (w.pattern and re.match(r"-|\{(?!\}\Z)", w.text)) for w in arguments):
        return False
    if _EXACTLY.fullmatch(" ".join(word.text for word in words)) and " " not in program.text:
        return True
    return program.text in _CHECKS and _CHECKS[program.text](arguments)


def _without(letters: str, *names: str) -> Callable[[list[Word]], bool]:
    """Letters may be joined, as in `-ro`, and a long option may be cut short, as in `--out`."""

    def forbidden(text: str) -> bool:
        if text.startswith("--"):
            given = text[2:].partition("=")[0]
            return bool(given) and any(name.startswith(given) for name in names)
        return text.startswith("-") and any(letter in text for letter in letters)

    return lambda arguments: not any(forbidden(word.text) for word in arguments)


def _sed(arguments: list[Word]) -> bool:
    scripts: list[Word] = []
    operands: list[Word] = []
    rest = iter(arguments)
    for word in rest:
        if re.fullmatch(r"-[nEr]*e", word.text):
            # BSD's sed takes an operand that comes before any `-e` for the script.
            scripts += [*([] if scripts else operands[:1]), next(rest, Word(""))]
        elif not word.text.startswith("-"):
            operands.append(word)
        elif not re.fullmatch(r"-[nErsuz]+|--(quiet|silent)", word.text):
            return False
    scripts = scripts or operands[:1]
    return all(not word.pattern and _SED_SCRIPT.fullmatch(word.text) for word in scripts)


def _awk(arguments: list[Word]) -> bool:
    rest = iter(arguments)
    for word in rest:
        if word.text in ("-F", "-v"):
            if next(rest, word).pattern:
                return False
        elif not word.text.startswith("-F"):
            plain = not (word.pattern or word.text.startswith("-") or _AWK_ACTS.search(word.text))
            return plain and not any(file.text.startswith(("-", "/inet")) for file in rest)
    return False


def _printf(arguments: list[Word]) -> bool:
    """The shell's own sets a variable with `-v` or `%n`, and zsh's evaluates what `%d` is given."""
    form = next((word for word in arguments if word.text != "--"), Word(""))
    plain = r"(?!-v)(?:[^%\\]|\\[^0-9xuU]|%%|%-?[\d.]*s)*+"
    return not form.pattern and re.fullmatch(plain, form.text) is not None


def _find(arguments: list[Word]) -> bool:
    texts = [word.text for word in arguments]
    return all(
        text == "-exec" and _ALWAYS.fullmatch(following)
        for text, following in zip(texts, [*texts[1:], ""], strict=False)
        if _FIND_ACTIONS.fullmatch(text)
    )


def _xargs(arguments: list[Word]) -> bool:
    named = [word for word in arguments if not re.fullmatch(r"-[0r]+|-n\d+|-I\{\}", word.text)]
    return bool(named and _ALWAYS.fullmatch(named[0].text))


def _uniq(arguments: list[Word]) -> bool:
    """A second file would be written."""
    files = [word for word in arguments if not re.fullmatch(r"-[cdDiu]+", word.text)]
    return not files or (files == arguments[-1:] and not files[0].pattern)


def _git(arguments: list[Word]) -> bool:
    texts = [word.text for word in arguments]
    while texts[:1] == ["--no-pager"] or texts[:1] == ["-C"]:
        texts = texts[2 if texts[0] == "-C" else 1 :]
    if _GIT_LISTS.fullmatch(" ".join(texts)) and " " not in texts[0]:
        return True
    harmless = _without("O", "output", "open-files-in-pager", "ext-diff", "help", "submodule")
    return bool(texts and _GIT_READS.fullmatch(texts[0])) and harmless(arguments)


_CHECKS: dict[str, Callable[[list[Word]], bool]] = {
    "awk": _awk,
    "cd": lambda arguments: len(arguments) == 1 and not arguments[0].text.startswith("-"),
    "file": _without("C", "compile"),
    "find": _find,
    "git": _git,
    "printf": _printf,
    "rg": _without("", "pre", "hostname-bin"),
    "sed": _sed,
    "sort": _without("o", "output", "compress-program"),
    "test": _without("vRt"),  # With these, the shell's own evaluates the next word.
    "tree": _without("oR"),
    "uniq": _uniq,
    "xargs": _xargs,
}
