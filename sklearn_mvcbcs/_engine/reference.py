"""Passing the engine's named tuples by reference.

numba passes a tuple by value, as seven machine words or more for each array in it.
That made calls slow, and compiling several times slower. A reference is one pointer. It
has the tuple's attributes, with spans for its arrays.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model

from .compiler import digest, intrinsic
from .spans import Span, span_of


def _is_tuple(kind: Any) -> bool:
    return isinstance(kind, types.BaseNamedTuple)


class _Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"{target.instance_class.__name__}_{digest(target.name)}")


@register_model(_Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: _Reference) -> None:
        pointer = manager.lookup(reference.target).get_value_type().as_pointer()
        super().__init__(manager, reference, pointer)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:  # type: ignore[override]
        field = reference.target[reference.target.fields.index(name)]
        return _Reference(field) if _is_tuple(field) else field


@lower_getattr_generic(_Reference)
def _load(
    context: Any, builder: Any, reference: _Reference, pointer: Any, name: str
) -> Any:
    index = reference.target.fields.index(name)
    place = cgutils.gep_inbounds(builder, pointer, 0, index)
    if _is_tuple(reference.target[index]):
        return place
    value = builder.load(place)
    # A tuple never changes, so a store to one of its arrays calls for no new load.
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _with_spans(kind: Any) -> Any:
    if _is_tuple(kind):
        return types.NamedTuple(tuple(map(_with_spans, kind)), kind.instance_class)
    if not isinstance(kind, types.Array):
        return kind
    if kind.layout != "C":
        raise TypeError("The engine takes only C-contiguous arrays.")
    return Span(kind.dtype, kind.ndim)


def _store(context: Any, builder: Any, kind: Any, value: Any, place: Any) -> None:
    if _is_tuple(kind):
        for index, field in enumerate(kind):
            within = cgutils.gep_inbounds(builder, place, 0, index)
            _store(context, builder, field, builder.extract_value(value, index), within)
    elif isinstance(kind, types.Array):
        builder.store(span_of(context, builder, kind, value), place)
    else:
        builder.store(value, place)


@intrinsic
def refer_to(typing_context: Any, target: Any) -> Any:
    """Return a reference to a named tuple, valid while the calling function runs."""
    converted = _with_spans(target)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = cgutils.alloca_once(builder, context.get_value_type(converted))
        _store(context, builder, target, arguments[0], place)
        # Empty assembly hides the address, so that no load can move before the stores.
        identity = ir.FunctionType(place.type, [place.type])
        return builder.asm(identity, "", "=r,0,~{memory}", [place], side_effect=True)

    return _Reference(converted)(target), generate
