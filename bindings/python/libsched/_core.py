"""What a scheduler and its tasks, workers, QOSes and accounts share."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from . import _convert as convert
from ._c import constants as c
from ._c import lib
from ._c.structs import lsched, lsched_event
from ._enums import EventKind, State
from ._errors import InvalidError, StateError
from ._handle import Handle, owning_pointer
from ._record import Record, Reference
from ._resources import Resources

if TYPE_CHECKING:
    from ._driver import Driver
    from ._task import Assignment, Task
    from ._worker import Worker

#: How many events are kept for a program that has never asked for any.
UNREAD_EVENTS = 1000

#: On the default clock, a burst of reports shares one time for this long, which saves a call each.
GRAIN_NS = 100_000

_Pointer = owning_pointer(lsched, lib.lsched_destroy)

_FINAL_STATES = {
    EventKind.CANCELLED: State.CANCELLED,
    EventKind.TOO_MANY_FAILURES: State.FAILED,
    EventKind.TOO_MANY_LOSSES: State.FAILED,
    EventKind.DEPENDENCY_FAILED: State.FAILED,
}


@dataclass(frozen=True)
class Event(Record):
    """Something that the scheduler decided by itself. What does not apply is None."""

    kind: EventKind
    time: float
    task: Task | None = None
    worker: Worker | None = None
    assignment: Assignment | None = None
    other_task: Task | None = None  #: The dependency that failed.


class Core(Handle):
    """The C scheduler, with the Python objects of the tasks and workers that it knows by id.

    C forgets a task as soon as it ends. From then on its `Task` holds the final state, and lives
    only as long as the program keeps it.
    """

    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__("scheduler", _Pointer, lib.lsched_last_error)
        if not callable(clock):
            raise convert.wrong_type("clock", "callable", clock)
        self.read_clock: Callable[[], int] = (
            time.monotonic_ns
            if clock is time.monotonic
            else lambda: convert.scaled(clock(), "the clock's time", c.SECOND)
        )
        self._grain = GRAIN_NS if clock is time.monotonic else 0
        self.fresh_until = 0
        self.resources = Resources()
        self.tasks: dict[int, Task] = {}
        self.workers: dict[int, Worker] = {}
        self.cancelling: set[Task] = set()  # Any report that C accepts on one of these ends it.
        self.last_task_id = 0
        self.last_worker_id = 0
        self.events: deque[Event] = deque(maxlen=UNREAD_EVENTS)
        self.driver: Driver | None = None
        # Gone from C, but events that have not been collected may still name them.
        self.ended_tasks: list[Task] = []
        self.removed_workers: list[Worker] = []
        self._event = lsched_event()

    def tick(self, now: int | None = None) -> int:
        """Give C the time. It refuses to go back, and so stands still while the clock is behind."""
        if now is None:
            now = self.read_clock()
        lib.lsched_set_time(self.pointer, now)
        self.fresh_until = now + self._grain
        return now

    def change(self, function: Any, *arguments: object) -> None:
        """Make a call that changes the books, at the present time."""
        with self.lock:
            self.tick()
            status = function(self.pointer, *arguments)
            if status < 0:
                raise self.error(status)
            if self.driver is not None:
                self.driver._note_change()

    def read_now(self, function: Any, result_type: Any, *arguments: object) -> Any:
        """As `read`, for a result that depends on the time."""
        with self.lock:
            self.tick()
            return self.read(function, result_type, *arguments)

    def moment(self, value: object, what: str) -> int:
        """A reading of the clock, or a timedelta from now. None is 0."""
        if value is None:
            return 0
        if isinstance(value, timedelta):
            return min(self.read_clock() + convert.duration(value, what), c.NEVER)
        return max(convert.scaled(value, what, c.SECOND), 1)

    def own(self, value: object, what: str, kind: type[convert.T]) -> convert.T:
        """Check that an object is of the right kind and belongs to this scheduler."""
        member: Any = convert.instance(value, what, kind)
        if member._core is not self:
            raise InvalidError(f"{what} belongs to another scheduler")
        return member  # type: ignore[no-any-return]

    def require_no_driver(self, call: str) -> None:
        if self.driver is not None:
            raise StateError(f"{call}() cannot be used while a driver runs the scheduler")

    def end(self, task: Task, state: State) -> None:
        """Note that a task has ended. `collect` must follow."""
        if task._final is None:
            task._final = State.CANCELLED if task in self.cancelling else state
            self.cancelling.discard(task)
            self.ended_tasks.append(task)

    def collect(self) -> None:
        """Take C's events, which tell of tasks that ended, and let go of all that is gone."""
        if self.driver is None:
            while lib.lsched_next_event(self.pointer, self._event) == c.OK:
                self.events.append(self.decode_event(self._event))
            self.let_go()

    def let_go(self) -> None:
        # Dropping a task's data can run any code, even a call that comes back here.
        ended, self.ended_tasks, tasks = self.ended_tasks, [], self.tasks
        for task in ended:
            task._assignment = None
            del tasks[task._id]
        while self.removed_workers:
            del self.workers[self.removed_workers.pop()._id]

    def decode_event(self, event: lsched_event) -> Event:
        kind, task = EventKind(event.kind), self.tasks.get(event.task)
        assignment = task._assignment if task else None
        if assignment and assignment._token != event.token:
            assignment = None
        if task and kind in _FINAL_STATES:
            self.end(task, _FINAL_STATES[kind])
        worker, other_task = self.workers.get(event.worker), self.tasks.get(event.other_task)
        return Event(
            kind=kind,
            time=convert.reading(event.time_ns),
            task=task,
            worker=worker,
            assignment=assignment,
            other_task=other_task,
        )

    def close(self) -> None:
        with self.lock:
            if self.driver is not None:
                self.driver.close()
            super().close()
            self.events.clear()
            self.cancelling.clear()
            self.tasks, self.workers, self.ended_tasks, self.removed_workers = {}, {}, [], []


class Member(Reference):
    """The base of what a scheduler hands out."""

    __slots__ = ("__weakref__", "_core")

    _core: Core

    def __init__(self) -> None:
        raise TypeError(f"a {type(self).__name__} comes from a Scheduler")


def counts_by_state(slots: Any) -> dict[State, int]:
    """Counts of the tasks that have not ended."""
    return {state: slots[state.value] for state in State if not state.ended}
