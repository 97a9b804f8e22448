"""JIT compilation of inner loops with Numba, and a prefetch intrinsic for them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic


def jit_compile[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """Return a `numba.njit(**options)` decorator that caches the compiled code on disk where it can.

    Numba's own `cache=True` fails at import if no cache directory is writable.
    """

    def decorate(function: Function) -> Function:
        compiled = numba.njit(**options)(function)
        with suppress(RuntimeError):  # Without a cache, each process compiles the function itself.
            compiled.enable_caching()
        return cast(Function, compiled)

    return decorate


def _define_prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        options = [ir.IntType(32)(value) for value in (0, 3, 1)]  # Read access, maximum locality, data cache.
        function_type = ir.FunctionType(ir.VoidType(), [address.type, *(option.type for option in options)])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=function_type), [address, *options])

    return numba.void(array, index), generate_ir


prefetch: Callable[..., None] = intrinsic(_define_prefetch)
"""In compiled code, `prefetch(array, index)` starts loading that flat index of a contiguous array into the cache."""
