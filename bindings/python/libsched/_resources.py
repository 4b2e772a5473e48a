"""Amounts of resources: mappings by name in Python, ``lsched_resources`` in C."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from . import _convert as convert
from ._c import constants as c
from ._c import layout, lib
from ._c.structs import lsched_resources
from ._errors import InvalidError, NotFoundError

BUILT_IN = ("cores", "memory", "disk", "gpus")
IN_THOUSANDTHS = (c.RESOURCE_CORES, c.RESOURCE_GPUS)

_REQUEST = layout(lsched_resources, "millicores memory_bytes disk_bytes milligpus stated")


def pack_built_in(cores: object, memory: object, disk: object, gpus: object) -> bytes:
    """The bytes of an ``lsched_resources``. None is unstated."""
    try:
        return _pack_built_in(cores, memory, disk, gpus)
    except TypeError:  # If the cache cannot hash a value, this names the argument instead.
        pass
    return _pack_built_in.__wrapped__(cores, memory, disk, gpus)


@lru_cache(maxsize=1024, typed=True)
def _pack_built_in(cores: object, memory: object, disk: object, gpus: object) -> bytes:
    return _REQUEST.pack(
        0 if cores is None else convert.milli(cores, "cores"),
        0 if memory is None else convert.size(memory, "memory"),
        0 if disk is None else convert.size(disk, "disk"),
        0 if gpus is None else convert.milli(gpus, "gpus"),
        (cores is not None and c.STATED_CORES)
        | (memory is not None and c.STATED_MEMORY)
        | (disk is not None and c.STATED_DISK)
        | (gpus is not None and c.STATED_GPUS),
    )


def unit(number: int) -> int:
    """How many of C's units make one of Python's."""
    return c.CORE if number in IN_THOUSANDTHS else 1


def to_amount(number: int, value: object, what: str) -> int:
    """One amount, in C's unit."""
    return (convert.milli if number in IN_THOUSANDTHS else convert.size)(value, what)


def from_amount(number: int, amount: int) -> float:
    """One amount, in Python's unit; an int if it is whole."""
    whole, part = divmod(amount, unit(number))
    return amount / unit(number) if part else whole


def merge(named: object, **built_in: object) -> dict[str, Any]:
    """One mapping from the keyword ``resources`` and the keywords for built-in resources."""
    amounts = {} if named is None else dict(mapping(named, "resources"))
    for name, value in built_in.items():
        if value is not None:
            if name in amounts:
                raise InvalidError(f"{name} is given both by keyword and in resources")
            amounts[name] = value
    return amounts


def changed(old: Mapping[str, float], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`old`, with the amounts that the keywords of an ``update`` call give."""
    built_in = {name: changes[name] for name in BUILT_IN if name in changes}
    return {**old, **built_in, **merge(changes.get("resources"), **built_in)}


def mapping(value: object, what: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise convert.wrong_type(what, "a mapping", value)
    return value


class Resources:
    """The names of the resources that one scheduler knows, in the order of their numbers."""

    def __init__(self) -> None:
        self.names = list(BUILT_IN)

    def number(self, name: object) -> int:
        if convert.instance(name, "a resource's name", str) not in self.names:
            raise NotFoundError(f"there is no resource {name!r}, only {', '.join(self.names)}")
        return self.names.index(str(name))

    def encode(self, amounts: object, what: str) -> lsched_resources:
        """None, for the mapping or for an amount, is unstated."""
        result = lsched_resources()
        for name, value in () if amounts is None else mapping(amounts, what).items():
            number = self.number(name)
            if value is None:
                continue
            if lib.lsched_resources_set(result, number, to_amount(number, value, name)) < 0:
                raise InvalidError(f"{name} is too large: {value!r}")
        return result

    def decode(self, resources: lsched_resources) -> dict[str, float]:
        """Every resource, with 0 for those that are unstated."""
        return {
            name: from_amount(number, lib.lsched_resources_get(resources, number))
            for number, name in enumerate(self.names)
        }

    def decode_stated(self, resources: lsched_resources) -> dict[str, float]:
        """Only the stated resources, as in a limit."""
        return {
            name: amount
            for number, (name, amount) in enumerate(self.decode(resources).items())
            if amount or resources.stated >> number & 1
        }
