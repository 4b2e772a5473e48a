"""Owns the C library's handles, so that none is used after it is freed."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any, NoReturn, Protocol

from ._errors import ClosedError, Error, call_without_handle, error_for

# What each live C object borrows, by the id of its pointer. Held from here, a lender is never in
# the same garbage cycle as its borrower, where they could be freed in either order.
_lenders: dict[int, list[Any]] = {}


def owning_pointer(target: Any, destroy: Callable[[Any], None]) -> Any:
    """A type of pointer that frees its target when the last reference to it goes."""

    def free(pointer: Any, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        # A forked copy must leave alone the children and descriptors that it shares.
        if pointer and not is_finalizing() and pointer.pid == os.getpid():
            # Other finalizers of the same garbage cycle may still reach it, so it is cleared: and
            # first, because a KeyboardInterrupt can come at any point.
            last = ctypes.POINTER(target).from_buffer_copy(pointer)
            ctypes.memset(ctypes.byref(pointer), 0, ctypes.sizeof(pointer))
            destroy(last)
            _lenders.pop(id(pointer), None)

    return type("Pointer", (ctypes.POINTER(target),), {"_type_": target, "__del__": free})


class Borrower(Protocol):
    """A driver, as the scheduler and the backend that it uses see it."""

    def close(self) -> None: ...

    def _note_change(self) -> None:
        """Called with the lock held, just before a change that it has to look at."""

    def _why(self, *arguments: object) -> int: ...

    def _explain(self, *arguments: object) -> int: ...


class Handle:
    """A C handle, and the lock that every use of it holds.

    Closing swaps the pointer for NULL, which every C function refuses, and so drops the last
    reference to it. That frees it at once, unless a call that was given it is under way, as when a
    finalizer does the closing. So pass ``pointer`` straight to C, and keep it nowhere else.
    """

    def __init__(self, noun: str, pointer_type: Any, last_error: Any) -> None:
        self.lock = threading.RLock()
        self.pointer = pointer_type()
        self.pointer.pid = os.getpid()
        self._noun = noun
        self._last_error = last_error

    def create(self, function: Any, options: object, *lenders: Handle) -> None:
        key = id(self.pointer)

        def create(error: object) -> Any:
            # In no variable: a traceback would keep the pointers from being freed.
            _lenders[key] = [lender.pointer for lender in lenders]
            status = function(*_lenders[key], options, ctypes.byref(self.pointer), error)
            if status < 0:
                del _lenders[key]
            return status

        call_without_handle(create)

    def close_with(self, owner: object) -> None:
        """Close it when `owner` is collected or the program exits, for what outlives a process."""
        weakref.finalize(owner, self._close_in_parent, os.getpid())

    def _close_in_parent(self, pid: int) -> None:
        if pid == os.getpid():  # In a forked child, the lock may be held for good.
            self.close()

    def call(self, function: Any, *arguments: object) -> int:
        """Call a C function on the handle, and raise its error if it fails."""
        with self.lock:
            status: int = function(self.pointer, *arguments)
            if status < 0:
                raise self.error(status)
            return status

    def read(self, function: Any, result_type: Any, *arguments: object) -> Any:
        """Call a C function whose last parameter receives its result."""
        result = result_type()
        self.call(function, *arguments, result)
        return result

    def error(self, status: int) -> Error:
        """The exception for a call that has just failed."""
        if not self.pointer:
            return self._closed_error()
        return error_for(status, self._last_error(self.pointer))

    def require_open(self) -> None:
        if not self.pointer:
            raise self._closed_error()

    def _closed_error(self) -> ClosedError:
        return ClosedError(f"the {self._noun} is closed")

    def close(self) -> None:
        with self.lock:
            self.pointer = type(self.pointer)()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {self._noun} cannot be pickled or copied")
