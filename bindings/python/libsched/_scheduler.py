"""The scheduler."""

from __future__ import annotations

import ctypes
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NoReturn, overload

from . import _batch as batch
from . import _convert as convert
from . import _snapshot as snapshot
from ._accounts import Account, Qos
from ._c import constants as c
from ._c import lib, listing, structs
from ._categories import Category
from ._convert import Amounts, Duration, Moment, Size
from ._core import ID_LIMIT, Core, Event, counts_by_state
from ._data import Data
from ._enums import Order, Placement, Reason, Scope, State
from ._errors import InvalidError
from ._figures import Demand, Options, ResourceInfo, Stats
from ._resources import from_amount, merge, to_amount
from ._spec import encode_extras, encode_task, read_spec
from ._task import ASSIGNMENT, Assignment, Task, decode_assignments
from ._worker import Worker, encode_worker

_CHUNK = 256  # Assignments taken from C at a time.


class Scheduler:
    """Keeps the books of tasks and workers, and decides what starts. It runs nothing itself.

    Cores and GPUs are numbers, sizes are bytes or text such as "4G", and durations are seconds,
    timedeltas or text such as "1:30:00". Any thread may call any method.

    Args:
        order: "backfill", "greedy" or "strict": whether tasks overtake one that has no room.
        reserve_after: How long a task is overtaken before room is kept for it.
        placement: "pack", "gpu_pack", "spread" or "first": which worker a task gets.
        fair_share: Rank accounts by their usage.
        half_life: Of billed usage: 7 days by default, or `math.inf`.
        fill_in: Give a task that leaves amounts unstated the same share of those as of the rest.
        short_first: Among equal priorities, let short and small tasks go up to a day early.
        clock: Returns the time in seconds. While it is behind an earlier reading, time stands.
        first_token: Assignments' tokens count up from here. Use `time.time_ns()` if workers can
            outlive a restart.
    """

    def __init__(
        self,
        *,
        order: Order | str = "backfill",
        reserve_after: Duration = 60,
        placement: Placement | str = "pack",
        fair_share: bool = True,
        half_life: Duration | None = None,
        fill_in: bool = False,
        clock: Callable[[], float] = time.monotonic,
        first_token: int = 1,
        short_first: bool = False,
    ) -> None:
        core = Core(clock)
        reserve_after_ns = convert.duration(reserve_after, "reserve_after")
        options = structs.lsched_options(
            flags=c.OPT_AUTO_FORGET
            | (not fair_share) * c.OPT_NO_FAIR_SHARE
            | bool(fill_in) * c.OPT_FILL_IN
            | bool(short_first) * c.OPT_SHORT_FIRST
            | (reserve_after_ns == 0) * c.OPT_RESERVE_AT_ONCE,
            order=convert.choice(order, "order", Order).value,
            placement=convert.choice(placement, "placement", Placement).value,
            now_ns=core.read_clock(),
            reserve_after_ns=reserve_after_ns,
            half_life_ns=convert.period(half_life, "half_life"),
            first_token=convert.integer(first_token, "first_token", (1, convert.INT64[1])),
        )
        core.open(options)
        self._attach(core)

    def _attach(self, core: Core) -> None:
        self._core = core
        chunk = (structs.lsched_assignment * _CHUNK)()
        self._buffers = chunk, memoryview(chunk).cast("B"), ctypes.c_size_t()

    @overload
    def save(self, *, note: bytes = ...) -> bytes: ...

    @overload
    def save(self, path: snapshot.Path, *, note: bytes = ...) -> None: ...

    def save(self, path: snapshot.Path | None = None, *, note: bytes = b"") -> bytes | None:
        """Return a snapshot, or put one in the place of a file, whole or not at all.

        It holds all but the `data` of tasks, workers and data. Keep that by id, for instance in
        `note`, which `snapshot_info` gives back.
        """
        if path is None:
            return snapshot.save(self._core, note)
        snapshot.save_to_file(self._core, note, path)
        return None

    @classmethod
    def restore(
        cls,
        saved: snapshot.Source,
        *,
        clock: Callable[[], float] = time.monotonic,
        elapsed: Duration | None = None,
        first_token: int = 1,
    ) -> Scheduler:
        """A scheduler that goes on where a snapshot left off, with the same ids and tokens.

        Raises `NotSnapshotError`, `TruncatedError`, `DamagedError` or, for a later version of the
        format, `UnsupportedError`.

        Args:
            saved: The bytes that `save` returned, or the path of its file.
            clock: Any clock: times in the books move to it, as after a reboot.
            elapsed: Since it was saved. By default the time of day tells. A clock of your own that
                it was saved with is taken to have run on, so give this if it has started again.
            first_token: The least that the next token may be. It is in any case none that was given
                out after the snapshot.
        """
        restored = cls.__new__(cls)
        restored._attach(snapshot.restore(saved, clock, elapsed, first_token))
        return restored

    def close(self) -> None:
        """Free it now, and not when it is collected. Further use raises `ClosedError`."""
        self._core.close()

    def __reduce__(self) -> NoReturn:
        self._core.__reduce__()

    def __enter__(self) -> Scheduler:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def submit(
        self,
        *,
        cores: float | None = None,
        memory: Size | None = None,
        disk: Size | None = None,
        gpus: float | None = None,
        resources: Amounts | None = None,
        qos: Qos | str | None = None,
        account: Account | str | None = None,
        priority: int = 0,
        time_limit: Duration | None = None,
        not_before: Moment | None = None,
        worker: Worker | None = None,
        labels: Iterable[str] | None = None,
        any_labels: Iterable[str] | None = None,
        preferred: Iterable[Worker] | None = None,
        dependencies: Iterable[Task] | None = None,
        held: bool = False,
        exclusive: bool = False,
        failure_retries: int | None = None,
        loss_retries: int | None = None,
        data: Any = None,
        id: int | None = None,
        inputs: Iterable[Data] | None = None,
        local_inputs: Iterable[Data] | None = None,
        slot: str | None = None,
        category: Category | str | None = None,
        not_after: Moment | None = None,
        min_worker_life: Duration | None = None,
        fill_in: bool = False,
        min_cores: float | None = None,
        min_memory: Size | None = None,
        min_disk: Size | None = None,
    ) -> Task:
        """Add a task to the queue. Nothing starts until `schedule`.

        Args:
            cores: One if unstated. Any other unstated amount blocks nothing.
            gpus: Whole devices, or a part of one.
            resources: Amounts by name, such as those of `add_resource`.
            priority: Higher goes first, after QOS priority and fair share.
            time_limit: Lets it backfill. Passing it only raises an event.
            not_before: A reading of the clock, or a timedelta from now.
            worker: The one worker that it may run on.
            labels: Its worker must have all of these, and one of `any_labels`.
            preferred: Workers to try first.
            dependencies: Tasks that must be DONE first. If one ends otherwise, this one fails.
            held: It waits for `Task.release`.
            exclusive: It runs alone on its worker.
            failure_retries: Times that it is requeued after a failure; 3 by default.
            loss_retries: Times that it is requeued after losing its worker; 5 by default.
            data: Anything; it becomes `Task.data`.
            id: Your own, from 1 to 2**64 - 1. It is free again once the task has ended.
            inputs: What it reads. It goes to the worker that has most of their bytes.
            local_inputs: Inputs that must be on its worker already.
            slot: It needs a slot of this pool; see `Worker.set_slots`.
            category: Gives it the amounts that it does not state.
            not_after: It fails if it is queued at any later time.
            min_worker_life: Its worker's `end` must be at least this far away.
            fill_in: Its unstated cores, memory and disk become a share of its worker.
            min_cores: With `min_memory` and `min_disk`: turns `fill_in` on, and is waited for.
        """
        if dependencies is not None:
            given = {name: value for name, value in locals().items() if name != "self"}
            given["dependencies"] = convert.items(dependencies, "dependencies")
            return self.submit_many([given])[0]
        core, extras = self._core, None
        with core.lock:
            if fill_in or not (
                inputs is None and local_inputs is None and slot is None and category is None
                and not_after is None and min_worker_life is None and min_cores is None
                and min_memory is None and min_disk is None
            ):  # fmt: skip
                extras = encode_extras(
                    core, inputs, local_inputs, slot, category, not_after, min_worker_life, fill_in,
                    min_cores, min_memory, min_disk,
                )  # fmt: skip
            if id is not None or (task_id := core.last_ids["task"] + 1) == ID_LIMIT:
                task_id = core.new_id(Task, id)
            else:
                core.last_ids["task"] = task_id
            spec, _pinned = encode_task(
                core, task_id, extras, None, cores, memory, disk, gpus, resources, qos, account,
                priority, time_limit, not_before, worker, labels, any_labels, preferred, held,
                exclusive, failure_retries, loss_retries,
            )  # fmt: skip
            task = object.__new__(Task)
            task._core = core
            task._id = task_id
            task._final = task._assignment = None
            task.data = data
            if core.driver is not None:
                core.driver._note_change()
            try:
                core.tasks[task_id] = task
                status = lib.lsched_task_submit(core.pointer, read_spec(spec))
                if status < 0:
                    raise core.error(status)
            except BaseException:
                core.drop_unless_submitted([task_id])
                raise
        return task

    def submit_many(self, tasks: Iterable[Mapping[str, Any]], /, **shared: Any) -> list[Task]:
        """Submit all of some tasks, or none. Each is a mapping of the keywords of `submit`.

        `shared` holds keywords for all that do not have their own. It is fastest when neighbours
        differ only in `data` and `id`. A dependency may also be the index of an earlier task.
        """
        specs = convert.items(tasks, "tasks")
        with self._core.lock:
            return batch.submit_many(self._core, specs, shared)

    def schedule(self, limit: int | None = None) -> list[Assignment]:
        """Assign every task that can start now, in rank order, or the first `limit` of them."""
        core, (chunk, view, count) = self._core, self._buffers
        left = c.NEVER if limit is None else convert.integer(limit, "limit", convert.COUNT)
        assignments: list[Assignment] = []
        with core.lock:
            if core.driver is not None:
                core.require_no_driver("schedule")
            lib.lsched_set_time(core.pointer, core.read_clock())
            if not left:
                core.require_open()
                return assignments
            while True:
                wanted = _CHUNK if left > _CHUNK else left
                status = lib.lsched_next_many(core.pointer, chunk, ASSIGNMENT.size, wanted, count)
                if status == c.OK:
                    taken = count.value
                    records = ASSIGNMENT.iter_unpack(view[: taken * ASSIGNMENT.size].tobytes())
                    decode_assignments(core, records, assignments)
                    left -= taken
                    if taken == wanted and left:
                        continue
                elif status < 0 and not assignments:
                    raise core.error(status)
                # An event may name any task, and `Assignment.retrieved` does not look for one.
                if core.event.kind or lib.lsched_next_event(core.pointer, core.event) == c.OK:
                    core.collect()
                return assignments

    def finished_many(
        self, assignments: Iterable[Assignment], disk: Iterable[Size | None] | None = None
    ) -> None:
        """`Assignment.finished` for all of these, or none. `disk` has a size for each."""
        given = convert.items(assignments, "assignments")
        with self._core.lock:
            batch.finished_many(self._core, given, disk)

    def retrieved_many(self, assignments: Iterable[Assignment]) -> None:
        """`Assignment.retrieved` for all of these, or none."""
        given = convert.items(assignments, "assignments")
        with self._core.lock:
            batch.retrieved_many(self._core, given)

    def events(self) -> list[Event]:
        """Take what the scheduler has decided by itself since the last call, oldest first.

        Until the first call only the last 1,000 are kept, so that a program with no use for events
        does not pile them up. From then on none is dropped.
        """
        core = self._core
        with core.lock:
            core.require_open()
            core.require_no_driver("events")
            core.tick()
            core.collect()
            events, core.events = core.events, deque()
        return list(events)

    def next_deadline(self) -> float | None:
        """The time by the clock at which to call `schedule` again if nothing else happens.

        Ask once `schedule` has given all that it can, even just after a restore.
        """
        with self._core.lock:
            self._core.require_open()
            return convert.optional_reading(lib.lsched_next_deadline(self._core.pointer))

    def task(self, id: int) -> Task:
        """The task with that id, unless it has ended."""
        return Task._find(self._core, id)

    def tasks(
        self,
        *,
        state: State | str | Iterable[State | str] = (),
        reason: Reason | str | Iterable[Reason | str] = (),
        scope: Scope | str | None = None,
        qos: Qos | str | None = None,
        account: Account | str | None = None,
        worker: Worker | None = None,
    ) -> list[Task]:
        """The tasks that have not ended and pass every filter, in rank order. It reads them all.

        `reason` and `scope` choose by what `Task.why` gives. `account` includes those below it.
        """
        core, wanted = self._core, self._filter(state, reason, scope, qos, account, worker)
        with core.lock:
            core.tick()
            call = partial(core.call, lib.lsched_task_list, wanted)
            return [core.tasks[i] for i in listing(ctypes.c_uint64, call, len(core.tasks))]

    def count_tasks(
        self,
        *,
        state: State | str | Iterable[State | str] = (),
        reason: Reason | str | Iterable[Reason | str] = (),
        scope: Scope | str | None = None,
        qos: Qos | str | None = None,
        account: Account | str | None = None,
        worker: Worker | None = None,
    ) -> int:
        """How many `tasks` would give, without making the list."""
        wanted = self._filter(state, reason, scope, qos, account, worker)
        count = self._core.read_now(lib.lsched_task_list, ctypes.c_size_t, wanted, None, 0)
        return int(count.value)

    def count_reasons(
        self, *, qos: Qos | str | None = None, account: Account | str | None = None
    ) -> dict[Reason, int]:
        """How many queued tasks wait for each reason. One can have several. It reads all."""
        wanted = self._filter((), (), None, qos, account, None)
        counts = self._core.read_now(lib.lsched_count_reasons, structs.lsched_reason_counts, wanted)
        return {reason: counts.tasks[reason.value] for reason in Reason}

    def demand(self, qos: Qos | str | None = None) -> Demand:
        """The tasks, of all QOSes or of one, that wait only for workers. Ask after `schedule`."""
        core, name = self._core, Qos._name_of(self._core, qos, "qos")
        demand = core.read_now(lib.lsched_get_demand, structs.lsched_demand, name)
        return Demand(
            tasks=demand.tasks,
            total=core.resources.decode(demand.total),
            largest=core.resources.decode(demand.largest),
        )

    def workers_needed(
        self,
        *,
        cores: float | None = None,
        memory: Size | None = None,
        disk: Size | None = None,
        gpus: float | None = None,
        resources: Amounts | None = None,
        labels: Iterable[str] = (),
        outside: Amounts | None = None,
        end: Moment | None = None,
        max_request: Amounts | None = None,
    ) -> int:
        """Estimate how many more workers of this shape the queue could use at once.

        The keywords are those of `add_worker`. Ask after `schedule`.
        """
        total = merge(resources, cores=cores, memory=memory, disk=disk, gpus=gpus)
        shape = encode_worker(self._core, 0, total, locals())
        return int(self._core.read_now(lib.lsched_workers_needed, ctypes.c_uint64, shape).value)

    def _filter(
        self,
        state: object,
        reason: object,
        scope: object,
        qos: object,
        account: object,
        worker: object,
    ) -> structs.lsched_task_filter:
        core, states = self._core, convert.bits(state, "state", State)
        for ended in (each for each in State if each.ended and states >> each.value & 1):
            raise InvalidError(
                f"a scheduler keeps no task that is {ended.name}: keep the Task, and read its state"
            )
        return structs.lsched_task_filter(
            states=states,
            reasons=convert.bits(reason, "reason", Reason),
            scope=0 if scope is None else convert.choice(scope, "scope", Scope).value,
            qos=Qos._name_of(core, qos, "qos"),
            account=Account._name_of(core, account, "account"),
            worker=0 if worker is None else Worker._id_of(core, worker, "worker"),
        )

    def add_worker(
        self,
        *,
        cores: float | None = None,
        memory: Size | None = None,
        disk: Size | None = None,
        gpus: float | None = None,
        resources: Amounts | None = None,
        labels: Iterable[str] = (),
        outside: Amounts | None = None,
        end: Moment | None = None,
        draining: bool = False,
        batch_queue: bool = False,
        data: Any = None,
        id: int | None = None,
        max_unretrieved: int | None = None,
        max_request: Amounts | None = None,
    ) -> Worker:
        """Add a worker. It has none of an amount that is not given.

        Args:
            outside: Use that belongs to no task, such as a file cache.
            end: When it goes away: a reading of the clock, or a timedelta from now.
            batch_queue: It stands for a queue elsewhere, such as a Slurm cluster.
            data: Anything; it becomes `Worker.data`.
            id: Your own, as for a task.
            max_unretrieved: It takes no task while this many results wait for retrieval on it.
            max_request: The most for one task, if its amounts are more than the machine has.
        """
        core = self._core
        total = merge(resources, cores=cores, memory=memory, disk=disk, gpus=gpus)
        spec = encode_worker(core, 0, total, locals())
        return Worker._add(core, id, data, lib.lsched_worker_add, spec)

    def worker(self, id: int) -> Worker:
        """The worker with that id."""
        return Worker._find(self._core, id)

    def workers(self) -> list[Worker]:
        """The workers, in the order in which they joined."""
        core = self._core
        with core.lock:
            call = partial(core.call, lib.lsched_worker_list)
            return [core.workers[i] for i in listing(ctypes.c_uint64, call, len(core.workers))]

    def add_data(
        self, *, size: Size = 0, temporary: bool = False, data: Any = None, id: int | None = None
    ) -> Data:
        """Add something that tasks read. A replica is charged to its worker's disk once.

        Args:
            temporary: It exists only on workers. While it has no replica its readers wait, and a
                DATA_WANTED event is raised.
            data: Anything; it becomes `Data.data`.
            id: Your own, as for a task.
        """
        flags = bool(temporary) * c.DATA_TEMPORARY
        spec = structs.lsched_data_spec(flags=flags, bytes=convert.size(size, "size"))
        return Data._add(self._core, id, data, lib.lsched_data_add, spec)

    def data(self, id: int) -> Data:
        """The data with that id."""
        return Data._find(self._core, id)

    def all_data(self) -> list[Data]:
        """All data, in the order of their ids."""
        core = self._core
        with core.lock:
            ids = listing(ctypes.c_uint64, partial(core.call, lib.lsched_data_list), len(core.data))
            return [core.data[i] for i in sorted(ids)]

    def add_category(
        self,
        name: str,
        *,
        cores: float | None = None,
        memory: Size | None = None,
        disk: Size | None = None,
        gpus: float | None = None,
        resources: Amounts | None = None,
        learn: bool = False,
        peak_memory: Size | None = None,
    ) -> Category:
        """Add a category, whose tasks take from it the amounts that they do not state.

        Args:
            learn: Size memory by the largest `peak_memory` of a task that has finished, up to the
                stated amount. After ``requeue("out_of_memory")`` a task gets twice as much, and
                below the stated amount that costs no retry.
            peak_memory: The largest peak so far, such as from a log.
        """
        request = merge(resources, cores=cores, memory=memory, disk=disk, gpus=gpus)
        settings = {"request": request, "learn": learn, "peak_memory": peak_memory}
        return Category._named(self._core, convert.text(name, "name"))._add(settings)

    def category(self, name: str) -> Category:
        """The category of that name."""
        category = Category._named(self._core, convert.text(name, "name"))
        category.info()
        return category

    def categories(self) -> list[Category]:
        """Every category, oldest first."""
        call = partial(self._core.call, lib.lsched_category_list)
        infos = listing(structs.lsched_category_info, call)
        return [Category._named(self._core, info.name) for info in infos]

    def add_qos(
        self,
        name: str,
        *,
        priority: int = 0,
        limit: Amounts | None = None,
        max_running: int | None = None,
        max_queued: int | None = None,
        limit_per_account: Amounts | None = None,
        max_running_per_account: int | None = None,
        max_queued_per_account: int | None = None,
        max_request: Amounts | None = None,
        min_request: Amounts | None = None,
        max_time_limit: Duration | None = None,
        usage_factor: float = 1,
        deny_on_limit: bool = False,
        preemptible: bool = False,
        min_run_time: Duration = 0,
    ) -> Qos:
        """Add a quality of service. None is no limit, and 0 is a limit of nothing.

        Args:
            priority: Higher goes first, before any other key.
            limit: The most that its tasks hold together, such as ``{"cores": 8}``.
            max_request: The most that one task may ask for; `min_request` is the least.
            max_time_limit: The longest time limit of one task, and the default.
            usage_factor: What its usage is multiplied by when it is billed.
            deny_on_limit: Raise `NeverError` for a task that alone breaks a limit.
            preemptible: Its tasks give way to those of a QOS with a higher priority. A PREEMPT
                event names each; stop it, and call `Assignment.stopped`.
            min_run_time: Before a task may be preempted.
        """
        return Qos._named(self._core, convert.text(name, "name"))._add(locals())

    def qos(self, name: str = "") -> Qos:
        """The QOS of that name; by default, the built-in one."""
        qos = Qos._named(self._core, convert.text(name, "name"))
        qos.info()
        return qos

    def qoses(self) -> list[Qos]:
        """Every QOS, oldest first, starting with the built-in one."""
        infos = listing(structs.lsched_qos_info, partial(self._core.call, lib.lsched_qos_list))
        return [Qos._named(self._core, info.name) for info in infos]

    def set_default_qos(self, qos: Qos | str | None, *, gpu: Qos | str | None = None) -> None:
        """Choose the QOS of tasks that name none. `gpu` is for those that ask for GPUs."""
        names = Qos._name_of(self._core, qos, "qos"), Qos._name_of(self._core, gpu, "gpu")
        self._core.change(lib.lsched_qos_set_defaults, *names)

    def default_qos(self, *, gpu: bool = False) -> Qos:
        """The QOS of tasks that name none; with `gpu`, of those that ask for GPUs."""
        general, for_gpus = ctypes.c_char_p(), ctypes.c_char_p()
        with self._core.lock:
            self._core.call(lib.lsched_qos_get_defaults, general, for_gpus)
            name = for_gpus.value if gpu and for_gpus.value is not None else general.value
        return Qos._named(self._core, name or b"")

    def add_account(
        self,
        name: str,
        *,
        parent: Account | str | None = None,
        shares: int = 1,
        limit: Amounts | None = None,
        max_running: int | None = None,
        max_queued: int | None = None,
    ) -> Account:
        """Add an account. Its limits cover the accounts below it, in any QOS.

        Args:
            shares: Its claim against its siblings under fair share.
        """
        return Account._named(self._core, convert.text(name, "name"))._add(locals())

    def account(self, name: str = "") -> Account:
        """The account of that name; by default the root, whose usage is that of all tasks."""
        account = Account._named(self._core, convert.text(name, "name"))
        account.info()
        return account

    def accounts(self) -> list[Account]:
        """Every account, oldest first, starting with the root."""
        call = partial(self._core.call, lib.lsched_account_list)
        infos = listing(structs.lsched_account_info, call)
        return [Account._named(self._core, info.name) for info in infos]

    def add_resource(self, name: str, *, shared: bool = False) -> None:
        """Define a resource that workers have, such as "fpga". There can be 12.

        A shared one belongs to the whole scheduler, as licences do: see `set_total`.
        """
        core, encoded = self._core, convert.text(name, "name")
        flags = bool(shared) * c.RESOURCE_FLAG_SHARED
        with core.lock:
            try:
                core.change(lib.lsched_resource_define, encoded, flags, None)
            finally:
                core.learn_resources()

    def set_total(self, resource: str, total: Size) -> None:
        """Say how much of a shared resource exists. At first there is none."""
        number = self._core.resources.number(resource)
        self._core.change(lib.lsched_resource_set_total, number, to_amount(number, total, "total"))

    def set_weight(self, resource: str, *, cores: float, per: Size = 1) -> None:
        """From now on, bill `per` of a resource as much as `cores`. At first only cores count."""
        number = self._core.resources.number(resource)
        weight = to_amount(number, per, "per"), convert.milli(cores, "cores")
        self._core.change(lib.lsched_resource_set_weight, number, *weight)

    def resources(self) -> dict[str, ResourceInfo]:
        """The settings of every resource, built-in or added."""
        found = {}
        for number, name in enumerate(self._core.resources.names):
            info = self._core.read(lib.lsched_resource_get, structs.lsched_resource_info, number)
            shared = bool(info.flags & c.RESOURCE_FLAG_SHARED)
            found[name] = ResourceInfo(
                shared=shared,
                total=from_amount(number, info.total) if shared else None,
                weight_cores=from_amount(c.RESOURCE_CORES, info.weight_millicores),
                weight_per=from_amount(number, info.weight_amount),
            )
        return found

    def options(self) -> Options:
        """The options in force."""
        options = self._core.read(lib.lsched_get_options, structs.lsched_options)
        return Options(
            order=Order(options.order),
            reserve_after=convert.span(options.reserve_after_ns),
            placement=Placement(options.placement),
            fair_share=not options.flags & c.OPT_NO_FAIR_SHARE,
            half_life=convert.span(options.half_life_ns),
            fill_in=bool(options.flags & c.OPT_FILL_IN),
            short_first=bool(options.flags & c.OPT_SHORT_FIRST),
            first_token=options.first_token,
        )

    def stats(self) -> Stats:
        """Figures for the whole scheduler, in constant time."""
        stats = self._core.read_now(lib.lsched_get_stats, structs.lsched_stats)
        return Stats(
            now=convert.reading(stats.now_ns),
            tasks=counts_by_state(stats.tasks),
            workers=stats.workers,
            assignments=stats.assignments,
            evaluations=stats.evaluations,
            index_visits=stats.index_visits,
            total=self._core.resources.decode(stats.total),
            used=self._core.resources.decode(stats.used),
        )

    def audit(self) -> None:
        """Recount all the books, and raise `CorruptError` at a fault. It is meant for tests."""
        self._core.call(lib.lsched_audit)
