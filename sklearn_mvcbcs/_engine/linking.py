"""Linking and optimising the engine once, not once for each level of its call tree.

numba optimises every function and makes machine code of it, together with all that
it calls, even if Python never calls it. That is most of a first fit's time. These
pipelines leave a function as LLVM code, for the entry point to finish. On the way
they give LLVM two hints that numba has no options for.

The methods overridden here are private to numba.
"""

import gc
from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typed_passes import NativeLowering

from .lowering import EngineLowering

# For array expressions, closures, literals and the like, which the engine does without.
_NEEDLESS_PASSES = {
    "DeadBranchPrune",
    "DumpParforDiagnostics",
    "FindLiterallyCalls",
    "GenericRewrites",
    "InlineClosureLikes",
    "InlineInlinables",
    "InlineOverloads",
    "LiteralPropagationSubPipelinePass",
    "LiteralUnroll",
    "MakeFunctionToJitFunction",
    "NopythonRewrites",
    "RewriteSemanticConstants",
    "WithLifting",
}


class _Library(JITCodeLibrary):
    """Notes all that a function needs, directly or not, with callees first."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.needs: dict[Any, None] = {}

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            # LLVM would use half of an Intel processor's widest registers.
            set.add(function.attributes, '"prefer-vector-width"="512"')
            for block in function.blocks:
                for instruction in block.instructions:
                    # Free to reorder a division, LLVM moves it into the loop below.
                    if instruction.opname == "fdiv":
                        instruction.flags.clear()
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """Only turn variables into registers; the entry point's passes do the rest."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes = binding.create_new_function_pass_manager()
                passes.add_sroa_pass()
                passes.add_simplify_cfg_pass()
                passes.run(function, self._pass_builder())

    def _pass_builder(self) -> Any:
        # A higher level and unrolling add half to LLVM's time, and little to speed.
        options = binding.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization, options.loop_unrolling = True, False
        return binding.create_pass_builder(self._codegen._tm, options)

    def add_linking_library(self, library: Any) -> None:
        self.needs |= getattr(library, "needs", {}) | {library: None}


class _InnerLibrary(_Library):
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


class _EntryLibrary(_Library):
    def _optimize_final_module(self) -> None:
        builder = self._pass_builder()
        builder.getModulePassManager().run(self._final_module, builder)

    def finalize(self) -> None:
        # The linker takes only what is called for already, so callers go first.
        for library in reversed(self.needs):
            JITCodeLibrary.add_linking_library(self, library)
        super().finalize()


class InnerCompiler(Compiler):
    """The pipeline for functions that only compiled code calls."""

    library_type: type[_Library] = _InnerLibrary

    def define_pipelines(self) -> Any:
        codegen, name = self.state.targetctx.codegen(), self.state.func_id.func_qualname
        self.state.library = self.library_type(codegen, name)
        self.state.library.enable_object_caching()
        (pipeline,) = super().define_pipelines()
        pipeline.passes[:] = [
            (EngineLowering if step is NativeLowering else step, purpose)
            for step, purpose in pipeline.passes
            if step.__name__ not in _NEEDLESS_PASSES
        ]
        return [pipeline]


class EntryCompiler(InnerCompiler):
    """The pipeline for functions that Python calls."""

    library_type = _EntryLibrary

    def compile_extra(self, function: Any) -> Any:
        # Compiling makes millions of objects, which the collector would keep visiting.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()
