"""Waiting for a backend or a driver, in a thread or in asyncio.

The sleeping is done here and not in C, so that no lock is held meanwhile and signals are seen.
"""

from __future__ import annotations

import contextlib
import os
import select
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from functools import partial
from typing import Any, Generic, TypeVar

from . import _convert as convert
from ._c import constants as c
from ._convert import Duration

T = TypeVar("T")
R = TypeVar("R")
S = TypeVar("S", bound="Source[Any]")

_LONGEST_SLEEP = 3600 * c.SECOND  # poll() takes no more than an int of milliseconds.


class Source(Generic[T]):
    """What backends and drivers have in common: news to wait for, and something to close.

    ``for`` and ``async for`` give the news one by one, until no more will come by itself.
    ``async for`` also goes on while an assignment waits for the program, as other coroutines can
    answer it, or report on it, meanwhile.
    """

    def __init__(self) -> None:
        self._news: deque[T] = deque()
        self._alarms: set[int] = set()  # A pipe for each sleeper.

    def fileno(self) -> int:
        """For other event loops: call `poll` when this is readable or `timeout` has passed."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def _locked(self) -> contextlib.AbstractContextManager[Any]:
        raise NotImplementedError

    def _step(self) -> None:
        """Do what can be done without waiting, and add to `_news`."""
        raise NotImplementedError

    def _timeout_ns(self) -> int:
        raise NotImplementedError

    def _is_idle(self, concurrent: bool) -> bool:
        """Whether no news can come. If `concurrent`, the program can act during the wait."""
        raise NotImplementedError

    def _is_current(self, item: T) -> bool:
        return True

    def __enter__(self: S) -> S:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def timeout(self) -> float | None:
        """Seconds until `poll` is due even if `fileno` stays quiet. Ask after every other call."""
        with self._locked():
            self.fileno()
            nanoseconds = 0 if self._news else self._timeout_ns()
        return None if nanoseconds == c.NEVER else nanoseconds / c.SECOND

    def poll(self) -> list[T]:
        """Do what can be done without waiting, and take the news."""
        with self._locked():
            return self._take(all_of_it=True) or []

    def wait(self, timeout: Duration | None = None) -> list[T]:
        """Wait for news and take it. The list is empty if the time is up.

        With no `timeout` it is also empty where ``for`` would end. With one, even `math.inf`, it
        waits on for work that another thread may submit, as a service wants.
        """
        return (
            self._until(partial(self._take, all_of_it=True, stay=timeout is not None), timeout)
            or []
        )

    async def wait_async(self, timeout: Duration | None = None) -> list[T]:
        """As `wait`, in asyncio. No news is lost if it is cancelled."""
        take = partial(self._take, all_of_it=True, stay=timeout is not None, concurrent=True)
        return await self._until_async(take, timeout) or []

    def __iter__(self) -> Iterator[T]:
        while news := self._until(self._take, None):
            yield news[0]

    async def __aiter__(self) -> AsyncIterator[T]:
        while news := await self._until_async(partial(self._take, concurrent=True), None):
            yield news[0]

    def _take(
        self, all_of_it: bool = False, stay: bool = False, concurrent: bool = False
    ) -> list[T] | None:
        """News; or, unless it is to `stay`, an empty list if none can come; or None to wait."""
        self.fileno()
        taken: list[T] = []
        if all_of_it:
            self._step()
        while not taken:
            if not self._news:
                self._step()
            if not self._news:
                return [] if not stay and self._is_idle(concurrent) else None
            while self._news and (all_of_it or not taken):
                item = self._news.popleft()
                if self._is_current(item):
                    taken.append(item)
        self._wake()  # Others may be waiting for what will now never come.
        return taken

    def _wake(self) -> None:
        """Have every sleeper look again. The caller holds a lock that `_locked` takes."""
        for alarm in self._alarms:
            with contextlib.suppress(BlockingIOError):
                os.write(alarm, b"\0")

    def _until(self, attempt: Callable[[], R | None], timeout: object) -> R | None:
        deadline = _deadline(timeout)
        while True:
            with self._round(attempt, deadline) as (result, descriptors, seconds):
                if not descriptors:
                    return result
                poller = select.poll()
                for descriptor in descriptors:
                    poller.register(descriptor, select.POLLIN)
                poller.poll(seconds * 1000)

    async def _until_async(self, attempt: Callable[[], R | None], timeout: object) -> R | None:
        import asyncio  # It takes longer to import than this whole package.

        loop, deadline = asyncio.get_running_loop(), _deadline(timeout)
        await asyncio.sleep(0)  # A caller that always has news must not starve the loop.
        while True:
            with self._round(attempt, deadline) as (result, descriptors, seconds):
                if not descriptors:
                    return result
                due = asyncio.Event()
                timer = loop.call_later(seconds, due.set)
                try:
                    for descriptor in descriptors:
                        loop.add_reader(descriptor, due.set)
                    await due.wait()
                finally:
                    timer.cancel()
                    for descriptor in descriptors:
                        loop.remove_reader(descriptor)

    @contextlib.contextmanager
    def _round(
        self, attempt: Callable[[], R | None], deadline: int
    ) -> Iterator[tuple[R | None, list[int], float]]:
        """Try once. Gives the result, or else descriptors to sleep on and for how long."""
        with contextlib.ExitStack() as cleanup:
            descriptors, sleep = [], 0
            with self._locked():
                result, left = attempt(), deadline - time.monotonic_ns()
                if result is None and left > 0:
                    sleep = min(left, self._timeout_ns(), _LONGEST_SLEEP)
                    # A copy stays valid if the backend is closed, and is this sleeper's own.
                    descriptors.append(os.dup(self.fileno()))
                    cleanup.callback(os.close, descriptors[0])
                    bell, alarm = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
                    cleanup.callback(self._drop_alarm, bell, alarm)
                    self._alarms.add(alarm)
                    descriptors.append(bell)
            yield result, descriptors, sleep / c.SECOND

    def _drop_alarm(self, bell: int, alarm: int) -> None:
        with self._locked():
            self._alarms.discard(alarm)
        os.close(bell)
        os.close(alarm)


def _deadline(timeout: object) -> int:
    wait = c.NEVER if timeout is None else convert.duration(timeout, "timeout")
    return time.monotonic_ns() + wait
