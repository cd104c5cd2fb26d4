"""Calling Python from the engine.

numba's ``objmode`` will not do: it compiles again in every process, and turns a Ctrl-C
that arrives during the call into a TypeError.
"""

from typing import Any

from numba import types
from numba.core import cgutils

from .compiler import intrinsic


@intrinsic
def call_python(
    typing_context: Any, address: Any, request: Any, first: Any, end: Any
) -> Any:
    """Call the object whose ``id`` is ``address`` with three integers.

    The caller keeps the object alive. An exception that it raises ends the engine's
    call, and reaches whoever made that.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        function = builder.inttoptr(arguments[0], python.pyobj)
        integers = [python.long_from_longlong(value) for value in arguments[1:]]
        result = python.call_function_objargs(function, integers)
        for reference in (*integers, result):
            python.decref(reference)
        python.gil_release(lock)
        with builder.if_then(cgutils.is_null(builder, result), likely=False):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.void(*[types.int64] * 4), generate
