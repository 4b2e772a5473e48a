"""The backend for the nodes of a Slurm allocation."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

from . import _convert as convert
from ._backend import Backend
from ._c import blocking_lib, lib, listing, structs
from ._convert import Duration
from ._record import Record
from ._resources import Resources


@dataclass(frozen=True)
class SrunNode(Record):
    """One node of the allocation."""

    worker: int  #: Its place, from 1. A new scheduler numbers its workers likewise.
    name: str
    total: dict[str, Any]  #: The allocation's share of it, as keywords for `Scheduler.add_worker`.


class SrunBackend(Backend):
    """Runs each job at once, as an srun step in the allocation that this process is in.

    Raises `StateError` outside one. Closing it kills what still runs.

    Args:
        grace: From SIGTERM to SIGKILL, when a job is cancelled or out of time; 5 s by default.
    """

    def __init__(self, *, grace: Duration | None = None) -> None:
        options = structs.lsched_srun_options(grace_ns=convert.period(grace, "grace"))
        super().__init__(lib.lsched_srun_create, options)

    def nodes(self) -> list[SrunNode]:
        """Call it before submitting. The first call asks every node, and waits for that."""
        call = partial(self._call, blocking_lib.lsched_srun_list_nodes)
        return [
            SrunNode(
                worker=node.worker,
                name=convert.message(node.name),
                total=Resources().decode(node.total),
            )
            for node in listing(structs.lsched_srun_node, call)
        ]
