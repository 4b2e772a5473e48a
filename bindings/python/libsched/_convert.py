"""Checks Python values and turns them into C's. ctypes itself wraps integers and cuts strings."""

from __future__ import annotations

import ctypes
import math
import numbers
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from typing import Any, TypeVar, Union

from ._c import constants as c
from ._c import lib
from ._errors import InvalidError, call_without_handle

Size = Union[int, float, str]
Duration = Union[float, timedelta, str]
Moment = Union[float, timedelta]
Amounts = Mapping[str, Size]
Path = Union[str, "os.PathLike[str]"]

E = TypeVar("E", bound=Enum)
T = TypeVar("T")

INT32 = (-(2**31), 2**31 - 1)
INT64 = (-(2**63), 2**63 - 1)
UINT32 = (0, 2**32 - 1)
ID = (1, 2**64 - 1)
COUNT = (0, 2**63 - 1)


def wrong_type(what: str, wanted: str, value: object) -> TypeError:
    return TypeError(f"{what} must be {wanted}, not {type(value).__name__}")


def instance(value: object, what: str, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise wrong_type(what, f"of type {kind.__name__}", value)
    return value


def integer(value: Any, what: str, bounds: tuple[int, int] = INT64) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise wrong_type(what, "an integer", value)
    result = operator.index(value)
    if not bounds[0] <= result <= bounds[1]:
        raise InvalidError(f"{what} must be from {bounds[0]} to {bounds[1]}, not {_show(result)}")
    return result


def _product(value: Any, what: str, unit: int, most: int) -> float:
    """`value` times `unit`, as an int unless it really has a fraction."""
    if type(value) is int:
        product: float = value * unit
    elif isinstance(value, bool) or not isinstance(value, (float, numbers.Real, Decimal)):
        raise wrong_type(what, "a number", value)
    elif isinstance(value, numbers.Integral):
        product = int(value) * unit
    else:
        value = float(value)
        product = value * unit
        if 2**50 < product < 2**64:  # Too coarse as a float: 256 ns, on a clock that began in 1970.
            product = int(value) * unit + round(value % 1 * unit)
    if not 0 <= product <= most:
        raise InvalidError(f"{what} must be from 0 to {most // unit}, not {_show(value)}")
    nearest = round(product)
    # 2.007 * 1000 is a hair above 2007 in binary, which is no fraction.
    return nearest if abs(product - nearest) <= product * 2**-51 else product


def scaled(value: Any, what: str, unit: int, most: int = INT64[1]) -> int:
    """A number, in parts of which `unit` make one. It rounds up, as C does sizes and durations."""
    return math.ceil(_product(value, what, unit, most))


def _show(number: Any) -> str:
    too_long = isinstance(number, int) and number.bit_length() > 128
    return f"a number of {number.bit_length()} bits" if too_long else str(number)


def _parse(parser: Any, value: str, what: str, *bare_unit: int) -> int:
    result = ctypes.c_int64()
    try:
        call_without_handle(parser, text(value, what), *bare_unit, result)
    except InvalidError as error:
        raise InvalidError(f"{what}: {error}") from None
    return result.value


def milli(value: object, what: str) -> int:
    """As in C, a fraction rounds down, so that three thirds fit in one; but not to nothing."""
    if isinstance(value, str):
        return _parse(lib.lsched_parse_milli, value, what)
    product = _product(value, what, c.CORE, c.MAX_MILLI)
    return math.ceil(product) if product % c.CORE < 1 else math.floor(product)


@lru_cache(maxsize=1024)
def _size_of_text(value: str, what: str) -> int:
    return _parse(lib.lsched_parse_size, value, what, 1)


def size(value: object, what: str) -> int:
    if type(value) is int and 0 <= value <= c.MAX_AMOUNT:
        return value
    if isinstance(value, str):
        return _size_of_text(value, what)
    return scaled(value, what, 1, c.MAX_AMOUNT)


def duration(value: object, what: str) -> int:
    if isinstance(value, str):
        return _parse(lib.lsched_parse_duration, value, what, c.SECOND)
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float) and value == math.inf:
        return c.NEVER
    return scaled(value, what, c.SECOND)


def period(value: object, what: str) -> int:
    """A duration for a field in which C reads 0 as "the default", which here is None."""
    if value is None:
        return 0
    nanoseconds = duration(value, what)
    if nanoseconds == 0:
        raise InvalidError(f"{what} must be more than 0, or None")
    return nanoseconds


def instant(value: Any, what: str) -> int:
    """A reading of the clock that may be from before it began."""
    if isinstance(value, numbers.Real) and value < 0:
        return -scaled(-value, what, c.SECOND)
    return scaled(value, what, c.SECOND)


def positive(value: object, what: str) -> int:
    """A 32-bit count for a field in which C reads 0 as "the default", which here is None."""
    return 0 if value is None else integer(value, what, (1, UINT32[1]))


def seconds(nanoseconds: int) -> float | None:
    """None where C says 0 or "never"."""
    return None if nanoseconds in (0, c.NEVER) else nanoseconds / c.SECOND


def span(nanoseconds: int) -> float:
    """A duration that may be 0 or infinite."""
    return math.inf if nanoseconds == c.NEVER else nanoseconds / c.SECOND


def reading(nanoseconds: int) -> float:
    """A reading of the clock at which this moment has come. The nearest float may be too early."""
    result = nanoseconds / c.SECOND
    while result > 0 and _product(result, "a moment", c.SECOND, 2**64) < nanoseconds:
        result = math.nextafter(result, math.inf)
    return result


def optional_reading(nanoseconds: int) -> float | None:
    """None where C says 0 or "never"."""
    return None if nanoseconds in (0, c.NEVER) else reading(nanoseconds)


def text(value: object, what: str) -> bytes:
    encoded = os.fsencode(instance(value, what, str))
    if b"\0" in encoded:
        raise InvalidError(f"{what} must not contain a NUL character")
    return encoded


def optional_text(value: object, what: str) -> bytes | None:
    return None if value is None else text(value, what)


def path(value: Any, what: str) -> bytes | None:
    if isinstance(value, (bytes, os.PathLike)):
        value = os.fsdecode(value)
    return optional_text(value, what)


def items(values: Any, what: str) -> list[Any]:
    """The items of a list. A string is refused, as nobody means its characters."""
    if isinstance(values, (str, bytes)) or not isinstance(values, Iterable):
        raise wrong_type(what, "a list", values)
    return list(values)


def strings(values: Any, what: str, convert: Callable[[Any, str], Any] = text) -> Any:
    """A C array of strings, with a NULL after them."""
    encoded = [convert(value, f"each of {what}") for value in items(values, what)]
    if None in encoded:
        raise wrong_type(f"each of {what}", "of type str", None)
    return (ctypes.c_char_p * (len(encoded) + 1))(*encoded)


def names(array: Any, count: int) -> tuple[str, ...]:
    """The strings of a C array."""
    return tuple(map(os.fsdecode, array[:count]))


def choice(value: object, what: str, kind: type[E]) -> E:
    """A member of an enum, given as such or by its name in any letter case."""
    if isinstance(value, kind):
        return value
    if not isinstance(value, str):
        raise wrong_type(what, f"a string or {kind.__name__}", value)
    if value.upper() not in kind.__members__:
        names = ", ".join(repr(name.lower()) for name in kind.__members__)
        raise InvalidError(f"{what} must be one of {names}, not {value!r}")
    return kind[value.upper()]


def bits(values: Any, what: str, kind: type[Enum]) -> int:
    """A mask with a bit for one member of an enum, or for each of several."""
    several = [values] if isinstance(values, (str, Enum)) else items(values, what)
    return sum({1 << choice(value, what, kind).value for value in several})


def fields_of(changes: Mapping[str, object], bits: Mapping[str, int]) -> int:
    """The ``SET`` bits for the keywords of an ``update`` call."""
    fields = 0
    for keyword in changes:
        if keyword not in bits:
            raise TypeError(f"update() cannot change {keyword!r}, only {', '.join(bits)}")
        fields |= bits[keyword]
    return fields


def message(value: bytes) -> str:
    """Text for people, which C may have cut in the middle of a character."""
    return value.decode(errors="replace")


def parse_size(size_text: str, /) -> int:
    """Bytes in a size such as "4G" or "1.5 GiB". Units are powers of 1024."""
    return size(instance(size_text, "the size", str), "size")


def parse_duration(duration_text: str, /) -> float:
    """Seconds in a duration such as "90s", "1.5h" or "1-12:00:00"; "unlimited" is infinite."""
    return span(duration(instance(duration_text, "the duration", str), "duration"))


def _format(formatter: Any, value: int) -> str:
    buffer = ctypes.create_string_buffer(c.FORMAT_SIZE)
    formatter(value, buffer, len(buffer))
    return message(buffer.value)


def format_size(size_bytes: int, /) -> str:
    """A size for people, such as "1.5 GiB"."""
    return _format(lib.lsched_format_size, integer(size_bytes, "the size"))


def format_duration(time: Duration, /) -> str:
    """A duration for people, such as "1.5s" or "2:30:00"."""
    return _format(lib.lsched_format_duration, duration(time, "the duration"))
