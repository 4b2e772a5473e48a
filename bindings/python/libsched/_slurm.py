"""The backend for Slurm, and strings of sbatch options."""

from __future__ import annotations

import ctypes
import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

from . import _convert as convert
from ._backend import Backend, Job, encode_job
from ._c import blocking_lib, lib, listing, structs
from ._c import constants as c
from ._convert import Duration, Path
from ._enums import JobState, Wait
from ._errors import SystemCallError, call_without_handle
from ._record import Record
from ._resources import Resources


@dataclass(frozen=True)
class SlurmCluster(Record):
    """What a cluster reports about itself."""

    version: tuple[int, int]  #: (22, 5) for Slurm 22.05.
    has_accounting: bool
    nodes: int
    max_array_size: int
    total: dict[str, float]


@dataclass(frozen=True)
class SlurmJob(Record):
    """An unfinished job, as a snapshot of the queue showed it."""

    job: Job | None  #: None under a driver.
    native_id: str
    state: str  #: Slurm's word, such as "PENDING".
    reason: str
    wait: Wait | None
    priority: int
    nice: int


@dataclass(frozen=True)
class EarlierJob(Record):
    """An unfinished job that another backend of the same name submitted."""

    native_id: str
    name: str
    state: JobState


@dataclass(frozen=True)
class SlurmStats(Record):
    """What a backend has asked of Slurm so far."""

    commands: int
    failed_commands: int
    submissions: int
    polls: int
    lookups: int
    renices: int
    releases: int
    skipped_lines: int


class SlurmBackend(Backend):
    """Runs jobs on a Slurm cluster, through Slurm's own commands.

    Closing it leaves the jobs running. A later backend of the same `name` adopts each by its key.
    None gives the default of ``lsched_slurm_options``, which describes every option.

    Args:
        name: Names this run, and in Slurm its jobs that have no name. Needed for keys and `adopt`.
        state_directory: A folder that the nodes share. With it no job runs twice.
        qos: For jobs that name none; likewise `partition`, and more `sbatch_options`.
        gpu_qos: For jobs with GPUs; likewise `gpu_partition` and `gpu_sbatch_options`.
        poll_interval: The rest between polls while jobs change; 10 s.
        release: Free the jobs that Slurm itself has held.
        placement: If false, choose no partition and check nothing: Slurm alone decides.
        sbatch_variables: Take ``SBATCH_ACCOUNT`` and its like as the weakest defaults.
    """

    def __init__(
        self,
        *,
        name: str | None = None,
        state_directory: Path | None = None,
        command_directory: Path | None = None,
        qos: str | None = None,
        partition: str | None = None,
        sbatch_options: str | None = None,
        gpu_qos: str | None = None,
        gpu_partition: str | None = None,
        gpu_sbatch_options: str | None = None,
        poll_interval: Duration | None = None,
        max_poll_interval: Duration | None = None,
        command_timeout: Duration | None = None,
        max_commands: int | None = None,
        max_array_size: int | None = None,
        nice_spread: int | None = None,
        max_nice: int | None = None,
        max_renices: int | None = None,
        held_priority: int = 0,
        release: bool = True,
        max_releases: int | None = None,
        placement: bool = True,
        sbatch_variables: bool = False,
    ) -> None:
        options = structs.lsched_slurm_options(
            flags=(not release) * c.SLURM_NO_RELEASE
            | (not placement) * c.SLURM_NO_PLACEMENT
            | bool(sbatch_variables) * c.SLURM_SBATCH_VARIABLES,
            name=convert.optional_text(name, "name"),
            state_directory=convert.path(state_directory, "state_directory"),
            command_directory=convert.path(command_directory, "command_directory"),
            qos=convert.optional_text(qos, "qos"),
            partition=convert.optional_text(partition, "partition"),
            sbatch_options=convert.optional_text(sbatch_options, "sbatch_options"),
            gpu_qos=convert.optional_text(gpu_qos, "gpu_qos"),
            gpu_partition=convert.optional_text(gpu_partition, "gpu_partition"),
            gpu_sbatch_options=convert.optional_text(gpu_sbatch_options, "gpu_sbatch_options"),
            poll_interval_ns=convert.period(poll_interval, "poll_interval"),
            max_poll_interval_ns=convert.period(max_poll_interval, "max_poll_interval"),
            command_timeout_ns=convert.period(command_timeout, "command_timeout"),
            max_commands=convert.positive(max_commands, "max_commands"),
            max_array_size=convert.positive(max_array_size, "max_array_size"),
            nice_spread=convert.positive(nice_spread, "nice_spread"),
            max_nice=convert.positive(max_nice, "max_nice"),
            max_renices=convert.positive(max_renices, "max_renices"),
            held_priority=convert.integer(held_priority, "held_priority", convert.UINT32),
            max_releases=convert.positive(max_releases, "max_releases"),
        )
        super().__init__(blocking_lib.lsched_slurm_create, options)

    def discover(self, timeout: Duration | None = None) -> SlurmCluster:
        """Learn the cluster's partitions, nodes and QOSes, so that `check` can judge jobs.

        Raises `SystemCallError` if Slurm is missing or does not answer, and `TimeoutError`.
        """
        cluster = structs.lsched_slurm_cluster()
        ask = partial(self._handle.call, blocking_lib.lsched_slurm_discover, 0, cluster)
        if not self._step_until(lambda: ask() == c.OK, timeout):
            raise TimeoutError("discovery was not complete in time")
        return SlurmCluster(
            version=(cluster.version_major, cluster.version_minor),
            has_accounting=bool(cluster.has_accounting),
            nodes=cluster.nodes,
            max_array_size=cluster.max_array_size,
            total=Resources().decode(cluster.total),
        )

    def check(self, argv: Iterable[Path], **settings: Any) -> None:
        """Raise `NeverError` or `UnknownQosError` if a job, given as to `submit`, cannot run here.

        It discovers the cluster first if need be, and submits nothing.
        """
        spec = encode_job(argv, **settings)
        while self._call(lib.lsched_slurm_check, spec) == c.NONE:
            self.discover()

    def command_line(self, argv: Iterable[Path], **settings: Any) -> str:
        """The sbatch command for a job, given as to `submit`, quoted for a shell."""
        spec = encode_job(argv, **settings)
        with self._handle.lock:
            line = self._handle.read(lib.lsched_slurm_command_line, ctypes.c_char_p, spec)
            return os.fsdecode(line.value)

    def queue(self, *, refresh: bool = False, timeout: Duration | None = None) -> list[SlurmJob]:
        """This backend's jobs in the last snapshot of the queue, or with `refresh` in a new one.

        That waits while Slurm does not answer. A `TimeoutError` has Slurm's words.
        """
        if refresh:
            self._take_snapshot(timeout, outlasts_failures=True)
        with self._handle.lock:
            call = partial(self._handle.call, lib.lsched_slurm_list_jobs)
            return [
                SlurmJob(
                    job=self._jobs.get(row.id),
                    native_id=convert.message(row.native_id),
                    state=convert.message(row.state),
                    reason=convert.message(row.reason),
                    wait=Wait(row.wait) if row.wait else None,
                    priority=row.priority,
                    nice=row.nice,
                )
                for row in listing(structs.lsched_slurm_job, call)
            ]

    def earlier_jobs(self, timeout: Duration | None = None) -> list[EarlierJob]:
        """The unfinished jobs of this `name` that this backend does not follow. It asks Slurm.

        Raises `SystemCallError` if Slurm is missing or does not answer, and `TimeoutError`.
        """
        self._take_snapshot(timeout, outlasts_failures=False)
        with self._handle.lock:
            call = partial(self._handle.call, lib.lsched_slurm_list_earlier_jobs)
            return [
                EarlierJob(
                    native_id=convert.message(row.native_id),
                    name=convert.message(row.name),
                    state=JobState(row.state),
                )
                for row in listing(structs.lsched_slurm_earlier_job, call)
            ]

    def adopt(self, job: EarlierJob | str, /, *, data: Any = None) -> Job:
        """Follow an earlier backend's job, given as from `earlier_jobs` or by its Slurm id.

        It can then be cancelled like any other. If nothing knows it as a job of this `name`, it
        ends as LOST.
        """
        native_id = convert.text(job.native_id if isinstance(job, EarlierJob) else job, "job")
        return self._add(lambda number: self._call(lib.lsched_slurm_adopt, number, native_id), data)

    def stats(self) -> SlurmStats:
        """Counts of the commands that it has run."""
        stats = self._handle.read(lib.lsched_slurm_get_stats, structs.lsched_slurm_stats)
        return SlurmStats(**{f.name: getattr(stats, f.name) for f in fields(SlurmStats)})

    def _take_snapshot(self, timeout: object, *, outlasts_failures: bool) -> None:
        ticket, cause = ctypes.c_uint64(), ""

        def is_complete() -> bool:
            nonlocal cause
            with self._handle.lock:
                if self._handle.call(blocking_lib.lsched_slurm_await_snapshot, ticket, 0) == c.OK:
                    return True
                cause = convert.message(lib.lsched_backend_last_error(self._handle.pointer))
            if cause and not outlasts_failures:
                raise SystemCallError(cause)
            return False

        self._call(lib.lsched_slurm_request_snapshot, ticket)
        if not self._step_until(is_complete, timeout):
            raise TimeoutError("the snapshot was not complete in time" + (cause and f": {cause}"))


@dataclass(frozen=True)
class SbatchRequest(Record):
    """What a string of sbatch options asks for. What was not given is None."""

    resources: dict[str, float]  #: The stated amounts, summed over the job's tasks and nodes.
    exclusive: bool
    time_limit: float | None  #: Infinite for "unlimited".
    priority: int
    nodes: int
    dependencies: tuple[str, ...]  #: The names in ``--dependency=afterok:a:b``.
    job_name: str | None
    qos: str | None
    partition: str | None
    account: str | None
    directory: str | None
    gres: str | None
    options: str  #: For the keyword `sbatch_options`: without name, dependencies and priority.
    slurm_only: tuple[str, ...]  #: The options that only Slurm can honour.
    unknown: tuple[str, ...]  #: Those of them that sbatch is not known to have.
    command: str | None  #: What follows the word ``--``.
    shares_gpu: bool = False  #: It asks for a shard or MPS, which makes it a GPU job on Slurm.
    own: dict[str, str] = field(default_factory=dict)  #: The values of the caller's own options.


def parse_sbatch(options: str, /, *, own: Iterable[str] = ()) -> SbatchRequest:
    """Read options such as "-c4 --mem=8G --gres=gpu:1" as sbatch would. It needs no Slurm.

    Options named in `own`, such as "array", are the caller's to act on: they are set aside unread.
    """
    text, request = convert.text(options, "options"), structs.lsched_sbatch_request()
    storage = ctypes.create_string_buffer(c.SBATCH_STORAGE_SIZE)
    keys = [convert.text(name, "own") for name in convert.items(own, "own")]
    values = (ctypes.c_char_p * len(keys))()
    if keys:
        arguments = (type(values)(*keys), values, len(keys), request, storage, len(storage))
        call_without_handle(lib.lsched_sbatch_parse_own, text, *arguments)
    else:
        call_without_handle(lib.lsched_sbatch_parse, text, request, storage, len(storage))
    names = ("job_name", "qos", "partition", "account", "directory", "gres", "options", "command")
    texts: dict[str, Any] = {name: _decode(getattr(request, name)) for name in names}
    unlimited = request.time_limit_ns == c.NEVER
    return SbatchRequest(
        resources=Resources().decode_stated(request.resources),
        exclusive=bool(request.flags & c.SBATCH_EXCLUSIVE),
        shares_gpu=bool(request.flags & c.SBATCH_SHARES_GPU),
        time_limit=math.inf if unlimited else convert.seconds(request.time_limit_ns),
        priority=request.priority,
        nodes=request.nodes,
        dependencies=tuple(map(os.fsdecode, request.dependencies[: request.dependency_count])),
        slurm_only=tuple(os.fsdecode(request.slurm_only or b"").split()),
        unknown=tuple(os.fsdecode(request.unknown or b"").split()),
        own={os.fsdecode(k): os.fsdecode(v) for k, v in zip(keys, values) if v is not None},
        **texts,
    )


def _decode(text: bytes | None) -> str | None:
    return None if text is None else os.fsdecode(text)


def tres_per_node(gres: str, version: tuple[int, int]) -> str:
    """Spell generic resources such as "gpu:1" as libslurm of a version such as (23, 11) wants."""
    text = convert.text(gres, "gres")
    major, minor = (convert.integer(part, "version", convert.UINT32) for part in version)
    result = ctypes.create_string_buffer(8 * len(text) + 1)
    call_without_handle(lib.lsched_sbatch_tres_per_node, text, major, minor, result, len(result))
    return os.fsdecode(result.value)
