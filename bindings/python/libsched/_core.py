"""What a scheduler and its tasks, workers, QOSes and accounts share.

C alone knows a task's state. Python keeps an object for each task, and learns from C's feed when
one has ended and how, whoever caused that.

A KeyboardInterrupt can come after any call, and most often just after C has changed its books. So
the package keeps to three habits. An object is registered before C hears of it. What C reports is
acted on before it is marked as read, in a way that does no harm twice. And locks are taken only by
``with`` on the lock itself, which cannot be interrupted half way as Python code can. (In
3.13 a loop with a condition can still leave a ``with`` locked, so such loops get a function.)
"""

from __future__ import annotations

import ctypes
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from . import _convert as convert
from ._c import constants as c
from ._c import layout, lib
from ._c.structs import lsched, lsched_change, lsched_event, lsched_feed, lsched_task_info
from ._enums import EventKind, State
from ._errors import ExistsError, InUseError, InvalidError, NotFoundError, StateError
from ._handle import Borrower, Handle, owning_pointer
from ._record import Record, Reference
from ._resources import Resources

if TYPE_CHECKING:
    from ._data import Data
    from ._task import Assignment, Task
    from ._worker import Worker

N = TypeVar("N", bound="Numbered")

#: The package chooses ids below this one, above all such that the program has chosen.
ID_LIMIT = 2**63

#: How many events are kept for a program that has never asked for any.
UNREAD_EVENTS = 1000

#: On the default clock, a burst of reports shares one time for this long, which saves a call each.
GRAIN_NS = 100_000

_Pointer = owning_pointer(lsched, lib.lsched_destroy)
_FeedPointer = owning_pointer(lsched_feed, lib.lsched_feed_close)

#: Changes read from the feed at a time.
CHANGES = 256

_CHANGE = layout(lsched_change, "task state")
_ENDS = {state.value: state for state in State if state.ended}
_FOLLOWED = sum(1 << number for number in (*_ENDS, State.CANCELLING.value))


@dataclass(frozen=True)
class Event(Record):
    """Something that the scheduler decided by itself. What does not apply is None."""

    kind: EventKind
    time: float
    task: Task | None = None
    worker: Worker | None = None
    assignment: Assignment | None = None
    other_task: Task | None = None  #: The dependency that failed, or the task to make room for.
    data: Data | None = None  #: The input that is wanted.


class Core(Handle):
    """The C scheduler, with the Python objects of the tasks, workers and data that it knows by id.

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
        self.clock = clock
        self.file_lock = threading.RLock()  # Taken before `lock`, while a snapshot is written.
        self._grain = GRAIN_NS if clock is time.monotonic else 0
        self.fresh_until = 0
        self.edition = 0  # Goes up with every change of a limit or a worker, and some others.
        self.resources = Resources()
        self.tasks: dict[int, Task] = {}
        self.workers: dict[int, Worker] = {}
        self.data: dict[int, Data] = {}
        self.cancelling: set[Task] = set()  # While there are any, every report reads the feed.
        self.last_ids = {"task": 0, "worker": 0, "data": 0}
        self.events: deque[Event] = deque(maxlen=UNREAD_EVENTS)
        self.driver: Borrower | None = None
        # Gone from C, but events that have not been collected may still name them.
        self.ended_tasks: list[Task] = []
        self.removed: list[Worker | Data] = []
        # Changes that were left in the feed because they say nothing new. They name tasks by id, so
        # the feed must be read before an id is used again.
        self.known_changes = 0
        self._feed = _FeedPointer()
        self._feed.pid = self.pointer.pid
        self._changes = (lsched_change * CHANGES)()
        self._change_count = ctypes.c_size_t()
        self.event = lsched_event()  # Unless its kind is 0, it is still to be added to `events`.

    def open(self, options: object, make: Any = lib.lsched_create) -> None:
        self.create(make, options)
        self.call(lib.lsched_feed_open, _FOLLOWED, ctypes.byref(self._feed))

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
            self.edition += 1
            if self.driver is not None:
                self.driver._note_change()
            status = function(self.pointer, *arguments)
            if status < 0:
                raise self.error(status)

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

    def new_id(self, kind: type[Numbered], given: object) -> int:
        """The id for a new task, worker or data: the program's own, or else the next."""
        noun, last = kind._NOUN, self.last_ids[kind._NOUN]
        number = last + 1 if given is None else convert.integer(given, "id", convert.ID)
        if last < number < ID_LIMIT:
            self.last_ids[noun] = number
            return number
        if given is None:
            raise InvalidError(f"no id is left after {noun} {last}: give one")
        if kind._exists(self, number):
            raise ExistsError(f"{noun} {number} already exists")
        self.collect()  # Changes and events name by id whatever had it before.
        if self.driver is not None and number in kind._registry(self):
            raise InUseError(f"the driver may have news of the last {noun} {number}: take it first")
        return number

    def require_no_driver(self, call: str) -> None:
        if self.driver is not None:
            raise StateError(f"{call}() cannot be used while a driver runs the scheduler")

    def learn_resources(self) -> None:
        names = self.resources.names
        while name := lib.lsched_resource_name(self.pointer, len(names)):
            names.append(os.fsdecode(name))

    def drop_unless_submitted(self, ids: Iterable[int]) -> None:
        """After a submit that raised, which may have been just after C took the tasks."""
        self.read_feed()
        for task_id in ids:
            task = self.tasks.get(task_id)
            unknown = lib.lsched_task_get(self.pointer, task_id, lsched_task_info()) < 0
            if task and task._final is None and unknown:
                del self.tasks[task_id]

    def read_feed(self) -> None:
        """Give each task that has ended its final state."""
        tasks, count = self.tasks, self._change_count
        self.known_changes = 0
        while lib.lsched_feed_peek(self._feed, self._changes, _CHANGE.size, CHANGES, count) == c.OK:
            taken = min(count.value, CHANGES)
            if not taken:
                break
            records = ctypes.string_at(self._changes, taken * _CHANGE.size)
            ended = []
            for task_id, state in _CHANGE.iter_unpack(records):
                if task_id not in tasks:
                    continue
                task = tasks[task_id]
                if state in _ENDS:
                    if task._final is None:
                        task._final = _ENDS[state]
                    ended.append(task)
                else:
                    self.cancelling.add(task)
            self.ended_tasks += ended
            if self.cancelling:
                self.cancelling.difference_update(ended)
            lib.lsched_feed_skip(self._feed, taken)

    def collect(self) -> None:
        """Catch up with C, and let go of all that is gone. A driver does the latter itself."""
        self.read_feed()
        if self.driver is None:
            record = self.event
            while record.kind or lib.lsched_next_event(self.pointer, record) == c.OK:
                event = self.decode_event(record)
                record.kind = 0
                self.events.append(event)
            self.let_go()

    def let_go(self) -> None:
        tasks = self.tasks
        for task in self.ended_tasks:
            task._assignment = None
            tasks.pop(task._id, None)
        for member in self.removed:
            member._registry(self).pop(member._id, None)
        # Last, since dropping their data can run any code, even a call that comes back here.
        self.removed, self.ended_tasks = [], []

    def decode_event(self, event: lsched_event) -> Event:
        kind, task = EventKind(event.kind), self.tasks.get(event.task)
        assignment = task._assignment if task else None
        # An adoption can give a token to an attempt on another worker.
        if assignment and (assignment._token, assignment.worker._id) != (event.token, event.worker):
            assignment = None
        worker, other_task = self.workers.get(event.worker), self.tasks.get(event.other_task)
        return Event(
            kind=kind,
            time=convert.reading(event.time_ns),
            task=task,
            worker=worker,
            assignment=assignment,
            other_task=other_task,
            data=self.data.get(event.data),
        )

    def close(self) -> None:
        with self.lock:
            if self.driver is not None:
                self.driver.close()
            super().close()
            self._feed = _FeedPointer()
            self.events.clear()
            self.cancelling.clear()
            self.data = {}
            self.tasks, self.workers, self.ended_tasks, self.removed = {}, {}, [], []


class Member(Reference):
    """The base of what a scheduler hands out."""

    __slots__ = ("__weakref__", "_core")

    _core: Core

    def __init__(self) -> None:
        raise TypeError(f"a {type(self).__name__} comes from a Scheduler")


class Numbered(Member):
    """A task, a worker or data: what C knows by an id, which can be used again once it is gone."""

    __slots__ = ("_id", "data")

    _NOUN: ClassVar[str]
    _id: int
    data: Any  #: The program's own.

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._id}>"

    def _label(self) -> int:
        return self._id

    @property
    def id(self) -> int:
        """The number by which messages name it."""
        return self._id

    @staticmethod
    def _registry(core: Core) -> dict[int, Any]:
        raise NotImplementedError

    @staticmethod
    def _exists(core: Core, number: int) -> bool:
        """Whether C has one with this id. The registry can be ahead of C, or behind it."""
        raise NotImplementedError

    @classmethod
    def _find(cls: type[N], core: Core, given: object) -> N:
        number = convert.integer(given, "id", convert.ID)
        with core.lock:
            core.require_open()
            if not cls._exists(core, number):
                raise NotFoundError(f"there is no {cls._NOUN} {number}")
            found: N = cls._registry(core)[number]
            return found

    @classmethod
    def _add(cls: type[N], core: Core, given_id: object, data: Any, function: Any, spec: Any) -> N:
        with core.lock:
            new = object.__new__(cls)
            spec.id = core.new_id(cls, given_id)
            new._core, new._id, new.data = core, spec.id, data
            cls._registry(core)[new._id] = new
            try:
                core.change(function, spec)
            except BaseException:
                if not cls._exists(core, new._id):
                    cls._registry(core).pop(new._id, None)
                raise
            return new

    @classmethod
    def _id_of(cls, core: Core, value: object, what: str) -> int:
        return core.own(value, what, cls)._own_id()

    def _own_id(self) -> int:
        """Its id, for C, which would mistake it for a newer one that has been given the same."""
        if self._registry(self._core).get(self._id, self) is not self:
            raise NotFoundError(f"this {self._NOUN} was removed, and another has the id {self._id}")
        return self._id

    def _change(self, function: Any, *arguments: object) -> None:
        with self._core.lock:
            self._core.change(function, self._own_id(), *arguments)

    def _get(self, function: Any, result_type: Any) -> Any:
        with self._core.lock:
            return self._core.read(function, result_type, self._own_id())


def counts_by_state(slots: Any) -> dict[State, int]:
    """Counts of the tasks that have not ended."""
    return {state: slots[state.value] for state in State if not state.ended}
