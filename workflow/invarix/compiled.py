"""Numba kernels and the threads that run them."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from threading import current_thread
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

_WORKER = "invarix-worker"
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile with strict floating point."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def simd_kernel(function: Function) -> Function:
    """Compile with sums free to be reordered, which lets them use vector instructions."""
    return cast(Function, numba.njit(fastmath={"reassoc", "contract", "nsz"}, **_OPTIONS)(function))


def lean_kernel(function: Function) -> Function:
    """Compile without counting references to arrays, which would cost more than a short inner loop.

    Neither the function nor any that it calls can create an array.
    """
    options: dict[str, Any] = _OPTIONS | {"_nrt": False}
    return cast(Function, numba.njit(**options)(function))


def thread_count() -> int:
    """The cores this process may use, or NUMBA_NUM_THREADS."""
    return int(numba.get_num_threads())


def in_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map in order over `thread_count` threads. `function` should release the GIL."""
    work = list(items)
    is_nested = current_thread().name.startswith(_WORKER)
    threads = 1 if is_nested or len(work) < 2 else min(thread_count(), len(work))
    if threads <= 1:
        return [function(item) for item in work]
    with ThreadPoolExecutor(threads, _WORKER) as pool:
        return list(pool.map(function, work))
