"""Explicit SIMD for Numba: a vector of float32 lanes, and a small matrix product held in registers.

Everything is portable LLVM but the bfloat16 dot product, which is used only where `BFLOAT16` is true.
NumPy has no bfloat16, so a uint16 array stands for one.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_jitable, register_model

# Those that Numba compiles for: with `NUMBA_CPU_NAME=generic`, none.
_FEATURES = (get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES).split(",")
BFLOAT16 = "+avx512bf16" in _FEATURES
# `matmul` keeps ROWS x VECTORS sums in registers: 16 of AVX-512's 32, or 12 of AVX2's 16.
LANES, ROWS = (16, 8) if "+avx512f" in _FEATURES else (8, 6)
VECTORS = 2

Vector = Any  # Exists only in compiled code.
Vectors = tuple[Vector, ...]


class _BFloat(ir.Type):
    def _to_string(self) -> str:
        return "bfloat"


_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_HALVES = ir.VectorType(_BFloat(), LANES)
_PAIRS = ir.VectorType(_BFloat(), 2 * LANES)


class _Vector(types.Type):
    """LANES float32 numbers in one register."""


vector = _Vector("vector")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _broadcast(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: list[Any], kind: Any) -> Any:
    structure = context.make_array(array_type)(context, builder, array)
    return builder.bitcast(cgutils.get_item_pointer(context, builder, array_type, structure, index), kind.as_pointer())


def _read(context: Any, builder: Any, array_type: Any, array: Any, index: list[Any]) -> Any:
    kind = _FLOATS if array_type.dtype == types.float32 else _HALVES
    value = builder.load(_address(context, builder, array_type, array, index, kind), align=1, typ=kind)
    return value if kind is _FLOATS else builder.fpext(value, _FLOATS)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Read the LANES elements that start at `array[index]`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _read(context, builder, array, arguments[0], cgutils.unpack_tuple(builder, arguments[1]))

    return vector(array, types.UniTuple(types.intp, array.ndim)), generate


@intrinsic
def load_each(_: Any, array: Any, index: Any, offsets: Any) -> Any:
    """Read a tuple of vectors, one at each of the `offsets` from `array[index]` along the last axis."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        *row, first = cgutils.unpack_tuple(builder, arguments[1])
        columns = [builder.add(first, offset) for offset in cgutils.unpack_tuple(builder, arguments[2])]
        values = [_read(context, builder, array, arguments[0], [*row, column]) for column in columns]
        return context.make_tuple(builder, signature.return_type, values)

    return types.UniTuple(vector, len(offsets))(array, types.UniTuple(types.intp, array.ndim), offsets), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start bringing `array[index]` into the cache. An index out of bounds does no harm."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        index, flag = cgutils.unpack_tuple(builder, arguments[1]), ir.IntType(32)
        address = _address(context, builder, array, arguments[0], index, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(2), flag(1)])  # For reading, into L2, as data.

    return types.void(array, types.UniTuple(types.intp, array.ndim)), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write `value` to the LANES elements that start at `array[index]`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        lanes = arguments[2] if array.dtype == types.float32 else builder.fptrunc(arguments[2], _HALVES)
        index = cgutils.unpack_tuple(builder, arguments[1])
        builder.store(lanes, _address(context, builder, array, arguments[0], index, lanes.type), align=1)

    return types.void(array, types.UniTuple(types.intp, array.ndim), vector), generate


def _lanewise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """Make a function of two vectors, either of which may be given as a number."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = [
                value if kind == vector else _broadcast(builder, context.cast(builder, value, kind, types.float32))
                for kind, value in zip(signature.args, arguments, strict=True)
            ]
            return emit(builder, *operands)

        return vector(left, right), generate

    return apply


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    apply = _lanewise(lambda builder, left, right: getattr(builder, instruction)(left, right, flags=["contract"]))
    overload(symbol)(lambda left, right: (lambda left, right: apply(left, right)) if vector in (left, right) else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

# A NaN on the left passes through both, so that a diverged run is still noticed.
clamp_max = _lanewise(lambda builder, x, limit: builder.select(builder.fcmp_ordered(">", x, limit), limit, x))
clamp_min = _lanewise(lambda builder, x, limit: builder.select(builder.fcmp_ordered("<", x, limit), limit, x))


def _instruction(name: str, result: Any, *leading: Any) -> Any:
    """Wrap an LLVM intrinsic that takes one vector."""

    @intrinsic
    def apply(_: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            operands = [*leading, *arguments]
            kind = ir.FunctionType(context.get_value_type(result), [operand.type for operand in operands])
            function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
            return builder.call(function, operands, fastmath=["reassoc"])

        return result(vector), generate

    return apply


sqrt = _instruction("sqrt", vector)
reduce_sum = _instruction("vector.reduce.fadd", types.float32, ir.FloatType()(0))
reduce_max = _instruction("vector.reduce.fmax", types.float32)


@intrinsic
def zeros(_: Any) -> Any:
    """Give a vector of zeros."""
    return vector(), lambda *_: _FLOATS(None)


@intrinsic
def _low_bits_as_exponent(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(builder.shl(builder.bitcast(arguments[0], _INTEGERS), _INTEGERS([23] * LANES)), _FLOATS)

    return vector(vector), generate


_ROUNDER = 1.5 * 2**23 + 127  # Adding this leaves round(x) + 127, a float32 exponent, in the lowest bits.
LN2 = 0.6931471805599453


@register_jitable
def exp(x: Any) -> Any:
    """Compute e^x as 2^k e^r with |r| <= ln(2) / 2, where six terms of the series reach float32's precision."""
    x = clamp_min(clamp_max(x, 40.0), -40.0)
    rounded = x * (1 / LN2) + _ROUNDER
    r = x - (rounded - _ROUNDER) * LN2
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * _low_bits_as_exponent(rounded)


@register_jitable
def sigmoid(x: Any) -> Any:
    """Apply the logistic function to each lane."""
    return 1 / (1 + exp(0 - x))


@register_jitable
def tanh(x: Any) -> Any:
    """Apply the hyperbolic tangent to each lane."""
    return 2 * sigmoid(2 * x) - 1


def _product(left: Any, panels: Any, rows: int, panels_at_once: int) -> Callable[..., None]:
    """Generate a product that keeps the sums of so many rows and panels in registers.

    Both factors are read in 32-bit words, each holding one float32 or two bfloat16 numbers.
    """
    per_word = 32 // left.dtype.bitwidth
    name, operand = (
        (f"llvm.fmuladd.v{LANES}f32", _FLOATS) if per_word == 1 else ("llvm.x86.avx512bf16.dpbf16ps.512", _PAIRS)
    )

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        number = context.get_value_type(types.intp)

        def address(which: int, kind: Any, *index: Any) -> Any:
            return _address(context, builder, signature.args[which], arguments[which], list(index), kind)

        def multiply_add(accumulator: Any, *factors: Any) -> Any:
            factors = tuple(builder.bitcast(factor, operand) for factor in factors)
            operands = (*factors, accumulator) if per_word == 1 else (accumulator, *factors)
            kind = ir.FunctionType(_FLOATS, [value.type for value in operands])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)

        count, words, _ = cgutils.unpack_tuple(
            builder, context.make_array(panels)(context, builder, arguments[1]).shape
        )
        places = itertools.product(range(rows), range(panels_at_once), range(VECTORS))
        sums = {place: cgutils.alloca_once(builder, _FLOATS) for place in places}
        last = builder.sub(count, number(1))
        with cgutils.for_range_slice(builder, number(0), count, number(panels_at_once)) as (first, _):
            wanted = (builder.add(first, number(p)) for p in range(panels_at_once))
            panel = [builder.select(builder.icmp_signed("<", p, last), p, last) for p in wanted]  # The last may recur.
            for accumulator in sums.values():
                builder.store(_FLOATS(None), accumulator)
            with cgutils.for_range(builder, words) as word:
                k = builder.mul(word.index, number(per_word))
                for (i, p, j), accumulator in sums.items():
                    a = builder.load(address(0, ir.FloatType(), number(i), k), align=1, typ=ir.FloatType())
                    b = address(1, _FLOATS, panel[p], word.index, number(j * LANES * per_word))
                    factors = _broadcast(builder, a), builder.load(b, align=1, typ=_FLOATS)
                    builder.store(multiply_add(builder.load(accumulator), *factors), accumulator)
            for (i, p, j), accumulator in sums.items():
                column = builder.add(builder.mul(panel[p], number(VECTORS * LANES)), number(j * LANES))
                builder.store(builder.load(accumulator), address(2, _FLOATS, number(i), column), align=1)

    return generate


@intrinsic
def matmul(_: Any, left: Any, panels: Any, out: Any) -> Any:
    """Set `out [ROWS, columns]` to `left [ROWS, K]` times a matrix that `launch.pack_panels` has packed."""
    return types.void(left, panels, out), _product(left, panels, ROWS, panels_at_once=1)


@intrinsic
def matmul_first_row(_: Any, left: Any, panels: Any, out: Any) -> Any:
    """Do the same, to the bit, for the first row alone. Several panels at once hide the additions' latency."""
    return types.void(left, panels, out), _product(left, panels, rows=1, panels_at_once=4)
