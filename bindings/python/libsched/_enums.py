"""The enums of the C library. Wherever one is asked for, its name in any case will do."""

from __future__ import annotations

from enum import Enum


class _Enum(Enum):
    def __repr__(self) -> str:
        return f"{type(self).__name__}.{self.name}"


class Order(_Enum):
    """Whether a task may overtake one that ranks higher but has no room."""

    BACKFILL = 0
    GREEDY = 1
    STRICT = 2


class Placement(_Enum):
    """Which worker a task gets, among those that it fits."""

    PACK = 0
    SPREAD = 1
    FIRST = 2
    GPU_PACK = 3


class State(_Enum):
    """Where a task is in its life."""

    QUEUED = 0
    ASSIGNED = 1
    RUNNING = 2
    WAITING_RETRIEVAL = 3
    CANCELLING = 4
    DONE = 5
    FAILED = 6
    CANCELLED = 7

    @property
    def ended(self) -> bool:
        """Whether it is DONE, FAILED or CANCELLED."""
        return self in (State.DONE, State.FAILED, State.CANCELLED)


class Cause(_Enum):
    """Why an attempt is given up, which decides the kind of retry that it costs."""

    FAILURE = 0
    LOSS = 1
    PREEMPTION = 2
    OUT_OF_MEMORY = 3


class EventKind(_Enum):
    """What the scheduler decided by itself."""

    REQUEUED = 1
    CANCELLED = 2
    TOO_MANY_FAILURES = 3
    TOO_MANY_LOSSES = 4
    DEPENDENCY_FAILED = 5
    TIME_LIMIT = 6
    WORKER_DRAINED = 7
    PREEMPT = 8
    DATA_WANTED = 9
    EXPIRED = 10


class Reason(_Enum):
    """Why a task cannot start."""

    HELD = 1
    NOT_BEFORE = 2
    DEPENDENCY = 3
    NO_MATCHING_WORKER = 4
    TOO_LARGE = 5
    CAPACITY = 6
    LIMIT = 7
    RESERVATION = 8
    DATA = 9
    PAUSED = 10
    DECLINED = 11
    PREEMPTION = 12
    JOB_PENDING = 13  #: Under a driver: its job waits in Slurm.


class Scope(_Enum):
    """Where a task is blocked."""

    TASK = 1
    WORKER = 2
    QOS_MAX = 3
    QOS_MIN = 4
    QOS_ACCOUNT = 5
    ACCOUNT = 6
    QOS = 7
    SCHEDULER = 8


class Lack(_Enum):
    """What a task can lack apart from resources."""

    NOTHING = 100
    SLOT = 101
    TIME = 102
    SOLE_USE = 103
    POOL_SLOT = 104
    RETRIEVAL = 105


class UpdateKind(_Enum):
    """What an update says of a job. A NOTICE is a warning for the log, and has no job."""

    PENDING = 1
    STARTED = 2
    REQUEUED = 3
    ENDED = 4
    NOTICE = 5
    ANSWER = 6  #: Never given out: `Job.hold` and its like wait for it.


class JobState(_Enum):
    """Where a job is in its life."""

    PENDING = 1
    RUNNING = 2
    SUSPENDED = 3
    ENDED = 4


class Wait(_Enum):
    """The prospects of a pending job."""

    TURN = 1
    HELD = 2
    NEVER = 3


class Outcome(_Enum):
    """How a job ended."""

    SUCCEEDED = 1
    FAILED = 2
    KILLED = 3
    CANCELLED = 4
    TIMED_OUT = 5
    OUT_OF_MEMORY = 6
    NODE_FAILED = 7
    PREEMPTED = 8
    REQUEUED = 9
    LOST = 10
    NOT_STARTED = 11
