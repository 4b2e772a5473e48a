"""Scheduling and resource accounting for workflow managers.

`Scheduler` decides what starts where. `LocalBackend` and `SlurmBackend` run commands, and a
`Driver` joins the two. `Executor` admits Python calls by the resources that they need, and
`SlurmExecutor` runs them as jobs.
"""

from enum import Enum as _Enum

from ._accounts import Account, AccountInfo, Load, Qos, QosInfo, Usage
from ._backend import Backend, Job, JobInfo, LocalBackend, Update, detect_resources
from ._blockers import Blocker
from ._c import lib as _lib
from ._categories import Category, CategoryInfo
from ._convert import format_duration, format_size, parse_duration, parse_size
from ._core import Event
from ._data import Data, DataInfo
from ._driver import Driver
from ._enums import (
    Cause,
    EventKind,
    JobState,
    Lack,
    Order,
    Outcome,
    Placement,
    Reason,
    Scope,
    State,
    UpdateKind,
    Wait,
)
from ._errors import (
    ClosedError,
    CorruptError,
    CycleError,
    DamagedError,
    DeniedError,
    Error,
    ExistsError,
    InUseError,
    InvalidError,
    NeverError,
    NoMemoryError,
    NoRoomError,
    NotFoundError,
    NotSnapshotError,
    QueueFullError,
    StaleError,
    StateError,
    SystemCallError,
    TruncatedError,
    UnknownAccountError,
    UnknownQosError,
    UnsupportedError,
)
from ._executor import Executor
from ._figures import Demand, Options, ResourceInfo, Stats
from ._replicas import Replica
from ._scheduler import Scheduler
from ._slurm import (
    EarlierJob,
    SbatchRequest,
    SlurmBackend,
    SlurmCluster,
    SlurmJob,
    SlurmStats,
    parse_sbatch,
    tres_per_node,
)
from ._slurm_executor import JobError, SlurmExecutor
from ._snapshot import SnapshotInfo, snapshot_info
from ._srun import SrunBackend, SrunNode
from ._task import Assignment, Task
from ._task_info import TaskInfo
from ._worker import Slots, Worker, WorkerInfo

__version__: str = _lib.lsched_version_string().decode()

__all__ = [
    "Account",
    "AccountInfo",
    "Assignment",
    "Backend",
    "Blocker",
    "Category",
    "CategoryInfo",
    "Cause",
    "ClosedError",
    "CorruptError",
    "CycleError",
    "DamagedError",
    "Data",
    "DataInfo",
    "Demand",
    "DeniedError",
    "Driver",
    "EarlierJob",
    "Error",
    "Event",
    "EventKind",
    "Executor",
    "ExistsError",
    "InUseError",
    "InvalidError",
    "Job",
    "JobError",
    "JobInfo",
    "JobState",
    "Lack",
    "Load",
    "LocalBackend",
    "NeverError",
    "NoMemoryError",
    "NoRoomError",
    "NotFoundError",
    "NotSnapshotError",
    "Options",
    "Order",
    "Outcome",
    "Placement",
    "Qos",
    "QosInfo",
    "QueueFullError",
    "Reason",
    "Replica",
    "ResourceInfo",
    "SbatchRequest",
    "Scheduler",
    "Scope",
    "Slots",
    "SlurmBackend",
    "SlurmCluster",
    "SlurmExecutor",
    "SlurmJob",
    "SlurmStats",
    "SnapshotInfo",
    "SrunBackend",
    "SrunNode",
    "StaleError",
    "State",
    "StateError",
    "Stats",
    "SystemCallError",
    "Task",
    "TaskInfo",
    "TruncatedError",
    "UnknownAccountError",
    "UnknownQosError",
    "UnsupportedError",
    "Update",
    "UpdateKind",
    "Usage",
    "Wait",
    "Worker",
    "WorkerInfo",
    "detect_resources",
    "format_duration",
    "format_size",
    "parse_duration",
    "parse_sbatch",
    "parse_size",
    "snapshot_info",
    "tres_per_node",
]

# Tracebacks and pickles name things as users do, and not by the private module that holds them.
for _name in __all__:
    if isinstance(globals()[_name], type) and issubclass(globals()[_name], (Error, _Enum)):
        globals()[_name].__module__ = __name__
