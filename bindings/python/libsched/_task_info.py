"""What can be read back of a task."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from . import _convert as convert
from ._accounts import Account, Qos
from ._c import constants as c
from ._categories import Category
from ._core import Core
from ._data import Data
from ._enums import State
from ._record import Record
from ._resources import from_amount
from ._worker import Worker

if TYPE_CHECKING:
    from ._task import Task


@dataclass(frozen=True)
class TaskInfo(Record):
    """A task at one moment, with its settings under the names of `Scheduler.submit`."""

    state: State
    request: dict[str, float]  #: Only the amounts that are stated.
    used: dict[str, float]  #: What it holds.
    worker: Worker | None  #: The one that it holds; `only_worker` is the one that it asked for.
    gpu_devices: tuple[int, ...]
    qos: Qos
    account: Account
    priority: int
    time_limit: float | None
    not_before: float | None
    held: bool
    exclusive: bool
    attempts: int
    failures: int
    losses: int
    needs: dict[str, float] = field(default_factory=dict)  #: With its floors and its category's.
    started: float | None = None  #: When the attempt under way began to hold its worker.
    reserved_worker: Worker | None = None  #: Where room is kept for it.
    preemptible: bool = False  #: Its attempt may be preempted now.
    preempted: bool = False  #: Its attempt is being preempted.
    failure_retries: int = 3
    loss_retries: int = 5
    only_worker: Worker | None = None  #: None too while it is gone; `Task.explain` names it.
    labels: tuple[str, ...] = ()
    any_labels: tuple[str, ...] = ()
    preferred: tuple[Worker, ...] = ()  #: Those that are not gone.
    dependencies: tuple[Task, ...] = ()  #: Those that are not yet DONE.
    inputs: tuple[Data, ...] = ()
    local_inputs: tuple[Data, ...] = ()
    slot: str | None = None
    category: Category | None = None
    not_after: float | None = None
    min_worker_life: float | None = None
    fill_in: bool = False
    min_cores: float | None = None
    min_memory: int | None = None
    min_disk: int | None = None


def decode_info(core: Core, info: Any, spec: Any) -> TaskInfo:
    """From an ``lsched_task_info`` and an ``lsched_task_spec``."""
    no_failures = spec.flags & c.TASK_FLAG_NO_FAILURE_RETRIES
    no_losses = spec.flags & c.TASK_FLAG_NO_LOSS_RETRIES
    return TaskInfo(
        state=State(info.state),
        request=core.resources.decode_stated(info.request),
        used=core.resources.decode(info.used),
        worker=core.workers.get(info.worker),
        gpu_devices=set_bits(info.gpu_devices),
        qos=Qos._named(core, info.qos),
        account=Account._named(core, info.account),
        priority=info.priority,
        time_limit=convert.seconds(info.time_limit_ns),
        not_before=convert.optional_reading(info.not_before_ns),
        held=bool(info.flags & c.TASK_FLAG_HELD),
        exclusive=bool(info.flags & c.TASK_FLAG_EXCLUSIVE),
        attempts=info.attempts,
        failures=info.failures,
        losses=info.losses,
        needs=core.resources.decode(info.needs),
        started=info.started_ns / c.SECOND if info.token else None,
        reserved_worker=core.workers.get(info.reserved_worker),
        preemptible=bool(info.flags & c.TASK_FLAG_PREEMPTIBLE),
        preempted=bool(info.flags & c.TASK_FLAG_PREEMPTED),
        failure_retries=spec.failure_retries or (0 if no_failures else TaskInfo.failure_retries),
        loss_retries=spec.loss_retries or (0 if no_losses else TaskInfo.loss_retries),
        only_worker=core.workers.get(spec.worker),
        labels=convert.names(spec.labels, spec.label_count),
        any_labels=convert.names(spec.any_labels, spec.any_label_count),
        preferred=_known(core.workers, spec.preferred, spec.preferred_count),
        dependencies=_known(core.tasks, spec.dependencies, spec.dependency_count),
        inputs=_known(core.data, spec.inputs, spec.input_count),
        local_inputs=_known(core.data, spec.local_inputs, spec.local_input_count),
        slot=os.fsdecode(spec.slot) if spec.slot else None,
        category=Category._named(core, spec.category) if spec.category else None,
        not_after=convert.optional_reading(spec.not_after_ns),
        min_worker_life=convert.span(spec.min_worker_life_ns) or None,
        fill_in=bool(info.flags & c.TASK_FLAG_FILL_IN),
        min_cores=from_amount(c.RESOURCE_CORES, spec.min_millicores) or None,
        min_memory=spec.min_memory_bytes or None,
        min_disk=spec.min_disk_bytes or None,
    )


def _known(registry: dict[int, convert.T], ids: Any, count: int) -> tuple[convert.T, ...]:
    return tuple(registry[number] for number in ids[:count] if number in registry)


def set_bits(mask: int) -> tuple[int, ...]:
    return tuple(bit for bit in range(mask.bit_length()) if mask >> bit & 1)
