"""Compiling with Numba, with its cache where there is somewhere to keep one."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """`function` as machine code that releases the GIL."""
    try:
        return cast(Function, njit(cache=True, nogil=True)(function))
    except RuntimeError:  # neither the package's folder nor the home folder is writable
        return cast(Function, njit(nogil=True)(function))
