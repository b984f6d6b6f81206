"""Vectors of float32 for Numba, so that a kernel works on several classes with one instruction.

Numba unrolls a loop over a few classes before it tries to vectorize it, and then leaves it scalar.
These functions name LLVM's vector type instead, which every processor maps to what it has. They can
only be called from compiled code. An array is C-contiguous, of shape (rows, lanes).
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic
from numba.extending import models, register_model

# Numba's annotations count the typing context among an intrinsic's arguments.
intrinsic: Callable[[Any], Callable[..., Any]] = numba_intrinsic


class Vector(types.Type):
    """The type of a vector of `lanes` floats."""

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector({lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        native = ir.VectorType(ir.FloatType(), vector.lanes)
        super().__init__(manager, vector, native)  # type: ignore[no-untyped-call]


@intrinsic
def filled(_: Any, value: Any, lanes: Any) -> Any:
    """`value` in every lane of the tuple `lanes`. A tuple's length is known when compiling."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _broadcast(builder, arguments[0], len(lanes))

    return Vector(len(lanes))(types.float32, lanes), build


def _loading(by_row: bool) -> Callable[..., Any]:
    def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = _address(context, builder, array, arguments, len(lanes), by_row)
            loaded = builder.load(address, align=1)
            floats = ir.VectorType(ir.FloatType(), len(lanes))
            return loaded if array.dtype == types.float32 else builder.sitofp(loaded, floats)

        return Vector(len(lanes))(array, types.intp, lanes), build

    return intrinsic(load)


def _storing(by_row: bool) -> Callable[..., Any]:
    def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = _address(context, builder, array, arguments, vector.lanes, by_row)
            builder.store(arguments[2], address, 4)
            return context.get_dummy_value()

        return types.none(array, types.intp, vector), build

    return intrinsic(store)


# load(array, row, lanes) is array[row] in floats, and store(array, row, vector) sets it.
load, store = _loading(by_row=True), _storing(by_row=True)
# Likewise for the lanes from array.flat[index] on.
load_at, store_at = _loading(by_row=False), _storing(by_row=False)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Have array.flat[index] fetched into the cache meanwhile. One past the end is harmless."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(data, [arguments[1]])
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, to_keep, of_data = number(0), number(3), number(1)
        builder.call(function, [builder.bitcast(address, pointer), for_reading, to_keep, of_data])
        return context.get_dummy_value()

    return types.none(array, types.intp), build


@intrinsic
def add_scaled(_: Any, total: Any, factor: Any, vector: Any) -> Any:
    """total + factor · vector, for a number `factor`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, factor, vector = arguments
        return builder.fadd(
            total, builder.fmul(_broadcast(builder, factor, vector.type.count), vector)
        )

    return total(total, types.float32, vector), build


@intrinsic
def multiply(_: Any, first: Any, second: Any) -> Any:
    """first · second, lane by lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fmul(*arguments)

    return first(first, second), build


@intrinsic
def divide(_: Any, first: Any, second: Any) -> Any:
    """first / second, lane by lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fdiv(*arguments)

    return first(first, second), build


def _broadcast(builder: Any, value: Any, lanes: int) -> Any:
    blank = ir.Constant(ir.VectorType(ir.FloatType(), lanes), None)
    first = builder.insert_element(blank, value, ir.IntType(32)(0))
    everywhere = ir.Constant(ir.VectorType(ir.IntType(32), lanes), None)
    return builder.shuffle_vector(first, first, everywhere)


def _address(
    context: Any, builder: Any, array: Any, arguments: Any, lanes: int, by_row: bool
) -> Any:
    """Of the row, or else the element, arguments[1] of arguments[0], as a pointer to a vector."""
    data, index = context.make_array(array)(context, builder, arguments[0]).data, arguments[1]
    start = builder.gep(data, [builder.mul(index, index.type(lanes if by_row else 1))])
    return builder.bitcast(
        start, ir.VectorType(context.get_data_type(array.dtype), lanes).as_pointer()
    )
