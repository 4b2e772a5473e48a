"""QOSes and accounts, with their limits and usage."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from . import _convert as convert
from ._c import constants as c
from ._c import lib, structs
from ._named import Named
from ._record import Record
from ._resources import mapping, unit

if TYPE_CHECKING:
    from ._task import Task

_LIMIT = ("limit", "max_running", "max_queued")
_PER_ACCOUNT = ("limit_per_account", "max_running_per_account", "max_queued_per_account")


@dataclass(frozen=True)
class Usage(Record):
    """What was used, in core-seconds, byte-seconds and so on. `to_dict` gives JSON."""

    used: dict[str, float]  #: By resource. It never decays.
    billed: float = 0  #: In core-seconds, weighted and decayed. Fair share ranks by it.
    own_billed: float = 0  #: The same for an account's own tasks alone.


@dataclass(frozen=True)
class Load(Record):
    """What is under a limit at one moment."""

    running: int
    queued: int
    used: dict[str, float]
    reserved_for: Task | None


@dataclass(frozen=True)
class QosInfo(Record):
    """A QOS's load, and its settings under the names of `Scheduler.add_qos`."""

    priority: int
    limit: dict[str, float]
    max_running: int | None
    max_queued: int | None
    limit_per_account: dict[str, float]
    max_running_per_account: int | None
    max_queued_per_account: int | None
    max_request: dict[str, float]
    min_request: dict[str, float]
    max_time_limit: float | None
    usage_factor: float
    deny_on_limit: bool
    load: Load
    preemptible: bool = False
    min_run_time: float = 0


@dataclass(frozen=True)
class AccountInfo(Record):
    """An account's load, and its settings under the names of `Scheduler.add_account`."""

    parent: Account | None  #: None for the root alone.
    shares: int
    limit: dict[str, float]
    max_running: int | None
    max_queued: int | None
    load: Load  #: With the accounts below it.


class _Group(Named):
    """A QOS or an account: what has limits and usage."""

    __slots__ = ()

    def usage(self) -> Usage:
        """Its usage up to now. An account's includes that of the accounts below it."""
        core = self._core
        usage = core.read_now(self._function("get_usage"), structs.lsched_usage, self._name)
        seconds = lib.lsched_tally_seconds
        return Usage(
            used={
                name: seconds(usage.used[i], unit(i)) for i, name in enumerate(core.resources.names)
            },
            billed=seconds(usage.billed, c.CORE),
            own_billed=seconds(usage.own_billed, c.CORE),
        )

    def set_usage(self, usage: Usage) -> None:
        """Replace its usage and no other's, as after a restart."""
        convert.instance(usage, "usage", Usage)
        record = structs.lsched_usage(
            billed=_tally(usage.billed, "billed", c.CORE),
            own_billed=_tally(usage.own_billed, "own_billed", c.CORE),
        )
        for name, seconds in mapping(usage.used, "used").items():
            number = self._core.resources.number(name)
            record.used[number] = _tally(seconds, name, unit(number))
        self._core.change(self._function("set_usage"), self._name, record)

    def _encode_limit(self, settings: Mapping[str, Any], keywords: tuple[str, str, str]) -> Any:
        amounts, running, queued = (settings[keyword] for keyword in keywords)
        limit = structs.lsched_limit(resources=self._core.resources.encode(amounts, keywords[0]))
        if running is not None:
            limit.max_running = convert.integer(running, keywords[1], convert.COUNT)
            limit.flags |= c.LIMIT_NO_RUNNING * (limit.max_running == 0)
        if queued is not None:
            limit.max_queued = convert.integer(queued, keywords[2], convert.COUNT)
            limit.flags |= c.LIMIT_NO_QUEUED * (limit.max_queued == 0)
        return limit

    def _decode_limit(self, limit: Any, keywords: tuple[str, str, str]) -> dict[str, Any]:
        values = (
            self._core.resources.decode_stated(limit.resources),
            limit.max_running or (0 if limit.flags & c.LIMIT_NO_RUNNING else None),
            limit.max_queued or (0 if limit.flags & c.LIMIT_NO_QUEUED else None),
        )
        return dict(zip(keywords, values))

    def _decode_load(self, load: Any) -> Load:
        used, holder = self._core.resources.decode(load.used), load.reserved_for
        return Load(
            running=load.running,
            queued=load.queued,
            used=used,
            reserved_for=self._core.tasks.get(holder),
        )


class Qos(_Group):
    """A quality of service: a priority and limits. It comes from `Scheduler.add_qos`."""

    __slots__ = ()

    _KIND = "qos"
    _CHANGEABLE: ClassVar[dict[str, int]] = {
        "priority": c.QOS_SET_PRIORITY,
        **dict.fromkeys(_LIMIT, c.QOS_SET_LIMIT),
        **dict.fromkeys(_PER_ACCOUNT, c.QOS_SET_PER_ACCOUNT),
        "max_request": c.QOS_SET_MAX_REQUEST,
        "min_request": c.QOS_SET_MIN_REQUEST,
        "max_time_limit": c.QOS_SET_MAX_TIME_LIMIT,
        "usage_factor": c.QOS_SET_USAGE_FACTOR,
        "deny_on_limit": c.QOS_SET_DENY_ON_LIMIT,
        "preemptible": c.QOS_SET_PREEMPTIBLE,
        "min_run_time": c.QOS_SET_MIN_RUN_TIME,
    }

    def info(self) -> QosInfo:
        """Its settings and load."""
        info = self._core.read(lib.lsched_qos_get, structs.lsched_qos_info, self._name)
        return QosInfo(
            priority=info.priority,
            **self._decode_limit(info.limit, _LIMIT),
            **self._decode_limit(info.per_account, _PER_ACCOUNT),
            max_request=self._core.resources.decode_stated(info.max_request),
            min_request=self._core.resources.decode_stated(info.min_request),
            max_time_limit=convert.seconds(info.max_time_limit_ns),
            usage_factor=info.usage_factor_milli / 1000,
            deny_on_limit=bool(info.flags & c.QOS_DENY_ON_LIMIT),
            load=self._decode_load(info.load),
            preemptible=bool(info.flags & c.QOS_PREEMPTIBLE),
            min_run_time=convert.span(info.min_run_time_ns),
        )

    def load_of(self, account: Account | str | None) -> Load:
        """What one account's own tasks have under this QOS's limits for each account."""
        names = self._name, Account._name_of(self._core, account, "account")
        load = self._core.read(lib.lsched_qos_get_account_load, structs.lsched_load, *names)
        return self._decode_load(load)

    def _encode(self, settings: Mapping[str, Any]) -> Any:
        factor = convert.scaled(settings["usage_factor"], "usage_factor", 1000, convert.UINT32[1])
        return structs.lsched_qos_spec(
            flags=bool(settings["deny_on_limit"]) * c.QOS_DENY_ON_LIMIT
            | bool(settings["preemptible"]) * c.QOS_PREEMPTIBLE
            | (factor == 0) * c.QOS_UNBILLED,
            name=self._name,
            priority=convert.integer(settings["priority"], "priority", convert.INT32),
            usage_factor_milli=factor,
            limit=self._encode_limit(settings, _LIMIT),
            per_account=self._encode_limit(settings, _PER_ACCOUNT),
            max_request=self._core.resources.encode(settings["max_request"], "max_request"),
            min_request=self._core.resources.encode(settings["min_request"], "min_request"),
            max_time_limit_ns=convert.period(settings["max_time_limit"], "max_time_limit"),
            min_run_time_ns=convert.duration(settings["min_run_time"] or 0, "min_run_time"),
        )


class Account(_Group):
    """Who tasks belong to: a user or a group. It comes from `Scheduler.add_account`."""

    __slots__ = ()

    _KIND = "account"
    _CHANGEABLE: ClassVar[dict[str, int]] = {
        "parent": c.ACCOUNT_SET_PARENT,
        "shares": c.ACCOUNT_SET_SHARES,
        **dict.fromkeys(_LIMIT, c.ACCOUNT_SET_LIMIT),
    }

    def info(self) -> AccountInfo:
        """Its settings and load."""
        info = self._core.read(lib.lsched_account_get, structs.lsched_account_info, self._name)
        return AccountInfo(
            parent=Account._named(self._core, info.parent) if self._name else None,
            shares=info.shares,
            **self._decode_limit(info.limit, _LIMIT),
            load=self._decode_load(info.load),
        )

    def _encode(self, settings: Mapping[str, Any]) -> Any:
        return structs.lsched_account_spec(
            name=self._name,
            parent=self._name_of(self._core, settings["parent"], "parent"),
            shares=convert.positive(settings["shares"], "shares"),
            limit=self._encode_limit(settings, _LIMIT),
        )


def _tally(seconds: object, what: str, parts: int) -> structs.lsched_tally:
    high, low = divmod(convert.scaled(seconds, what, parts * c.SECOND, 2**128 - 1), 2**64)
    return structs.lsched_tally(low, high)
