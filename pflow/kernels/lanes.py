"""Arithmetic on four numbers at once, in the processor's vector instructions.

A kernel reads a `Block` of four with `at`, works on it as on one number, and stores it with `put`.
On an array that is not `in_blocks`, a block is one number, so the same code serves for both.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 4

Block: TypeAlias = Any
"""`LANES` numbers or truth values, or a single one."""

_FAST = ("contract", "nsz", "nnan")


def in_blocks(array: Any) -> Any:
    """A view of `array` whose last axis counts blocks. One of length 1 is left as it is."""
    element = "u1" if array.dtype == bool else array.dtype  # Numba has no records of truth values
    return array if array.shape[-1] == 1 else array.view([("lanes", element, LANES)])


def padded(count: int) -> int:
    """The length of an axis that holds so many numbers in whole blocks."""
    return 1 if count == 1 else -(-count // LANES) * LANES


class _Vector(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Vector({element})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, LANES))


def _widest(*kinds: Any) -> _Vector | None:
    """The type of a result. A single number takes on the precision of the vectors."""
    vectors = [kind for kind in kinds if isinstance(kind, _Vector)]
    return max(vectors, key=lambda kind: getattr(kind.element, "bitwidth", 1), default=None)


def _lanes(*indices: int) -> Any:
    return ir.Constant(ir.VectorType(ir.IntType(32), LANES), indices)


def _cast(context: Any, builder: Any, value: Any, kind: Any, to: Any) -> Any:
    if not isinstance(to, _Vector):
        return context.cast(builder, value, kind, to)
    vector = context.get_value_type(to)
    if not isinstance(kind, _Vector):
        value = context.cast(builder, value, kind, to.element)
        first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _lanes(*[0] * LANES))
    if kind == to:
        return value
    return (builder.fpext if to.element == types.float64 else builder.fptrunc)(value, vector)


def _arithmetic(name: str, builder: Any, a: Any, b: Any) -> Any:
    return getattr(builder, name)(a, b, flags=_FAST)


def _compare(sign: str, builder: Any, a: Any, b: Any) -> Any:
    a, b = (a, b) if sign == ">" else (b, a)  # for Arm, LLVM would take a < b lane by lane
    return builder.fcmp_ordered(">", a, b, flags=_FAST)


def _extreme(sign: str, builder: Any, a: Any, b: Any) -> Any:
    return builder.select(_compare(sign, builder, a, b), a, b, flags=_FAST)


def _define(function: Any, build: Callable[..., Any], *, gives_truth: bool = False) -> None:
    """Let `function` take two vectors, or a vector and a number."""

    def typer(a: Any, b: Any) -> Any:
        return _Vector(types.boolean) if gives_truth and _widest(a, b) else _widest(a, b)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        to, given = _widest(*signature.args), zip(values, signature.args, strict=True)
        return build(builder, *(_cast(context, builder, *each, to) for each in given))

    type_callable(function)(lambda _: typer)
    for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(function, *kinds)(lower)


for _name in ("add", "sub", "mul", "truediv"):
    for _prefix in ("", "i"):
        _define(getattr(operator, _prefix + _name), partial(_arithmetic, "f" + _name[-3:]))
for _sign, _comparison, _choice in (("<", operator.lt, min), (">", operator.gt, max)):
    _define(_comparison, partial(_compare, _sign), gives_truth=True)
    _define(_choice, partial(_extreme, _sign))


def _block_of(array: Any) -> Any:
    if not isinstance(array.dtype, types.Record):
        return array.dtype
    element = array.dtype.typeof("lanes").dtype
    return _Vector(types.boolean if element == types.uint8 else element)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Of the block in an array at a tuple of indices, which are the first two arguments."""
    array, kinds = signature.args[:2]
    given = zip(cgutils.unpack_tuple(builder, values[1]), kinds, strict=True)
    indices = [context.cast(builder, *each, types.intp) for each in given]
    data = context.make_array(array)(context, builder, values[0])
    address, block = (
        cgutils.get_item_pointer(context, builder, array, data, indices),
        _block_of(array),
    )
    if not isinstance(block, _Vector):
        return address
    stored = ir.VectorType(context.get_data_type(block.element), LANES)
    return builder.bitcast(address, stored.as_pointer())


@intrinsic
def at(_: Any, array: Any, index: Any) -> Any:
    """The block `array[index]`."""
    block = _block_of(array)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        value = builder.load(address, align=1, typ=address.type.pointee)
        return builder.trunc(value, context.get_value_type(block))

    return block(array, index), lower


@intrinsic
def put(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Set the block `array[index]`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        block = _cast(context, builder, values[2], signature.args[2], _block_of(array))
        builder.store(block, _address(context, builder, signature, values), align=1)

    return types.none(array, index, value), lower


@intrinsic
def filled(_: Any, array: Any, value: Any) -> Any:
    """A block of the kind in `array`, with one `value` throughout."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _cast(context, builder, values[1], signature.args[1], signature.return_type)

    return _block_of(array)(array, value), lower


@intrinsic
def lanes_in(_: Any, array: Any) -> Any:
    """How many numbers a block of `array` has. The compiler knows it."""
    count = LANES if isinstance(_block_of(array), _Vector) else 1
    return types.int64(array), lambda context, *_: context.get_constant(types.int64, count)


@intrinsic
def lane(_: Any, block: Any, index: Any) -> Any:
    """One number of a `block`."""
    if not isinstance(block, _Vector):
        return block(block, index), lambda _, builder, signature, values: values[0]
    return block.element(block, index), lambda _, builder, __, given: builder.extract_element(
        *given
    )


@intrinsic
def where(_: Any, holds: Any, a: Any, b: Any) -> Any:
    """`a` in the lanes where something `holds`, and `b` in the others."""
    kind = _widest(a, b) or (_Vector(types.float32) if _widest(holds) else types.float64)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(values[1:], signature.args[1:], strict=True)
        return builder.select(values[0], *(_cast(context, builder, *each, kind) for each in given))

    return kind(holds, a, b), lower


def _reduction(build: Callable[..., Any]) -> Any:
    def typer(_: Any, block: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            (value,) = values
            if not isinstance(block, _Vector):
                return value
            for order in (_lanes(2, 3, 0, 1), _lanes(1, 0, 3, 2)):
                value = build(builder, value, builder.shuffle_vector(value, value, order))
            return builder.extract_element(value, ir.IntType(32)(0))

        return getattr(block, "element", block)(block), lower

    return intrinsic(typer)


summed = _reduction(partial(_arithmetic, "fadd"))
"""The sum of a block."""

largest = _reduction(partial(_extreme, ">"))
"""The greatest number of a block."""
