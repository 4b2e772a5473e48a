"""The program of a `SlurmExecutor`'s job: python _slurm_call.py NUMBER OWNER.

The executor copies this file into its folder, and it needs only the standard library, so the nodes
need not have libsched. For call 7 that folder holds:

    7.call      pickles of the surroundings and of the pickler, and then the pickler's own bytes
    7.taken     the same file, renamed. The executor cancels by removing 7.call, so one of us wins.
    7.part      the result as it is written: a pickle of the traceback or None, then the pickler's
    results/7   the result, once it is whole
"""

from __future__ import annotations

import os
import pickle
import sys
import types

# Every call pays for each import, and dearly on a busy file server.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, BinaryIO

#: In the environment while the program's main module is being imported.
IMPORTING_MAIN = "LSCHED_IMPORTING_MAIN"


def open_own(path: str, owner: int) -> BinaryIO:
    """Unpickling runs code, and whoever may write to a folder above ours can put another there."""
    file = open(path, "rb")  # noqa: SIM115
    if os.fstat(file.fileno()).st_uid != owner:
        file.close()
        raise PermissionError(f"{path} belongs to another user")
    return file


def _import_main(main: dict[str, str]) -> types.ModuleType:
    if main:
        import multiprocessing.spawn

        os.environ[IMPORTING_MAIN] = "1"
        try:
            multiprocessing.spawn.prepare(main)
        finally:
            del os.environ[IMPORTING_MAIN]
    return sys.modules["__main__"]


def _load(file: BinaryIO, loads: Callable[[bytes], Any], main: dict[str, str]) -> Any:
    """The program's main module is run only if the call refers to something in it."""
    stand_in = types.ModuleType("__main__")

    def look_up(name: str) -> Any:
        if name.startswith("__") and name.endswith("__"):
            raise AttributeError(name)
        del stand_in.__dict__["__getattr__"]
        module = _import_main(main)
        if not hasattr(module, name):
            raise pickle.UnpicklingError(
                f"the job cannot import {name!r} from the main module: define it at the top level "
                "of a file, or give the executor pickler=cloudpickle"
            )
        return getattr(module, name)

    stand_in.__dict__["__getattr__"] = look_up
    sys.modules["_lsched_call"], sys.modules["__main__"] = sys.modules["__main__"], stand_in
    try:
        return loads(file.read())
    finally:
        stand_in.__dict__.pop("__getattr__", None)


def _describe(error: BaseException, dumps: Callable[[Any], bytes]) -> tuple[str, bytes]:
    import traceback

    try:
        return traceback.format_exc(), dumps(error)
    except Exception as second:
        return traceback.format_exc(), dumps(pickle.PicklingError(f"{error!r}: {second}"))


def _run(file: BinaryIO) -> tuple[str | None, bytes]:
    dumps: Callable[[Any], bytes] = pickle.dumps
    try:
        sys.path, sys.argv, main = pickle.load(file)
        with file:
            dumps, loads = pickle.load(file)
            function, calls, keywords = _load(file, loads, main)
        return None, dumps([function(*arguments, **keywords) for arguments in calls])
    except BaseException as error:
        return _describe(error, dumps)


def _main() -> int:
    folder, number, owner = os.path.dirname(__file__), sys.argv[1], int(sys.argv[2])
    stem, process = f"{folder}/{number}", os.getpid()
    try:
        if not os.path.exists(f"{stem}.taken"):  # A job that was requeued has taken it before.
            os.rename(f"{stem}.call", f"{stem}.taken")
        file = open_own(f"{stem}.taken", owner)
    except FileNotFoundError:
        return 0  # It was cancelled.

    failure, data = _run(file)
    if os.getpid() == process:  # Else the function has forked, and this is its child.
        with open(f"{stem}.part", "wb") as result:
            pickle.dump(failure, result, protocol=4)
            result.write(data)
        os.rename(f"{stem}.part", f"{folder}/results/{number}")
    return 0 if failure is None else 1


if __name__ == "__main__":
    sys.exit(_main())
