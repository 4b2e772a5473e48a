"""Replicas, which join data to workers."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from ._c import constants as c
from ._c import lib, listing
from ._c.structs import lsched_replica_info
from ._core import Core
from ._record import Record

if TYPE_CHECKING:
    from ._data import Data
    from ._worker import Worker


@dataclass(frozen=True)
class Replica(Record):
    """Some data on a worker, at one moment."""

    data: Data
    worker: Worker
    arriving: bool  #: An assignment has charged it, and it is not known to be there yet.
    users: int  #: Active attempts that read it. With none it is safe to evict.


def list_replicas(core: Core, data_id: int, worker_id: int) -> list[Replica]:
    """Either id may be 0 for any."""
    call = partial(core.call, lib.lsched_replica_list, data_id, worker_id)
    return [
        Replica(
            data=core.data[info.data],
            worker=core.workers[info.worker],
            arriving=bool(info.flags & c.REPLICA_ARRIVING),
            users=info.users,
        )
        for info in listing(lsched_replica_info, call)
    ]
