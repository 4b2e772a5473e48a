"""A `concurrent.futures.Executor` that admits calls by the resources that they need.

Whoever submits a call or frees room also assigns it, but a thread of ours, the dispatcher, hands
it to the wrapped executor. A process pool runs its callbacks where it cannot take new calls. And
the standard pools can hang for good if a KeyboardInterrupt comes inside their `submit`, which
happens only in the main thread. Just the first call is handed over by its caller, since a pool may
fork then, and that is safest while the program is doing nothing else. And a thread pool's own
thread hands over what it has made room for, which saves two switches of threads for each call.

Where `submit` or `cancel` is interrupted, it only notes the call. The dispatcher finishes the work.
"""

from __future__ import annotations

import concurrent.futures
import os
import queue
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any, TypeVar

from . import _convert as convert
from ._backend import detect_resources
from ._convert import Size
from ._enums import Reason, State
from ._errors import Error, NeverError, StaleError
from ._resources import merge
from ._scheduler import Scheduler
from ._task import Assignment, Task
from ._worker import Worker

T = TypeVar("T")

_OPTIONS = (
    *("cores", "memory", "disk", "gpus", "resources", "qos", "account", "priority"),
    *("time_limit", "not_before", "exclusive", "gpu_devices_as"),
)

# Seconds between looks at calls that wait for the time, or for the program to raise a limit.
_LOOK_AGAIN = 0.1


class Executor(concurrent.futures.Executor):
    """Wraps another executor, and hands it each call once there is room for it.

    A call takes one core unless it comes through `options`. Resources are counted, not enforced.
    Give the wrapped executor as many workers as there can be calls at once, or admitted calls wait
    there in its order. It is shut down with this one.

    Args:
        executor: Such as a ``ThreadPoolExecutor`` or ``ProcessPoolExecutor``.
        cores: How many there are to share out; likewise `memory`, `disk` and `gpus`. By default,
            what `detect_resources` finds.
        scheduler_options: For `Scheduler`, such as ``order="strict"``.
    """

    def __init__(
        self,
        executor: concurrent.futures.Executor,
        *,
        cores: float | None = None,
        memory: Size | None = None,
        disk: Size | None = None,
        gpus: int | None = None,
        **scheduler_options: Any,
    ) -> None:
        convert.instance(executor, "executor", concurrent.futures.Executor)
        scheduler = Scheduler(**scheduler_options)
        given = merge(None, cores=cores, memory=memory, disk=disk, gpus=gpus)
        self._worker = scheduler.add_worker(resources={**detect_resources(), **given})
        self._pool = _Pool(executor, scheduler)
        self._request = _Request({})
        self._views: tuple[_View, ...] = ()  # Those that this one came through, and its own.

    @property
    def scheduler(self) -> Scheduler:
        """For QOSes, accounts, resources and figures. Leave its tasks to the executor."""
        return self._pool.scheduler

    @property
    def worker(self) -> Worker:
        """What the calls share: read what is in use, or change the amounts."""
        return self._worker

    def options(self, **options: Any) -> Executor:
        """A view of this executor, with these options for each call that is submitted through it.

        They are those of `Scheduler.submit`: cores, memory, disk, gpus, resources, qos, account,
        priority, time_limit, not_before and exclusive. With ``gpu_devices_as="name"``, the function
        gets the numbers of its GPUs as the keyword argument of that name.

        Shutting a view down, as ``with`` does, concerns only its own calls and those of its views.
        """
        for name in options.keys() - _OPTIONS:
            raise TypeError(f"there is no option {name!r}, only {', '.join(_OPTIONS)}")
        view = object.__new__(type(self))
        view.__dict__.update(self.__dict__)
        view._request = _Request({**self._request.given, **options})
        view._views = (*self._views, _View())
        return view

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        """Queue ``fn(*args, **kwargs)``. Raises `NeverError` if it could never fit."""
        request = self._request
        call = _Call(self._pool, (fn, args, kwargs), request.devices_keyword)
        return self._pool.submit(call, request, self._views)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Take no more calls. Those that are queued still run, unless `cancel_futures`.

        That includes calls that wait for a pause or for outside use to end, however long it takes.
        """
        if self._views:
            self._pool.shut_view(self._views[-1], wait, cancel_futures)
        else:
            self._pool.shutdown(wait, cancel_futures)


class _Request:
    """The options of a view."""

    def __init__(self, given: dict[str, Any]) -> None:
        self.given = given
        self.for_scheduler = given.copy()
        self.devices_keyword = self.for_scheduler.pop("gpu_devices_as", None)
        self.last_queued: Task | None = None
        self.edition = 0  # The scheduler's, when that task was found to wait but to fit.

    def must_wait(self) -> bool:
        """Whether an equal call still waits. Then the scheduler need not be asked about this."""
        twin = self.last_queued
        return (
            twin is not None
            and twin._assignment is None
            and twin._final is None
            and self.edition == twin._core.edition
        )


class _View:
    shut_down = False


class _Call(Future):  # type: ignore[type-arg]
    """Pending until its call is over, so that it can be cancelled as long as the inner one can."""

    _task: Task | None = None
    _assignment: Assignment | None = None
    _inner: Future[Any] | None = None
    _withdrawn = False

    def __init__(self, pool: _Pool, work: Any, devices_keyword: str | None) -> None:
        super().__init__()
        self._pool = pool
        self._work = work  # None once it is handed over or cancelled.
        self._devices_keyword = devices_keyword
        self._handover = threading.RLock()

    def _refuse(self, error: Exception) -> None:
        with self._handover:
            first, self._work = self._work is not None, None
        if first:
            self._pool.withdraw(self)
            self.set_exception(error)
            self._pool.forget(self)

    def cancel(self) -> bool:
        try:
            return self._cancel()
        except BaseException:
            self._pool.interrupted.append(self)
            raise

    def _cancel(self) -> bool:
        with self._handover:
            inner, first = self._inner, self._work is not None
            if first:
                self._work, self._withdrawn = None, True
        if first:
            self._pool.withdraw(self)
            self._cancel_and_notify()
            self._pool.forget(self)
        elif self._withdrawn or (inner is not None and inner.cancel()):
            super().cancel()
        return self.cancelled()

    def running(self) -> bool:
        with self._handover:
            inner = self._inner
        return inner is not None and (inner.running() or inner.done()) and not self.done()

    def _start(self, assignment: Assignment) -> None:
        interruption = None
        with self._handover:
            if self._work is None:
                return
            (fn, args, kwargs), self._work = self._work, None
            if self._devices_keyword is not None:
                kwargs[self._devices_keyword] = assignment.gpu_devices
            try:
                inner = self._pool.inner.submit(fn, *args, **kwargs)
            except BaseException as error:
                inner = Future()
                inner.set_exception(error)
                if threading.current_thread() is threading.main_thread():  # Signals go there.
                    interruption = None if isinstance(error, Exception) else error
            self._inner, self._assignment = inner, assignment
        inner.add_done_callback(self._finish)
        if interruption:
            raise interruption

    def _finish(self, inner: Future[Any]) -> None:
        assert self._assignment is not None
        # The room is free before anyone learns that the call is over.
        self._pool.release(self, self._assignment)
        try:
            error = inner.exception()
        except CancelledError:
            self._cancel_and_notify()
        else:
            if error is None:
                self.set_result(inner.result())
            else:
                self.set_exception(error)
        finally:
            self._inner = self._assignment = None
            self._pool.forget(self)

    def _resume(self) -> None:
        """Finish what an interrupt broke off. Any of it may have been done already."""
        with self._handover:
            inner = self._inner
            if self._work is not None and self._task is not None and not self._task.state.ended:
                return
            self._work = None
        if inner is None:
            self._close()
        else:
            inner.add_done_callback(self._close)

    def _close(self, _inner: object = None) -> None:
        self._pool.withdraw(self)
        self._cancel_and_notify()
        self._pool.forget(self)

    def _cancel_and_notify(self) -> None:
        super().cancel()
        with self._handover:  # A repair and a cancel can both get here, and the second would raise.
            if not concurrent.futures.wait([self], timeout=0).done:
                self.set_running_or_notify_cancel()  # Only this tells wait() and as_completed().


class _Pool:
    """What an executor and its views share."""

    def __init__(self, inner: concurrent.futures.Executor, scheduler: Scheduler) -> None:
        self.inner = inner
        self.scheduler = scheduler
        self.interrupted: deque[_Call] = deque()
        # Not a Condition: that is written in Python, so an interrupt can leave it locked.
        self._lock = threading.RLock()
        self._bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._calls: dict[_Call, tuple[_View, ...]] = {}  # Those that are not over, oldest first.
        self._admitted: deque[tuple[_Call, Assignment]] = deque()
        self._dispatcher: _Dispatcher | None = None
        self._is_first = True
        # Not a subclass, whose `submit` may wait for the very thread that would call it.
        self._is_of_threads = type(inner) is concurrent.futures.ThreadPoolExecutor
        self._is_relaying = False  # One of the pool's threads is handing calls over.
        self._shut_down = False
        _finish_at_exit(type(inner))

    def submit(self, call: _Call, request: _Request, views: tuple[_View, ...]) -> _Call:
        first = None
        try:
            with self._lock:
                if self._shut_down or (views and any(view.shut_down for view in views)):
                    raise RuntimeError("cannot schedule new futures after shutdown")
                if self._dispatcher is None:
                    self._start_dispatcher()
                self._calls[call] = views
                task = call._task = self.scheduler.submit(**request.for_scheduler, data=call)
                if request.must_wait():
                    request.last_queued = task
                    return call
                self._admit()
                if task._assignment is None:
                    self._refuse_if_hopeless(task, request)
                elif self._is_first and self._admitted[-1][0] is call:
                    self._is_first, first = False, self._admitted.pop()[1]
            if first is not None:
                call._start(first)
        except BaseException as error:
            if isinstance(error, (Error, TypeError)) and (not call._task or call._task._final):
                self.forget(call)  # It was refused.
            elif call in self._calls:
                self.interrupted.append(call)
            raise
        return call

    def _start_dispatcher(self) -> None:
        _busy.add(self)
        dispatcher = _Dispatcher(self._run)
        dispatcher.start()
        self._dispatcher = dispatcher

    def _refuse_if_hopeless(self, task: Task, request: _Request) -> None:
        edition = task._core.edition
        error = _never(task, Reason.TOO_LARGE)
        if error:
            task.cancel()
            raise error
        request.last_queued, request.edition = task, edition

    def _hopeless(self) -> list[tuple[_Call, Exception]]:
        """Calls shut out by a lowered limit or a drain, once they alone hold up a shutdown.

        Not by a pause or outside use: those are meant to pass, and another thread may end them.
        """
        if not self._shut_down or self.scheduler.stats().tasks[State.ASSIGNED]:
            return []
        errors = [
            (task.data, _never(task, Reason.TOO_LARGE, Reason.NO_MATCHING_WORKER))
            for task in self.scheduler.tasks(state=State.QUEUED)
        ]
        return [(call, error) for call, error in errors if error]

    def withdraw(self, call: _Call) -> None:
        with self._lock:
            task = call._task = call._task or self._find_task(call)
            if task is not None and task.cancel() and task.assignment:
                task.assignment.stopped()
            self._admit()

    def _find_task(self, call: _Call) -> Task | None:
        """For a call whose `submit` was interrupted."""
        return next((task for task in self.scheduler.tasks() if task.data is call), None)

    def release(self, call: _Call, assignment: Assignment) -> None:
        with self._lock:
            try:
                assignment.finished()
                assignment.retrieved()
            except StaleError:  # The worker was removed, so the task is queued again.
                self.withdraw(call)
            # Only one at a time, or a call that is over at once would recurse without end.
            may_relay = self._is_of_threads and not (self._is_relaying or self._admitted)
            if not may_relay or threading.get_ident() == threading.main_thread().ident:
                self._admit()
                return
            assignments = self.scheduler.schedule()
            calls = [each.task.data for each in assignments]
            self._is_relaying = True
        try:
            for admitted, its_assignment in zip(calls, assignments):
                admitted._start(its_assignment)
        finally:
            self._is_relaying = False

    def forget(self, call: _Call) -> None:
        with self._lock:
            if call._task is not None:
                call._task.data = None
            self._calls.pop(call, None)
            if self._shut_down and not self._calls:
                self._bell.put(None)

    def shutdown(self, wait: bool, cancel_futures: bool) -> None:
        with self._lock:
            self._shut_down = True
            calls, dispatcher = list(self._calls), self._dispatcher
            self._bell.put(None)
        if cancel_futures:
            _cancel(calls)
        if dispatcher is not None and wait:
            dispatcher.wait()
        if dispatcher is None or wait:
            self.inner.shutdown(wait)

    def shut_view(self, view: _View, wait: bool, cancel_futures: bool) -> None:
        with self._lock:
            view.shut_down = True
            every = self._calls.copy()
        calls = [call for call, views in every.items() if view in views]
        if cancel_futures:
            _cancel(calls)
        if wait:
            concurrent.futures.wait(calls)

    def _admit(self) -> None:
        assignments = self.scheduler.schedule()
        if assignments:
            self._admitted.extend((a.task.data, a) for a in assignments)
            self._bell.put(None)

    def _hand_over(self) -> None:
        while True:
            with self._lock:
                if not self._admitted:
                    return
                call, assignment = self._admitted.popleft()
                self._is_first = False
            call._start(assignment)

    def _repair(self) -> None:
        """An interrupt can lose a call's task, and the assignments of any number of others."""
        with self._lock:
            calls = [self.interrupted.popleft() for _ in range(len(self.interrupted))]
            for task in self.scheduler.tasks():
                if task.data in self._calls:
                    task.data._task = task
                    if task.assignment is not None:  # A call starts only once, however often told.
                        self._admitted.append((task.data, task.assignment))
        for call in calls:
            call._resume()

    def _is_rung(self) -> bool:
        try:
            self._bell.get(timeout=_LOOK_AGAIN)
        except queue.Empty:
            return False
        return True

    def _run(self) -> None:
        """Lives while there are calls, so an executor that is dropped leaves no thread behind."""
        with self._lock:
            if self._dispatcher is not threading.current_thread():  # Its start was interrupted.
                return
        while True:
            is_rung = self._is_rung()
            if self.interrupted:
                self._repair()
            with self._lock:
                if not self._calls and (self._shut_down or not is_rung):
                    self._dispatcher = None
                    self._admitted.clear()
                    _busy.discard(self)
                    shut_down = self._shut_down
                    break
                if not self._admitted:
                    self._admit()
                hopeless = self._hopeless()
            for call, error in hopeless:
                call._refuse(error)
            self._hand_over()
        if shut_down:
            self.inner.shutdown(True)


class _Dispatcher(threading.Thread):
    def __init__(self, work: Callable[[], None]) -> None:
        super().__init__(target=work, name="libsched.Executor", daemon=False)
        self._at_work = threading.Lock()
        self._at_work.acquire()

    def run(self) -> None:
        try:
            super().run()
        finally:
            self._at_work.release()

    def wait(self) -> None:
        """`join`, if it is interrupted, takes the thread for ended from then on."""
        if self is not threading.current_thread():
            with self._at_work:
                pass
        self.join()


def _cancel(calls: list[_Call]) -> None:
    for call in reversed(calls):  # Newest first: one that waits frees no room for another.
        call.cancel()


def _never(task: Task, *reasons: Reason) -> NeverError | None:
    sentences = [str(blocker) for blocker in task._blockers(*reasons)]
    return NeverError("; ".join(sentences)) if sentences else None


_busy: set[_Pool] = set()
_kinds_seen: set[type] = set()


def _finish_at_exit(kind: type) -> None:
    """Have queued calls run before the program exits, as the standard executors do.

    Those refuse calls from their own exit hook on, which is before `atexit` and before threads are
    joined. Hooks of that sort run newest first, so ours is added once theirs is there.
    """
    if kind not in _kinds_seen:
        _kinds_seen.add(kind)
        threading._register_atexit(_finish_all)  # type: ignore[attr-defined]


def _finish_all() -> None:
    for pool in list(_busy):
        pool.shutdown(wait=True, cancel_futures=False)


os.register_at_fork(after_in_child=_busy.clear)
