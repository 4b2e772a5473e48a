"""One exception class for each status of the C library."""

from __future__ import annotations

from ctypes import byref
from typing import Any, ClassVar

from ._c import constants as c
from ._c import lib
from ._c.structs import lsched_error


class Error(Exception):
    """The base of the library's exceptions. The call that raised one has changed nothing."""

    #: The C status, such as -7 for ``LSCHED_E_STALE``.
    status: ClassVar[int] = 0

    @property
    def temporary(self) -> bool:
        """Whether the same call may succeed later."""
        return bool(lib.lsched_status_is_temporary(self.status))


class InvalidError(Error, ValueError):
    """An argument is out of range or malformed."""

    status = c.E_INVALID


class NoMemoryError(Error, MemoryError):
    """Memory ran out."""

    status = c.E_NO_MEMORY


class UnsupportedError(Error):
    """This version of the C library does not know an option."""

    status = c.E_UNSUPPORTED


class NotFoundError(Error, LookupError):
    """There is no such task, worker, data, category, job or resource."""

    status = c.E_NOT_FOUND


class ExistsError(Error):
    """The id, name or key is taken."""

    status = c.E_EXISTS


class StateError(Error):
    """The call does not apply in the present state."""

    status = c.E_STATE


class ClosedError(StateError):
    """The scheduler, backend or driver has been closed."""


class StaleError(Error):
    """The assignment's attempt is over."""

    status = c.E_STALE


class UnknownQosError(Error, LookupError):
    """There is no such QOS, or it is not allowed."""

    status = c.E_UNKNOWN_QOS


class UnknownAccountError(Error, LookupError):
    """There is no such account."""

    status = c.E_UNKNOWN_ACCOUNT


class QueueFullError(Error):
    """A limit on queued tasks is reached."""

    status = c.E_QUEUE_FULL


class NeverError(Error):
    """The request could never run."""

    status = c.E_NEVER


class CycleError(Error):
    """An account would become its own ancestor."""

    status = c.E_CYCLE


class InUseError(Error):
    """Something still refers to it."""

    status = c.E_IN_USE


class SystemCallError(Error, OSError):
    """The operating system refused, or Slurm does not answer."""

    status = c.E_SYSTEM


class DeniedError(SystemCallError, PermissionError):
    """Slurm does not let this user do that."""


class CorruptError(Error):
    """The audit found a fault in the library's own books."""

    status = c.E_CORRUPT


class NoRoomError(Error):
    """The task does not fit there now."""

    status = c.E_NO_ROOM


class NotSnapshotError(Error, ValueError):
    """The bytes are not a snapshot."""

    status = c.E_NOT_SNAPSHOT


class TruncatedError(Error, ValueError):
    """The snapshot is cut short."""

    status = c.E_TRUNCATED


class DamagedError(Error, ValueError):
    """The snapshot is not as it was written."""

    status = c.E_DAMAGED


_BY_STATUS = {kind.status: kind for kind in Error.__subclasses__()}


def error_for(status: int, message: bytes) -> Error:
    """The exception for a negative status."""
    return _BY_STATUS.get(status, Error)(message.decode(errors="replace"))


def call_without_handle(function: Any, *arguments: object) -> None:
    """Call a C function whose last parameter receives its message."""
    error = lsched_error()
    status = function(*arguments, byref(error))
    if status < 0:
        raise error_for(status, error.message)
