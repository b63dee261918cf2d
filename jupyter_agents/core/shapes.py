"""Says in plain words why some data does not have the shape that a type describes.

msgspec decides what fits. Its own messages speak of Python's types and leave out the keys of
dictionaries, so the fault is looked for again here, part by part.
"""

import difflib
import json
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec import inspect

from .errors import Invalid
from .text import counted, shortened

T = TypeVar("T")
Keys = tuple[str | int, ...]  # the way to a value, from the top

_LONGEST_KEY = 80
_KINDS: dict[type, tuple[str, tuple[type, ...]]] = {
    inspect.StrType: ("text", (str,)),
    inspect.BoolType: ("true or false", (bool,)),
    inspect.IntType: ("a whole number", (int,)),
    inspect.FloatType: ("a number", (int, float)),
    inspect.DateType: ("a date, such as 2030-01-31", ()),
    inspect.DateTimeType: ("a date and time, such as 2030-01-31T08:00:00", ()),
    inspect.ListType: ("a list", (list,)),
    inspect.VarTupleType: ("a list", (list,)),
    inspect.DictType: ("a table of keys and values", (dict,)),
    inspect.StructType: ("a table of keys and values", (dict,)),
}
_GIVEN: dict[type, str] = {str: "text", list: "a list", dict: "a table"}


class Misfit(Invalid):
    """`keys` lead to the value at fault. A struct's `__post_init__` gives them from the struct."""

    def __init__(self, message: str, *keys: str | int) -> None:
        super().__init__(message)
        self.keys: Keys = keys


class UnknownKey(Misfit):
    """The last of its `keys` is no field of the table that holds it."""


def convert(given: object, shape: type[T], strict: bool = True) -> T:
    """As `msgspec.convert`, but whatever is wrong is a `Misfit`."""
    try:
        return msgspec.convert(given, shape, strict=strict)
    except (msgspec.ValidationError, Misfit):
        raise _Search(strict).fault(given, shape, ()) from None


class _Search:
    def __init__(self, strict: bool) -> None:
        self._strict = strict

    def fault(self, given: Any, shape: Any, keys: Keys) -> Misfit:
        """The innermost fault of a value that is known not to fit."""
        bare, found = _bare(shape), None
        if isinstance(given, dict) and isinstance(bare, type) and issubclass(bare, msgspec.Struct):
            found = self._in_struct(given, bare, keys)
        elif isinstance(given, dict) and get_origin(bare) is dict:
            found = self._in_dict(given, bare, keys)
        elif isinstance(given, list) and get_origin(bare) in (list, tuple):
            found = self._among(list(enumerate(given)), get_args(bare)[0], keys)
        return found or Misfit(f"{_name(keys)} {self._demand(given, shape)}", *keys)

    def _error(self, given: object, shape: Any) -> Exception | None:
        try:
            msgspec.convert(given, shape, strict=self._strict)
        except (msgspec.ValidationError, Misfit) as error:
            return error
        return None

    def _in_struct(self, given: dict[str, Any], shape: Any, keys: Keys) -> Misfit:
        fields = {field.encode_name: field for field in msgspec.structs.fields(shape)}
        for key, value in given.items():
            if key in fields and self._error(value, fields[key].type):
                return self.fault(value, fields[key].type, (*keys, key))
            if key not in fields and shape.__struct_config__.forbid_unknown_fields:
                shown = shortened(key, _LONGEST_KEY)
                near = difflib.get_close_matches(shown.lower(), fields, n=1)
                hint = f" Did you mean `{near[0]}`?" if near else ""
                return UnknownKey(f"The key `{shown}` is not known.{hint}", *keys, key)
        for key, field in fields.items():
            if field.required and key not in given:
                return Misfit(f"{_name(keys)} lacks `{key}`.", *keys)
        error = self._error(given, shape)  # Each field fits, so `__post_init__` has refused.
        if isinstance(error, Misfit):
            return Misfit(str(error), *keys, *error.keys)
        return Misfit(f"{error}.", *keys)

    def _in_dict(self, given: dict[str, Any], shape: Any, keys: Keys) -> Misfit | None:
        key_shape, value_shape = get_args(shape)
        if bad := self._among([(key, key) for key in given], key_shape, keys):
            shown = shortened(str(bad.keys[-1]), _LONGEST_KEY)
            return Misfit(f"{_name(keys)} cannot have a key named {shown!r}.", *bad.keys)
        return self._among(list(given.items()), value_shape, keys)

    def _among(self, items: list[tuple[Any, Any]], shape: Any, keys: Keys) -> Misfit | None:
        """By halving, since a list may have a million items."""

        def fit(some: list[tuple[Any, Any]]) -> bool:
            return not self._error([value for _, value in some], list[shape])

        if fit(items):
            return None
        while half := len(items) // 2:
            items = items[half:] if fit(items[:half]) else items[:half]
        return self.fault(items[0][1], shape, (*keys, items[0][0]))

    def _demand(self, given: Any, shape: Any) -> str:
        if get_origin(bare := _bare(shape)) is Literal:
            return f"must be {_either([str(choice) for choice in get_args(bare)])}."
        wanted, example = _described(inspect.type_info(shape))
        if type(wanted) not in _KINDS:
            return "is not of a kind that is allowed here."
        kind, types = _KINDS[type(wanted)]
        if isinstance(wanted, inspect.IntType | inspect.FloatType):
            return f"must be {kind}{_bounds(wanted)}."
        if type(given) not in types:
            other = _GIVEN.get(type(given)) or shortened(json.dumps(given, default=str), 40)
            return f"must be {kind}, not {other}.{example}" if types else f"must be {kind}."
        unit = "character" if isinstance(given, str) else "item"
        if (most := getattr(wanted, "max_length", None)) and len(given) > most:
            return f"is too long: it has {counted(len(given), unit)}, and may have {most:,}."
        if not given:
            return f"must not be empty.{example}"
        if (least := getattr(wanted, "min_length", None)) and len(given) < least:
            return f"must have at least {counted(least, unit)}."
        return f"has a character that is not allowed there.{example}"


def _bare(shape: Any) -> Any:
    """The type without its constraints, and without None."""
    if get_origin(shape) is Annotated:
        return _bare(get_args(shape)[0])
    if get_origin(shape) in (Union, UnionType):
        kinds = [kind for kind in get_args(shape) if kind not in (NoneType, msgspec.UnsetType)]
        return _bare(kinds[0]) if len(kinds) == 1 else shape
    return shape


def _described(kind: inspect.Type) -> tuple[inspect.Type, str]:
    """What an optional value is when it is given, and a sentence with the type's example."""
    if isinstance(kind, inspect.UnionType):
        kinds = [each for each in kind.types if not isinstance(each, inspect.NoneType)]
        return _described(kinds[0]) if len(kinds) == 1 else (kind, "")
    if isinstance(kind, inspect.Metadata):
        examples = (kind.extra_json_schema or {}).get("examples")
        inner, example = _described(kind.type)
        return inner, f" For example: `{json.dumps(examples[0])}`." if examples else example
    return kind, ""


def _bounds(number: inspect.IntType | inspect.FloatType) -> str:
    limits = {"at least": number.ge, "over": number.gt, "at most": number.le, "under": number.lt}
    said = " and ".join(f"{word} {limit:,}" for word, limit in limits.items() if limit is not None)
    return f" that is {said}" if said else ""


def _either(words: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _name(keys: Keys) -> str:
    if not keys:
        return "It"
    if isinstance(keys[-1], int):
        return f"Item {keys[-1] + 1} of {_name(keys[:-1]) if keys[1:] else 'it'}"
    parts = (f"[{k}]" if isinstance(k, int) else f".{shortened(k, _LONGEST_KEY)}" for k in keys)
    return f"`{''.join(parts).removeprefix('.')}`"
