"""Lets compiled code take a large named tuple of arrays as one pointer.

numba unpacks every array in a tuple, and copies all their fields into each call. For a whole
simulation's state that is slow to run, and slower to compile. Compiled code reads
`by_reference(state)` just like `state`, but its arrays have only a length and items, and no
negative index counts from the end.
"""

# numba's extension API is only partly annotated.
# mypy: disable-error-code="attr-defined,no-untyped-call,override"

import hashlib
import operator
from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, imputils, types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, lower_builtin, models, register_model, type_callable, unbox

from slurmcap.cluster.arrays import ints

Value = TypeVar("Value")

WORD = ir.IntType(64)
ADDRESS, LENGTH, WIDTH = range(3)  # an array's words


def by_reference(value: Value) -> Value:
    """A view of a named tuple, to pass to a compiled function."""
    return value if numba.config.DISABLE_JIT else cast(Value, _Table(value))


class _Table:
    """A named tuple laid out in 64-bit words: three for an array, and one for anything else."""

    def __init__(self, value: Any) -> None:
        self.arrays: list[Any] = []  # so that they last as long as their addresses
        self.words = bytearray()
        self._numba_type_ = self._add(value)
        self.address = _address(self.words)

    def _add(self, value: Any) -> Any:
        """Lays the value out, and gives its type in numba."""
        if isinstance(value, tuple):
            return _Tuple(type(value).__name__, tuple(self._add_fields(value)))
        if isinstance(value, np.ndarray):
            array = np.ascontiguousarray(value)
            self.arrays.append(array)
            self.words += ints([array.ctypes.data, len(array), array.shape[-1]]).tobytes()
            return _array_type(array.dtype, array.ndim)
        word = np.int64(_address(value)) if isinstance(value, np.void) else np.array(value)
        self.arrays.append(value)
        self.words += word.tobytes().ljust(8, b"\0")
        return _scalar_type(np.array(value).dtype)

    def _add_fields(self, value: Any) -> Iterator[tuple[str, int, Any]]:
        first = len(self.words)
        for name, field in value._asdict().items():
            yield name, (len(self.words) - first) // 8, self._add(field)


def _address(buffer: Any) -> int:
    return np.frombuffer(buffer, np.uint8).ctypes.data


class _Reference(types.Type):
    """A pointer into a table."""


class _Tuple(_Reference):
    def __init__(self, name: str, fields: tuple[tuple[str, int, Any], ...]) -> None:
        self.fields = {field: (word, kind) for field, word, kind in fields}
        # numba tells types apart by their names, here and in its cache.
        super().__init__(f"{name}_{hashlib.sha256(repr(fields).encode()).hexdigest()[:12]}")


class _Array(_Reference):
    def __init__(self, dtype: Any, ndim: int) -> None:
        self.dtype, self.index = dtype, {1: types.intp, 2: types.UniTuple(types.intp, 2)}[ndim]
        super().__init__(f"Items({dtype}, {ndim})")


_scalar_type = cache(numba.from_dtype)


@cache
def _array_type(dtype: Any, ndim: int) -> _Array:
    return _Array(_scalar_type(dtype), ndim)


class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Reference) -> None:
        super().__init__(manager, kind, WORD.as_pointer())


class _Fields(AttributeTemplate):
    key = _Tuple

    def generic_resolve(self, kind: _Tuple, name: str) -> Any:
        return kind.fields[name][1] if name in kind.fields else None


def _unbox(kind: _Tuple, table: Any, unboxer: Any) -> Any:
    number = unboxer.pyapi.object_getattr_string(table, "address")
    address = unboxer.pyapi.long_as_voidptr(number)
    unboxer.pyapi.decref(number)
    return NativeValue(unboxer.builder.bitcast(address, WORD.as_pointer()))


def _read_word(builder: Any, pointer: Any, word: int, as_type: Any = WORD) -> Any:
    """A table never changes, so LLVM need not read it again after each write to an array."""
    address = cgutils.gep_inbounds(builder, pointer, word)
    value = builder.load(builder.bitcast(address, as_type.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _read_field(context: Any, builder: Any, kind: _Tuple, pointer: Any, name: str) -> Any:
    word, field = kind.fields[name]
    if isinstance(field, _Reference):
        return cgutils.gep_inbounds(builder, pointer, word)
    model = context.data_model_manager[field]
    return model.from_argument(
        builder, _read_word(builder, pointer, word, model.get_argument_type())
    )


def _find_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, (array, place) = signature.args[0], arguments[:2]
    if kind.index != types.intp:
        row, column = cgutils.unpack_tuple(builder, place)
        place = builder.add(builder.mul(row, _read_word(builder, array, WIDTH)), column)
    items = _read_word(builder, array, ADDRESS, context.get_data_type(kind.dtype).as_pointer())
    return builder.gep(items, [place], inbounds=True)


def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = _find_item(context, builder, signature, arguments)
    return context.unpack_value(builder, signature.return_type, address)


def _set_item(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    address = _find_item(context, builder, signature, arguments)
    context.pack_value(builder, signature.args[2], arguments[2], address)


def _length(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _read_word(builder, arguments[0], LENGTH)


def _type_get(array: Any, index: Any) -> Any:
    return array.dtype(array, array.index) if isinstance(array, _Array) else None


def _type_set(array: Any, index: Any, value: Any) -> Any:
    return types.none(array, array.index, array.dtype) if isinstance(array, _Array) else None


def _type_length(array: Any) -> Any:
    return types.intp if isinstance(array, _Array) else None


register_model(_Tuple)(_Pointer)
register_model(_Array)(_Pointer)
unbox(_Tuple)(_unbox)
infer_getattr(_Fields)
imputils.lower_getattr_generic(_Tuple)(_read_field)
type_callable(operator.getitem)(lambda context: _type_get)
lower_builtin(operator.getitem, _Array, types.Any)(_get_item)
type_callable(operator.setitem)(lambda context: _type_set)
lower_builtin(operator.setitem, _Array, types.Any, types.Any)(_set_item)
type_callable(len)(lambda context: _type_length)
lower_builtin(len, _Array)(_length)
