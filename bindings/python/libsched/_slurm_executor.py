"""A `concurrent.futures.Executor` whose calls are jobs on Slurm.

Whoever submits a call pickles it into the folder. One thread, the *follower*, does all the rest: it
alone uses the backend, and it completes the futures. It looks for results itself, as that is
quicker than hearing of a job's end, which matters only when there is no result.
"""

from __future__ import annotations

import concurrent.futures
import contextlib
import itertools
import os
import pickle
import select
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from typing import Any, TypeVar

from ._backend import Job, Update, encode_job
from ._convert import Path
from ._enums import Outcome, UpdateKind, Wait
from ._errors import Error, InvalidError, QueueFullError
from ._slurm import SlurmBackend, parse_sbatch
from ._slurm_call import IMPORTING_MAIN
from ._slurm_folder import CallFolder, Pickler

T = TypeVar("T")

_OPTIONS = (
    *("cores", "memory", "disk", "gpus", "time_limit", "qos", "priority"),
    *("name", "environment", "sbatch_options", "max_requeues"),
)

# Seconds between looks for results: a tenth of the time since anything happened, within these.
_SOONEST_LOOK, _LATEST_LOOK = 0.02, 1.0

# Seconds that cancelling may take before we say what the wait is for.
_SILENT_WAIT = 3.0


class JobError(Error):
    """A call of a `SlurmExecutor` has no result, as when its job was killed or never started."""

    def __init__(
        self,
        message: str,
        outcome: Outcome = Outcome.NOT_STARTED,
        job_id: str | None = None,
        stdout: str | None = None,
        stderr: str | None = None,
    ) -> None:
        super().__init__(message)
        self.outcome = outcome
        self.job_id = job_id  #: Slurm's, if it got one.
        self.stdout, self.stderr = stdout, stderr  #: The files that are kept, if it ran.


class SlurmExecutor(concurrent.futures.Executor):
    """Runs each call as a job on Slurm.

    Calls and results are pickled, as for a ``ProcessPoolExecutor`` that spawns. What a call prints
    is printed here when it is over. A call without a result raises `JobError`.

    Args:
        folder: One that the nodes share; it is made if it is missing. The executor works in a
            private folder inside it, and removes that at shutdown but for failed jobs' output.
        qos: For calls that name none; likewise `gpu_qos` for those with GPUs.
        pickler: Has ``dumps`` and ``loads``, such as the module ``cloudpickle``.
        python: The interpreter for the jobs; by default this one.
        backend_options: For `SlurmBackend`, such as `partition` or `sbatch_options`. The state
            folder and the jobs' output files are the executor's own.
    """

    def __init__(
        self,
        folder: Path,
        *,
        qos: str | None = None,
        gpu_qos: str | None = None,
        pickler: Pickler = pickle,
        python: Path | None = None,
        **backend_options: Any,
    ) -> None:
        if IMPORTING_MAIN in os.environ:
            raise RuntimeError(
                "a job is importing the main module, which would submit jobs without end: make "
                "the SlurmExecutor under `if __name__ == '__main__':`"
            )
        if not all(callable(getattr(pickler, name, None)) for name in ("dumps", "loads")):
            raise TypeError(f"pickler must have dumps and loads, which {pickler!r} lacks")
        if "state_directory" in backend_options:
            raise TypeError("a SlurmExecutor takes no state_directory: it has one inside `folder`")
        for name in ("sbatch_options", "gpu_sbatch_options"):
            _refuse_output_options(backend_options.get(name))
        files = CallFolder(os.path.abspath(os.fsdecode(folder)), pickler)
        backend_options.setdefault("sbatch_variables", True)
        try:
            backend = SlurmBackend(
                state_directory=f"{files.path}/state", qos=qos, gpu_qos=gpu_qos, **backend_options
            )
        except BaseException:
            files.remove()
            raise
        self._follower = _Follower(backend, files, python or sys.executable)
        self._options: dict[str, Any] = {}
        self._parent: SlurmExecutor | None = None
        self._calls: weakref.WeakSet[_Call] = weakref.WeakSet()  # Of a view, and of its views.
        self._is_shut_down = False
        weakref.finalize(self, self._follower.shut_down).atexit = False

    def options(self, **options: Any) -> SlurmExecutor:
        """A view of this executor, with these options for each call that is submitted through it.

        They are those of `Backend.submit`: cores, memory, disk, gpus, time_limit, qos, priority,
        name, environment, sbatch_options and max_requeues. Each replaces that of this executor,
        but `environment` adds to it. ``--output`` and ``--error`` are refused.

        Shutting a view down, as ``with`` does, concerns only its own calls and those of its views.
        """
        for name in options.keys() - _OPTIONS:
            raise TypeError(f"there is no option {name!r}, only {', '.join(_OPTIONS)}")
        encode_job(["python"], **options)
        _refuse_output_options(options.get("sbatch_options"))
        if options.get("environment") is not None:
            earlier = self._options.get("environment") or {}
            options["environment"] = {**earlier, **options["environment"]}
        view = object.__new__(type(self))
        view.__dict__.update(self.__dict__)
        view._options, view._parent = {**self._options, **options}, self
        view._calls = weakref.WeakSet()
        return view

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        """Queue ``fn(*args, **kwargs)``. It can be cancelled until its job has started."""
        return self._submit(fn, [[args]], kwargs, is_single=True)[0]

    def map(
        self,
        fn: Callable[..., T],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
    ) -> Iterator[T]:
        """As the built-in `map`. The jobs go as an array, with `chunksize` calls in each."""
        if chunksize < 1:
            raise ValueError("chunksize must be >= 1.")
        deadline = None if timeout is None else time.monotonic() + timeout
        rows = zip(*iterables)
        chunks = iter(lambda: list(itertools.islice(rows, chunksize)), [])
        return _in_order(deque(self._submit(fn, chunks, {}, is_single=False)), deadline)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Take no more calls. Those that are queued still run, unless `cancel_futures`."""
        calls = self._close()
        try:
            for call in reversed(calls) if cancel_futures else ():
                call.cancel()
            if wait and self._parent is None:
                self._follower.wait()
            elif wait:
                concurrent.futures.wait(calls)
        except KeyboardInterrupt:
            self.terminate_workers()
            raise

    def terminate_workers(self) -> None:
        """Shut down, cancel the calls that are queued, kill those that run, and wait for that.

        Ctrl-C does this too, if it ends a ``with`` block, a shutdown or the program. A Ctrl-C
        during this wait ends it, and the jobs that are left in Slurm are logged.
        """
        calls = self._close()
        self._follower.kill(calls)
        self._follower.wait_for_kills(None if self._parent is None else calls)

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        if isinstance(error, KeyboardInterrupt):
            self.terminate_workers()
        else:
            self.shutdown()

    def _lineage(self) -> Iterator[SlurmExecutor]:
        yield self
        if self._parent is not None:
            yield from self._parent._lineage()

    def _close(self) -> list[_Call]:
        with self._follower.lock:
            self._is_shut_down = True
            if self._parent is None:
                self._follower.shut_down()
            return [call for call in self._follower.open_calls() if call in self._calls]

    def _require_open(self) -> None:
        self._follower.require_open()
        if any(each._is_shut_down for each in self._lineage()):
            raise RuntimeError("cannot schedule new futures after shutdown")

    def _submit(
        self, fn: Any, chunks: Iterable[list[Any]], keywords: dict[str, Any], is_single: bool
    ) -> list[_Call]:
        self._require_open()
        name = getattr(fn, "__name__", type(fn).__name__)
        settings = {"name": str(name), "directory": os.getcwd(), **self._options}
        calls: list[_Call] = []
        try:
            for chunk in chunks:
                calls.append(_Call(self._follower, settings, is_single))
                calls[-1]._write((fn, chunk, keywords))
            with self._follower.lock:
                self._require_open()
                for each in self._lineage():
                    each._calls.update(calls)
                self._follower.add([call for call in calls if not call.done()])
        except BaseException:
            for call in calls:
                call.cancel()
            raise
        return calls


def _refuse_output_options(sbatch_options: str | None) -> None:
    """Slurm would make those files, and they would stay empty."""
    try:
        given = parse_sbatch(sbatch_options or "", own=("output", "error")).own
    except Error:
        return  # The backend will say what is wrong.
    for name in given:
        raise InvalidError(
            f"--{name} is not allowed: a SlurmExecutor takes what a call prints, and prints it here"
        )


def _in_order(calls: deque[_Call], deadline: float | None) -> Iterator[Any]:
    try:
        while calls:
            yield from calls[0].result(None if deadline is None else deadline - time.monotonic())
            calls.popleft()
    finally:
        for call in reversed(calls):
            call.cancel()


class _Call(Future):  # type: ignore[type-arg]
    """One job. Its result is a list with a value for each call in it, unless it `is_single`."""

    def __init__(self, follower: _Follower, settings: dict[str, Any], is_single: bool) -> None:
        super().__init__()
        self._follower = follower
        self._number = next(follower.numbers)
        self._settings = settings
        self._is_single = is_single
        self._turn = threading.RLock()  # Between cancelling and starting.
        self._is_withdrawn = False
        self._is_stopped = False  # Its job is to be cancelled.
        self._is_left = False  # The user has broken off the wait for that.
        self._job: Job | None = None
        self._job_id: str | None = None

    def cancel(self) -> bool:
        with self._turn:
            if not (self._is_withdrawn or self.running() or self.done()):
                self._is_withdrawn = self._follower.files.withdraw_call(self._number)
                if not self._is_withdrawn:
                    self._start()
            if not self._is_withdrawn:
                return False
        self._follower.stop(self)
        return super().cancel()

    def _write(self, work: object) -> None:
        try:
            self._follower.files.write_call(self._number, work)
        except Exception as error:
            self._follower.files.remove_call(self._number)
            self.set_exception(error)

    def _start(self) -> bool:
        """False if it is cancelled or over."""
        with self._turn:
            if self._is_withdrawn or self.done():
                return False
            return self.running() or self.set_running_or_notify_cancel()

    def _finish(self, values: Any, error: BaseException | None) -> None:
        if not self._start():
            return
        if error is None:
            self.set_result(values[0] if self._is_single else values)
        else:
            self.set_exception(error)

    def _announce_cancel(self) -> None:
        super().cancel()
        self.set_running_or_notify_cancel()  # Only this tells wait() and as_completed().


class _Follower:
    """What an executor and its views share. Other threads leave their requests in the queues."""

    def __init__(self, backend: SlurmBackend, files: CallFolder, python: Path) -> None:
        self.files = files
        self.lock = threading.RLock()
        self.numbers = itertools.count(1)
        self._backend = backend
        self._python = python
        self._process = os.getpid()
        self._calls: dict[int, _Call] = {}  # Those whose futures are open, oldest first.
        self._to_submit: deque[_Call] = deque()
        self._to_stop: deque[_Call] = deque()
        self._with_jobs: dict[int, _Call] = {}  # Those whose jobs have not ended.
        self._last_change = 0.0
        self._is_shut_down = False
        self._failure: BaseException | None = None
        self._bell, self._ringer = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
        self._has_ended = threading.Event()
        self._thread = threading.Thread(
            target=self._run, name="libsched.SlurmExecutor", daemon=True
        )
        _finish_at_exit(self)
        self._thread.start()

    def require_open(self) -> None:
        if self._process != os.getpid():
            raise RuntimeError("a SlurmExecutor cannot be used in a forked process")
        if self._failure is not None:
            raise BrokenExecutor(f"the executor has failed: {self._failure!r}")
        if self._is_shut_down:
            raise RuntimeError("cannot schedule new futures after shutdown")

    def open_calls(self) -> list[_Call]:
        with self.lock:
            return list(self._calls.values())

    def add(self, calls: list[_Call]) -> None:
        """The caller has the lock, so the backend gets them together and makes an array."""
        self._calls.update((call._number, call) for call in calls)
        self._to_submit.extend(calls)
        self._ring()

    def stop(self, call: _Call) -> None:
        call._is_stopped = True
        self._to_stop.append(call)
        self._ring()

    def kill(self, calls: list[_Call]) -> None:
        for call in reversed(calls):
            call.cancel()
            self.stop(call)

    def shut_down(self) -> None:
        if self._process == os.getpid():
            self._is_shut_down = True
            self._ring()

    def wait(self, timeout: float | None = None) -> bool:
        """`join`, if it is interrupted, takes the thread for ended from then on."""
        if self._thread is threading.current_thread() or self._process != os.getpid():
            return True
        return self._has_ended.wait(timeout)

    def wait_for_kills(self, calls: list[_Call] | None) -> None:
        """For those of `calls`, or of all. Whoever has broken off one wait is spared the next."""

        def wait(timeout: float | None) -> bool:
            if calls is None:
                return self.wait(timeout)
            return not concurrent.futures.wait(calls, timeout).not_done

        try:
            if any(call._is_left for call in self._in_slurm()):
                self.leave()
            elif not wait(_SILENT_WAIT):
                _logger().warning(
                    "waiting for Slurm to cancel the jobs; interrupt to leave at once"
                )
                wait(None)
        except KeyboardInterrupt:
            self.leave()
            raise

    def leave(self) -> None:
        """Name, once each, the jobs that were to be cancelled and have not ended."""
        calls = [call for call in self._in_slurm() if call._is_stopped and not call._is_left]
        for call in calls:
            call._is_left = True
        if calls:
            ids = [call._job_id for call in calls if call._job_id is not None]
            if len(ids) < len(calls):
                ids.append(f"({len(calls) - len(ids)} with no id yet)")
            _logger().warning("these jobs may be left in Slurm: %s", " ".join(ids))

    def has_only_left_jobs(self) -> bool:
        calls = self._in_slurm()
        return any(call._is_left for call in calls) and all(
            call._is_stopped for call in self.open_calls()
        )

    def _in_slurm(self) -> list[_Call]:
        with self.lock:
            return list(self._with_jobs.values())

    def _ring(self) -> None:
        with self.lock, contextlib.suppress(BlockingIOError):
            if self._ringer >= 0:
                os.write(self._ringer, b"\0")

    def _run(self) -> None:
        try:
            while self._turn():
                self._sleep()
        except BaseException as error:
            self._break(error)
        finally:
            with self.lock:
                ringer, self._ringer = self._ringer, -1
            os.close(ringer)
            os.close(self._bell)
            self._backend.close()
            self.files.remove()
            _followers.discard(self)
            self._has_ended.set()

    def _turn(self) -> bool:
        """False once there is nothing more to do."""
        while self._to_stop:
            self._stop(self._to_stop.popleft())
        with self.lock:
            refused = self._submit_all()
        for call, error in refused:
            self._close(call, None, JobError(f"the job was refused: {error}"))
        updates = self._backend.poll()
        for number in sorted(self.files.results()) if self._calls else ():
            self._take_result(number)
        for update in updates:
            self._note(update)
        with self.lock:
            return bool(self._calls or self._with_jobs or not self._is_shut_down)

    def _sleep(self) -> None:
        seconds = self._backend.timeout
        if self._calls:
            quiet = time.monotonic() - self._last_change
            look = min(max(quiet / 10, _SOONEST_LOOK), _LATEST_LOOK)
            seconds = look if seconds is None else min(seconds, look)
        poller = select.poll()
        poller.register(self._bell, select.POLLIN)
        poller.register(self._backend.fileno(), select.POLLIN)
        poller.poll(None if seconds is None else min(seconds, 3600) * 1000)
        with contextlib.suppress(BlockingIOError):
            os.read(self._bell, 65536)

    def _submit_all(self) -> list[tuple[_Call, Error]]:
        refused = []
        while self._to_submit:
            call = self._to_submit[0]
            try:
                if not call._is_withdrawn:
                    self._submit(call)
            except QueueFullError:
                break
            except Error as error:
                refused.append((call, error))
            self._to_submit.popleft()
        return refused

    def _submit(self, call: _Call) -> None:
        stdout, stderr = self.files.outputs(call._number)
        argv = [self._python, *self.files.arguments(call._number)]
        call._job = self._backend.submit(
            argv, data=call, stdout=stdout, stderr=stderr, append=True, **call._settings
        )
        self._with_jobs[call._number] = call
        self._last_change = time.monotonic()

    def _stop(self, call: _Call) -> None:
        if call._job is not None:
            call._job.cancel()
        if call._is_withdrawn and self._forget(call):
            call._announce_cancel()

    def _note(self, update: Update) -> None:
        if update.job is None:
            _logger().warning("%s", update.message)
            return
        call: _Call = update.job.data
        call._job_id = update.native_id
        self._last_change = time.monotonic()
        if update.kind is UpdateKind.STARTED:
            call._start()
        elif update.wait is Wait.NEVER:
            _logger().warning("job %s cannot start as things are: %s", update.native_id, update)
        elif update.kind is UpdateKind.ENDED:
            with self.lock:
                del self._with_jobs[call._number]
            call._job = update.job.data = None
            if call._number not in self._calls or self.files.has_result(call._number):
                self._take_result(call._number)
            else:
                self._fail(call, update)

    def _take_result(self, number: int) -> None:
        call = self._calls.get(number)
        if call is None:
            self.files.remove_call(number)
            return
        self._last_change = time.monotonic()
        self.files.relay_output(number)
        self._close(call, *self.files.read_result(number))

    def _fail(self, call: _Call, end: Update) -> None:
        assert end.outcome is not None
        words = None if call._is_withdrawn else self.files.keep_output(call._number)
        outputs = self.files.outputs(call._number) if words is not None else (None, None)
        error = JobError(_explain(end, outputs, words), end.outcome, end.native_id, *outputs)
        self._close(call, None, error)

    def _forget(self, call: _Call) -> bool:
        with self.lock:
            return self._calls.pop(call._number, None) is not None

    def _close(self, call: _Call, values: Any, error: BaseException | None) -> None:
        if call._start():  # Else it is cancelled, and on its way to _stop.
            self._forget(call)
            self.files.remove_call(call._number)
            call._finish(values, error)

    def _break(self, error: BaseException) -> None:
        """No future may be left waiting, and no call may start that nobody follows."""
        with self.lock:
            self._failure = error
        for call in self.open_calls():
            broken = BrokenExecutor(f"the executor has failed: {error!r}")
            broken.__cause__ = error
            if call._start():
                call._finish(None, broken)
            else:
                call._announce_cancel()
        self._backend.cancel_all()
        for _ in self._backend:
            pass


def _explain(end: Update, outputs: tuple[str | None, str | None], last_words: str | None) -> str:
    assert end.outcome is not None
    name = end.outcome.name.lower().replace("_", " ")
    how = {
        Outcome.SUCCEEDED: "exited without a result",
        Outcome.FAILED: "exited without a result",
        Outcome.TIMED_OUT: "timed out",
        Outcome.OUT_OF_MEMORY: "ran out of memory",
        Outcome.NODE_FAILED: "lost its node",
    }.get(end.outcome, f"was {name}")
    text = f"job {end.native_id} {how}" if end.native_id else f"the job {how}"
    if end.outcome is Outcome.REQUEUED:
        text += (
            " by Slurm, as when its node fails or it is preempted; "
            "a higher max_requeues would let it run again"
        )
    elif detail := end.message.removeprefix(name).lstrip(": "):
        text += f" ({detail})"
    if outputs[0] is not None:
        text += f"; its output is in {outputs[0]} and {outputs[1]}"
    return f"{text}, which ends:\n{last_words}" if last_words else text


def _logger() -> Any:
    import logging

    return logging.getLogger("libsched")


_followers: set[_Follower] = set()
_is_registered = False


def _finish_at_exit(follower: _Follower) -> None:
    """Have queued calls run before the program exits, as the standard executors do."""
    global _is_registered
    if not _is_registered:
        threading._register_atexit(_finish_all)  # type: ignore[attr-defined]
        _is_registered = True
    _followers.add(follower)


def _finish_all() -> None:
    followers = list(_followers)
    for follower in followers:
        follower.shut_down()
    try:
        if not isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
            for follower in followers:
                if not follower.has_only_left_jobs():
                    follower.wait()
    finally:
        for follower in followers:
            follower.kill(follower.open_calls())
        try:
            for follower in followers:
                follower.wait_for_kills(None)
        finally:
            for follower in followers:
                follower.leave()


os.register_at_fork(after_in_child=_followers.clear)
