"""Why tasks wait."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _convert as convert
from ._accounts import Account, Qos
from ._c import constants as c
from ._core import Core
from ._data import Data
from ._enums import Lack, Reason, Scope
from ._record import Record
from ._resources import from_amount
from ._worker import Worker

if TYPE_CHECKING:
    from ._task import Task


@dataclass(frozen=True)
class Blocker(Record):
    """One reason for which a task waits; `str` gives a sentence. What does not apply is None."""

    reason: Reason
    scope: Scope
    resource: str | Lack | None  #: A resource's name, or what else is lacking.
    needed: float
    available: float
    total: float
    until: float | None
    worker: Worker | None
    other_task: Task | None  #: The dependency, or the task that room is kept for.
    qos: Qos | None
    account: Account | None
    text: str
    data: Data | None = None  #: The input that has no replica.
    name: str | None = None  #: The pool that lacks a slot, or the reason for a pause.
    task_ahead: Task | None = None  #: The first in line for `worker`, if that is another.
    account_ahead: Account | None = None  #: By which fair share puts that task first.

    def __str__(self) -> str:
        return self.text


def decode_blockers(core: Core, found: list[Any], reasons: list[int]) -> list[Blocker]:
    return [_decode_blocker(core, b) for b in found if not reasons or b.reason in reasons]


def _decode_blocker(core: Core, blocker: Any) -> Blocker:
    number, scope = blocker.resource, Scope(blocker.scope)
    amounts = [blocker.needed, blocker.available, blocker.total]
    resource: str | Lack | None
    if number < c.MAX_RESOURCES:
        resource = core.resources.names[number]
        amounts = [from_amount(number, amount) for amount in amounts]
    else:
        resource = None if number == Lack.NOTHING.value else Lack(number)
    if resource is Lack.TIME:
        amounts = [amount / c.SECOND for amount in amounts]
    of_qos = scope in (Scope.QOS, Scope.QOS_MAX, Scope.QOS_MIN, Scope.QOS_ACCOUNT)
    of_account = scope in (Scope.ACCOUNT, Scope.QOS_ACCOUNT)
    ahead = blocker.account_ahead
    return Blocker(
        reason=Reason(blocker.reason),
        scope=scope,
        resource=resource,
        needed=amounts[0],
        available=amounts[1],
        total=amounts[2],
        until=convert.optional_reading(blocker.until_ns),
        worker=core.workers.get(blocker.worker),
        other_task=core.tasks.get(blocker.other_task),
        qos=Qos._named(core, blocker.qos) if of_qos else None,
        account=Account._named(core, blocker.account) if of_account else None,
        text=convert.message(blocker.text),
        data=core.data.get(blocker.data),
        name=os.fsdecode(blocker.name) or None,
        task_ahead=core.tasks.get(blocker.task_ahead),
        account_ahead=Account._named(core, ahead) if ahead else None,
    )
