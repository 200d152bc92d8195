"""The decorator for the kernel's inner functions, and a SIMD logarithm."""

from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from qa_zoo.kernels.cpu.simd import LANES, LN2, vector

# These functions allocate nothing. Without Numba's runtime, taking a view of an array counts no references.
inner_function = numba.njit(
    error_model="numpy", fastmath={"reassoc", "contract"}, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True
)

_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_ROOT_HALF = 0x3F3504F3  # as a float32's bits


@intrinsic
def _split(_: Any, value: Any) -> Any:
    """Write each positive lane as 2^k m with m near 1, and give k and m."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits, places = builder.bitcast(arguments[0], _INTEGERS), _INTEGERS([23] * LANES)
        k = builder.ashr(builder.sub(bits, _INTEGERS([_ROOT_HALF] * LANES)), places)
        m = builder.bitcast(builder.sub(bits, builder.shl(k, places)), _FLOATS)
        return context.make_tuple(builder, signature.return_type, [builder.sitofp(k, _FLOATS), m])

    return types.UniTuple(vector, 2)(vector), generate


@inner_function
def log(x: Any) -> Any:
    """Compute k ln(2) + 2 artanh((m - 1) / (m + 1)), where five terms of the series reach float32's precision."""
    k, m = _split(x)
    s = (m - 1) / (m + 1)
    q = s * s
    return k * LN2 + s * (2 + q * (2 / 3 + q * (2 / 5 + q * (2 / 7 + q * (2 / 9)))))
