"""Models as kernel arguments that cost one pointer.

numba infers the type of a nested `NamedTuple` and unboxes each of its arrays at every call, and
passes all of their fields between kernels by value. `pack` does that work once.
"""

from __future__ import annotations

import zlib
from typing import Any, TypeVar, cast

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)
from numba.np.arrayobj import populate_array

_Value = TypeVar("_Value")


def pack(value: _Value) -> _Value:
    """Return a stand-in for the `NamedTuple` `value`, with the same attributes in Python and numba.

    Fields may be numbers, arrays, None, named tuples, and tuples of named tuples of one type.
    The stand-in has no tuple methods, and a kernel must not return its arrays. Any other `value`,
    including a packed one, is returned unchanged.
    """
    if not isinstance(value, tuple):
        return value
    return cast(_Value, Packed(value) if hasattr(value, "_fields") else tuple(map(pack, value)))


class Packed:
    """Owns a table of 64-bit slots: per field a number, an address, or an address and a shape."""

    def __init__(self, value: Any) -> None:
        self._value = value
        self._arrays: list[Any] = []
        slots: list[int] = []
        fields = []
        for name, item in zip(value._fields, map(pack, value), strict=True):
            setattr(self, name, item)
            field_type, field_slots = self._encode_field(item)
            fields.append((name, field_type, len(slots)))
            slots += field_slots
        self._slots = np.array(slots, np.int64)
        self._address = self._slots.ctypes.data
        self._numba_type_ = _PackedType(type(value).__name__, tuple(fields))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pack a copy anew: copied slots would hold the addresses of the original's arrays."""
        return Packed, (self._value,)

    def _encode_field(self, item: Any) -> tuple[Any, list[int]]:
        if isinstance(item, Packed):
            return item._numba_type_, [item._address]
        if isinstance(item, np.ndarray):
            return self._encode_array(item, from_dtype(item.dtype))
        if isinstance(item, tuple) and item:
            (element_type,) = {element._numba_type_ for element in item}
            addresses = np.array([element._address for element in item], np.intp)
            return self._encode_array(addresses, element_type)
        if isinstance(item, int | np.integer | np.bool_):
            return types.int64, [int(item)]
        if isinstance(item, float | np.floating):
            return types.float64, [int(np.float64(item).view(np.int64))]
        return types.none, []

    def _encode_array(self, array: Any, element_type: Any) -> tuple[Any, list[int]]:
        array = np.ascontiguousarray(array)
        self._arrays.append(array)
        return types.Array(element_type, array.ndim, "C"), [array.ctypes.data, *array.shape]


class _PackedType(types.Type):
    def __init__(self, class_name: str, fields: tuple[tuple[str, Any, int], ...]) -> None:
        self.fields = {name: (field_type, slot) for name, field_type, slot in fields}
        super().__init__(f"Packed{class_name}_{zlib.crc32(str(fields).encode()):08x}")


register_model(_PackedType)(models.OpaqueModel)


@unbox(_PackedType)
def _unbox_address(_: Any, packed: Any, unboxer: Any) -> Any:
    address = unboxer.pyapi.object_getattr_string(packed, "_address")
    pointer = unboxer.pyapi.long_as_voidptr(address)
    unboxer.pyapi.decref(address)
    return NativeValue(pointer)


@infer_getattr
class _FieldTemplate(AttributeTemplate):
    key = _PackedType

    def generic_resolve(self, packed_type: _PackedType, name: str) -> Any:
        return packed_type.fields[name][0] if name in packed_type.fields else None


@lower_getattr_generic(_PackedType)
def _load_field(context: Any, builder: Any, packed_type: Any, pointer: Any, name: str) -> Any:
    field_type, first_slot = packed_type.fields[name]

    def load_slot(offset: int, value_type: Any) -> Any:
        address = builder.gep(pointer, [cgutils.intp_t(8 * (first_slot + offset))])
        return builder.load(builder.bitcast(address, value_type.as_pointer()))

    if field_type == types.none:
        return context.get_dummy_value()
    if not isinstance(field_type, types.Array):
        return load_slot(0, context.get_value_type(field_type))
    element_type = context.get_data_type(field_type.dtype)
    shape = [load_slot(1 + axis, cgutils.intp_t) for axis in range(field_type.ndim)]
    strides = [cgutils.intp_t(context.get_abi_sizeof(element_type))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(field_type)(context, builder)
    populate_array(
        array, load_slot(0, element_type.as_pointer()), shape, strides, strides[-1], None
    )
    return array._getvalue()
