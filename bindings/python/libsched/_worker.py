"""Workers: where tasks run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _convert as convert
from ._c import constants as c
from ._c import lib
from ._c.structs import lsched_worker_info, lsched_worker_spec
from ._core import Core, Member, counts_by_state
from ._enums import State
from ._record import Record
from ._resources import BUILT_IN, changed

if TYPE_CHECKING:
    from ._task import Task

_CHANGEABLE = {
    **dict.fromkeys((*BUILT_IN, "resources"), c.WORKER_SET_TOTAL),
    "outside": c.WORKER_SET_OUTSIDE,
    "end": c.WORKER_SET_END,
    "labels": c.WORKER_SET_LABELS,
}


@dataclass(frozen=True)
class WorkerInfo(Record):
    """A worker at one moment."""

    total: dict[str, float]
    outside: dict[str, float]  #: Use that belongs to no task.
    used: dict[str, float]
    free: dict[str, float]  #: Negative in a deficit.
    gpu_used: tuple[float, ...]  #: Of each device, from 0 to 1.
    tasks: dict[State, int]
    end: float | None
    reserved_for: Task | None
    draining: bool
    batch_queue: bool


class Worker(Member):
    """A machine, or a queue elsewhere. It comes from `Scheduler.add_worker`."""

    __slots__ = ("_id", "data")

    _id: int
    data: Any  #: The program's own.

    def __repr__(self) -> str:
        return f"<Worker {self._id}>"

    def _label(self) -> int:
        return self._id

    @property
    def id(self) -> int:
        """The number by which messages name it."""
        return self._id

    @property
    def total(self) -> dict[str, float]:
        """What it has."""
        return self._core.resources.decode(self._read().total)

    @property
    def used(self) -> dict[str, float]:
        """What tasks hold of it."""
        return self._core.resources.decode(self._read().used)

    @property
    def free(self) -> dict[str, float]:
        """What is left; negative in a deficit."""
        return self._core.resources.decode(self._read().free)

    def info(self) -> WorkerInfo:
        """All that is known of it."""
        with self._core.lock:
            info, decode = self._read(), self._core.resources.decode
            batch_queue = bool(info.flags & c.WORKER_BATCH_QUEUE)
            devices = 0 if batch_queue else info.total.milligpus // c.GPU
            return WorkerInfo(
                total=decode(info.total),
                outside=decode(info.outside),
                used=decode(info.used),
                free=decode(info.free),
                gpu_used=tuple(used / c.GPU for used in info.gpu_used[:devices]),
                tasks=counts_by_state(info.tasks),
                end=convert.optional_reading(info.end_ns),
                reserved_for=self._core.tasks.get(info.reserved_for),
                draining=bool(info.flags & c.WORKER_DRAINING),
                batch_queue=batch_queue,
            )

    def update(self, **changes: Any) -> None:
        """Change amounts, `outside`, `end` or `labels`, given as to `Scheduler.add_worker`.

        The rest stays, and nothing that runs is stopped.
        """
        core, fields = self._core, convert.fields_of(changes, _CHANGEABLE)
        with core.lock:
            total = changed(self.total, changes)
            spec = encode_worker(core, self._id, total, changes)
            core.change(lib.lsched_worker_update, spec, fields)

    def drain(self) -> None:
        """Place nothing more on it. A WORKER_DRAINED event follows once it holds no task."""
        self._core.change(lib.lsched_worker_drain, self._id)

    def resume(self) -> None:
        """Let it take tasks again."""
        self._core.change(lib.lsched_worker_resume, self._id)

    def remove(self) -> None:
        """It left or was lost. Each task that it held counts a loss and raises an event."""
        core = self._core
        with core.lock:
            core.change(lib.lsched_worker_remove, self._id)
            core.removed_workers.append(self)
            core.collect()

    def _read(self) -> Any:
        return self._core.read(lib.lsched_worker_get, lsched_worker_info, self._id)


def encode_worker(
    core: Core, worker_id: int, total: object, settings: Mapping[str, Any]
) -> lsched_worker_spec:
    labels = convert.strings(settings.get("labels", ()), "labels")
    return lsched_worker_spec(
        flags=bool(settings.get("batch_queue")) * c.WORKER_BATCH_QUEUE
        | bool(settings.get("draining")) * c.WORKER_DRAINING,
        id=worker_id,
        total=core.resources.encode(total, "resources"),
        outside=core.resources.encode(settings.get("outside"), "outside"),
        end_ns=core.moment(settings.get("end"), "end"),
        labels=labels,
        label_count=len(labels) - 1,
    )
