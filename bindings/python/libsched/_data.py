"""Data that tasks read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from . import _convert as convert
from ._c import constants as c
from ._c import lib
from ._c.structs import lsched_data_info
from ._convert import Size
from ._core import Core, Numbered
from ._record import Record
from ._replicas import Replica, list_replicas
from ._worker import Worker


@dataclass(frozen=True)
class DataInfo(Record):
    """Data at one moment."""

    size: int
    temporary: bool
    replicas: int  #: Workers that have it, without those that it is on its way to.
    readers: int  #: Tasks that have it as an input and have not ended.


class Data(Numbered):
    """A file, or anything else that takes disk. It comes from `Scheduler.add_data`."""

    __slots__ = ()

    _NOUN = "data"

    @staticmethod
    def _registry(core: Core) -> dict[int, Any]:
        return core.data

    @staticmethod
    def _exists(core: Core, number: int) -> bool:
        return bool(lib.lsched_data_get(core.pointer, number, lsched_data_info()) == c.OK)

    def info(self) -> DataInfo:
        """All that is known of it."""
        info = self._get(lib.lsched_data_get, lsched_data_info)
        return DataInfo(
            size=info.bytes,
            temporary=bool(info.flags & c.DATA_TEMPORARY),
            replicas=info.replicas,
            readers=info.readers,
        )

    def replicas(self) -> list[Replica]:
        """Where it is, or is on its way to."""
        with self._core.lock:
            return list_replicas(self._core, self._own_id(), 0)

    def resize(self, size: Size) -> None:
        """Change what each replica takes, such as once a temporary file has been made."""
        self._change(lib.lsched_data_resize, convert.size(size, "size"))

    def add_replica(self, worker: Worker) -> None:
        """Say that a worker has it, even if that leaves its disk in a deficit."""
        with self._core.lock:
            self._change(lib.lsched_data_add_replica, Worker._id_of(self._core, worker, "worker"))

    def remove_replica(self, worker: Worker) -> None:
        """Say that a worker no longer has it."""
        core = self._core
        with core.lock:
            self._change(lib.lsched_data_remove_replica, Worker._id_of(core, worker, "worker"))

    def remove(self) -> None:
        """Remove it and its replicas. Raises `InUseError` while a task has it as an input."""
        core = self._core
        with core.lock:
            self._change(lib.lsched_data_remove)
            core.removed.append(self)
            core.collect()
