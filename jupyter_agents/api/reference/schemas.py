"""Turns types into JSON Schemas that say what is really on the wire.

msgspec describes each plain value and its constraints. Its schemas of structs are those for
decoding, where a default makes a field optional, so structs are put together here.
"""

import inspect
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from .names import NAMED, VARIANTS, EventHeader

Schema = dict[str, Any]


def _bare(shape: Any) -> Any:
    return get_args(shape)[0] if get_origin(shape) is Annotated else shape


def _members(shape: Any) -> list[Any]:
    is_union = get_origin(shape) in (Union, UnionType)
    return [m for m in get_args(shape) if m is not msgspec.UnsetType] if is_union else [shape]


def _name(shape: Any) -> str | None:
    return next((name for name, named in NAMED.items() if _bare(named) == shape), None)


def _sent(shape: Any) -> str | None:
    extras = [meta.extra or {} for meta in get_args(shape) if isinstance(meta, Meta)]
    return next((extra["sent"] for extra in extras if extra.get("sent")), None)


def _described(shape: type) -> Schema:
    return {"description": inspect.cleandoc(shape.__doc__)} if shape.__doc__ else {}


def _or_null(schema: Schema) -> Schema:
    if "type" not in schema:
        return {"oneOf": [schema, {"type": "null"}]}
    values = {"enum": [*schema["enum"], None]} if "enum" in schema else {}
    return {**schema, "type": [schema["type"], "null"], **values}


class Schemas:
    """Describes what clients send, or what they receive. `named` gathers the components."""

    def __init__(self, named: dict[str, Schema], *, incoming: bool) -> None:
        self._named, self._incoming = named, incoming

    def of(self, shape: Any, nullable: bool = True) -> Schema:
        if name := _name(shape):
            return self._component(name, self._spelled_out(NAMED[name], own_name=True))
        return self._spelled_out(shape, nullable)

    def _component(self, name: str, schema: Schema) -> Schema:
        if self._named.setdefault(name, schema) != schema:
            raise TypeError(f"`{name}` differs between requests and replies. Use two structs.")
        return {"$ref": f"#/components/schemas/{name}"}

    def _spelled_out(self, shape: Any, nullable: bool = True, own_name: bool = False) -> Schema:
        origin, arguments = get_origin(shape), get_args(shape)
        if origin is Annotated:
            inner = self._spelled_out(arguments[0]) if own_name else self.of(arguments[0], nullable)
            return inner | self._annotations(shape)
        if origin in (Union, UnionType):
            members = _members(shape)
            schema = self._one_of([member for member in members if member is not NoneType])
            return _or_null(schema) if nullable and NoneType in members else schema
        if origin is Literal:
            return {"type": "string", "enum": list(arguments)}
        if origin in (list, tuple):
            return {"type": "array", "items": self.of(arguments[0])}
        if origin is dict:
            return {"type": "object", "additionalProperties": self.of(arguments[1]) or True}
        if shape is msgspec.Raw:  # Only events are passed on as they were stored.
            kinds = [k for n, v in VARIANTS.items() if n.endswith("Event") for k in _members(v)]
            return {"allOf": [self.of(EventHeader), self._one_of(kinds)]}
        if isinstance(shape, type) and issubclass(shape, Struct):
            return self._struct(shape, shape.__mro__[1:])
        return msgspec.json.schema(shape)

    def _annotations(self, shape: Any) -> Schema:
        """What `Annotated` adds: a description and limits. JSON Schema's patterns end with `$`."""
        plain = msgspec.json.schema(_bare(shape))
        found = {k: v for k, v in msgspec.json.schema(shape).items() if plain.get(k) != v}
        if "pattern" in found:
            found["pattern"] = found["pattern"].replace(r"\Z", "$")
        return found

    def _one_of(self, members: list[Any]) -> Schema:
        if len(members) == 1:
            return self.of(members[0])
        if all(get_origin(member) is Literal for member in members):
            return {"type": "string", "enum": [v for member in members for v in get_args(member)]}
        options: list[Schema] = []
        for member in members:
            name = next((n for n, group in VARIANTS.items() if member in _members(group)), None)
            group = _members(VARIANTS[name]) if name else [member]
            tagged = [self._variant(each) for each in group]
            option = {"oneOf": tagged} if tagged[1:] else tagged[0]
            option = self._component(name, option) if name else option
            options += [option] * (option not in options)
        return {"oneOf": options}

    def _variant(self, shape: type[Struct]) -> Schema:
        """A tag is described only where it tells the members of a union apart."""
        config = shape.__struct_config__
        tag = {config.tag_field: {"const": config.tag}} if config.tag_field else {}
        return self._struct(shape, shape.__mro__, tag)

    def _struct(self, shape: type[Struct], bases: tuple[type, ...], tag: Any = ()) -> Schema:
        base: Any = next(filter(_name, bases), None)
        own = self.fields(shape, without=base.__struct_fields__ if base else ())
        properties = dict(tag) | {name: schema for name, (schema, _) in own.items()}
        required = [*tag, *(name for name, (_, is_required) in own.items() if is_required)]
        schema: Schema = {"type": "object", "required": required, "properties": properties}
        if not required:
            del schema["required"]
        if shape.__struct_config__.forbid_unknown_fields:
            schema["additionalProperties"] = False
        return _described(shape) | ({"allOf": [self.of(base), schema]} if base else schema)

    def fields(
        self, shape: type[Struct], without: tuple[str, ...] = (), nullable: bool = True
    ) -> dict[str, tuple[Schema, bool]]:
        """Each field's schema, and whether the field is required."""
        found, omits = {}, shape.__struct_config__.omit_defaults
        for field in msgspec.structs.fields(shape):
            sent = _sent(field.type)
            if field.name in without or sent == "never":
                continue
            required = field.required or not (self._incoming or omits)
            schema = self.of(field.type, nullable and not (omits and field.default is None))
            found[field.encode_name] = schema, sent == "always" if sent else required
        return found
