"""SIMD intrinsics for kernels, on vectors of signed bytes.

LLVM splits a vector to the register width of the processor. No function checks bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from workbench.compute.jit import define_intrinsic

LANE_COUNT = 256  # bytes; several registers, so that their instructions overlap
_VECTOR = ir.VectorType(ir.IntType(8), LANE_COUNT)


class _ByteVectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


@register_model(_ByteVectorType)
class _ByteVectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, value_type: Any) -> None:
        super().__init__(manager, value_type, _VECTOR)


_byte_vector = _ByteVectorType()


def _get_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _VECTOR.as_pointer())


def _call_intrinsic(builder: Any, name: str, value_type: Any, values: Any) -> Any:
    function_type = ir.FunctionType(value_type, [value.type for value in values])
    return builder.call(
        builder.module.declare_intrinsic(f"llvm.{name}.v{LANE_COUNT}i8", fnty=function_type), values
    )


@define_intrinsic
def load_vector(_: Any, array: Any, start: Any) -> Any:
    """Load a vector from a contiguous int8 array at the flat index `start`."""
    return _byte_vector(array, types.int64), lambda *arguments: arguments[1].load(
        _get_address(*arguments), align=1
    )


@define_intrinsic
def store_vector(_: Any, array: Any, start: Any, value: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _get_address(context, builder, signature, values), align=1)

    return types.none(array, types.int64, _byte_vector), generate_code


@define_intrinsic
def broadcast_scalar(_: Any, value: Any) -> Any:
    def generate_code(_: Any, builder: Any, __: Any, values: Any) -> Any:
        index = ir.IntType(32)
        first_lane = builder.insert_element(_VECTOR(None), values[0], index(0))
        return builder.shuffle_vector(
            first_lane, first_lane, ir.VectorType(index, LANE_COUNT)(None)
        )

    return _byte_vector(types.int8), generate_code


@define_intrinsic
def add_saturating(_: Any, left: Any, right: Any) -> Any:
    return _byte_vector(left, right), lambda _, builder, __, operands: _call_intrinsic(
        builder, "sadd.sat", _VECTOR, operands
    )


@define_intrinsic
def compute_maximum(_: Any, left: Any, right: Any) -> Any:
    return _byte_vector(left, right), lambda _, builder, __, operands: _call_intrinsic(
        builder, "smax", _VECTOR, operands
    )


@define_intrinsic
def reduce_maximum(_: Any, value: Any) -> Any:
    def generate_code(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return _call_intrinsic(builder, "vector.reduce.smax", _VECTOR.element, values)

    return types.int8(value), generate_code


@define_intrinsic
def select_where_greater(_: Any, left: Any, right: Any, if_greater: Any, otherwise: Any) -> Any:
    def generate_code(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.select(builder.icmp_signed(">", *values[:2]), *values[2:])

    return _byte_vector(left, right, if_greater, otherwise), generate_code
