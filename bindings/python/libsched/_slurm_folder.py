"""A `SlurmExecutor`'s side of the files that `_slurm_call` describes."""

from __future__ import annotations

import contextlib
import os
import pickle
import shutil
import sys
import tempfile
from typing import Any, Protocol

from . import _slurm_call

_LAST_WORDS = 2000  # Bytes of a failed job's standard error to quote.


class Pickler(Protocol):
    def dumps(self, value: Any, /) -> bytes: ...
    def loads(self, data: bytes, /) -> Any: ...


class RemoteTraceback(Exception):
    """The cause of an exception that a job raised: where it did."""

    def __str__(self) -> str:
        return f'\n"""\n{self.args[0]}"""'


class CallFolder:
    """A new folder inside `parent` that only this user can enter."""

    def __init__(self, parent: str, pickler: Pickler) -> None:
        import multiprocessing  # noqa: F401  It lets "__mp_main__", in results, mean "__main__".

        self._pickler = pickler
        self._pickled_pickler = pickle.dumps((pickler.dumps, pickler.loads), protocol=4)
        self._kept: set[str] = set()
        os.makedirs(parent, mode=0o700, exist_ok=True)
        self.path = tempfile.mkdtemp(prefix="calls-", dir=parent)
        self._owner = os.stat(self.path).st_uid  # A file server may know us by another id.
        os.mkdir(f"{self.path}/results")
        shutil.copyfile(_slurm_call.__file__, f"{self.path}/call.py")

    def arguments(self, number: int) -> list[str]:
        """For the interpreter. Unbuffered, so that a job that is killed leaves all its output."""
        return ["-u", f"{self.path}/call.py", str(number), str(self._owner)]

    def outputs(self, number: int) -> tuple[str, str]:
        return f"{self.path}/{number}.out", f"{self.path}/{number}.err"

    def write_call(self, number: int, work: object) -> None:
        data = self._pickler.dumps(work)
        with open(f"{self.path}/{number}.call", "wb") as file:
            pickle.dump(_surroundings(), file, protocol=4)
            file.write(self._pickled_pickler)
            file.write(data)

    def withdraw_call(self, number: int) -> bool:
        """False if its job has taken it."""
        try:
            os.unlink(f"{self.path}/{number}.call")
        except FileNotFoundError:
            return False
        return True

    def results(self) -> set[int]:
        """Which calls have one. Results are removed as they are read, so this stays cheap."""
        try:
            return {int(name) for name in os.listdir(f"{self.path}/results") if name.isdigit()}
        except OSError:
            return set()  # The end of each job will tell.

    def has_result(self, number: int) -> bool:
        """Ask only once its job is over. NFS may list a folder as it was, and remembers that a
        name was missing; but it asks the server about a name that is new to it."""
        return os.path.exists(f"{self.path}/results/{number}")

    def read_result(self, number: int) -> tuple[Any, BaseException | None]:
        """The value, or else the exception."""
        failure = None
        try:
            with _slurm_call.open_own(f"{self.path}/results/{number}", self._owner) as file:
                failure = pickle.load(file)
                value = self._pickler.loads(file.read())
        except Exception as error:
            value = error
            if failure is None:
                return None, error
        if failure is None:
            return value, None
        value.__cause__ = RemoteTraceback(failure)
        return None, value

    def relay_output(self, number: int) -> None:
        for path, stream in zip(self.outputs(number), (sys.stdout, sys.stderr)):
            with contextlib.suppress(OSError, ValueError), open(path, errors="replace") as file:
                if stream is not None:
                    shutil.copyfileobj(file, stream)

    def keep_output(self, number: int) -> str | None:
        """Gives the end of its standard error."""
        self._kept.update(self.outputs(number))
        with contextlib.suppress(OSError), open(self.outputs(number)[1], "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _LAST_WORDS))
            return file.read().decode(errors="replace").strip()
        return None

    def remove_call(self, number: int) -> None:
        stem = f"{self.path}/{number}"
        for path in (
            *(f"{stem}.{suffix}" for suffix in ("call", "taken", "part", "out", "err")),
            f"{self.path}/results/{number}",
        ):
            if path not in self._kept:
                with contextlib.suppress(OSError):
                    os.unlink(path)

    def remove(self) -> None:
        """All but the output that was kept."""
        with contextlib.suppress(OSError):
            for entry in list(os.scandir(self.path)):
                if entry.is_dir(follow_symlinks=False):
                    shutil.rmtree(entry.path, ignore_errors=True)
                elif entry.path not in self._kept:
                    os.unlink(entry.path)
            os.rmdir(self.path)


def _surroundings() -> tuple[list[str], list[str], dict[str, str]]:
    """The last is where the main module is, as `multiprocessing.spawn.prepare` wants to hear it."""
    module = sys.modules["__main__"]
    name = getattr(getattr(module, "__spec__", None), "name", None)
    path = getattr(module, "__file__", None)
    main = {}
    if name is not None:
        main["init_main_from_name"] = name
    elif path is not None and os.path.isfile(path):
        main["init_main_from_path"] = os.path.abspath(path)
    return [os.path.abspath(entry) for entry in sys.path], sys.argv, main
