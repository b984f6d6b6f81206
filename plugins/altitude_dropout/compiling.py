"""Running a kernel: a function in the Python that Numba compiles."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def compiled(kernel: Kernel) -> Kernel:
    """The kernel as machine code that releases the GIL, kept on disk where that is possible."""
    return cast("Kernel", _compile(kernel))


def runnable(kernel: Kernel, compile_it: bool) -> Kernel:
    """The kernel, compiled or interpreted. Hashing overflows by design."""
    return compiled(kernel) if compile_it else np.errstate(over="ignore")(kernel)


@functools.cache
def _compile(kernel: Callable[..., Any]) -> Any:
    import numba

    try:
        return numba.njit(kernel, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # neither the package's folder nor the home folder is writable
        return numba.njit(kernel, nogil=True, error_model="numpy")
