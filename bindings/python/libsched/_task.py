"""Tasks, their assignments, and why they wait."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from . import _convert as convert
from ._accounts import Account, Qos
from ._c import constants as c
from ._c import layout, lib, listing, structs
from ._convert import Amounts, Duration, Size
from ._core import CHANGES, Core, Member
from ._enums import Cause, Lack, Reason, Scope, State
from ._errors import NotFoundError, StaleError, StateError
from ._record import Record
from ._resources import BUILT_IN, changed, from_amount, merge
from ._spec import Selector, encode_task, select
from ._worker import Worker

ASSIGNMENT = layout(
    structs.lsched_assignment, "attempt task worker token gpu_devices time_limit_ns grant"
)
_ATTEMPT, _TASK, _WORKER, _TOKEN, _GPU_DEVICES, _TIME_LIMIT, _GRANT = range(7)

_CHANGEABLE = {
    **dict.fromkeys((*BUILT_IN, "resources", "exclusive"), c.TASK_SET_REQUEST),
    "priority": c.TASK_SET_PRIORITY,
    "time_limit": c.TASK_SET_TIME_LIMIT,
    "not_before": c.TASK_SET_NOT_BEFORE,
    "qos": c.TASK_SET_QOS,
    "account": c.TASK_SET_ACCOUNT,
    **dict.fromkeys(Selector._fields, c.TASK_SET_WORKERS),
    "preferred": c.TASK_SET_PREFERRED,
}

_DONE = State.DONE  # Looking up an enum's member is slow before Python 3.12.


@dataclass(frozen=True)
class TaskInfo(Record):
    """A task at one moment."""

    state: State
    request: dict[str, float]  #: Only the amounts that are stated.
    used: dict[str, float]  #: What it holds.
    worker: Worker | None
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


@dataclass(frozen=True)
class Blocker(Record):
    """One reason for which a task waits; `str` gives a sentence. What does not apply is None."""

    reason: Reason
    scope: Scope
    resource: str | Lack | None  #: A resource's name, or what else is lacking.
    needed: float
    available: float
    total: float
    until: float | None
    worker: Worker | None
    other_task: Task | None  #: The dependency, or the task that room is kept for.
    qos: Qos | None
    account: Account | None
    text: str

    def __str__(self) -> str:
        return self.text


class Task(Member):
    """A task, from `Scheduler.submit`. Once it has ended it keeps only its id, state and data."""

    __slots__ = ("_assignment", "_final", "_id", "_selector", "data")

    _assignment: Assignment | None  # The latest, even if its attempt is over.
    _final: State | None
    _id: int
    _selector: Selector
    data: Any  #: The program's own.

    def __repr__(self) -> str:
        return (
            f"<Task {self._id} {self.state.name}>" if self._core.pointer else f"<Task {self._id}>"
        )

    def _label(self) -> int:
        return self._id

    @property
    def id(self) -> int:
        """The number by which messages name it."""
        return self._id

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
                # C made it in a call that was interrupted.
                decode_assignments(self._core, [_assignment_record(self._core, info)], [])
            return self._assignment

    def info(self) -> TaskInfo:
        """All that is known of a task that has not ended."""
        core = self._core
        with core.lock:
            info = self._read_unended()
            return TaskInfo(
                state=State(info.state),
                request=core.resources.decode_stated(info.request),
                used=core.resources.decode(info.used),
                worker=core.workers.get(info.worker),
                gpu_devices=_set_bits(info.gpu_devices),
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
            )

    def why(self) -> list[Blocker]:
        """Every reason for which it waits. There are none if it could start, or has.

        Under a `Driver`, a task whose job is pending has one, with Slurm's reason.
        """
        with self._core.lock:
            return self._blockers() if self._read() else []

    def _blockers(self, *reasons: Reason) -> list[Blocker]:
        core, wanted = self._core, [reason.value for reason in reasons]
        with core.lock:
            core.tick()
            why: Any = core.driver._why if core.driver else partial(core.call, lib.lsched_task_why)
            found = listing(structs.lsched_blocker, partial(why, self._id))
            return _decode_blockers(core, found, wanted)

    def explain(self) -> str:
        """One line that says why it waits, or else what state it is in."""
        with self._core.lock:
            if not self._read():
                return f"task {self._id} is {self.state.name}"
            self._core.tick()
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
        core, fields = self._core, convert.fields_of(changes, _CHANGEABLE)
        given = {name: changes.pop(name) for name in Selector._fields if name in changes}
        with core.lock:
            info = self._read_unended()
            changes["resources"] = changed(core.resources.decode_stated(info.request), changes)
            changes.setdefault("exclusive", info.flags & c.TASK_FLAG_EXCLUSIVE)
            for name in BUILT_IN:
                changes.pop(name, None)
            new = select(core, *map(given.get, Selector._fields))
            selector = self._selector._replace(**{name: getattr(new, name) for name in given})
            spec, _pinned = encode_task(core, self._id, selector, None, **changes)
            core.change(lib.lsched_task_update, read_spec(spec), fields)
            self._selector = selector

    def hold(self) -> None:
        """Keep a queued task from starting."""
        with self._core.lock:
            self._read_unended()
            self._core.change(lib.lsched_task_hold, self._id)

    def release(self) -> None:
        """Let a held task start."""
        with self._core.lock:
            self._read_unended()
            self._core.change(lib.lsched_task_release, self._id)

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
            core.change(lib.lsched_task_cancel, self._id)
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
        return _set_bits(self._record[_GPU_DEVICES])

    @property
    def time_limit(self) -> float | None:
        """The task's own or its QOS's."""
        return convert.seconds(self._record[_TIME_LIMIT])

    @property
    def grant(self) -> dict[str, float]:
        """What it is charged: its request, filled in if that is on."""
        grant = structs.lsched_resources.from_buffer_copy(self._record[_GRANT])
        return self._core.resources.decode(grant)

    def started(self) -> None:
        """It is RUNNING, and its time limit starts afresh. This step may be left out."""
        self._report(lib.lsched_task_started)

    def finished(self, disk: Size | None = None) -> None:
        """It has run. All but its disk is free; `disk` is what its results really take up."""
        measured = c.DISK_AS_GRANTED if disk is None else convert.size(disk, "disk")
        core = self._core
        with core.lock:  # This and `retrieved` run for every task, so they spell `_report` out.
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
            else:  # The feed would only say this, at twice the cost. No event can name the task.
                task._final, task._assignment = _DONE, None
                core.known_changes += 1
                core.tasks.pop(task._id, None)

    def failed(self) -> None:
        """It is FAILED, whatever retries are left."""
        self._report(lib.lsched_task_failed)

    def stopped(self) -> None:
        """It was CANCELLING and has stopped. It is CANCELLED, and its grant is free."""
        self._report(lib.lsched_task_stopped)

    def undo(self) -> None:
        """It could not be handed over. It goes back to its place, at no cost."""
        self._report(lib.lsched_task_undo)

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

        The amounts and the time limit that are given replace its own.
        """
        amounts = merge(resources, cores=cores, memory=memory, disk=disk, gpus=gpus)
        how = structs.lsched_requeue(
            cause=convert.choice(cause, "cause", Cause).value,
            delay_ns=convert.duration(delay, "delay"),
            time_limit_ns=convert.period(time_limit, "time_limit"),
            request=self._core.resources.encode(amounts, "resources"),
        )
        self._report(lambda *arguments: lib.lsched_task_requeue(*arguments, how))

    def _report(self, function: Any) -> None:
        core = self._core
        with core.lock:
            core.tick()
            if core.driver is not None:
                core.driver._note_change()
            self._reported(function(core.pointer, self.task._id, self._token))

    def _reported(self, status: int) -> None:
        if status < 0:
            if status == c.E_STALE and self.task._final is not None:
                raise StaleError(f"task {self.task._id} has ended: it is {self.task._final.name}")
            raise self._core.error(status)
        self._core.collect()


read_spec = structs.lsched_task_spec.from_buffer_copy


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


def _assignment_record(core: Core, info: Any) -> tuple[Any, ...]:
    """What `ASSIGNMENT` would unpack for the attempt that an ``lsched_task_info`` describes."""
    qos = core.read(lib.lsched_qos_get, structs.lsched_qos_info, info.qos)
    limit = info.time_limit_ns or qos.max_time_limit_ns
    grant = bytes(info.used)
    return info.attempts, info.id, info.worker, info.token, info.gpu_devices, limit, grant


def _set_bits(mask: int) -> tuple[int, ...]:
    return tuple(bit for bit in range(mask.bit_length()) if mask >> bit & 1)


def _decode_blockers(core: Core, found: list[Any], reasons: list[int]) -> list[Blocker]:
    return [_decode_blocker(core, b) for b in found if not reasons or b.reason in reasons]


def _decode_blocker(core: Core, blocker: Any) -> Blocker:
    number, scope = blocker.resource, Scope(blocker.scope)
    amounts = [blocker.needed, blocker.available, blocker.total]
    resource: str | Lack | None
    if number < c.MAX_RESOURCES:
        resource = core.resources.names[number]
        amounts = [from_amount(number, amount) for amount in amounts]
    else:
        resource = None if number == Lack.NOTHING.value else Lack(number)
    if resource is Lack.TIME:
        amounts = [amount / c.SECOND for amount in amounts]
    of_qos = scope in (Scope.QOS, Scope.QOS_MAX, Scope.QOS_MIN, Scope.QOS_ACCOUNT)
    of_account = scope in (Scope.ACCOUNT, Scope.QOS_ACCOUNT)
    return Blocker(
        reason=Reason(blocker.reason),
        scope=scope,
        resource=resource,
        needed=amounts[0],
        available=amounts[1],
        total=amounts[2],
        until=convert.optional_reading(blocker.until_ns),
        worker=core.workers.get(blocker.worker),
        other_task=core.tasks.get(blocker.other_task),
        qos=Qos._named(core, blocker.qos) if of_qos else None,
        account=Account._named(core, blocker.account) if of_account else None,
        text=convert.message(blocker.text),
    )
