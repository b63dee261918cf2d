"""Pickles values, to tell whether they have changed and to send them back to the kernel.

Both go through the same reductions, so a digest covers just what would come back.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib
import io
import mmap
import pickle
import sys
import threading
import types
import typing
import zlib
from typing import Any, NamedTuple

from . import rebuilding
from .hooks import shell

cloudpickle: Any = importlib.import_module(".cloudpickle", __package__)

if typing.TYPE_CHECKING:
    Sums = dict[int, tuple[object, int]]  # arrays and their checksums, by the arrays' ids

_ATOMS = {str, bytes, int, float, complex, tuple, frozenset, types.CodeType, pickle.PickleBuffer}
_LOCKS = {type(threading.Lock()): False, type(threading.RLock()): True}
_CACHED = type(functools.lru_cache(len))
_OF_FUNCTION = ("name", "qualname", "module", "doc", "defaults", "kwdefaults", "dict")
_CLASS_CACHES = ("__dict__", "__weakref__", "__slotnames__", "_abc_impl")
_OF_THE_KERNEL = ("ipykernel", "ipywidgets", "comm", "zmq")
_ON_DEVICES = ("torch", "cupy", "jax", "jaxlib", "tensorflow")


class Examined(NamedTuple):
    digest: str
    limit: str | None  # why the value could not come back
    parts: list[Any]  # what it may share with other values, in an order that the digest fixes


class _Unkeepable(Exception):
    pass


def examine(value: object, sums: Sums | None, with_parts: bool = True) -> Examined:
    """Without `sums`, arrays are not read, and only the parts are of use."""
    examiner = _Examiner(sums)
    try:
        examiner.dump(value)
    except Exception as error:
        return Examined(str(id(value)), f"It cannot be copied: {type(error).__name__}.", [])
    memo = examiner.memo.copy() if with_parts else {}
    met = sorted(pair for pair in memo.values() if type(pair[1]) not in _ATOMS)
    dtype = getattr(sys.modules.get("numpy"), "dtype", ())
    parts = [part for _, part in met if not (is_imported(part) or issubclass(type(part), dtype))]
    return Examined(examiner.hash.hexdigest(), examiner.limit, parts)


def dump(file: Any, names: list[str], holders: list[str]) -> None:
    """Whatever is also part of one of the `holders` is sent as its number among their parts."""
    space = shell().user_ns
    parts = [part for holder in holders for part in examine(space[holder], None).parts]
    numbers = {id(part): number for number, part in enumerate(parts)}

    class Linking(_Pickler):
        def persistent_id(self, value: object) -> int | None:
            return numbers.get(id(value))

    pickle.dump(sys.path, file)
    (Linking if parts else _Pickler)(file).dump({name: space[name] for name in names})


def load(file: Any, parts: list[Any], restarted: bool) -> dict[str, Any]:
    class Linking(pickle.Unpickler):
        def persistent_load(self, number: int) -> Any:
            return parts[number]

    path = pickle.load(file)
    if restarted:  # The notebook may have added the folders of its own modules.
        sys.path += [folder for folder in path if folder not in sys.path]
    return dict(Linking(file).load())


def is_changeable(value: object) -> bool:
    """Whether it could be changed in place."""
    return not (value is None or type(value) in (bool, *_ATOMS) or _is(value, "numpy", "generic"))


def is_imported(value: Any) -> bool:
    kind = type(value)
    if issubclass(kind, (type, types.FunctionType)):
        return bool(value.__module__ != "__main__" and "<" not in value.__qualname__)
    if kind is types.BuiltinFunctionType:
        return value.__self__ is None or isinstance(value.__self__, types.ModuleType)
    return issubclass(kind, types.ModuleType)


def _is(value: object, package: str, *classes: str) -> bool:
    module = sys.modules.get(package)
    return bool(module) and any(issubclass(type(value), getattr(module, c, ())) for c in classes)


def _of_notebook(value: Any) -> bool:
    if type(value) is types.FunctionType:
        return value.__globals__ is shell().user_global_ns
    return issubclass(type(value), type) and value.__module__ == "__main__"


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: Any, take_buffer: Any = None, table: object = None) -> None:
        super().__init__(file, protocol=5, buffer_callback=take_buffer)
        self._table = table  # the pandas object that this pickler is for, if any
        self._outer: list[Any] = []
        self._ordinary: set[type] = set()  # A list may hold millions of their objects.

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind in self._ordinary:
            return _reduced(value)
        if _of_notebook(value):
            if self._table is not None:
                self._outer.append(value)
                return rebuilding.from_outer, (len(self._outer) - 1,)
            if kind is types.FunctionType:
                return _function(value)
        if kind is types.FunctionType or issubclass(kind, type):
            return super().reducer_override(value)
        _refuse_unkeepable(value)
        if kind is types.CellType:
            return _cell(value)
        if kind in _LOCKS:
            return rebuilding.lock, (_LOCKS[kind],)
        if issubclass(kind, types.ModuleType) and sys.modules.get(value.__name__) is value:
            return self._module(vars(value)["__name__"])
        if kind.__name__ == "ndarray" and _is(value, "numpy", "ndarray") and _is_plain(value):
            return self._array(value)
        if self._table is None and _is(value, "pandas", "DataFrame", "Series", "Index"):
            return self._sealed(value)
        if kind in self.dispatch_table:
            return NotImplemented
        if not (hasattr(kind, "device") or _is(value, "numpy", "ndarray")):
            self._ordinary.add(kind)
        return _reduced(value)

    def _module(self, name: str) -> Any:
        inner = [each for each in sys.modules if each.startswith(f"{name}.") and "._" not in each]
        return rebuilding.module, (name, inner)

    def _array(self, value: Any) -> Any:
        """A view comes back as a view, so that writing through it still reaches its array."""
        base, offset = _base(value), 0
        if base is not value and self._table is None and _is_plain(base) and _is_dense(base):
            memory = base
            offset = value.ctypes.data - base.ctypes.data
        else:
            value = value if _is_dense(value) else value.copy()
            memory = self._memory(value)
        layout = value.dtype, value.shape, value.strides, offset, value.flags.writeable
        return rebuilding.array, (memory, *layout)

    def _memory(self, array: Any) -> Any:
        return pickle.PickleBuffer(array.ravel("K").view("u1"))

    def _sealed(self, table: Any) -> Any:
        """Pandas copies a shared array before writing to it, and a pickle loses its record of who
        shares. So each table gets a pickle, and with it arrays, of its own."""
        file = io.BytesIO()
        buffers: list[Any] = []
        inner = _Pickler(file, buffers.append, table)
        inner.dump(table)
        return rebuilding.table, (file.getvalue(), buffers, inner._outer)


class _Examiner(_Pickler):
    """Its pickles are only hashed. What cannot be pickled stands there as its address."""

    def __init__(self, sums: Sums | None, table: object = None) -> None:
        self.hash, self._sums = hashlib.sha256(), sums
        self.limit: str | None = None
        super().__init__(types.SimpleNamespace(write=self.hash.update), self._take_buffer, table)

    def reducer_override(self, value: Any) -> Any:
        # Cloudpickle gives a random id to each type variable, and each class that it copies.
        if type(value) is typing.TypeVar:
            return repr, (value.__name__,)
        if type(value).__name__ == "CallbackRegistry":  # Matplotlib's changes as it is pickled.
            return repr, ()
        if issubclass(type(value), type):
            if not _of_notebook(value):
                return repr, (value.__module__, value.__qualname__)
            members = {k: v for k, v in vars(value).items() if k not in _CLASS_CACHES}
            return repr, (value.__qualname__, value.__bases__), members
        try:
            return _function(value) if _of_notebook(value) else super().reducer_override(value)
        except _Unkeepable as error:
            self.limit = self.limit or str(error)
            return repr, (id(value), _progress(value))

    def _take_buffer(self, buffer: pickle.PickleBuffer) -> None:
        if self._sums is not None:
            self.hash.update(b"%d" % zlib.crc32(buffer.raw()))

    def _module(self, name: str) -> Any:
        return repr, (name,)

    def _memory(self, array: Any) -> Any:
        if self._sums is None:
            return 0
        if self._table is not None:
            return zlib.crc32(super()._memory(array))
        if id(array) not in self._sums:
            self._sums[id(array)] = array, zlib.crc32(super()._memory(array))
        return self._sums[id(array)][1]

    def _sealed(self, table: Any) -> Any:
        if self._sums is None:
            return repr, ()
        inner = _Examiner(self._sums, table)
        inner.dump(table)
        self.limit = self.limit or inner.limit
        return repr, (inner.hash.digest(),)


def _function(value: Any) -> Any:
    attributes = {f"__{name}__": getattr(value, f"__{name}__") for name in _OF_FUNCTION}
    with contextlib.suppress(NameError):  # Python 3.14 works them out only now.
        attributes["__annotations__"] = value.__annotations__
    made = value.__code__, value.__closure__
    return rebuilding.function, made, attributes, None, None, rebuilding.fill


def _cell(value: Any) -> Any:
    """A closure's variable is filled afterwards, since it may hold its own function."""
    try:
        contents = {"cell_contents": value.cell_contents}
    except ValueError:
        contents = {}
    return rebuilding.cell, (), contents, None, None, rebuilding.fill


def _reduced(value: Any) -> Any:
    kind = type(value)
    try:
        reduction = value.__reduce_ex__(5)
    except Exception:
        raise _Unkeepable(f"A `{kind.__name__}` cannot be copied.") from None
    if isinstance(reduction, str) and getattr(value, "__module__", None) == "__main__":
        # This is only the value's name, under which the kernel now has something else.
        if kind is _CACHED and hasattr(value, "cache_parameters"):
            return rebuilding.cached, (value.__wrapped__, value.cache_parameters())
        raise _Unkeepable(f"A `{kind.__name__}` cannot be copied.")
    return reduction


def _refuse_unkeepable(value: Any) -> None:
    """These would pickle, but as something else than they were."""
    kind = type(value)
    package = str(kind.__module__).partition(".")[0]
    if issubclass(kind, io.IOBase) and not issubclass(kind, (io.StringIO, io.BytesIO)):
        raise _Unkeepable("An open file cannot be copied.")
    if package in _OF_THE_KERNEL:
        raise _Unkeepable(f"A `{kind.__name__}` is tied to the running kernel.")
    if package in _ON_DEVICES and hasattr(kind, "device"):
        if "cpu" not in str(value.device).lower():
            raise _Unkeepable("GPU memory cannot be copied.")
    elif _is(value, "numpy", "ndarray"):
        memory = _base(value).base
        value = memory.obj if isinstance(memory, memoryview) else memory
    if type(value) is mmap.mmap:
        raise _Unkeepable("A memory map cannot be copied.")


def _progress(value: Any) -> str:
    """The little that can be told of the state of what cannot be pickled."""
    with contextlib.suppress(Exception):
        if isinstance(value, types.GeneratorType) and (frame := value.gi_frame):
            counters = [each for each in frame.f_locals.values() if type(each) in (int, float, str)]
            return repr((frame.f_lasti, counters))
        if isinstance(value, (io.IOBase, mmap.mmap)):
            return str(value.closed)
    return ""


def _base(array: Any) -> Any:
    while _is(array.base, "numpy", "ndarray"):
        array = array.base
    return array


def _is_plain(array: Any) -> bool:
    return bool(type(array).__module__ == "numpy" and array.nbytes and not array.dtype.hasobject)


def _is_dense(array: Any) -> bool:
    return bool(array.flags.c_contiguous or array.flags.f_contiguous)
