"""Compiling with Numba, which is imported only when something is compiled."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """`function` as machine code that releases the GIL, cached on disk where that is possible.

    As in NumPy, a division by zero gives infinity and raises nothing.
    """
    return cast(Function, _compile(function))


@functools.cache
def _compile(function: Callable[..., Any]) -> Any:
    import numba

    jit = functools.partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        return jit(cache=True)
    except RuntimeError:  # neither the package's folder nor the home folder is writable
        return jit()
