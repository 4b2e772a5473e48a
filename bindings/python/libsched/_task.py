"""Tasks and their assignments."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from functools import partial
from typing import Any, cast

from . import _convert as convert
from ._blockers import Blocker, decode_blockers
from ._c import constants as c
from ._c import layout, lib, listing, structs
from ._convert import Amounts, Duration, Size
from ._core import CHANGES, Core, Member, Numbered
from ._data import Data
from ._enums import Cause, Reason, State
from ._errors import InvalidError, NoRoomError, NotFoundError, StaleError, StateError
from ._replicas import list_replicas
from ._resources import BUILT_IN, changed, merge
from ._spec import encode_settings, read_spec
from ._task_info import TaskInfo, decode_info, set_bits
from ._worker import Worker

ASSIGNMENT = layout(
    structs.lsched_assignment, "attempt task worker token gpu_devices time_limit_ns grant"
)
_ATTEMPT, _TASK, _WORKER, _TOKEN, _GPU_DEVICES, _TIME_LIMIT, _GRANT = range(7)

# For each keyword of `Task.update`: the bit that C is given, and the fields of the spec to take.
_CHANGEABLE = {
    **dict.fromkeys((*BUILT_IN, "resources", "exclusive", "fill_in"), (c.TASK_SET_REQUEST, "")),
    "min_cores": (c.TASK_SET_REQUEST, "min_millicores"),
    "min_memory": (c.TASK_SET_REQUEST, "min_memory_bytes"),
    "min_disk": (c.TASK_SET_REQUEST, "min_disk_bytes"),
    "priority": (c.TASK_SET_PRIORITY, "priority"),
    "time_limit": (c.TASK_SET_TIME_LIMIT, "time_limit_ns"),
    "not_before": (c.TASK_SET_NOT_BEFORE, "not_before_ns"),
    "not_after": (c.TASK_SET_NOT_AFTER, "not_after_ns"),
    "qos": (c.TASK_SET_QOS, "qos"),
    "account": (c.TASK_SET_ACCOUNT, "account"),
    "worker": (c.TASK_SET_WORKERS, "worker"),
    "labels": (c.TASK_SET_WORKERS, "labels label_count"),
    "any_labels": (c.TASK_SET_WORKERS, "any_labels any_label_count"),
    "preferred": (c.TASK_SET_PREFERRED, "preferred preferred_count"),
    "inputs": (c.TASK_SET_INPUTS, "inputs input_count"),
    "local_inputs": (c.TASK_SET_INPUTS, "local_inputs local_input_count"),
    "slot": (c.TASK_SET_SLOT, "slot"),
    "category": (c.TASK_SET_CATEGORY, "category"),
    "min_worker_life": (c.TASK_SET_WORKER_LIFE, "min_worker_life_ns"),
}
_CHANGE_BITS = {keyword: bit for keyword, (bit, _) in _CHANGEABLE.items()}

_DONE = State.DONE  # Looking up an enum's member is slow before Python 3.12.


class Task(Numbered):
    """A task, from `Scheduler.submit`. Once it has ended it keeps only its id, state and data."""

    __slots__ = ("_assignment", "_final")

    _NOUN = "task"
    _assignment: Assignment | None  # The latest, even if its attempt is over.
    _final: State | None

    def __repr__(self) -> str:
        return (
            f"<Task {self._id} {self.state.name}>" if self._core.pointer else f"<Task {self._id}>"
        )

    @staticmethod
    def _registry(core: Core) -> dict[int, Any]:
        return core.tasks

    @staticmethod
    def _exists(core: Core, number: int) -> bool:
        return bool(lib.lsched_task_get(core.pointer, number, structs.lsched_task_info()) == c.OK)

    @property
    def state(self) -> State:
        """Where it is in its life."""
        with self._core.lock:
            info = self._read()
            return self._final or State(info.state)

    @property
    def assignment(self) -> Assignment | None:
        """The attempt that is under way."""
        with self._core.lock:
            info = self._read()
            if not info or not info.token:
                return None
            if self._assignment is None or self._assignment._token != info.token:
                # It was adopted, or C made it in a call that was interrupted.
                record = self._get(lib.lsched_task_get_assignment, structs.lsched_assignment)
                decode_assignment(self._core, record)
            return self._assignment

    def info(self) -> TaskInfo:
        """All that is known of a task that has not ended."""
        core = self._core
        with core.lock:
            info = self._read_unended()
            return decode_info(core, info, self._read_spec())

    def why(self) -> list[Blocker]:
        """Every reason for which it waits. There are none if it could start, or has.

        Under a `Driver`, a task whose job is pending has one, with Slurm's reason.
        """
        return self._blockers()

    def _blockers(self, *reasons: Reason) -> list[Blocker]:
        core, wanted = self._core, [reason.value for reason in reasons]
        with core.lock:
            if not self._read_now():
                return []
            why: Any = core.driver._why if core.driver else partial(core.call, lib.lsched_task_why)
            found = listing(structs.lsched_blocker, partial(why, self._id))
            return decode_blockers(core, found, wanted)

    def explain(self) -> str:
        """One line that says why it waits, or else what state it is in."""
        with self._core.lock:
            if not self._read_now():
                return f"task {self._id} is {self.state.name}"
            text = ctypes.create_string_buffer(8 * c.MESSAGE_SIZE)
            if self._core.driver is not None:
                self._core.driver._explain(self._id, text, len(text))
            else:
                self._core.call(lib.lsched_task_explain, self._id, text, len(text))
            return convert.message(text.value)

    def update(self, **changes: Any) -> None:
        """Change a queued task, by the keywords of `Scheduler.submit`. The rest stays.

        Dependencies and retries cannot be changed. The priority can be, even while it runs.
        """
        core, bits = self._core, convert.fields_of(changes, _CHANGE_BITS)
        fields = " ".join(["flags request", *(_CHANGEABLE[keyword][1] for keyword in changes)])
        with core.lock:
            # C changes some settings only together, so the changes are laid over its own spec.
            old = self._read_unended()
            changes["resources"] = changed(core.resources.decode_stated(old.request), changes)
            changes.setdefault("exclusive", old.flags & c.TASK_FLAG_EXCLUSIVE)
            changes.setdefault("fill_in", old.flags & c.TASK_FLAG_FILL_IN)
            for name in BUILT_IN:
                changes.pop(name, None)
            encoded, _pinned = encode_settings(core, self._id, None, changes)
            new, spec = read_spec(encoded), self._read_spec()
            for field in fields.split():
                setattr(spec, field, getattr(new, field))
            self._change_unended(lib.lsched_task_update, spec, bits)

    def hold(self) -> None:
        """Keep a queued task from starting."""
        self._change_unended(lib.lsched_task_hold, self._id)

    def release(self) -> None:
        """Let a held task start."""
        self._change_unended(lib.lsched_task_release, self._id)

    def candidates(self, limit: int | None = None) -> list[Worker]:
        """Workers on which it could start now, best first, whatever its rank; or the first `limit`.

        There are none if it is not queued, or waits for anything but a worker.
        """
        core = self._core
        most = c.NEVER if limit is None else convert.integer(limit, "limit", convert.COUNT)
        with core.lock:
            if not self._read_now():
                return []
            most = min(most, len(core.workers))
            # ctypes makes a type for each length.
            ids, count = (ctypes.c_uint64 * (1 << most.bit_length()))(), ctypes.c_size_t()
            core.call(lib.lsched_task_candidates, self._id, ids, most, count)
            return list(map(core.workers.__getitem__, ids[: count.value]))

    def assign(self, worker: Worker, *, force: bool = False) -> Assignment:
        """Assign a queued task to a worker of your choice, whatever its rank.

        Raises `NoRoomError`, which says why, if it could not start there now. With `force` it is
        assigned whatever the worker, the limits and the reservations say, even into a deficit.
        """
        core, record = self._core, structs.lsched_assignment()
        with core.lock:
            core.require_no_driver("assign")
            where, flags = Worker._id_of(core, worker, "worker"), bool(force) * c.ASSIGN_FORCE
            self._change_unended(lib.lsched_task_assign, self._id, where, flags, record)
            assignment = decode_assignment(core, record)
            core.collect()
            return assignment

    def adopt(
        self,
        worker: Worker,
        *,
        token: int,
        started: float | None = None,
        grant: Amounts | None = None,
        gpu_devices: Iterable[int] = (),
        time_limit: Duration | None = None,
        attempt: int | None = None,
    ) -> Assignment:
        """Take into the books an attempt that a worker reports, such as after a restore.

        The task is then RUNNING, even into a deficit. An earlier attempt is dropped at no cost; if
        the task has ended or has a later one, this raises `StaleError`.

        Args:
            started: A reading of the clock, even a negative one; by default, now.
            grant: What it holds. An amount that is left out is what the task needs.
            gpu_devices: The GPUs that it has, even if the worker has lost them since; by default
                they are chosen.
            time_limit: By default the task's own.
            attempt: Its number; by default the task's next.
        """
        core, bounds = self._core, (0, c.MAX_GPUS - 1)
        devices = convert.items(gpu_devices, "gpu_devices")
        mask = sum({1 << convert.integer(n, "each of gpu_devices", bounds) for n in devices})
        with core.lock:
            record = structs.lsched_assignment(
                attempt=convert.positive(attempt, "attempt"),
                task=self._id,
                worker=Worker._id_of(core, worker, "worker"),
                token=convert.integer(token, "token", convert.ID),
                gpu_devices=mask,
                time_limit_ns=convert.period(time_limit, "time_limit"),
                grant=core.resources.encode(grant, "grant"),
            )
            since = core.read_clock() if started is None else convert.instant(started, "started")
            if not (info := self._read_now()):
                raise StaleError(f"task {self._id} has ended: it is {self.state.name}")
            stated = core.resources.decode_stated(record.grant)
            record.grant = core.resources.encode(
                core.resources.decode(info.needs) | stated, "grant"
            )
            core.collect()  # Events so far are about the attempt that it had.
            latest = self._assignment
            if latest is not None and latest._token == record.token != info.token:
                self._assignment = None  # It is over, and its token will name another.
            self._change_unended(lib.lsched_task_adopt, record, since)
            core.collect()
            return cast(Assignment, self.assignment)

    def cancel(self) -> bool:
        """Cancel it, and return True; or return False if it has ended already.

        A task that is assigned or running is then CANCELLING, and keeps its grant until
        `Assignment.stopped`, or any other report that the attempt is over. Under a `Driver` its job
        is stopped, and that follows by itself.
        """
        core = self._core
        with core.lock:
            if not self._read():
                return False
            try:
                core.change(lib.lsched_task_cancel, self._id)
            except NotFoundError:  # It has just expired.
                return False
            core.collect()
            return True

    def _read(self) -> Any:
        """Its ``lsched_task_info``, or None once it has ended."""
        if self._final is not None:
            return None
        try:
            return self._core.read(lib.lsched_task_get, structs.lsched_task_info, self._id)
        except NotFoundError:  # How it ended is in the feed.
            self._core.collect()
            if self._final is None:
                raise
            return None

    def _read_now(self) -> Any:
        """As `_read`, once the time has had its effects, of which one may be that it expires."""
        if self._final is None:
            self._core.tick()
        return self._read()

    def _read_spec(self) -> Any:
        return self._get(lib.lsched_task_get_spec, structs.lsched_task_spec)

    def _change_unended(self, function: Any, *arguments: object) -> None:
        with self._core.lock:
            self._read_unended()
            try:
                self._core.change(function, *arguments)
            except NotFoundError:
                self._read_unended()  # It may have just expired.
                raise

    def _read_unended(self) -> Any:
        info = self._read()
        if not info:
            raise StateError(
                f"task {self._id} has ended: it is {self.state.name}, "
                "and keeps only its id, state and data"
            )
        return info


class Assignment(Member):
    """A decision to start a task on a worker, and the means to report on that attempt.

    A report that is late or repeated raises `StaleError` and changes nothing.
    """

    __slots__ = ("_record", "_token", "task", "worker")

    _record: tuple[Any, ...]  # As ASSIGNMENT unpacks it.
    _token: int
    task: Task
    worker: Worker

    def __repr__(self) -> str:
        return f"<Assignment of task {self.task._id} to worker {self.worker._id}>"

    def _label(self) -> int:
        return self._token

    @property
    def token(self) -> int:
        """A number that names this attempt and no other, as in a message to a worker."""
        return self._token

    @property
    def attempt(self) -> int:
        """1 for the task's first attempt, and so on."""
        return int(self._record[_ATTEMPT])

    @property
    def gpu_devices(self) -> tuple[int, ...]:
        """The numbers of the worker's GPUs that it gets, or gets a part of."""
        return set_bits(self._record[_GPU_DEVICES])

    @property
    def time_limit(self) -> float | None:
        """The task's own or its QOS's."""
        return convert.seconds(self._record[_TIME_LIMIT])

    @property
    def grant(self) -> dict[str, float]:
        """What it is charged: its request, filled in if that is on."""
        grant = structs.lsched_resources.from_buffer_copy(self._record[_GRANT])
        return self._core.resources.decode(grant)

    def missing_inputs(self) -> list[Data]:
        """The task's inputs that its worker does not have yet. Send these."""
        core = self._core
        with core.lock:
            if self.task.assignment is not self:
                raise StaleError(f"attempt {self.attempt} of task {self.task._id} is over")
            return _missing_inputs(core, self.task._read_spec(), self.worker._id)

    def started(self) -> None:
        """It is RUNNING, and its time limit starts afresh. This step may be left out."""
        self._report(lib.lsched_task_started)

    def finished(self, disk: Size | None = None, *, peak_memory: Size | None = None) -> None:
        """It has run. All but its disk is free; `disk` is what its results really take up.

        `peak_memory` is the most that it used, for a category that learns.
        """
        measured = c.DISK_AS_GRANTED if disk is None else convert.size(disk, "disk")
        core = self._core
        with core.lock:  # This and `retrieved` run for every task, so they spell `_report` out.
            if peak_memory is not None:
                if measured > c.MAX_AMOUNT:  # C would refuse it only once it has taken the peak.
                    raise InvalidError(f"disk is too large: {disk!r}")
                peak = convert.size(peak_memory, "peak_memory")
                self._report(lib.lsched_task_measured, structs.lsched_resources(memory_bytes=peak))
            if (now := core.read_clock()) > core.fresh_until:
                core.tick(now)
            if core.driver is not None:
                core.driver._note_change()
            status = lib.lsched_task_finished(core.pointer, self.task._id, self._token, measured)
            if status < 0 or core.cancelling:
                self._reported(status)

    def retrieved(self) -> None:
        """Its results are in. It is DONE, its disk is free, and what depends on it may start."""
        core, task = self._core, self.task
        with core.lock:
            if core.driver is not None or self._record[_TIME_LIMIT]:
                self._report(lib.lsched_task_retrieved)
                return
            if (now := core.read_clock()) > core.fresh_until:
                core.tick(now)
            status = lib.lsched_task_retrieved(core.pointer, task._id, self._token)
            if status < 0 or core.known_changes == CHANGES:
                self._reported(status)
            else:  # The feed would only say this, at twice the cost. Its events are collected.
                task._final, task._assignment = _DONE, None
                core.known_changes += 1
                core.tasks.pop(task._id, None)

    def failed(self) -> None:
        """It is FAILED, whatever retries are left."""
        self._report(lib.lsched_task_failed)

    def stopped(self) -> None:
        """It has stopped, and its grant is free. It is CANCELLED, or if preempted QUEUED."""
        self._report(lib.lsched_task_stopped)

    def undo(self) -> None:
        """It could not be handed over. It goes back to its place, at no cost."""
        self._report(lib.lsched_task_undo)

    def decline(self, delay: Duration | None = None) -> None:
        """Not this worker. It keeps its rank and its reservation, and tries the others, at no cost.

        It may come back here after `delay`, which can be `math.inf`; with none, once the worker has
        changed: a task on it gives something back, or its settings, slots, pauses or replicas do.
        """
        self._report(lib.lsched_task_decline, convert.duration(delay or 0, "delay"))

    def regrant(
        self,
        *,
        cores: float | None = None,
        memory: Size | None = None,
        disk: Size | None = None,
        gpus: float | None = None,
        resources: Amounts | None = None,
    ) -> bool:
        """Change some of what it holds, and return True; or return False if there is no room."""
        given = merge(resources, cores=cores, memory=memory, disk=disk, gpus=gpus)
        amounts, now = self._core.resources.encode(given, "resources"), structs.lsched_assignment()
        with self._core.lock:
            try:
                self._report(lib.lsched_task_regrant, amounts, now)
            except NoRoomError:
                return False
            finally:  # Even if interrupted: C fills it in when it has made the change.
                if now.token:
                    self._record = ASSIGNMENT.unpack(bytes(now))
            return True

    def set_preemptible(self, preemptible: bool = True) -> None:
        """Say whether it may be preempted, whatever its QOS says, as for a library that is idle."""
        self._report(lib.lsched_task_set_preemptible, bool(preemptible))

    def requeue(
        self,
        cause: Cause | str = "failure",
        *,
        delay: Duration = 0,
        time_limit: Duration | None = None,
        cores: float | None = None,
        memory: Size | None = None,
        disk: Size | None = None,
        gpus: float | None = None,
        resources: Amounts | None = None,
    ) -> None:
        """Queue it again in its old place; with no retry left for `cause` it is FAILED instead.

        `cause` is "failure", "loss", "preemption" or "out_of_memory". The amounts and the time
        limit that are given replace its own.
        """
        amounts = merge(resources, cores=cores, memory=memory, disk=disk, gpus=gpus)
        how = structs.lsched_requeue(
            cause=convert.choice(cause, "cause", Cause).value,
            delay_ns=convert.duration(delay, "delay"),
            time_limit_ns=convert.period(time_limit, "time_limit"),
            request=self._core.resources.encode(amounts, "resources"),
        )
        self._report(lib.lsched_task_requeue, how)

    def _report(self, function: Any, *arguments: object) -> None:
        core = self._core
        with core.lock:
            core.tick()
            if core.driver is not None:
                core.driver._note_change()
            self._reported(function(core.pointer, self.task._id, self._token, *arguments))

    def _reported(self, status: int) -> None:
        if status < 0:
            if status == c.E_STALE and self.task._final is not None:
                raise StaleError(f"task {self.task._id} has ended: it is {self.task._final.name}")
            raise self._core.error(status)
        self._core.collect()


def _missing_inputs(core: Core, spec: Any, worker_id: int) -> list[Data]:
    return [
        core.data[number]
        for number in spec.inputs[: spec.input_count]
        if all(replica.arriving for replica in list_replicas(core, number, worker_id))
    ]


def decode_assignments(core: Core, records: Iterable[Any], into: list[Assignment]) -> None:
    tasks, workers, new = core.tasks, core.workers, object.__new__
    for record in records:
        assignment = new(Assignment)
        assignment._core = core
        assignment._record = record
        assignment._token = record[_TOKEN]
        assignment.worker = workers[record[_WORKER]]
        assignment.task = task = tasks[record[_TASK]]
        task._assignment = assignment
        into.append(assignment)


def decode_assignment(core: Core, record: Any) -> Assignment:
    decoded: list[Assignment] = []
    decode_assignments(core, ASSIGNMENT.iter_unpack(bytes(record)), decoded)
    return decoded[0]
