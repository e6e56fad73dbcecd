"""A compiler pipeline that generates machine code only for functions that Python calls.

numba optimizes every function together with all of its callees and generates machine code for
them, so a function at call depth N is processed N times. Here a callee stays LLVM IR until it is
linked into an entry point.
"""

from __future__ import annotations

import gc
from typing import Any

from llvmlite import binding, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from gaze_ros.compiler.interrupts import propagate_interrupts
from gaze_ros.compiler.progress import CompilationProgress

_ENVIRONMENT_PREFIX = "_ZN08NumbaEnv"

_progress = CompilationProgress()


class _DeferredLibrary(JITCodeLibrary):
    """Defers module passes and code generation until the address of a function is requested."""

    _has_machine_code = False

    def _optimize_final_module(self) -> None:
        """Deferred to `get_pointer_to_function`."""

    def _finalize_final_module(self) -> None:
        """Emit only the environment pointers, which numba assigns after it compiles a function."""
        stub = self._codegen._create_empty_module(self.name)
        for variable in self._final_module.global_variables:
            if variable.name.startswith(_ENVIRONMENT_PREFIX):
                pointer = ir.GlobalVariable(stub, ir.IntType(8).as_pointer(), variable.name)
                pointer.linkage = "common"
                pointer.initializer = pointer.value_type(None)
        self._codegen._add_module(binding.parse_assembly(str(stub)))
        self._codegen._engine.finalize_object()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        functions = {function.name: function for function in self._final_module.functions}
        if name in functions and not self._has_machine_code:
            self._has_machine_code = True
            for function in functions.values():
                if function.linkage == binding.Linkage.linkonce_odr and "NRT_" not in function.name:
                    function.linkage = "internal"
            super()._optimize_final_module()
            super()._finalize_final_module()
        return int(super().get_pointer_to_function(name))


class EntryPointCompiler(Compiler):
    """Compiles a function that Python calls. Everything that it calls is only linked into it."""

    def compile_extra(self, function: Any) -> Any:
        """Compile `function`. The caller holds numba's global compiler lock."""
        codegen = self.state.targetctx.codegen()
        library_class, is_gc_enabled = codegen._library_class, gc.isenabled()
        codegen._library_class = _DeferredLibrary
        gc.disable()
        try:
            with _progress.measure_kernel(), propagate_interrupts():
                return super().compile_extra(function)
        finally:
            codegen._library_class = library_class
            if is_gc_enabled:
                gc.enable()
