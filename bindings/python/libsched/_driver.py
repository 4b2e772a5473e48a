"""Joining a scheduler to a backend."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Union, cast

from . import _convert as convert
from ._accounts import Qos
from ._backend import Backend, Job, Update, decode_update, encode_job
from ._c import blocking_lib, lib, structs
from ._c import constants as c
from ._convert import Path
from ._core import Event
from ._enums import EventKind, JobState, Outcome, State, UpdateKind
from ._errors import NotFoundError, StateError
from ._handle import Handle, owning_pointer
from ._scheduler import Scheduler
from ._task import Assignment, decode_assignment
from ._waiting import Source

News = Union[Assignment, Update, Event]

_Pointer = owning_pointer(structs.lsched_driver, lib.lsched_driver_destroy)


class Driver(Source[News]):
    """Runs a scheduler's tasks on a backend, and settles each attempt when its job ends.

    Give the scheduler one worker, and submit tasks as usual, at any time. `poll`, `wait`,
    `wait_async`, ``for`` and ``async for`` give three kinds of news: an `Assignment`, to answer
    with `start` or `abandon`; an `Update` of its job; and the scheduler's `Event`.

    Args:
        window: The most attempts in flight; 1,000 by default. On Slurm, in each QOS and partition.
        max_in_flight: On Slurm, the most in all; 100,000 by default.
        slurm_qos: The scheduler's QOSes whose tasks run under Slurm's QOS of the same name, or a
            mapping from the one to the other. Other tasks get the backend's `qos` or `gpu_qos`.
        batch: A full window is refilled once this many have ended; by default a tenth of it.
        settle: If false, call `settle`, or report on the assignment, once its job has ended.
        set_environment: Give each job OMP_NUM_THREADS and CUDA_VISIBLE_DEVICES to suit its grant.
        resumable: Go on, on a restored scheduler, where a driver that had this too has stopped. On
            Slurm its attempts come again as assignments. Answer each with the same `argv`, and its
            job is taken back. Elsewhere their tasks are queued again.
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
        max_in_flight: int | None = None,
        slurm_qos: Iterable[str | Qos] | Mapping[Any, str] = (),
        resumable: bool = False,
    ) -> None:
        self._core = core = convert.instance(scheduler, "scheduler", Scheduler)._core
        self._backend = convert.instance(backend, "backend", Backend)
        super().__init__(core.lock, backend._handle.lock)
        self._handle = Handle("driver", _Pointer, lib.lsched_driver_last_error)
        self._attempts: dict[int, Assignment] = {}  # By token, until their jobs have ended.
        self._jobs: dict[int, Job] = {}  # Likewise, those that the program has asked for.
        self._resumed: set[int] = set()  # Tokens that need an answer, cancelled or not.
        self._event = structs.lsched_driver_event()  # Unless its kind is 0, it is still to be told.
        self._is_behind = False  # The books have changed, and C's driver has not looked yet.
        options = structs.lsched_driver_options(
            flags=(not settle) * c.DRIVER_HOST_SETTLES
            | (not set_environment) * c.DRIVER_NO_ENVIRONMENT
            | bool(resumable) * c.DRIVER_RESUMABLE,
            window=convert.positive(window, "window"),
            batch=convert.positive(batch, "batch"),
            max_in_flight=convert.positive(max_in_flight, "max_in_flight"),
        )
        qos_pairs = _encode_qos_pairs(slurm_qos)
        with self._lock, self._inner_lock:
            core.require_open()
            backend._handle.require_open()
            if core.driver is not None or backend._driver is not None:
                raise StateError("the scheduler or the backend has a driver already")
            core.tick()
            self._handle.create(lib.lsched_driver_create, options, core, backend._handle)
            for pair in qos_pairs:
                self._handle.call(lib.lsched_driver_map_qos, *pair)
            self._handle.close_with(self)  # Until then the backend cannot end its children.
            core.driver = backend._driver = self
            # As C does with those that it has: a job may have ended in time while nobody looked.
            self._withheld = {
                event.assignment._token: event
                for event in core.events
                if resumable and event.kind is EventKind.TIME_LIMIT and event.assignment
            }

    def close(self) -> None:
        """Let go of the scheduler and the backend, and leave tasks and jobs as they are."""
        with self._lock, self._inner_lock:
            if self._core.driver is self:
                self._handle.close()
                self._core.driver = self._backend._driver = None
                self._attempts, self._jobs = {}, {}
                self._core.collect()
                self._wake()

    def start(self, assignment: Assignment, argv: Iterable[Path], **settings: Any) -> None:
        """Run a job for an assignment. The keywords are those of `Backend.submit`, less `data`.

        The job gets the assignment's grant as it is now, and its time limit, unless it has its own.
        If this raises, the assignment still waits for an answer.
        """
        token = self._core.own(assignment, "assignment", Assignment)._token
        self._call(blocking_lib.lsched_driver_start, token, encode_job(argv, **settings))

    def job(self, assignment: Assignment) -> Job:
        """The job that `start` made for an assignment: to read its state, hold it or signal it.

        Raises `NotFoundError` before `start`, and once the job's end has been taken.
        """
        token = self._core.own(assignment, "assignment", Assignment)._token
        with self._lock, self._inner_lock:
            self._handle.require_open()
            job = self._jobs.get(token) or self._backend._new_job(token, assignment.task.data)
            job.info()
            self._jobs[token] = job
            return job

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
        self._call(lib.lsched_driver_settle, assignment.task._id, token, number, None, None)

    def stop(self) -> None:
        """Cancel every task in flight, and assign no more. Take news to see the jobs end."""
        self._call(lib.lsched_driver_stop)

    def fileno(self) -> int:
        with self._lock, self._inner_lock:
            self._handle.require_open()
            return self._backend.fileno()

    def _call(self, function: Any, *arguments: object) -> None:
        with self._lock, self._inner_lock:
            self._core.tick()
            self._wake()
            self._handle.call(function, *arguments)
            self._core.read_feed()

    def _why(self, *arguments: object) -> int:
        with self._inner_lock:
            return self._handle.call(lib.lsched_driver_why, *arguments)

    def _explain(self, *arguments: object) -> int:
        with self._inner_lock:
            return self._handle.call(lib.lsched_driver_explain, *arguments)

    def _note_change(self) -> None:
        self._is_behind = True
        self._wake()

    def _step(self) -> None:
        core, event = self._core, self._event
        self._is_behind = True  # Until the end is reached.
        core.tick()
        while core.events:
            first = core.events[0]
            if not first.assignment or self._withheld.get(first.assignment._token) is not first:
                self._news += (first,)
            del core.events[0]
        while event.kind or self._handle.call(blocking_lib.lsched_driver_next, 0, event) == c.OK:
            item = self._decode(event)
            is_last = isinstance(item, Update) and item.kind is UpdateKind.ENDED
            is_news = not isinstance(item, Update) or self._backend._note(
                event.update[0], self._jobs.get(event.update[0].id)
            )
            if is_last:  # Before the event is marked as read: an interrupt can follow any call.
                self._jobs.pop(event.assignment[0].token, None)
            event.kind = 0
            if is_last:
                del self._attempts[event.assignment[0].token]
            if is_news:
                self._news.append(item)
        for token, limit in list(self._withheld.items()):
            if token not in self._attempts:
                del self._withheld[token]
            elif self._job_runs(token):
                self._news += (limit,)
                del self._withheld[token]
        self._is_behind = False
        core.read_feed()
        core.let_go()

    def _job_runs(self, token: int) -> bool:
        job = structs.lsched_job_info()
        status = lib.lsched_backend_get_job(self._backend._handle.pointer, token, job)
        return bool(status == c.OK and job.state == JobState.RUNNING.value)

    def _decode(self, event: Any) -> News:
        if event.kind == c.DRIVER_DECISION:
            return self._core.decode_event(event.decision[0])
        token = event.assignment[0].token if event.assignment else 0
        if event.kind == c.DRIVER_UPDATE:
            return decode_update(event.update[0], None, self._attempts.get(token))
        task = self._core.tasks[event.task]
        if task._assignment is None or task._assignment._token != token:
            decode_assignment(self._core, event.assignment[0])
        self._attempts[token] = assignment = cast(Assignment, task._assignment)
        if event.flags & c.DRIVER_EVENT_RESUMED:
            self._resumed.add(token)
        return assignment

    def _is_current(self, item: News) -> bool:
        """News is taken from C in batches, so the program may have acted since.

        An assignment that was cancelled needs no answer, nor does a want that has been met.
        """
        if isinstance(item, Event) and item.kind is EventKind.DATA_WANTED:
            try:
                return item.data is not None and not item.data.info().replicas
            except NotFoundError:
                return False
        if not isinstance(item, Assignment) or item._token in self._resumed:
            return True
        return item.task.assignment is item and item.task.state is State.ASSIGNED

    def _timeout_ns(self) -> int:
        if self._is_behind or self._core.events:
            return 0
        return int(lib.lsched_driver_timeout_ns(self._handle.pointer))

    def _is_idle(self, concurrent: bool) -> bool:
        if not lib.lsched_driver_is_idle(self._handle.pointer):
            return False
        counts = self._core.read(lib.lsched_get_stats, structs.lsched_stats).tasks
        return not concurrent or sum(counts) == counts[State.QUEUED.value]


def _encode_qos_pairs(given: Any) -> list[tuple[bytes, bytes]]:
    def encode(qos: object) -> bytes:
        return convert.text(qos.name if isinstance(qos, Qos) else qos, "slurm_qos")

    if isinstance(given, Mapping):
        return [(encode(ours), encode(theirs)) for ours, theirs in given.items()]
    names = [given] if isinstance(given, (str, Qos)) else given
    return [(name, name) for name in map(encode, names)]
