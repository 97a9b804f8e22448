"""Inner loops that run either as plain Python or compiled by Numba.

Numba takes a second to import, which is longer than Python needs for a few queries. So a kernel stays an ordinary
function, and must return the same result in both modes: it allocates nothing, and its integers stay under 2**63.
"""

import hashlib
import inspect
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

from numpy.typing import NDArray

Array = NDArray[Any]

_unregistered_kernels: list[Callable[..., Any]] = []
_compile_lock = threading.Lock()


def kernel[Kernel: Callable[..., Any]](function: Kernel) -> Kernel:
    """Mark `function` as callable from compiled code, and return it unchanged."""
    _unregistered_kernels.append(function)
    return function


def compile_kernel[Kernel: Callable[..., Any]](function: Kernel) -> Kernel:
    """Return the JIT-compiled `function`, which is cached on disk and releases the GIL."""
    with _compile_lock:
        return cast(Kernel, _create_dispatcher(function))


def specialize_kernel[Kernel: Callable[..., Any]](function: Kernel, *arguments: Any) -> Kernel:
    """Compile `function` for exactly the types of `arguments`.

    The result skips Numba's type dispatch, which takes as long as decoding a query.
    """
    from numba import typeof

    dispatcher: Any = compile_kernel(function)
    return cast(Kernel, dispatcher.compile(tuple(map(typeof, arguments))))


@cache
def _create_dispatcher(function: Callable[..., Any]) -> Any:
    from numba.extending import register_jitable

    from indexer.numeric.jit import jit_compile

    while _unregistered_kernels:
        callee = _unregistered_kernels.pop()
        if callee.__annotations__["return"] is Array:  # Returning a view requires reference counting.
            register_jitable(_nrt=True, inline="always")(callee)
        else:  # Reference counting would dominate the run time.
            register_jitable(_nrt=False, error_model="numpy")(callee)
    # Numba's cache tracks only the function's own file. A hash of all sources in the name invalidates it on any change.
    sources = b"".join(file.read_bytes() for file in sorted(Path(inspect.getfile(function)).parent.glob("*.py")))
    function.__qualname__ += "_" + hashlib.sha256(sources).hexdigest()[:12]
    return jit_compile(nogil=True, error_model="numpy")(function)


def make_read_only(array: Array) -> Array:
    """Clear the writeable flag of `array` and return it.

    Numba recompiles for each combination of read-only and writeable arrays, and a stored model's are read-only.
    """
    array.flags.writeable = False
    return array
