"""The engine's arrays as compiled code sees them: a pointer and a shape.

numba's own are seven words or more, with strides, an owner and negative indices, all
of which is paid for in compiling and in every call. A span is contiguous. It has
``len``, ``shape`` and ``size``, and takes integers, or a slice without a step. Nothing
counts from the end.
"""

import operator
from functools import reduce
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr,
    models,
    register_model,
    type_callable,
)

from .compiler import digest


class Span(types.Type):
    """The type of a C-contiguous array, in the engine."""

    def __init__(self, dtype: Any, ndim: int) -> None:
        self.dtype, self.ndim = dtype, ndim
        super().__init__(f"span{ndim}d_{digest(dtype.name)}")


@register_model(Span)
class _Model(models.StructModel):
    def __init__(self, manager: Any, span: Span) -> None:
        lengths = [(f"length{axis}", types.intp) for axis in range(span.ndim)]
        super().__init__(
            manager, span, [("data", types.CPointer(span.dtype)), *lengths]
        )


def span_of(context: Any, builder: Any, array: Any, value: Any) -> Any:
    """Convert a C-contiguous array of numba's, given its type and its value."""
    fields = context.make_array(array)(context, builder, value)
    parts = [fields.data, *cgutils.unpack_tuple(builder, fields.shape)]
    return cgutils.make_anonymous_struct(builder, parts)


def _shape(builder: Any, span: Span, value: Any) -> list[Any]:
    return [builder.extract_value(value, 1 + axis) for axis in range(span.ndim)]


def _check(context: Any, builder: Any, index: Any, limit: Any) -> None:
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, limit)


def _clip(context: Any, builder: Any, end: Any, length: Any) -> Any:
    end = builder.select(builder.icmp_signed("<", end, length), end, length)
    _check(context, builder, end, builder.add(length, length.type(1)))
    return end


def _find(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Return the address and the shape of what an index selects."""
    (span, kind), (value, index) = signature.args[:2], arguments[:2]
    data, shape = builder.extract_value(value, 0), _shape(builder, span, value)
    if isinstance(kind, types.BaseTuple):
        row, column = cgutils.unpack_tuple(builder, index)
        _check(context, builder, row, shape[0])
        _check(context, builder, column, shape[1])
        return [builder.gep(data, [builder.add(builder.mul(row, shape[1]), column)])]
    if isinstance(kind, types.SliceType):
        start, stop = (builder.extract_value(index, end) for end in range(2))
        stop = _clip(context, builder, stop, shape[0])
        first = _clip(context, builder, start, stop)
        kept = [builder.sub(stop, first), *shape[1:]]
    else:
        _check(context, builder, index, shape[0])
        first, kept = index, shape[1:]
    return [builder.gep(data, [reduce(builder.mul, shape[1:], first)]), *kept]


def _selected(span: Any, index: Any) -> Any:
    """Return the type that an index selects, or None if a span cannot take it."""
    if not isinstance(span, Span):
        return None
    if index == types.slice2_type:
        return span
    places = getattr(index, "types", [index])  # A tuple's members.
    if not all(types.unliteral(place) == types.intp for place in places):
        return None
    left = span.ndim - len(places)
    return Span(span.dtype, left) if left else span.dtype


@type_callable(operator.getitem)
def _type_getitem(context: Any) -> Any:
    return _selected


@lower_builtin(operator.getitem, Span, types.Any)
def _getitem(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address, *shape = _find(context, builder, signature, arguments)
    if shape:
        return cgutils.make_anonymous_struct(builder, [address, *shape])
    return context.unpack_value(builder, signature.return_type, address)


@type_callable(operator.setitem)
def _type_setitem(context: Any) -> Any:
    def typer(span: Any, index: Any, value: Any) -> Any:
        fits = isinstance(span, Span) and _selected(span, index) == span.dtype
        return types.void(span, index, span.dtype) if fits else None

    return typer


@lower_builtin(operator.setitem, Span, types.Any, types.Any)
def _setitem(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    (address,) = _find(context, builder, signature, arguments)
    context.pack_value(builder, signature.args[0].dtype, arguments[2], address)


@type_callable(len)
def _type_len(context: Any) -> Any:
    return lambda span: types.intp if isinstance(span, Span) else None


@lower_builtin(len, Span)
def _len(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], 1)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = Span

    def resolve_shape(self, span: Span) -> Any:
        return types.UniTuple(types.intp, span.ndim)

    def resolve_size(self, span: Span) -> Any:
        return types.intp


@lower_getattr(Span, "shape")
def _get_shape(context: Any, builder: Any, span: Span, value: Any) -> Any:
    return cgutils.pack_array(builder, _shape(builder, span, value))


@lower_getattr(Span, "size")
def _get_size(context: Any, builder: Any, span: Span, value: Any) -> Any:
    return reduce(builder.mul, _shape(builder, span, value))
