"""Where the engine's translation to LLVM code departs from numba's."""

import operator
from typing import Any

from numba import types
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


class _Lower(Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        if hasattr(self.func_ir.func_id.func, "out_of_line"):
            self.function.attributes.add("noinline")

    def delvar(self, name: str) -> None:
        """Release nothing, since the engine counts no references."""

    def _parts(self, variable: Any) -> tuple[Any, Any]:
        """Return a number's real part, and its imaginary part or None."""
        kind, value = self.typeof(variable.name), self.loadvar(variable.name)
        if isinstance(kind, types.Complex):
            number = self.context.make_complex(self.builder, kind, value)
            return number.real, number.imag
        return self.context.cast(self.builder, value, kind, types.float64), None

    def lower_binop(self, result_type: Any, expression: Any, operation: Any) -> Any:
        """Multiply complex numbers by the schoolbook formula.

        numba follows Python, which goes on to recover infinities from a product of
        NaNs. That is a call, so no loop with a complex product in it would vectorise.
        """
        is_product = operation in (operator.mul, operator.imul)
        if not (is_product and result_type == types.complex128):
            return super().lower_binop(result_type, expression, operation)
        (a, b), (c, d) = self._parts(expression.lhs), self._parts(expression.rhs)
        builder, times = self.builder, self.builder.fmul
        real = times(a, c)
        if b is None or d is None:
            imag = times(a, d) if b is None else times(b, c)
        else:
            real = builder.fsub(real, times(b, d))
            imag = builder.fadd(times(a, d), times(b, c))
        product = self.context.make_complex(builder, result_type)
        product.real, product.imag = real, imag
        return product._getvalue()


@register_pass(mutates_CFG=True, analysis_only=False)
class EngineLowering(NativeLowering):
    """Stands in for numba's lowering pass, in the engine's pipelines alone."""

    _name = "engine_lowering"
    lowering_class = _Lower
