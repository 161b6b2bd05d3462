"""Lets compiled code pass a large named tuple of arrays as one pointer.

numba copies every field of every array in a tuple into each call, which for a whole
simulation's state is hundreds of words. `by_reference(state)` reads just like `state`.
"""

# numba's extension API is only partly annotated.
# mypy: disable-error-code="no-untyped-call,override"

from typing import Any, TypeVar

from numba.core import cgutils, imputils, types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, models, register_model, type_callable

Value = TypeVar("Value")


def by_reference(value: Value) -> Value:
    """A view of a named tuple for kernels, good until the calling function returns."""
    return value


class _Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target.instance_class.__name__})")

    @property
    def key(self) -> Any:
        return self.target

    def field(self, name: str) -> tuple[int, Any]:
        index = self.target.fields.index(name)
        kind = self.target[index]
        return index, _Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Reference) -> None:
        pointer = manager.lookup(kind.target).get_value_type().as_pointer()
        super().__init__(manager, kind, pointer)


class _Fields(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:
        return kind.field(name)[1] if name in kind.target.fields else None


def _take_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return cgutils.alloca_once_value(builder, arguments[0])


def _read_field(context: Any, builder: Any, kind: _Reference, pointer: Any, name: str) -> Any:
    index, field = kind.field(name)
    address = cgutils.gep_inbounds(builder, pointer, 0, index)
    if isinstance(field, _Reference):
        return address
    return imputils.impl_ret_borrowed(context, builder, field, builder.load(address))


register_model(_Reference)(_Pointer)
infer_getattr(_Fields)
type_callable(by_reference)(lambda context: lambda value: _Reference(value))
lower_builtin(by_reference, types.BaseNamedTuple)(_take_address)
imputils.lower_getattr_generic(_Reference)(_read_field)
