"""Turns the keywords of `Scheduler.submit` into the bytes of an ``lsched_task_spec``.

This runs for every task, so the usual keywords take a short way, and the rest cost nothing unless
they are given.
"""

from __future__ import annotations

import ctypes
from functools import lru_cache
from typing import Any, NamedTuple

from . import _convert as convert
from ._accounts import Account, Qos
from ._c import constants as c
from ._c import layout
from ._c.structs import lsched_task_spec
from ._core import Core
from ._resources import merge, pack_built_in
from ._worker import Worker

_SPEC = layout(
    lsched_task_spec,
    "size flags id request priority time_limit_ns not_before_ns qos account failure_retries "
    "loss_retries worker labels label_count any_labels any_label_count preferred preferred_count "
    "dependencies dependency_count",
)

SIZE = _SPEC.size
_RETRIES = (0, c.MAX_RETRIES)


class Pinned(NamedTuple):
    """Memory that a spec points to. It must be kept until C has read the spec."""

    address: int
    length: int
    memory: Any


_NOTHING = Pinned(0, 0, None)


@lru_cache(maxsize=4096)
def _pin_name(name: str, what: str) -> Pinned:
    memory = ctypes.create_string_buffer(convert.text(name, what))
    return Pinned(ctypes.addressof(memory), 1, memory)


def _pin_group(core: Core, value: object, what: str, kind: Any) -> Pinned:
    return _pin_name(value if isinstance(value, str) else core.own(value, what, kind).name, what)


@lru_cache(maxsize=256)
def _pin_strings(values: tuple[str, ...], what: str) -> Pinned:
    memory = convert.strings(values, what)
    return Pinned(ctypes.addressof(memory), len(values), memory)


def _pin_labels(labels: Any, what: str) -> Pinned:
    values = tuple(labels if type(labels) is list else convert.items(labels, what))
    try:
        return _pin_strings(values, what)
    except TypeError:  # If the cache cannot hash a label, this names the argument instead.
        pass
    return _pin_strings.__wrapped__(values, what)


def _pin_ids(ids: list[int]) -> Pinned:
    memory = (ctypes.c_uint64 * len(ids))(*ids)
    return Pinned(ctypes.addressof(memory), len(ids), memory)


class Selector(NamedTuple):
    """Which workers a task may use. C changes the three together, and does not give them back."""

    worker: int = 0
    labels: Pinned = _NOTHING
    any_labels: Pinned = _NOTHING


ANY_WORKER = Selector()


def select(core: Core, worker: object, labels: object, any_labels: object) -> Selector:
    return Selector(
        0 if worker is None else core.own(worker, "worker", Worker)._id,
        _NOTHING if labels is None else _pin_labels(labels, "labels"),
        _NOTHING if any_labels is None else _pin_labels(any_labels, "any_labels"),
    )


def encode_task(
    core: Core,
    task_id: int,
    selector: Selector,
    dependencies: list[int] | None,
    /,
    cores: object = None,
    memory: object = None,
    disk: object = None,
    gpus: object = None,
    resources: object = None,
    qos: object = None,
    account: object = None,
    priority: object = 0,
    time_limit: object = None,
    not_before: object = None,
    preferred: object = None,
    held: object = False,
    exclusive: object = False,
    failure_retries: object = None,
    loss_retries: object = None,
) -> tuple[bytes, object]:
    """The spec, and what must be kept alive with it."""
    if resources is None:
        request = pack_built_in(cores, memory, disk, gpus)
    else:
        amounts = merge(resources, cores=cores, memory=memory, disk=disk, gpus=gpus)
        request = bytes(core.resources.encode(amounts, "resources"))
    flags = (c.TASK_FLAG_HELD if held else 0) | (c.TASK_FLAG_EXCLUSIVE if exclusive else 0)
    if failure_retries is not None:
        failure_retries = convert.integer(failure_retries, "failure_retries", _RETRIES)
        flags |= 0 if failure_retries else c.TASK_FLAG_NO_FAILURE_RETRIES
    if loss_retries is not None:
        loss_retries = convert.integer(loss_retries, "loss_retries", _RETRIES)
        flags |= 0 if loss_retries else c.TASK_FLAG_NO_LOSS_RETRIES
    if type(priority) is not int or priority.bit_length() > 63:
        priority = convert.integer(priority, "priority")
    qos_name = _NOTHING if qos is None else _pin_group(core, qos, "qos", Qos)
    account_name = _NOTHING if account is None else _pin_group(core, account, "account", Account)
    first_choices = _NOTHING
    if preferred is not None:
        workers = convert.items(preferred, "preferred")
        first_choices = _pin_ids([core.own(w, "each of preferred", Worker)._id for w in workers])
    awaited = _pin_ids(dependencies) if dependencies else _NOTHING
    worker, labels, any_labels = selector
    spec = _SPEC.pack(
        SIZE,
        flags,
        task_id,
        request,
        priority,
        0 if time_limit is None else convert.period(time_limit, "time_limit"),
        0 if not_before is None else core.moment(not_before, "not_before"),
        qos_name[0],
        account_name[0],
        failure_retries or 0,
        loss_retries or 0,
        worker,
        labels[0],
        labels[1],
        any_labels[0],
        any_labels[1],
        first_choices[0],
        first_choices[1],
        awaited[0],
        awaited[1],
    )
    return spec, (selector, qos_name, account_name, first_choices, awaited)
