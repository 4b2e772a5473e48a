"""Calls that take many tasks across to C at once."""

from __future__ import annotations

import ctypes
from array import array
from collections.abc import Iterator, Mapping
from typing import Any

from . import _convert as convert
from ._c import constants as c
from ._c import lib
from ._c.structs import lsched_task_spec
from ._core import ID_LIMIT, Core, Event
from ._enums import EventKind, State
from ._errors import InvalidError
from ._resources import mapping
from ._spec import SIZE, encode_settings
from ._task import Assignment, Task

_WORD = ctypes.sizeof(ctypes.c_uint64)


def submit_many(core: Core, specs: list[Any], shared: Mapping[str, Any]) -> list[Task]:
    # An iterator would be used up by the first task.
    shared = {
        k: list(v) if isinstance(v, Iterator) and k != "data" else v for k, v in shared.items()
    }
    ids: list[int] = []
    last_ids = core.last_ids
    tasks: list[Task] = []
    records: list[bytes] = []
    pinned: list[object] = []
    doomed: list[tuple[Task, Task]] = []
    previous, shared_data, new = None, shared.pop("data", None), object.__new__
    for spec in specs:
        settings = spec.copy() if type(spec) is dict else dict(mapping(spec, "each task"))
        if "id" in settings or (task_id := last_ids["task"] + 1) == ID_LIMIT:
            task_id = core.new_id(Task, settings.pop("id", None))
        else:
            last_ids["task"] = task_id
        task = new(Task)
        task._core = core
        task._id = task_id
        task._final = task._assignment = None
        task.data = settings.pop("data", shared_data)
        if settings != previous:  # A run of like tasks is encoded once.
            previous = settings
            failed, record, memory = _encode(core, {**shared, **settings}, tasks)
            pinned.append(memory)
        if failed:
            doomed.append((task, failed))
        ids.append(task_id)
        tasks.append(task)
        records.append(record)

    if not tasks:
        core.require_open()
        return tasks
    buffer = bytearray().join(records)
    memoryview(buffer).cast("Q")[lsched_task_spec.id.offset // _WORD :: SIZE // _WORD] = _words(ids)
    try:
        core.tasks.update(zip(ids, tasks))
        first = lsched_task_spec.from_buffer(buffer)
        core.change(lib.lsched_task_submit_many, first, SIZE, len(ids))
    except BaseException:
        core.drop_unless_submitted(ids)
        raise
    _fail(core, doomed)
    return tasks


def _encode(
    core: Core, settings: dict[str, Any], earlier: list[Task]
) -> tuple[Task | None, bytes, object]:
    awaited, failed = None, None
    if "dependencies" in settings:
        awaited, failed = _dependencies(core, settings.pop("dependencies"), earlier)
        if failed:  # It must not run, even if `_fail` is never reached.
            settings["held"] = True
    return failed, *encode_settings(core, 0, awaited, settings)


def _dependencies(core: Core, given: object, earlier: list[Task]) -> tuple[list[int], Task | None]:
    """The ids for C to wait for, and one that has ended badly, which C has forgotten."""
    awaited, failed = [], None
    for dependency in () if given is None else convert.items(given, "dependencies"):
        if type(dependency) is int:
            if not 0 <= dependency < len(earlier):
                raise InvalidError(f"dependency {dependency} is not the index of an earlier task")
            awaited.append(earlier[dependency]._id)
        elif core.own(dependency, "each of dependencies", Task)._read():
            awaited.append(dependency._id)
        elif dependency._final is not State.DONE:
            failed = failed or dependency
    return awaited, failed


def _fail(core: Core, doomed: list[tuple[Task, Task]]) -> None:
    """Fail new tasks whose dependency has ended badly, as C would if it still knew of it."""
    for task, dependency in doomed:
        # One that depends on an earlier doomed task has failed already, with its own event.
        if lib.lsched_task_cancel(core.pointer, task._id) == c.OK:
            task._final = State.FAILED
            now = convert.reading(core.tick())
            kind = EventKind.DEPENDENCY_FAILED
            core.events.append(Event(kind=kind, time=now, task=task, other_task=dependency))
    if doomed:
        core.collect()


def finished_many(core: Core, assignments: list[Assignment], disk: object) -> None:
    measured = None
    if disk is not None:
        sizes = convert.items(disk, "disk")
        if len(sizes) != len(assignments):
            raise InvalidError(f"disk has {len(sizes)} sizes for {len(assignments)} assignments")
        amounts = [c.DISK_AS_GRANTED if s is None else convert.size(s, "disk") for s in sizes]
        measured = ctypes.c_int64.from_buffer(array("q", [*amounts, 0]))
    _report(core, lib.lsched_task_finished_many, assignments, measured)


def retrieved_many(core: Core, assignments: list[Assignment]) -> None:
    _report(core, lib.lsched_task_retrieved_many, assignments)


def _report(core: Core, function: Any, assignments: list[Assignment], *more: object) -> None:
    ids = [a.task._id for a in assignments if type(a) is Assignment and a._core is core]
    if len(ids) != len(assignments):
        ids = [core.own(a, "each of assignments", Assignment).task._id for a in assignments]
    # The 0 at the end gives an empty array an address.
    first_id = ctypes.c_uint64.from_buffer(_words([*ids, 0]))
    first_token = ctypes.c_uint64.from_buffer(_words([a._token for a in assignments] + [0]))
    core.change(function, first_id, first_token, *more, len(ids))
    core.collect()


def _words(values: Any) -> Any:
    return array("Q", values)
