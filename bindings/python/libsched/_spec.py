"""Turns the keywords of `Scheduler.submit` into the bytes of an ``lsched_task_spec``.

This runs for every task, so the usual keywords take a short way, and the rest cost nothing unless
they are given.
"""

from __future__ import annotations

import ctypes
import inspect
from functools import lru_cache
from typing import Any, NamedTuple

from . import _convert as convert
from ._accounts import Account, Qos
from ._c import constants as c
from ._c import layout
from ._c.structs import lsched_task_spec
from ._categories import Category
from ._core import Core, Numbered
from ._data import Data
from ._resources import merge, pack_built_in
from ._worker import Worker

_SPEC = layout(
    lsched_task_spec,
    "size flags id request priority time_limit_ns not_before_ns qos account failure_retries "
    "loss_retries worker labels label_count any_labels any_label_count preferred preferred_count "
    "dependencies dependency_count",
)
_TAIL = layout(
    lsched_task_spec,
    "inputs input_count local_inputs local_input_count slot category not_after_ns "
    "min_worker_life_ns min_millicores min_memory_bytes min_disk_bytes",
)
_TAIL_START = lsched_task_spec.inputs.offset

read_spec = lsched_task_spec.from_buffer_copy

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


def _pin_members(core: Core, members: object, what: str, kind: type[Numbered]) -> Pinned:
    if members is None:
        return _NOTHING
    return _pin_ids([kind._id_of(core, m, f"each of {what}") for m in convert.items(members, what)])


class Extras(NamedTuple):
    """The keywords that most tasks do without, as the last bytes of a spec."""

    flags: int
    tail: bytes
    pinned: object


def encode_extras(
    core: Core,
    /,
    inputs: object = None,
    local_inputs: object = None,
    slot: object = None,
    category: object = None,
    not_after: object = None,
    min_worker_life: object = None,
    fill_in: object = False,
    min_cores: object = None,
    min_memory: object = None,
    min_disk: object = None,
) -> Extras:
    sent = _pin_members(core, inputs, "inputs", Data)
    local = _pin_members(core, local_inputs, "local_inputs", Data)
    pool = _NOTHING if slot is None else _pin_name(convert.instance(slot, "slot", str), "slot")
    kind = _NOTHING if category is None else _pin_group(core, category, "category", Category)
    packed = _TAIL.pack(
        *sent[:2],
        *local[:2],
        pool.address,
        kind.address,
        core.moment(not_after, "not_after"),
        0 if min_worker_life is None else convert.duration(min_worker_life, "min_worker_life"),
        0 if min_cores is None else convert.milli(min_cores, "min_cores"),
        0 if min_memory is None else convert.size(min_memory, "min_memory"),
        0 if min_disk is None else convert.size(min_disk, "min_disk"),
    )
    flags = c.TASK_FLAG_FILL_IN if fill_in else 0
    return Extras(flags, packed[_TAIL_START:], (sent, local, pool, kind))


def encode_task(
    core: Core,
    task_id: int,
    extras: Extras | None,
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
    worker: object = None,
    labels: object = None,
    any_labels: object = None,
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
    needed = _NOTHING if labels is None else _pin_labels(labels, "labels")
    one_of = _NOTHING if any_labels is None else _pin_labels(any_labels, "any_labels")
    first = _NOTHING if preferred is None else _pin_members(core, preferred, "preferred", Worker)
    awaited = _pin_ids(dependencies) if dependencies else _NOTHING
    spec = _SPEC.pack(
        SIZE,
        flags if extras is None else flags | extras.flags,
        task_id,
        request,
        priority,
        0 if time_limit is None else convert.period(time_limit, "time_limit"),
        0 if not_before is None else core.moment(not_before, "not_before"),
        qos_name[0],
        account_name[0],
        failure_retries or 0,
        loss_retries or 0,
        0 if worker is None else Worker._id_of(core, worker, "worker"),
        needed[0],
        needed[1],
        one_of[0],
        one_of[1],
        first[0],
        first[1],
        awaited[0],
        awaited[1],
    )
    if extras is not None:
        spec = spec[:_TAIL_START] + extras.tail
    return spec, (extras, needed, one_of, qos_name, account_name, first, awaited)


def _keywords(function: Any) -> frozenset[str]:
    parameters = inspect.signature(function).parameters.values()
    return frozenset(each.name for each in parameters if each.default is not each.empty)


_USUAL, _EXTRA = _keywords(encode_task), _keywords(encode_extras)


def encode_settings(
    core: Core, task_id: int, dependencies: list[int] | None, settings: dict[str, Any]
) -> tuple[bytes, object]:
    """As `encode_task`, from any of the keywords. It uses `settings` up."""
    extras = None
    if not _USUAL.issuperset(settings):
        for name in settings.keys() - _USUAL - _EXTRA:
            raise TypeError(f"submit() got an unexpected keyword argument {name!r}")
        extras = encode_extras(core, **{k: settings.pop(k) for k in _EXTRA.intersection(settings)})
    return encode_task(core, task_id, extras, dependencies, **settings)
