"""How the engine is compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import register_jitable

from .linking import EntryCompiler, InnerCompiler

# Sums may be reordered so that they vectorise; infinities keep their meaning. Nothing
# may allocate, which spares counting references to every array.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}

# Callers leave out the first argument, which numba's annotations do not know.
intrinsic: Any = numba.extending.intrinsic


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Make a function part of the engine."""
    register = register_jitable(pipeline_class=InnerCompiler, **_OPTIONS)
    return cast(Function, register(function))


def out_of_line[Function: Callable[..., Any]](function: Function) -> Function:
    """Keep a short loop from being compiled anew in each of its callers."""
    vars(function)["out_of_line"] = True
    return function


def digest(description: str) -> str:
    """Return a short name for a long description, alike in every process.

    Real and complex code is cached by different processes, and then linked by name.
    """
    return hashlib.sha256(description.encode()).hexdigest()[:12]


def _describe_engine() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    text = "".join(source.read_text() for source in sources)
    return text + str(numba.config.BOUNDSCHECK)  # type: ignore[attr-defined]


_ENGINE_DIGEST = digest(_describe_engine())


def entry_point[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    # numba's cache notices neither a changed callee nor bounds checking, so the
    # name that it files the code under has to.
    function.__qualname__ += f"_{_ENGINE_DIGEST}"
    dispatcher = numba.njit(nogil=True, pipeline_class=EntryCompiler, **_OPTIONS)(
        function
    )
    with suppress(RuntimeError):  # No folder is writable: compile in each process.
        dispatcher.enable_caching()
    return cast(Function, dispatcher)
