"""The base of what C knows by name."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

from . import _convert as convert
from ._c import lib
from ._core import Core, Member

G = TypeVar("G", bound="Named")


class Named(Member):
    """A name for a QOS, an account or a category. Two for the same one are equal."""

    __slots__ = ("_name",)

    _name: bytes
    _KIND: ClassVar[str]  # As in the names of C's functions and structs.
    _CHANGEABLE: ClassVar[dict[str, int]]

    @classmethod
    def _named(cls: type[G], core: Core, name: bytes) -> G:
        group = cls.__new__(cls)
        group._core, group._name = core, name
        return group

    @classmethod
    def _name_of(cls, core: Core, value: object, what: str) -> bytes | None:
        if isinstance(value, Named):
            return core.own(value, what, cls)._name
        return convert.optional_text(value, what)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Named) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _label(self) -> str:
        return self.name

    def _key(self) -> object:
        return self._KIND, self._core, self._name

    def _function(self, verb: str) -> Any:
        return getattr(lib, f"lsched_{self._KIND}_{verb}")

    @property
    def name(self) -> str:
        """Its name, which is empty for the built-in QOS and the root account."""
        return os.fsdecode(self._name)

    def info(self) -> Any:
        raise NotImplementedError

    def _encode(self, settings: Mapping[str, Any]) -> Any:
        raise NotImplementedError

    def _changed(self, changes: Mapping[str, Any]) -> Mapping[str, Any]:
        return {**vars(self.info()), **changes}

    def _add(self: G, settings: Mapping[str, Any]) -> G:
        self._core.change(self._function("add"), self._encode(settings))
        return self

    def update(self, **changes: Any) -> None:
        """Change some of the settings that it was added with, for its present tasks too."""
        fields = convert.fields_of(changes, self._CHANGEABLE)
        with self._core.lock:
            spec = self._encode(self._changed(changes))
            self._core.change(self._function("update"), spec, fields)

    def remove(self) -> None:
        """Remove it. Raises `InUseError` while anything refers to it."""
        self._core.change(self._function("remove"), self._name)
