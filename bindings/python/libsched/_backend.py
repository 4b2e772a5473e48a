"""Running jobs: what every backend shares, and the one for this machine."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from . import _convert as convert
from ._c import blocking_lib, lib, structs
from ._c import constants as c
from ._convert import Duration, Path, Size
from ._enums import JobState, Outcome, UpdateKind, Wait
from ._errors import (
    DeniedError,
    InUseError,
    InvalidError,
    NotFoundError,
    StateError,
    SystemCallError,
    call_without_handle,
)
from ._handle import Borrower, Handle, owning_pointer
from ._record import Record, Reference
from ._resources import Resources, mapping, pack_built_in
from ._waiting import Source

if TYPE_CHECKING:
    from ._task import Assignment

_Pointer = owning_pointer(structs.lsched_backend, blocking_lib.lsched_backend_destroy)


_REFUSALS = {c.ANSWER_DENIED: DeniedError, c.ANSWER_WRONG_STATE: StateError}


@dataclass(frozen=True)
class JobInfo(Record):
    """What is known of a job, as of the last time that its backend or driver was asked for news."""

    state: JobState
    wait: Wait | None  #: While it is pending.
    outcome: Outcome | None  #: Once it has ended.
    reason: str | None  #: Why it is pending, or how it ended.
    cancelling: bool
    requeues: int
    start_time: float | None  #: As from `time.time`. While it is pending, Slurm's estimate.
    native_id: str | None
    node: str | None


class Job(Reference):
    """A job, from `Backend.submit`, `SlurmBackend.adopt` or `Driver.job`.

    `hold`, `release`, `suspend`, `resume` and `send_signal` wait until it is done, and keep the
    news that comes meanwhile. They raise `StateError` if it does not apply to the job now,
    `DeniedError` if Slurm does not let this user, and `SystemCallError` if Slurm does not answer.
    """

    __slots__ = ("__weakref__", "_backend", "_end", "_id", "data")

    _backend: Backend
    _end: JobInfo | None  # Once C has forgotten it.
    _id: int
    data: Any  #: The program's own.

    def __init__(self) -> None:
        raise TypeError("a Job comes from a Backend")

    def __repr__(self) -> str:
        return f"<Job {self._id}>"

    def _label(self) -> int:
        return self._id

    @property
    def id(self) -> int:
        """The number by which messages name it."""
        return self._id

    def cancel(self) -> bool:
        """Ask for it to be stopped, and return True; or return False if it is known to be over."""
        try:
            self._backend._call(lib.lsched_backend_cancel, self._id)
        except NotFoundError:
            return False
        return True

    def set_priority(self, priority: int) -> None:
        """Change its place among this backend's waiting jobs."""
        value = convert.integer(priority, "priority")
        self._backend._call(lib.lsched_backend_set_priority, self._id, value)

    def info(self) -> JobInfo:
        """Its state, reason, id and start. It asks nobody, and works after its end too."""
        handle = self._backend._handle
        with handle.lock:
            handle.require_open()
            if self._end is not None:
                return self._end
            info = handle.read(lib.lsched_backend_get_job, structs.lsched_job_info, self._id)
        cancelling = bool(info.flags & c.JOB_INFO_CANCELLING)
        return _decode_info(info, JobState(info.state), info.reason, cancelling)

    def hold(self) -> None:
        """Keep it from starting."""
        self._backend._control(self, c.ACTION_HOLD, 0)

    def release(self) -> None:
        """Undo `hold`, or the option ``--hold``."""
        self._backend._control(self, c.ACTION_RELEASE, 0)

    def suspend(self) -> None:
        """Stop its processes until `resume`. Slurm may allow that only to its operators."""
        self._backend._control(self, c.ACTION_SUSPEND, 0)

    def resume(self) -> None:
        """Undo `suspend`."""
        self._backend._control(self, c.ACTION_RESUME, 0)

    def send_signal(self, signal: int) -> None:
        """Signal its command, and that command's children."""
        self._backend._control(self, c.ACTION_SIGNAL, convert.integer(signal, "signal", (1, 64)))


@dataclass(frozen=True)
class Update(Record):
    """News of a job; `str` gives a line for people. Each job's last is of the kind ENDED."""

    kind: UpdateKind
    job: Job | None  #: From a backend.
    assignment: Assignment | None  #: From a driver.
    requeues: int  #: How often Slurm has run this job again.
    wait: Wait | None  #: While it is pending.
    outcome: Outcome | None  #: Once it has ended.
    exit_code: int | None
    signal: int | None
    run_time: float | None
    native_id: str | None  #: The backend's own id, such as Slurm's "4711_3".
    message: str
    peak_memory: int | None = None  #: Once it has ended, in bytes.
    cpu_time: float | None = None  #: Likewise, user and system time together.
    start_time: float | None = None  #: Once it has started, as from `time.time`.
    node: str | None = None

    def __str__(self) -> str:
        return self.message or self.kind.name.lower()


class Backend(Source[Update]):
    """The base of `LocalBackend` and `SlurmBackend`. A backend needs no scheduler.

    Calls only record what is wanted. The work is done by `poll`, `wait`, `wait_async`, ``for`` or
    ``async for``, which give `Update` objects. Any thread may call any method.
    """

    def __init__(self, create: Any, options: object) -> None:
        self._handle = Handle("backend", _Pointer, lib.lsched_backend_last_error)
        super().__init__(self._handle.lock, self._handle.lock)
        self._update = structs.lsched_job_update()  # Unless its kind is 0, it is still to be told.
        self._jobs: dict[int, Job] = {}
        self._answers: dict[int, list[tuple[int, str]]] = {}  # Where _control waits, by job.
        self._last_id = 0
        self._driver: Borrower | None = None
        self._handle.create(create, options)
        self._handle.close_with(self)

    def close(self) -> None:
        """Free its descriptors and end its children. Jobs on Slurm go on, and can be adopted."""
        while True:
            with self._handle.lock:
                driver = self._driver
                if driver is None:
                    self._handle.close()
                    self._jobs = {}
                    self._wake()
                    return
            driver.close()  # It takes its scheduler's lock before ours.

    def submit(self, argv: Iterable[Path], *, data: Any = None, **settings: Any) -> Job:
        """Hand over a job: a program and its arguments, which no shell reads.

        Args:
            data: Anything; it becomes `Job.data`.
            name: What squeue shows. Only jobs of one name share an array.
            environment: A mapping of settings to add to this process's.
            directory: Where it runs.
            stdout: A file for its output, which is otherwise discarded; likewise `stderr`.
            append: Add to those files instead of replacing them.
            cores: What to ask Slurm for; likewise `memory`, `disk` and `gpus`.
            time_limit: When to stop it; `math.inf` for never.
            priority: Of this backend's waiting jobs, the highest starts first.
            qos: Its own choice of Slurm QOS.
            sbatch_options: Such as "--constraint=avx512". They win over resources, `time_limit`
                and `qos`; but `stdout` and `stderr` win over ``--output`` and ``--error``.
            key: Names this one execution. If Slurm has or had a job with it, that one is adopted.
            max_requeues: How often it may run again after Slurm requeues it.
            array: Whether it may share a job array with others.
            slurm_dependency: For sbatch's ``--dependency``, in Slurm's ids.
            slurm_comment: Follows the backend's own tag in Slurm's comment.
            worker: For `SrunBackend`, the `SrunNode.worker` to run on. A driver fills it in.
        """
        spec = encode_job(argv, **settings)

        def hand_over(number: int) -> None:
            spec.id = number
            self._call(blocking_lib.lsched_backend_submit, spec)

        return self._add(hand_over, data)

    def _new_job(self, number: int, data: Any) -> Job:
        job = object.__new__(Job)
        job._backend, job._end, job._id, job.data = self, None, number, data
        return job

    def _add(self, hand_over: Callable[[int], object], data: Any) -> Job:
        with self._handle.lock:
            self._require_no_driver()
            self._last_id += 1
            job = self._new_job(self._last_id, data)
            count = lib.lsched_backend_job_count(self._handle.pointer)
            try:
                self._jobs[job._id] = job
                hand_over(job._id)
            except BaseException:
                if lib.lsched_backend_job_count(self._handle.pointer) <= count:
                    self._jobs.pop(job._id, None)
                raise
        return job

    def jobs(self) -> list[Job]:
        """The jobs from `submit` that are not known to be over."""
        with self._handle.lock:
            self._handle.require_open()
            return list(self._jobs.values())

    def cancel_all(self) -> None:
        """Ask for every job to be stopped. Take updates to see them end."""
        self._call(lib.lsched_backend_cancel_all)

    def fileno(self) -> int:
        with self._handle.lock:
            self._handle.require_open()
            return int(lib.lsched_backend_descriptor(self._handle.pointer))

    def _call(self, function: Any, *arguments: object) -> int:
        with self._handle.lock:
            self._wake()
            if self._driver is not None:
                self._driver._note_change()
            return self._handle.call(function, *arguments)

    def _step_until(self, is_over: Callable[[], bool], timeout: object) -> bool:
        """False if the time is up first. News that comes meanwhile is kept."""
        source: Any = self._driver or self

        def attempt() -> bool:
            known = len(source._news)
            source._step()
            if len(source._news) > known:
                source._wake()
            return is_over()

        return bool(source._block(attempt, timeout))

    def _control(self, job: Job, action: int, signal: int) -> None:
        answers: list[tuple[int, str]] = []

        def ask() -> bool:
            """False while another thread's request is open, or that of an interrupted call."""
            if job._end is not None:
                raise StateError(f"job {job._id} has ended")
            try:
                self._call(lib.lsched_backend_control, job._id, action, signal)
            except InUseError:
                return False
            self._answers[job._id] = answers
            return True

        with self._handle.lock:
            self._handle.require_open()
            asked = ask()  # Before any step, which could start a job that is to be held.
        if not asked:
            self._step_until(ask, None)
        self._step_until(lambda: bool(answers), None)
        answer, message = answers[0]
        if answer != c.ANSWER_DONE:
            raise _REFUSALS.get(answer, SystemCallError)(f"job {job._id}: {message}")

    def _note(self, record: Any, job: Job | None) -> bool:
        """Keep what an update means for `Job`. Says whether it is news for the program."""
        if record.kind == UpdateKind.ANSWER.value:
            answer = record.answer, convert.message(record.message)
            self._answers.get(record.id, []).append(answer)
            self._answers.pop(record.id, None)
            cast(Any, self._driver or self)._wake()
            return False
        if record.kind == UpdateKind.ENDED.value and job is not None:
            job._end = _decode_info(record, JobState.ENDED, record.message, False)
        return True

    def _require_no_driver(self) -> None:
        if self._driver is not None:
            raise StateError("a driver runs this backend's jobs and takes its updates")

    def _step(self) -> None:
        self._require_no_driver()
        self._handle.call(blocking_lib.lsched_backend_step)
        record = self._update
        while record.kind or self._handle.call(lib.lsched_backend_next_update, record) == c.OK:
            update = decode_update(record, self._jobs.get(record.id), None)
            is_news = self._note(record, update.job)
            record.kind = 0
            if update.kind is UpdateKind.ENDED:
                del self._jobs[record.id]
            if is_news:
                self._news.append(update)

    def _timeout_ns(self) -> int:
        return 0 if self._update.kind else int(lib.lsched_backend_timeout_ns(self._handle.pointer))

    def _is_idle(self, concurrent: bool) -> bool:
        return not lib.lsched_backend_job_count(self._handle.pointer)


class LocalBackend(Backend):
    """Runs each job at once, as a process group on this machine. A `Driver` adds the counting.

    Closing it kills what still runs.

    Args:
        grace: From SIGTERM to SIGKILL, when a job is cancelled or out of time; 5 s by default.
    """

    def __init__(self, *, grace: Duration | None = None) -> None:
        options = structs.lsched_local_options(grace_ns=convert.period(grace, "grace"))
        super().__init__(lib.lsched_local_create, options)

    def end_orphans(self, native_ids: Iterable[str]) -> int:
        """End jobs that outlived an earlier host, and return how many were still running."""
        ids, ended = convert.strings(native_ids, "native_ids"), ctypes.c_size_t()
        self._call(blocking_lib.lsched_local_end_orphans, ids, len(ids) - 1, ended)
        return ended.value


def detect_resources(directory: Path | None = None) -> dict[str, Any]:
    """What this process may use, as keywords for `Scheduler.add_worker`.

    It heeds CPU affinity, control groups, a surrounding Slurm job and the lists of visible GPUs.
    Disk is the free space in `directory`, by default the working one.
    """
    found = structs.lsched_resources()
    call_without_handle(
        blocking_lib.lsched_local_detect, convert.path(directory, "directory"), found
    )
    return Resources().decode(found)


def encode_job(
    argv: Iterable[Path],
    *,
    name: str | None = None,
    environment: Mapping[str, str] | None = None,
    directory: Path | None = None,
    stdout: Path | None = None,
    stderr: Path | None = None,
    append: bool = False,
    cores: float | None = None,
    memory: Size | None = None,
    disk: Size | None = None,
    gpus: float | None = None,
    time_limit: Duration | None = None,
    priority: int = 0,
    qos: str | None = None,
    sbatch_options: str | None = None,
    key: str | None = None,
    max_requeues: int = 0,
    array: bool = True,
    slurm_dependency: str | None = None,
    slurm_comment: str | None = None,
    worker: int = 0,
    **unknown: object,
) -> structs.lsched_job_spec:
    for keyword in unknown:
        known = ", ".join(encode_job.__kwdefaults__)
        raise TypeError(f"a job has no setting {keyword!r}, only {known}")
    settings = mapping({} if environment is None else environment, "environment")
    request = pack_built_in(cores, memory, disk, gpus)
    return structs.lsched_job_spec(
        flags=bool(append) * c.JOB_APPEND | (not array) * c.JOB_NO_ARRAY,
        argv=convert.strings(argv, "argv", convert.path),
        environment=convert.strings(settings.items(), "environment", _encode_setting),
        directory=convert.path(directory, "directory"),
        stdout_path=convert.path(stdout, "stdout"),
        stderr_path=convert.path(stderr, "stderr"),
        qos=convert.optional_text(qos, "qos"),
        sbatch_options=convert.optional_text(sbatch_options, "sbatch_options"),
        key=convert.optional_text(key, "key"),
        resources=structs.lsched_resources.from_buffer_copy(request),
        time_limit_ns=convert.period(time_limit, "time_limit"),
        priority=convert.integer(priority, "priority"),
        worker=convert.integer(worker, "worker", convert.COUNT),
        max_requeues=convert.integer(max_requeues, "max_requeues", (0, c.MAX_REQUEUES)),
        name=convert.optional_text(name, "name"),
        slurm_dependency=convert.optional_text(slurm_dependency, "slurm_dependency"),
        slurm_comment=convert.optional_text(slurm_comment, "slurm_comment"),
    )


def _encode_setting(setting: tuple[str, str], what: str) -> bytes:
    name, value = (convert.text(part, what) for part in setting)
    if b"=" in name:
        raise InvalidError(f"the name {setting[0]!r} in environment must not contain '='")
    return name + b"=" + value


def decode_update(record: Any, job: Job | None, assignment: Assignment | None) -> Update:
    return Update(
        kind=UpdateKind(record.kind),
        job=job,
        assignment=assignment,
        requeues=record.requeues,
        wait=Wait(record.wait) if record.wait else None,
        outcome=Outcome(record.outcome) if record.outcome else None,
        exit_code=record.exit_code if record.outcome and record.exit_code >= 0 else None,
        signal=record.signal or None,
        run_time=convert.seconds(record.run_time_ns),
        native_id=convert.message(record.native_id) or None,
        message=convert.message(record.message),
        peak_memory=record.peak_memory_bytes or None,
        cpu_time=convert.seconds(record.cpu_time_ns),
        start_time=convert.seconds(record.start_time_ns),
        node=convert.message(record.node) or None,
    )


def _decode_info(record: Any, state: JobState, reason: bytes, cancelling: bool) -> JobInfo:
    return JobInfo(
        state=state,
        wait=Wait(record.wait) if record.wait else None,
        outcome=Outcome(record.outcome) if record.outcome else None,
        reason=convert.message(reason) or None,
        cancelling=cancelling,
        requeues=record.requeues,
        start_time=convert.seconds(record.start_time_ns),
        native_id=convert.message(record.native_id) or None,
        node=convert.message(record.node) or None,
    )
