"""Passing the engine's named tuples by reference.

numba passes a tuple by value, as seven machine words or more for each array in it.
That made calls slow, and compiling several times slower. A reference has the tuple's
attributes and is one pointer, so the rest of the engine need not know of it.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model

from .compiler import intrinsic
from .spans import Span, span_of


class _Reference(types.Type):
    _code: int  # numba numbers its types.

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"{target.instance_class.__name__}_reference")

    @property
    def key(self) -> Any:
        return self.target

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return f"{self.name}{self._code}", ()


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
        return _Reference(field) if isinstance(field, types.BaseNamedTuple) else field


@lower_getattr_generic(_Reference)
def _load(
    context: Any, builder: Any, reference: _Reference, pointer: Any, name: str
) -> Any:
    index = reference.target.fields.index(name)
    place = cgutils.gep_inbounds(builder, pointer, 0, index)
    is_nested = isinstance(reference.target[index], types.BaseNamedTuple)
    if is_nested:
        return place
    value = builder.load(place)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _with_spans(kind: Any) -> Any:
    if isinstance(kind, types.BaseNamedTuple):
        return types.NamedTuple(tuple(map(_with_spans, kind)), kind.instance_class)
    return Span(kind.dtype, kind.ndim) if isinstance(kind, types.Array) else kind


def _convert(context: Any, builder: Any, kind: Any, value: Any, place: Any) -> None:
    if isinstance(kind, types.BaseNamedTuple):
        for index, field in enumerate(kind):
            part = builder.extract_value(value, index)
            _convert(context, builder, field, part, cgutils.gep_inbounds(builder, place, 0, index))
    elif isinstance(kind, types.Array):
        builder.store(span_of(context, builder, kind, value)[1], place)
    else:
        builder.store(value, place)


@intrinsic
def refer_to(typing_context: Any, target: Any) -> Any:
    """Return a reference to a named tuple, valid while the calling function runs.

    It counts no references, so only ``compiled`` functions may read through it.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = cgutils.alloca_once(builder, context.get_value_type(signature.return_type.target))
        _convert(context, builder, target, arguments[0], place)
        from llvmlite import ir
        return builder.asm(ir.FunctionType(place.type, [place.type]), "", "=r,0,~{memory}", [place], True)

    return _Reference(_with_spans(target))(target), generate
