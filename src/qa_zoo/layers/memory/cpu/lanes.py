"""What addressing needs of a SIMD vector, beyond what recurrent cells do."""

from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from qa_zoo.layers.recurrence.cpu import simd
from qa_zoo.layers.recurrence.cpu.simd import LANES, vector

exp, at_least, at_most = simd._exp, simd._at_least, simd._at_most

# These functions allocate nothing. Without Numba's runtime, taking a view of an array counts no references.
compiled = numba.njit(
    error_model="numpy", fastmath={"reassoc", "contract"}, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True
)

_FLOAT = ir.FloatType()
_FLOATS, _INTEGERS = ir.VectorType(_FLOAT, LANES), ir.VectorType(ir.IntType(32), LANES)
_ROOT_HALF = 0x3F3504F3  # as a float32's bits


def _instruction(name: str, result: Any, *leading: Any) -> Any:
    """Make a function of one vector from one of LLVM's."""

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
total = _instruction("vector.reduce.fadd", types.float32, _FLOAT(0))
largest = _instruction("vector.reduce.fmax", types.float32)


@intrinsic
def zeros(_: Any) -> Any:
    """Give a vector of zeros."""
    return vector(), lambda *_: _FLOATS(None)


@intrinsic
def _split(_: Any, value: Any) -> Any:
    """Write each positive lane as 2^k m with m near 1, and give k and m."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits, places = builder.bitcast(arguments[0], _INTEGERS), _INTEGERS([23] * LANES)
        k = builder.ashr(builder.sub(bits, _INTEGERS([_ROOT_HALF] * LANES)), places)
        m = builder.bitcast(builder.sub(bits, builder.shl(k, places)), _FLOATS)
        return context.make_tuple(builder, signature.return_type, [builder.sitofp(k, _FLOATS), m])

    return types.UniTuple(vector, 2)(vector), generate


@compiled
def log(x: Any) -> Any:
    """Compute k ln(2) + 2 artanh((m - 1) / (m + 1)), where five terms of the series reach float32's precision."""
    k, m = _split(x)
    s = (m - 1) / (m + 1)
    q = s * s
    return k * simd._LN2 + s * (2 + q * (2 / 3 + q * (2 / 5 + q * (2 / 7 + q * (2 / 9)))))
