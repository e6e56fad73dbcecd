"""Portable SIMD vectors for kernels, as LLVM vector IR.

A vector has a dtype and a constant lane count. The operators `+ - * / & >> < > ==` work lane by
lane, and convert a scalar operand to the vector's dtype. Memory functions take a flat element
index into a C-contiguous array of any shape, and do not check it unless their docstring says so.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, Signature, infer_global
from numba.extending import lower_builtin, models, register_model

LANES = 8
"""The lane count that fills one AVX2 register, or two NEON registers, with float32."""
CACHE_LINE_BYTES = 64
SimdVector = Any
"""The annotation for a vector, which exists only inside kernels."""

_INT32 = ir.IntType(32)
_FLOAT_FLAGS = ("contract", "nsz")


class _VectorType(types.Type):
    def __init__(self, dtype: Any, lane_count: int) -> None:
        self.dtype = dtype
        self.lane_count = lane_count
        super().__init__(f"{dtype}x{lane_count}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        element = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(element, vector_type.lane_count))


class _Emitter:
    """Emits the instructions of one call, whose numba types are in `signature`."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context = context
        self.builder = builder
        self.types = signature.args
        self.values = values
        self.result_type = signature.return_type
        self.llvm_result_type = context.get_value_type(signature.return_type)

    def cast(self, position: int, dtype: Any = types.intp) -> Any:
        return self.context.cast(self.builder, self.values[position], self.types[position], dtype)

    def shuffle(self, vector: Any, lanes: Any) -> Any:
        mask = ir.Constant(ir.VectorType(_INT32, len(lanes)), list(lanes))
        return self.builder.shuffle_vector(vector, vector, mask)

    def add(self, first: Any, second: Any) -> Any:
        is_integer = isinstance(first.type.element, ir.IntType)
        return (self.builder.add if is_integer else self.builder.fadd)(first, second)

    def get_vector(self, position: int, vector_type: _VectorType) -> Any:
        """Return the argument at `position`, broadcast to `vector_type` if it is a scalar."""
        if isinstance(self.types[position], _VectorType):
            return self.values[position]
        scalar = self.cast(position, vector_type.dtype)
        vector = self.builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, _INT32(0))
        return self.shuffle(vector, [0] * vector_type.lane_count)

    def get_array(self) -> Any:
        return self.context.make_array(self.types[0])(self.context, self.builder, self.values[0])

    def get_pointer(self, value_type: Any) -> Any:
        """Return the address of element `values[1]` in the array `values[0]`."""
        element = self.builder.gep(self.get_array().data, [self.cast(1)])
        return self.builder.bitcast(element, value_type.as_pointer())

    def branch_on_bounds(self, lane_count: int) -> tuple[Any, Any]:
        """Return an `if_else` on whether `lane_count` elements remain, and the remaining count."""
        remaining_count = self.builder.sub(self.get_array().nitems, self.cast(1))
        is_inside = self.builder.icmp_signed(">=", remaining_count, cgutils.intp_t(lane_count))
        return self.builder.if_else(is_inside, likely=True), remaining_count


def _define(infer_type: Callable[..., Any]) -> Callable[..., Any]:
    """Make an emitter a kernel function, whose result type is `infer_type(*argument_types)`."""

    def register(emit: Callable[[_Emitter], Any], key: Any = None) -> Any:
        key = key or emit

        class Template(AbstractTemplate):
            prefer_literal = key is emit

            def generic(self, arguments: Any, _: Any) -> Any:
                result_type = infer_type(*arguments)
                return None if result_type is None else Signature(result_type, arguments, None)

        Template.key = key
        infer_global(key, types.Function(Template))
        if key is emit:
            patterns: list[tuple[Any, ...]] = [(types.VarArg(types.Any),)]
        else:
            patterns = [(_VectorType, _VectorType), (_VectorType, types.Number)]
            patterns.append((types.Number, _VectorType))
        for pattern in patterns:
            lower_builtin(key, *pattern)(lambda *call: emit(_Emitter(*call)))
        return key

    return register


def _is_contiguous(array: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C"


def _infer_load(array: Any, _: Any, lane_count: Any) -> Any:
    if _is_contiguous(array) and isinstance(lane_count, types.IntegerLiteral):
        return _VectorType(array.dtype, lane_count.literal_value)
    return None


def _infer_store(array: Any, _: Any, vector: Any) -> Any:
    return types.void if _is_contiguous(array) and array.dtype == vector.dtype else None


def _infer_binary(*operands: Any) -> Any:
    vector_types = {operand for operand in operands if isinstance(operand, _VectorType)}
    return vector_types.pop() if len(vector_types) == 1 else None


@_define(lambda array, _: array.dtype if _is_contiguous(array) else None)
def load_scalar(call: _Emitter) -> Any:
    """`load_scalar(array, index)`: return one element."""
    return call.builder.load(call.get_pointer(call.llvm_result_type))


@_define(lambda array, *_: types.void if _is_contiguous(array) else None)
def store_scalar(call: _Emitter) -> Any:
    """`store_scalar(array, index, value)`: write one element."""
    value = call.cast(2, call.types[0].dtype)
    call.builder.store(value, call.get_pointer(value.type))
    return call.context.get_dummy_value()


@_define(lambda array, _: types.void if _is_contiguous(array) else None)
def fill(call: _Emitter) -> Any:
    """`fill(array, value)`: set every element, with less code than a slice assignment compiles."""
    array, value = call.get_array(), call.cast(1, call.types[0].dtype)
    with cgutils.for_range(call.builder, array.nitems) as loop:
        call.builder.store(value, call.builder.gep(array.data, [loop.index]))
    return call.context.get_dummy_value()


@_define(lambda array, _: types.void if _is_contiguous(array) else None)
def prefetch(call: _Emitter) -> Any:
    """`prefetch(array, index)`: start loading an element into the cache. No `index` can fault."""
    builder, pointer = call.builder, call.get_pointer(cgutils.int8_t)
    function_type = ir.FunctionType(ir.VoidType(), [pointer.type, _INT32, _INT32, _INT32])
    function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0i8")
    builder.call(function, [pointer, _INT32(0), _INT32(3), _INT32(1)])  # Read, keep, data cache.
    return call.context.get_dummy_value()


@_define(_infer_load)
def load(call: _Emitter) -> Any:
    """`load(array, index, lane_count)`: return consecutive elements."""
    return call.builder.load(call.get_pointer(call.llvm_result_type), align=1)


@_define(_infer_store)
def store(call: _Emitter) -> Any:
    """`store(array, index, vector)`: write consecutive elements."""
    call.builder.store(call.values[2], call.get_pointer(call.values[2].type), align=1)
    return call.context.get_dummy_value()


@_define(_infer_load)
def load_clipped(call: _Emitter) -> Any:
    """As `load` for an `index` up to the array's size. Lanes past the array's end are zero."""
    builder, vector_type = call.builder, call.llvm_result_type
    pointer = call.get_pointer(vector_type)
    result, buffer = (cgutils.alloca_once(builder, vector_type) for _ in range(2))
    branches, remaining_count = call.branch_on_bounds(vector_type.count)
    with branches as (inside, outside):
        with inside:
            builder.store(builder.load(pointer, align=1), result)
        with outside:
            builder.store(vector_type(None), buffer)
            cgutils.raw_memcpy(builder, buffer, pointer, remaining_count, call.get_array().itemsize)
            builder.store(builder.load(buffer), result)
    return builder.load(result)


@_define(_infer_store)
def store_clipped(call: _Emitter) -> Any:
    """As `store` for an `index` up to the array's size. Lanes past the array's end are dropped."""
    builder, vector = call.builder, call.values[2]
    pointer, buffer = call.get_pointer(vector.type), cgutils.alloca_once(builder, vector.type)
    branches, remaining_count = call.branch_on_bounds(vector.type.count)
    with branches as (inside, outside):
        with inside:
            builder.store(vector, pointer, align=1)
        with outside:
            builder.store(vector, buffer)
            cgutils.raw_memcpy(builder, pointer, buffer, remaining_count, call.get_array().itemsize)
    return call.context.get_dummy_value()


@_define(
    lambda array, _, offsets, dtype: (
        _VectorType(dtype.dtype, offsets.lane_count) if _is_contiguous(array) else None
    )
)
def gather(call: _Emitter) -> Any:
    """`gather(array, index, offsets, dtype)`: read a `dtype` at each element `index + offsets`.

    `offsets` is a vector of non-negative int32. `dtype` may be wider than the array's.
    """
    builder, result = call.builder, call.llvm_result_type(None)
    start = builder.gep(call.get_array().data, [call.cast(1)])
    for lane in map(_INT32, range(result.type.count)):
        offset = builder.zext(builder.extract_element(call.values[2], lane), cgutils.intp_t)
        pointer = builder.bitcast(builder.gep(start, [offset]), result.type.element.as_pointer())
        result = builder.insert_element(result, builder.load(pointer, align=1), lane)
    return result


@_define(
    lambda value, lane_count: (
        _VectorType(value, lane_count.literal_value)
        if isinstance(lane_count, types.IntegerLiteral)
        else None
    )
)
def broadcast(call: _Emitter) -> Any:
    """`broadcast(value, lane_count)`: return a vector with the type of the scalar `value`."""
    return call.get_vector(0, call.result_type)


@_define(_infer_load)
def broadcast_pair(call: _Emitter) -> Any:
    """`broadcast_pair(array, index, lane_count)`: repeat two consecutive integer elements."""
    vector_type = call.llvm_result_type
    pair_type = ir.IntType(2 * vector_type.element.width)
    pair = call.builder.load(call.get_pointer(pair_type), align=1)
    vector = call.builder.insert_element(ir.VectorType(pair_type, 1)(None), pair, _INT32(0))
    return call.builder.bitcast(call.shuffle(vector, [0] * (vector_type.count // 2)), vector_type)


@_define(lambda: _VectorType(types.int32, LANES))
def get_lane_indices(call: _Emitter) -> Any:
    """`get_lane_indices()`: return the int32 vector from 0 to `LANES` - 1."""
    return call.llvm_result_type(list(range(LANES)))


@_define(lambda vector, dtype: _VectorType(dtype.dtype, vector.lane_count))
def convert(call: _Emitter) -> Any:
    """`convert(vector, dtype)`: convert between float32 and integers, truncating like C."""
    builder, vector = call.builder, call.values[0]
    source, target = call.types[0].dtype, call.result_type.dtype
    if source == target:
        return vector
    int32_type = ir.VectorType(_INT32, vector.type.count)
    if source == types.float32:
        vector = builder.fptosi(vector, int32_type)
    elif source.bitwidth < 32:
        vector = (builder.sext if source.signed else builder.zext)(vector, int32_type)
    if target == types.float32:
        return builder.sitofp(vector, call.llvm_result_type)
    return builder.trunc(vector, call.llvm_result_type) if target.bitwidth < 32 else vector


@_define(lambda vector: _VectorType(vector.dtype, vector.lane_count // 2))
def add_pairs(call: _Emitter) -> Any:
    """`add_pairs(vector)`: return the sums of adjacent lanes, in half as many lanes."""
    vector = call.values[0]
    halves = (call.shuffle(vector, range(start, vector.type.count, 2)) for start in (0, 1))
    return call.add(*halves)


@_define(lambda vector: vector.dtype)
def sum_lanes(call: _Emitter) -> Any:
    """`sum_lanes(vector)`: return the sum of a power-of-two number of lanes."""
    builder, vector = call.builder, call.values[0]
    while (half := vector.type.count // 2) > 0:
        vector = call.add(
            *(call.shuffle(vector, range(start, start + half)) for start in (0, half))
        )
    return builder.extract_element(vector, _INT32(0))


@_define(lambda vector: vector)
def sqrt(call: _Emitter) -> Any:
    """`sqrt(vector)`: return the square root of each float32 lane."""
    vector_type = call.llvm_result_type
    function = cgutils.get_or_insert_function(
        call.builder.module,
        ir.FunctionType(vector_type, [vector_type]),
        f"llvm.sqrt.v{vector_type.count}f32",
    )
    return call.builder.call(function, call.values)


def _compare(call: _Emitter, symbol: str) -> tuple[Any, Any, Any]:
    """Return the mask of `symbol` on the first two arguments, and those arguments as vectors."""
    builder, vector_type = call.builder, _infer_binary(*call.types)
    first, second = (call.get_vector(position, vector_type) for position in range(2))
    if vector_type.dtype == types.float32:
        return builder.fcmp_ordered(symbol, first, second), first, second
    compare = builder.icmp_signed if vector_type.dtype.signed else builder.icmp_unsigned
    return compare(symbol, first, second), first, second


@_define(_infer_binary)
def minimum(call: _Emitter) -> Any:
    """`minimum(first, second)`: return the smaller of each lane; `second` if either is NaN."""
    return call.builder.select(*_compare(call, "<"))


@_define(_infer_binary)
def maximum(call: _Emitter) -> Any:
    """`maximum(first, second)`: return the larger of each lane; `second` if either is NaN."""
    return call.builder.select(*_compare(call, ">"))


@_define(lambda _, *operands: _infer_binary(*operands))
def select(call: _Emitter) -> Any:
    """`select(mask, first, second)`: return `first` where a comparison's `mask` is true."""
    operands = (call.get_vector(position, call.result_type) for position in (1, 2))
    return call.builder.select(call.values[0], *operands)


def _define_arithmetic(name: str, float_instruction: str, integer_instruction: str) -> None:
    def emit(call: _Emitter) -> Any:
        operands = [call.get_vector(position, call.result_type) for position in range(2)]
        if call.result_type.dtype == types.float32:
            return getattr(call.builder, float_instruction)(*operands, flags=_FLOAT_FLAGS)
        return getattr(call.builder, integer_instruction)(*operands)

    for key in (getattr(operator, name), getattr(operator, "i" + name.rstrip("_"))):
        _define(_infer_binary)(emit, key)


def _define_comparison(key: Any, symbol: str) -> None:
    def infer_mask(*operands: Any) -> Any:
        vector_type = _infer_binary(*operands)
        return vector_type and _VectorType(types.boolean, vector_type.lane_count)

    _define(infer_mask)(lambda call: _compare(call, symbol)[0], key)


_define_arithmetic("add", "fadd", "add")
_define_arithmetic("sub", "fsub", "sub")
_define_arithmetic("mul", "fmul", "mul")
_define_arithmetic("truediv", "fdiv", "sdiv")
_define_arithmetic("and_", "and_", "and_")
_define_arithmetic("rshift", "lshr", "lshr")
_define_comparison(operator.lt, "<")
_define_comparison(operator.gt, ">")
_define_comparison(operator.eq, "==")
