"""Categories: amounts that like tasks share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from . import _convert as convert
from ._c import constants as c
from ._c import lib, structs
from ._named import Named
from ._record import Record
from ._resources import BUILT_IN, changed


@dataclass(frozen=True)
class CategoryInfo(Record):
    """A category at one moment."""

    request: dict[str, float]  #: Only the amounts that are stated.
    learn: bool
    peak_memory: int | None  #: The largest so far.
    tasks: int  #: Those that have not ended.


class Category(Named):
    """Gives its tasks the amounts that they leave out. It comes from `Scheduler.add_category`."""

    __slots__ = ()

    _KIND = "category"
    _CHANGEABLE: ClassVar[dict[str, int]] = {
        **dict.fromkeys((*BUILT_IN, "resources"), c.CATEGORY_SET_REQUEST),
        "learn": c.CATEGORY_SET_LEARN,
        "peak_memory": c.CATEGORY_SET_PEAK_MEMORY,
    }

    def info(self) -> CategoryInfo:
        """Its settings, and what it has learned."""
        info = self._core.read(lib.lsched_category_get, structs.lsched_category_info, self._name)
        return CategoryInfo(
            request=self._core.resources.decode_stated(info.request),
            learn=bool(info.flags & c.CATEGORY_LEARN),
            peak_memory=info.peak_memory_bytes or None,
            tasks=info.tasks,
        )

    def _changed(self, changes: Mapping[str, Any]) -> Mapping[str, Any]:
        info = self.info()
        return {**vars(info), **changes, "request": changed(info.request, changes)}

    def _encode(self, settings: Mapping[str, Any]) -> Any:
        peak = settings["peak_memory"]
        return structs.lsched_category_spec(
            flags=bool(settings["learn"]) * c.CATEGORY_LEARN,
            name=self._name,
            request=self._core.resources.encode(settings["request"], "resources"),
            peak_memory_bytes=0 if peak is None else convert.size(peak, "peak_memory"),
        )
