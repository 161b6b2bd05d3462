"""Compiles a kernel only as far as LLVM's intermediate code, which its callers link in.

numba's `register_jitable` optimizes each function together with all that it calls, and makes
machine code of that, so a kernel ten calls deep is compiled ten times. Here it is done once, for
the function that Python calls.
"""

# numba's extension API is only partly annotated.
# mypy: disable-error-code="no-untyped-call"

from collections.abc import Callable
from functools import cache
from typing import Any

from numba.core import compiler, types
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin


class _Unoptimized(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _WithPrivateKernels(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        # LLVM may then drop the checks for exceptions, and inline whatever is called only once.
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        super()._optimize_final_module()


class CallerCompiler(compiler.Compiler):
    """For the function that Python calls."""

    def define_pipelines(self) -> Any:
        state: Any = self.state
        state.library = _WithPrivateKernels(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()


def link_into_callers(function: Callable[..., Any], *, is_inlined: bool) -> None:
    """Lets compiled code call the function, with all of its arguments and none by name."""

    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, _: Any) -> Any:
            return _compile(function, tuple(map(types.unliteral, arguments)), is_inlined).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = _compile(function, signature.args, is_inlined)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, arguments)

    infer_global(function, types.Function(Typing))
    lower_builtin(function, types.VarArg(types.Any))(call)


@cache
def _compile(function: Callable[..., Any], arguments: tuple[Any, ...], is_inlined: bool) -> Any:
    flags: Any = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_rewrites = True
    flags.nrt, flags.error_model = False, "numpy"
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _Unoptimized(target.codegen(), function.__qualname__)
    result = compiler.compile_extra(typing, target, function, arguments, None, flags, {}, library)
    if is_inlined:
        library.get_function(result.fndesc.mangled_name).add_function_attribute("alwaysinline")
    return result
