"""What a scheduler says of itself."""

from __future__ import annotations

from dataclasses import dataclass

from ._enums import Order, Placement, State
from ._record import Record


@dataclass(frozen=True)
class Stats(Record):
    """Figures for the whole scheduler."""

    now: float
    tasks: dict[State, int]  #: Those that have not ended.
    workers: int
    assignments: int  #: Made so far.
    evaluations: int  #: Starts, reservations and searches that came to nothing.
    index_visits: int
    total: dict[str, float]
    used: dict[str, float]


@dataclass(frozen=True)
class Options(Record):
    """The options in force, under the names that `Scheduler` takes."""

    order: Order
    reserve_after: float
    placement: Placement
    fair_share: bool
    half_life: float
    fill_in: bool
    short_first: bool
    first_token: int  #: The one that comes next.


@dataclass(frozen=True)
class ResourceInfo(Record):
    """A resource's settings. `weight_per` of it is billed as much as `weight_cores`."""

    shared: bool
    total: float | None  #: Of a shared resource.
    weight_cores: float
    weight_per: float


@dataclass(frozen=True)
class Demand(Record):
    """The tasks that wait only for workers."""

    tasks: int
    total: dict[str, float]  #: The sum of their requests.
    largest: dict[str, float]  #: In each resource by itself.
