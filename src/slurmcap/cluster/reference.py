"""Lets compiled code pass a large named tuple of arrays as one pointer.

numba copies every field of every array in a tuple into each call, which for a whole
simulation's state is hundreds of words. `by_reference(state)` reads just like `state`, but its
arrays have only a length and items, and no negative index counts from the end.
"""

# numba's extension API is only partly annotated.
# mypy: disable-error-code="no-untyped-call,override"

import operator
from typing import Any, TypeVar

from llvmlite import ir
from numba.core import cgutils, imputils, types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, models, register_model, type_callable

Value = TypeVar("Value")


def by_reference(value: Value) -> Value:
    """A view of a named tuple for kernels, good until the calling function returns."""
    return value


class _Reference(types.Type):
    """To a named tuple, or to a contiguous array in one."""

    def __init__(self, target: Any) -> None:
        self.target = target
        is_tuple = isinstance(target, types.BaseNamedTuple)
        super().__init__(f"Reference({target.instance_class.__name__ if is_tuple else target})")

    @property
    def key(self) -> Any:
        return self.target

    def field(self, name: str) -> tuple[int, Any]:
        index = self.target.fields.index(name)
        kind = self.target[index]
        is_large = isinstance(kind, types.BaseNamedTuple) or getattr(kind, "layout", "") == "C"
        return index, _Reference(kind) if is_large else kind


class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Reference) -> None:
        pointer = manager.lookup(kind.target).get_value_type().as_pointer()
        super().__init__(manager, kind, pointer)


class _Fields(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:
        return kind.field(name)[1] if name in kind.target.fields else None


def _take_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer = cgutils.alloca_once_value(builder, arguments[0])
    # An instruction that does nothing, so that no `_load_constant` is moved before the copy.
    return builder.asm(ir.FunctionType(pointer.type, [pointer.type]), "", "=r,0", [pointer], True)


def _load_constant(builder: Any, address: Any) -> Any:
    """A tuple never changes, so LLVM need not read it again after each write to an array."""
    value = builder.load(address)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _read_field(context: Any, builder: Any, kind: _Reference, pointer: Any, name: str) -> Any:
    index, field = kind.field(name)
    address = cgutils.gep_inbounds(builder, pointer, 0, index)
    if isinstance(field, _Reference):
        return address
    return imputils.impl_ret_borrowed(context, builder, field, _load_constant(builder, address))


def _read_header(context: Any, builder: Any, kind: Any, array: Any, name: str, *axis: int) -> Any:
    index = context.data_model_manager[kind.target].get_field_position(name)
    return _load_constant(builder, cgutils.gep_inbounds(builder, array, 0, index, *axis))


def _find_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, (array, place) = signature.args[0], arguments[:2]
    if kind.target.ndim == 2:
        row, column = cgutils.unpack_tuple(builder, place)
        width = _read_header(context, builder, kind, array, "shape", 1)
        place = builder.add(builder.mul(row, width), column)
    return builder.gep(_read_header(context, builder, kind, array, "data"), [place], inbounds=True)


def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = _find_item(context, builder, signature, arguments)
    return context.unpack_value(builder, signature.return_type, address)


def _set_item(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    address = _find_item(context, builder, signature, arguments)
    context.pack_value(builder, signature.args[2], arguments[2], address)


def _length(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _read_header(context, builder, signature.args[0], arguments[0], "shape", 0)


def _index_of(array: _Reference) -> Any:
    return {1: types.intp, 2: types.UniTuple(types.intp, 2)}[array.target.ndim]


def _type_get(array: Any, index: Any) -> Any:
    return array.target.dtype(array, _index_of(array)) if isinstance(array, _Reference) else None


def _type_set(array: Any, index: Any, value: Any) -> Any:
    if not isinstance(array, _Reference):
        return None
    return types.none(array, _index_of(array), array.target.dtype)


def _type_length(array: Any) -> Any:
    return types.intp if isinstance(array, _Reference) else None


register_model(_Reference)(_Pointer)
infer_getattr(_Fields)
imputils.lower_getattr_generic(_Reference)(_read_field)
type_callable(by_reference)(lambda context: lambda value: _Reference(value))
lower_builtin(by_reference, types.BaseNamedTuple)(_take_address)
type_callable(operator.getitem)(lambda context: _type_get)
lower_builtin(operator.getitem, _Reference, types.Any)(_get_item)
type_callable(operator.setitem)(lambda context: _type_set)
lower_builtin(operator.setitem, _Reference, types.Any, types.Any)(_set_item)
type_callable(len)(lambda context: _type_length)
lower_builtin(len, _Reference)(_length)
