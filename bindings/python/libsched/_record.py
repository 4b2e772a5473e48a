"""The base of the dataclasses that the package hands out."""

from __future__ import annotations

import math
from enum import Enum
from typing import Any, NoReturn, TypeVar

R = TypeVar("R", bound="Record")
T = TypeVar("T", bound="Reference")


class Record:
    """Its fields are given and matched by keyword alone, so that later versions can add more."""

    def __init_subclass__(cls) -> None:
        cls.__match_args__ = ()  # type: ignore[attr-defined, misc]

    def __new__(cls: type[R], *positional: object, **fields: object) -> R:
        if positional:
            raise TypeError(f"the fields of {cls.__name__} must be given by keyword")
        return super().__new__(cls)

    def to_dict(self) -> dict[str, Any]:
        """Its fields, ready for `json.dumps`.

        Enums, QOSes and accounts become their names; tasks, workers and jobs their ids; assignments
        their tokens; and an infinite time "unlimited".
        """
        return {name: _plain(value) for name, value in vars(self).items()}


class Reference:
    """Stands for something in the C library. As with a function, a copy of it is itself."""

    __slots__ = ()

    def _label(self) -> int | str:
        """What names it in JSON."""
        raise NotImplementedError

    def __copy__(self: T) -> T:
        return self

    def __deepcopy__(self: T, memo: object) -> T:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{type(self).__name__} objects cannot be pickled")


def _plain(value: object) -> Any:
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, Reference):
        return value._label()
    if isinstance(value, Enum):
        return value.name.lower()
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return "unlimited" if value == math.inf else value
