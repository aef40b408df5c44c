"""The rasteriser's two inner loops as single vector operations, in LLVM's portable form.

Spans and edges are short, so as loops they mispredict at nearly every end and take several times as long.
Both take raw addresses and touch a whole vector there; callers leave room for it.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types

BYTES, FLOATS = 64, 16
intrinsic: Any = extending.intrinsic  # Callers pass no `context`, which its annotation does not know.


def _load(builder: Any, address: Any, lanes: Any) -> tuple[Any, Any]:
    pointer = builder.inttoptr(address, lanes.as_pointer())
    return pointer, builder.load(pointer, align=1, typ=lanes)


def _repeat(builder: Any, value: Any, lanes: Any) -> Any:
    first = builder.insert_element(lanes(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes.count)(None))


@intrinsic
def copy_first(context: Any, target: Any, source: Any, count: Any) -> Any:
    """`target[:count] = source[:count]`, for up to `BYTES` bytes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = ir.VectorType(ir.IntType(8), BYTES)
        (target, old), (_, new) = (_load(builder, address, lanes) for address in arguments[:2])
        count = _repeat(builder, builder.trunc(arguments[2], lanes.element), lanes)
        builder.store(
            builder.select(builder.icmp_signed("<", lanes(list(range(BYTES))), count), new, old), target, align=1
        )

    return types.void(types.intp, types.intp, types.intp), generate


@intrinsic
def widen(context: Any, left: Any, right: Any, x: Any, step: Any, first: Any, count: Any) -> Any:
    """For the `FLOATS` values of i from `first`: if 0 ≤ i < count, widen that lane's span to hold x + i × step."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = ir.VectorType(ir.FloatType(), FLOATS)
        x, step, first, count = (_repeat(builder, value, lanes) for value in arguments[2:])
        i = builder.fadd(first, lanes([float(lane) for lane in range(FLOATS)]))
        on_edge = builder.and_(builder.fcmp_ordered(">=", i, lanes(None)), builder.fcmp_ordered("<", i, count))
        x = builder.fadd(x, builder.fmul(i, step))
        for address, beyond in zip(arguments[:2], "<>"):
            pointer, end = _load(builder, address, lanes)
            builder.store(
                builder.select(builder.and_(on_edge, builder.fcmp_ordered(beyond, x, end)), x, end), pointer, align=1
            )

    return types.void(types.intp, types.intp, *[types.float32] * 4), generate
