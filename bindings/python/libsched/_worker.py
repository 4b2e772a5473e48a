"""Workers: where tasks run."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _convert as convert
from ._c import constants as c
from ._c import lib, listing, structs
from ._c.structs import lsched_worker_info, lsched_worker_spec
from ._convert import Moment
from ._core import Core, Numbered, counts_by_state
from ._enums import State
from ._record import Record
from ._replicas import Replica, list_replicas
from ._resources import BUILT_IN, changed

if TYPE_CHECKING:
    from ._task import Task

_CHANGEABLE = {
    **dict.fromkeys((*BUILT_IN, "resources"), c.WORKER_SET_TOTAL),
    "outside": c.WORKER_SET_OUTSIDE,
    "end": c.WORKER_SET_END,
    "labels": c.WORKER_SET_LABELS,
    "max_unretrieved": c.WORKER_SET_MAX_UNRETRIEVED,
    "max_request": c.WORKER_SET_MAX_REQUEST,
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
    labels: tuple[str, ...] = ()
    max_unretrieved: int | None = None
    max_request: dict[str, float] = field(default_factory=dict)
    paused: bool = False
    replica_bytes: int = 0  #: The part of the used disk that replicas take.


@dataclass(frozen=True)
class Slots(Record):
    """One pool's slots on a worker."""

    total: int
    used: int
    until_retrieved: bool


class Worker(Numbered):
    """A machine, or a queue elsewhere. It comes from `Scheduler.add_worker`."""

    __slots__ = ()

    _NOUN = "worker"

    @staticmethod
    def _registry(core: Core) -> dict[int, Any]:
        return core.workers

    @staticmethod
    def _exists(core: Core, number: int) -> bool:
        return bool(lib.lsched_worker_get(core.pointer, number, lsched_worker_info()) == c.OK)

    @property
    def total(self) -> dict[str, float]:
        """What it has."""
        return self._core.resources.decode(self._read().total)

    @property
    def used(self) -> dict[str, float]:
        """What tasks and replicas hold of it."""
        return self._core.resources.decode(self._read().used)

    @property
    def free(self) -> dict[str, float]:
        """What is left; negative in a deficit."""
        return self._core.resources.decode(self._read().free)

    def info(self) -> WorkerInfo:
        """All that is known of it."""
        with self._core.lock:
            self._core.tick()
            info, decode = self._read(), self._core.resources.decode
            spec = self._get(lib.lsched_worker_get_spec, lsched_worker_spec)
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
                labels=convert.names(spec.labels, spec.label_count),
                max_unretrieved=spec.max_unretrieved or None,
                max_request=self._core.resources.decode_stated(spec.max_request),
                paused=bool(info.flags & c.WORKER_PAUSED),
                replica_bytes=info.replica_bytes,
            )

    def update(self, **changes: Any) -> None:
        """Change amounts, `outside`, `end`, `labels`, `max_unretrieved` or `max_request`.

        Give them as to `Scheduler.add_worker`. The rest stays, and nothing that runs is stopped.
        """
        core, fields = self._core, convert.fields_of(changes, _CHANGEABLE)
        with core.lock:
            total = changed(self.total, changes)
            spec = encode_worker(core, self._id, total, changes)
            core.change(lib.lsched_worker_update, spec, fields)

    def drain(self) -> None:
        """Place nothing more on it. A WORKER_DRAINED event follows once it holds no task."""
        self._change(lib.lsched_worker_drain)

    def resume(self) -> None:
        """Let it take tasks again."""
        self._change(lib.lsched_worker_resume)

    def pause(self, reason: str = "paused", *, until: Moment | None = None) -> None:
        """Place nothing on it while a reason lasts. It may have several, apart from draining.

        `until` is a reading of the clock, or a timedelta from now. Giving the reason again
        replaces it.
        """
        end = self._core.moment(until, "until")
        self._change(lib.lsched_worker_pause, convert.text(reason, "reason"), end)

    def unpause(self, reason: str = "paused") -> None:
        """End one reason for a pause, if it has it."""
        self._change(lib.lsched_worker_unpause, convert.text(reason, "reason"))

    def pauses(self) -> dict[str, float | None]:
        """The reasons for which it is paused, each with the time at which it ends by itself."""
        infos = self._list(lib.lsched_worker_list_pauses, structs.lsched_pause_info)
        return {os.fsdecode(i.reason): convert.optional_reading(i.until_ns) for i in infos}

    def set_slots(self, pool: str, count: int, *, until_retrieved: bool = False) -> None:
        """Say how many tasks with ``slot=pool`` may be on it at once; 0 takes the pool off it.

        With `until_retrieved`, a task keeps its slot until its results have been retrieved.
        """
        self._change(
            lib.lsched_worker_set_slots,
            convert.text(pool, "pool"),
            convert.integer(count, "count", convert.UINT32),
            bool(until_retrieved) * c.SLOTS_UNTIL_RETRIEVED,
        )

    def slots(self) -> dict[str, Slots]:
        """The pools of which it has slots, or of which its tasks still hold some."""
        return {
            os.fsdecode(info.pool): Slots(
                total=info.total,
                used=info.used,
                until_retrieved=bool(info.flags & c.SLOTS_UNTIL_RETRIEVED),
            )
            for info in self._list(lib.lsched_worker_list_slots, structs.lsched_slots_info)
        }

    def replicas(self) -> list[Replica]:
        """Its replicas, by their last use: the first that has no users is the one to evict."""
        with self._core.lock:
            return list_replicas(self._core, 0, self._own_id())

    def remove(self) -> None:
        """It left or was lost. Each task that it held counts a loss, and its replicas go."""
        core = self._core
        with core.lock:
            self._change(lib.lsched_worker_remove)
            core.removed.append(self)
            core.collect()

    def _read(self) -> Any:
        return self._get(lib.lsched_worker_get, lsched_worker_info)

    def _list(self, function: Any, element: Any) -> list[Any]:
        with self._core.lock:
            self._core.tick()
            return listing(element, partial(self._core.call, function, self._own_id()))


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
        max_unretrieved=convert.positive(settings.get("max_unretrieved"), "max_unretrieved"),
        max_request=core.resources.encode(settings.get("max_request"), "max_request"),
    )
