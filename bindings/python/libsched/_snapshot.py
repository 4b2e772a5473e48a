"""Saving and restoring a scheduler.

C saves the books. What only the package knows goes into the snapshot's note, as a line of JSON
before the program's own note: docs/snapshot-format.md has its fields.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import shutil
import struct
import tempfile
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, Union

from . import _convert as convert
from ._c import blocking_lib, lib, listing, structs
from ._c import constants as c
from ._core import ID_LIMIT, UNREAD_EVENTS, Core, Event, Numbered
from ._data import Data
from ._enums import EventKind, State
from ._errors import DamagedError, TruncatedError, call_without_handle
from ._record import Record
from ._task import Assignment, Task, decode_assignment
from ._worker import Worker

Path = Union[str, "os.PathLike[str]"]
Source = Union[bytes, bytearray, memoryview, Path]
N = TypeVar("N", bound=Numbered)

_MARK = b"libsched-python "
_TOKEN_GAP = 2**40
_GRANT = struct.Struct(f"{c.MAX_RESOURCES}q8x")
_EVENT_FIELDS = ("kind", "task", "worker", "token", "other_task", "data")

#: Clocks that agree this well on how long ago it was saved have both run on since.
_SAME_CLOCK_NS = c.SECOND

#: How a task has ended, by the event that says so.
_ENDS = {
    EventKind.CANCELLED: State.CANCELLED,
    EventKind.TOO_MANY_FAILURES: State.FAILED,
    EventKind.TOO_MANY_LOSSES: State.FAILED,
    EventKind.DEPENDENCY_FAILED: State.FAILED,
    EventKind.EXPIRED: State.FAILED,
}


@dataclass(frozen=True)
class SnapshotInfo(Record):
    """What a snapshot says about itself."""

    version: int  #: Of its format.
    time: float  #: By the scheduler's clock.
    wall_time: float | None  #: As `time.time` gives it; None if its writer did not say.
    note: bytes  #: As given to `Scheduler.save`.


def snapshot_info(saved: Source) -> SnapshotInfo:
    """Check a snapshot, or the file of one, and read its note. Raises as `Scheduler.restore`."""
    info, _, note = _inspect(_read(saved))
    wall_time = convert.optional_reading(info.wall_time_ns)
    now = convert.reading(info.now_ns)
    return SnapshotInfo(version=info.version, time=now, wall_time=wall_time, note=note)


def save(core: Core, note: object) -> bytes:
    if not isinstance(note, (bytes, bytearray, memoryview)):
        raise convert.wrong_type("note", "bytes", note)
    with core.lock:
        core.require_open()
        core.tick()
        core.collect()
        wall_time = time.time_ns()
        whole = b"%b%b\n%b" % (_MARK, json.dumps(_describe(core)).encode(), note)
        options = structs.lsched_save_options(
            wall_time_ns=wall_time,
            note=ctypes.cast(ctypes.c_char_p(whole), ctypes.c_void_p),
            note_bytes=len(whole),
        )
        members = len(core.tasks) + len(core.data) + 2 * len(core.workers)
        size, buffer = ctypes.c_size_t(len(whole) + 48 * members + 2**16), bytearray()
        while len(buffer) < size.value:
            buffer = bytearray(size.value)
            start = ctypes.byref(ctypes.c_char.from_buffer(buffer))
            core.call(lib.lsched_save_to_buffer, options, start, len(buffer), size)
    return bytes(memoryview(buffer)[: size.value])


def save_to_file(core: Core, note: object, path: object) -> None:
    if not isinstance(path, (str, os.PathLike)):
        raise convert.wrong_type("path", "a path", path)
    target = os.path.realpath(os.fsdecode(path))
    # So that no thread replaces a newer snapshot, and yet none waits for the disk to schedule.
    with core.file_lock:
        saved = save(core, note)
        try:
            _replace_file(target, saved)
        except OSError as error:  # It would name the draft, which the program knows nothing of.
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _replace_file(target: str, content: bytes) -> None:
    folder, name = os.path.split(target)
    descriptor, draft = tempfile.mkstemp(prefix=f".{name}.", dir=folder)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def restore(source: Source, clock: Callable[[], float], given: object, first_token: object) -> Core:
    core, saved = Core(clock), _read(source)
    least_token = convert.integer(first_token, "first_token", (1, convert.INT64[1]))
    info, ours, _ = _inspect(saved)
    now = core.read_clock()
    by_the_wall = max(time.time_ns() - info.wall_time_ns, 0) if info.wall_time_ns else None
    if given is None:
        elapsed = _time_passed(now - info.now_ns, by_the_wall, ours.get("clock"), _kind_of(clock))
    else:
        elapsed = convert.duration(given, "elapsed")
    with _as_damage():
        # A clock of the program's own may stand still from one restore to the next.
        unused_token = int(ours.get("next_token", 0)) + _TOKEN_GAP + (by_the_wall or 0)
    options = structs.lsched_restore_options(
        flags=c.RESTORE_CLOCK_AT_ZERO | c.RESTORE_AUTO_FORGET,
        elapsed_ns=elapsed,
        now_ns=now,
        first_token=min(max(least_token, unused_token), convert.INT64[1]),
    )
    core.open(options, partial(blocking_lib.lsched_restore, saved, len(saved)))
    core.learn_resources()
    tasks = sum(core.read(lib.lsched_get_stats, structs.lsched_stats).tasks)
    _register(core, Task, partial(core.call, lib.lsched_task_list, None), tasks)
    _register(core, Worker, partial(core.call, lib.lsched_worker_list))
    _register(core, Data, partial(core.call, lib.lsched_data_list))
    _register_attempts(core)
    with _as_damage():
        _recall(core, ours, (now - elapsed - info.now_ns) / c.SECOND)
    return core


def _read(source: object) -> bytes:
    if isinstance(source, (bytes, bytearray, memoryview)):
        return bytes(source)
    if not isinstance(source, (str, os.PathLike)):
        raise convert.wrong_type("saved", "bytes or a path", source)
    with open(source, "rb") as file:
        # Another kind of file may be huge, or endless.
        start = file.read(16)
        with contextlib.suppress(TruncatedError):
            _inspect(start)
        return start + file.read()


@contextlib.contextmanager
def _as_damage() -> Any:
    try:
        yield
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
        struct.error,
    ) as error:
        raise DamagedError(f"the snapshot is damaged: its note has {error!r}") from None


def _inspect(saved: bytes) -> tuple[Any, dict[str, Any], bytes]:
    """C's info, the package's part of the note, and the program's."""
    info = structs.lsched_snapshot_info()
    call_without_handle(blocking_lib.lsched_snapshot_get_info, saved, len(saved), info)
    note = ctypes.string_at(info.note, info.note_bytes)
    if not note.startswith(_MARK):
        return info, {}, note
    line, _, note = note[len(_MARK) :].partition(b"\n")
    with _as_damage():
        return info, {**json.loads(line)}, note


def _kind_of(clock: object) -> str:
    return "monotonic" if clock is time.monotonic else "time" if clock is time.time else "own"


def _time_passed(by_the_clock: int, by_the_wall: int | None, old_kind: object, kind: str) -> int:
    """Where it is the clock's own figure, no time in the books has to move."""
    if by_the_wall is None or old_kind == kind != "monotonic":
        return max(by_the_clock, 0)
    has_run_on = by_the_clock >= 0 and abs(by_the_clock - by_the_wall) < _SAME_CLOCK_NS
    return by_the_clock if has_run_on else by_the_wall


def _describe(core: Core) -> dict[str, Any]:
    events = list(core.events)
    named = [task for event in events for task in (event.task, event.other_task) if task]
    return {
        "clock": _kind_of(core.clock),
        "next_token": core.read(lib.lsched_get_options, structs.lsched_options).first_token,
        "last_ids": core.last_ids,
        "ended": {t._id: t._final.value for t in named + core.ended_tasks if t._final is not None},
        "events": list(map(_describe_event, events)),
    }


def _describe_event(event: Event) -> dict[str, Any]:
    fields: dict[str, Any] = {**event.to_dict(), "kind": event.kind.value}
    if event.assignment is not None:
        *numbers, grant = event.assignment._record
        fields["assignment"] = [*numbers, *_GRANT.unpack(grant)]
    return fields


def _new(core: Core, kind: type[N], number: int) -> N:
    member = object.__new__(kind)
    member._core, member._id, member.data = core, number, None
    if isinstance(member, Task):
        member._final = member._assignment = None
    return member


def _register(core: Core, kind: type[Numbered], list_ids: Any, expected: int = 0) -> None:
    ids = listing(ctypes.c_uint64, list_ids, expected)
    kind._registry(core).update({number: _new(core, kind, number) for number in ids})
    core.last_ids[kind._NOUN] = max((n for n in ids if n < ID_LIMIT), default=0)


def _register_attempts(core: Core) -> None:
    """Now, since an event may name an attempt that C no longer has, as when its worker is lost."""
    states = sum(1 << state.value for state in State if not state.ended and state != State.QUEUED)
    under_way = structs.lsched_task_filter(states=states)
    for number in listing(ctypes.c_uint64, partial(core.call, lib.lsched_task_list, under_way)):
        record = core.read(lib.lsched_task_get_assignment, structs.lsched_assignment, number)
        decode_assignment(core, record)


def _recall(core: Core, ours: dict[str, Any], shift: float) -> None:
    """Take in the note, and the events. What they name may be gone from C, and gets an object."""
    for noun, last in core.last_ids.items():
        core.last_ids[noun] = max(last, int(ours.get("last_ids", {}).get(noun, 0)))
    cancelling = structs.lsched_task_filter(states=1 << State.CANCELLING.value)
    ids = listing(ctypes.c_uint64, partial(core.call, lib.lsched_task_list, cancelling))
    core.cancelling.update(core.tasks[number] for number in ids)

    events = [
        {**fields, "time": fields["time"] + shift if shift else fields["time"]}
        for fields in ours.get("events", ())
    ]
    events += _take_events(core)
    ends = {f["task"]: _ENDS[kind] for f in events if (kind := EventKind(f["kind"])) in _ENDS}
    ends.update({int(number): State(end) for number, end in ours.get("ended", {}).items()})
    gone = {number: _new(core, Task, number) for number in ends.keys() - core.tasks.keys()}
    for number, task in gone.items():
        task._final = ends[number]
    recalled = _Recollection(core, gone)
    core.events = deque(map(recalled.event, events), maxlen=max(len(events), UNREAD_EVENTS))


def _take_events(core: Core) -> list[dict[str, Any]]:
    """Those in C, as `_describe_event` has them, but with a token for the assignment."""
    record, taken = structs.lsched_event(), []
    while core.call(lib.lsched_next_event, record) == c.OK:
        fields = {name: getattr(record, name) for name in _EVENT_FIELDS}
        taken.append({**fields, "time": convert.reading(record.time_ns)})
    return taken


class _Recollection:
    """Makes events, with one object for each task, worker or data that they name and C does not."""

    def __init__(self, core: Core, ended_tasks: dict[int, Task]) -> None:
        self._core = core
        self._ended_tasks = ended_tasks
        self._removed: dict[tuple[object, int], Any] = {}

    def event(self, fields: dict[str, Any]) -> Event:
        task = self._task(fields["task"])
        worker = self._member(Worker, fields["worker"])
        return Event(
            kind=EventKind(fields["kind"]),
            time=fields["time"],
            task=task,
            worker=worker,
            assignment=self._assignment(task, worker, fields) if task and worker else None,
            other_task=self._task(fields["other_task"]),
            data=self._member(Data, fields["data"]),
        )

    def _task(self, number: int) -> Task | None:
        return self._core.tasks.get(number) or self._ended_tasks.get(number)

    def _member(self, kind: type[Numbered], number: int | None) -> Any:
        if not number:
            return None
        known = kind._registry(self._core).get(number)
        return known or self._removed.setdefault((kind, number), _new(self._core, kind, number))

    def _assignment(self, task: Task, worker: Worker, fields: dict[str, Any]) -> Assignment | None:
        numbers, current = fields.get("assignment"), task.assignment
        if not numbers:
            named = (fields.get("token"), worker)
            return current if current and (current._token, current.worker) == named else None
        # Its number and worker too, since an adoption can use the token of an attempt that is over.
        if current is not None and list(current._record[:4]) == numbers[:4]:
            return current
        over = object.__new__(Assignment)
        over._core, over._token = self._core, numbers[3]
        over._record = (*numbers[:6], _GRANT.pack(*numbers[6:]))
        over.task, over.worker = task, worker
        return over
