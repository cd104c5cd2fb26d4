"""Optimising the engine once, and not once for each level of its call tree.

numba optimises every function and makes machine code of it, together with all that
it calls, even if Python never calls it. That took two thirds of the first fit's time.
This pipeline leaves a function as LLVM code for the entry point to finish.

The methods overridden are private to numba. Were they renamed, numba's own would
run, and compiling would only be slower.
"""

from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnlyLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        code = self._get_module_for_linking()  # Which keeps it for the callers.
        # numba still looks up the global through which a function finds its module.
        names = [v.name for v in code.global_variables if "NumbaEnv" in v.name]
        stubs = [f'@"{name}" = common global i8* null' for name in names]
        self._final_module = binding.parse_assembly("\n".join(stubs))
        super()._finalize_final_module()


class LinkOnlyCompiler(Compiler):
    """The pipeline for functions that only compiled code calls."""

    def define_pipelines(self) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _LinkOnlyLibrary(codegen, self.state.func_id.func_qualname)
        return super().define_pipelines()
