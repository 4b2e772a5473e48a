"""Joining a scheduler to a backend."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Iterable, Iterator
from typing import Any, Union

from . import _convert as convert
from ._backend import Backend, Update, decode_update, encode_job
from ._c import blocking_lib, lib, structs
from ._c import constants as c
from ._convert import Path
from ._core import Event
from ._enums import Outcome, State, UpdateKind
from ._errors import StateError
from ._handle import Handle, owning_pointer
from ._scheduler import Scheduler
from ._task import ASSIGNMENT, Assignment, decode_assignments
from ._waiting import Source

News = Union[Assignment, Update, Event]

_Pointer = owning_pointer(structs.lsched_driver, lib.lsched_driver_destroy)


class Driver(Source[News]):
    """Runs a scheduler's tasks on a backend, and settles each attempt when its job ends.

    Give the scheduler one worker, and submit tasks as usual, at any time. `poll`, `wait`,
    `wait_async`, ``for`` and ``async for`` give three kinds of news: an `Assignment`, to answer
    with `start` or `abandon`; an `Update` of its job; and the scheduler's `Event`.

    Args:
        window: The most attempts in flight; 1,000 by default.
        batch: A full window is refilled once this many have ended; by default a tenth of it.
        settle: If false, call `settle`, or report on the assignment, once its job has ended.
        set_environment: Give each job OMP_NUM_THREADS and CUDA_VISIBLE_DEVICES to suit its grant.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        backend: Backend,
        *,
        window: int | None = None,
        batch: int | None = None,
        settle: bool = True,
        set_environment: bool = True,
    ) -> None:
        super().__init__()
        self._scheduler = convert.instance(scheduler, "scheduler", Scheduler)
        self._core = core = scheduler._core
        self._backend = convert.instance(backend, "backend", Backend)
        self._handle = Handle("driver", _Pointer, lib.lsched_driver_last_error)
        self._in_flight: dict[int, Assignment] = {}  # By token.
        self._is_behind = False  # The books have changed, and C's driver has not looked yet.
        options = structs.lsched_driver_options(
            flags=(not settle) * c.DRIVER_HOST_SETTLES
            | (not set_environment) * c.DRIVER_NO_ENVIRONMENT,
            window=convert.positive(window, "window"),
            batch=convert.positive(batch, "batch"),
        )
        with self._locked():
            core.require_open()
            backend._handle.require_open()
            if core.driver is not None or backend._driver is not None:
                raise StateError("the scheduler or the backend has a driver already")
            core.tick()
            self._handle.create(lib.lsched_driver_create, options, core, backend._handle)
            self._handle.close_with(self)  # Until then the backend cannot end its children.
            core.driver = backend._driver = self

    def close(self) -> None:
        """Let go of the scheduler and the backend, and leave tasks and jobs as they are."""
        with self._locked():
            if self._core.driver is self:
                self._handle.close()
                self._core.driver = self._backend._driver = None
                self._in_flight = {}
                self._core.collect()
                self._wake()

    def start(self, assignment: Assignment, argv: Iterable[Path], **settings: Any) -> None:
        """Run a job for an assignment. The keywords are those of `Backend.submit`, less `data`.

        The job gets the assignment's grant and time limit, unless it has its own. If this raises,
        the assignment still waits for an answer.
        """
        token = self._core.own(assignment, "assignment", Assignment)._token
        self._call(blocking_lib.lsched_driver_start, token, encode_job(argv, **settings))

    def abandon(self, assignment: Assignment, reason: str | None = None) -> None:
        """Give up an attempt whose job cannot be made or will never start. Its task fails."""
        token = self._core.own(assignment, "assignment", Assignment)._token
        self._call(lib.lsched_driver_abandon, token, convert.optional_text(reason, "reason"))

    def settle(self, assignment: Assignment, outcome: Outcome | str) -> None:
        """Do for an attempt what the driver would have done with ``settle=True``.

        `outcome` is the job's, or another if you know better, as when the results are missing.
        """
        token = self._core.own(assignment, "assignment", Assignment)._token
        number = convert.choice(outcome, "outcome", Outcome).value
        state = ctypes.c_uint32()
        with self._locked():
            self._core.tick()
            self._call(lib.lsched_driver_settle, assignment.task._id, token, number, None, state)
            if State(state.value).ended:
                self._core.end(assignment.task, State(state.value))

    def stop(self) -> None:
        """Cancel every task in flight, and assign no more. Take news to see the jobs end."""
        with self._locked():
            self._call(lib.lsched_driver_stop)
            self._core.cancelling.update(self._scheduler.tasks(state=State.CANCELLING))

    def fileno(self) -> int:
        with self._locked():
            self._handle.require_open()
            return self._backend.fileno()

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        with self._core.lock, self._backend._handle.lock:
            yield

    def _call(self, function: Any, *arguments: object) -> None:
        with self._locked():
            self._handle.call(function, *arguments)
            self._wake()

    def _note_change(self) -> None:
        self._is_behind = True
        self._wake()

    def _catch_up(self) -> None:
        with self._locked():
            self._step()
            self._wake()

    def _step(self) -> None:
        core, event = self._core, structs.lsched_driver_event()
        self._is_behind = False
        core.tick()
        while core.events:
            self._news.append(core.events.popleft())
        while self._handle.call(blocking_lib.lsched_driver_next, 0, event) == c.OK:
            if event.kind == c.DRIVER_ASSIGNED:
                self._news.append(self._decode_assignment(event))
            elif event.kind == c.DRIVER_UPDATE:
                self._news.append(self._decode_update(event))
            elif event.kind == c.DRIVER_DECISION:
                self._news.append(core.decode_event(event.decision.contents))
        core.let_go()

    def _decode_assignment(self, event: Any) -> Assignment:
        made: list[Assignment] = []
        decode_assignments(self._core, ASSIGNMENT.iter_unpack(bytes(event.assignment[0])), made)
        self._in_flight[made[0]._token] = made[0]
        return made[0]

    def _decode_update(self, event: Any) -> Update:
        assignment = self._in_flight.get(event.assignment[0].token) if event.assignment else None
        update = decode_update(event.update[0], None, assignment)
        if assignment and update.kind is UpdateKind.ENDED:
            del self._in_flight[assignment._token]
            if State(event.state).ended:
                self._core.end(assignment.task, State(event.state))
        return update

    def _is_current(self, item: News) -> bool:
        """An assignment that was cancelled before the program saw it needs no answer."""
        return not isinstance(item, Assignment) or (
            item.task.assignment is item and item.task.state is State.ASSIGNED
        )

    def _timeout_ns(self) -> int:
        if self._is_behind or self._core.events:
            return 0
        return int(lib.lsched_driver_timeout_ns(self._handle.pointer))

    def _is_idle(self, concurrent: bool) -> bool:
        if not lib.lsched_driver_is_idle(self._handle.pointer):
            return False
        counts = self._core.read(lib.lsched_get_stats, structs.lsched_stats).tasks
        return not concurrent or sum(counts) == counts[State.QUEUED.value]
