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
Lock = contextlib.AbstractContextManager[Any]
S = TypeVar("S", bound="Source[Any]")

_LONGEST_SLEEP = 3600 * c.SECOND  # poll() takes no more than an int of milliseconds.


class Source(Generic[T]):
    """What backends and drivers have in common: news to wait for, and something to close.

    ``for`` and ``async for`` give the news one by one, until no more will come by itself.
    ``async for`` also goes on while an assignment waits for the program, as other coroutines can
    answer it, or report on it, meanwhile.
    """

    def __init__(self, lock: Lock, inner_lock: Lock) -> None:
        self._lock, self._inner_lock = lock, inner_lock  # Both are taken, in this order.
        self._news: deque[T] = deque()
        self._alarms: set[int] = set()  # A pipe for each sleeper.

    def fileno(self) -> int:
        """For other event loops: call `poll` when this is readable or `timeout` has passed."""
        raise NotImplementedError

    def close(self) -> None:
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
        with self._lock, self._inner_lock:
            self.fileno()
            nanoseconds = 0 if self._news else self._timeout_ns()
        return None if nanoseconds == c.NEVER else nanoseconds / c.SECOND

    def poll(self) -> list[T]:
        """Do what can be done without waiting, and take the news."""
        return self._until(0, all_of_it=True)

    def wait(self, timeout: Duration | None = None) -> list[T]:
        """Wait for news and take it. The list is empty if the time is up.

        With no `timeout` it is also empty where ``for`` would end. With one, even `math.inf`, it
        waits on for work that another thread may submit, as a service wants.
        """
        return self._until(timeout, all_of_it=True)

    async def wait_async(self, timeout: Duration | None = None) -> list[T]:
        """As `wait`, in asyncio. No news is lost if it is cancelled."""
        return await self._until_async(timeout, all_of_it=True)

    def __iter__(self) -> Iterator[T]:
        while news := self._until(None, all_of_it=False):
            yield news[0]

    async def __aiter__(self) -> AsyncIterator[T]:
        while news := await self._until_async(None, all_of_it=False):
            yield news[0]

    def _take(self, taken: list[T], all_of_it: bool, stay: bool, concurrent: bool) -> bool:
        """Move news to `taken`, and say if the wait is over. Unless it is to `stay`, it is over
        too when no news can come."""
        self.fileno()
        if all_of_it:
            self._step()
        while not taken:
            if not self._news:
                self._step()
            if not self._news:
                return not stay and self._is_idle(concurrent)
            while self._news and (all_of_it or not taken):
                if self._is_current(self._news[0]):
                    taken += (self._news[0],)  # No call, so no interrupt, until it is in one place.
                del self._news[0]
        self._wake()  # Others may be waiting for what will now never come.
        return True

    def _put_back(self, taken: list[T]) -> None:
        with self._lock, self._inner_lock:
            self._news.extendleft(reversed(taken))

    def _wake(self) -> None:
        """Have every sleeper look again. The caller holds one of the two locks."""
        for alarm in self._alarms:
            with contextlib.suppress(BlockingIOError):
                os.write(alarm, b"\0")

    def _until(self, timeout: object, all_of_it: bool) -> list[T]:
        taken: list[T] = []
        try:
            self._block(partial(self._take, taken, all_of_it, timeout is not None, False), timeout)
        except BaseException:
            self._put_back(taken)
            raise
        return taken

    async def _until_async(self, timeout: object, all_of_it: bool) -> list[T]:
        taken: list[T] = []
        try:
            take = partial(self._take, taken, all_of_it, timeout is not None, True)
            await self._suspend(take, timeout)
        except BaseException:
            self._put_back(taken)
            raise
        return taken

    def _block(self, is_over: Callable[[], bool], timeout: object) -> bool:
        """False if the time is up first."""
        deadline = _deadline(timeout)
        while True:
            with self._round(is_over, deadline) as (over, descriptors, seconds):
                if not descriptors:
                    return over
                poller = select.poll()
                for descriptor in descriptors:
                    poller.register(descriptor, select.POLLIN)
                poller.poll(seconds * 1000)

    async def _suspend(self, is_over: Callable[[], bool], timeout: object) -> None:
        import asyncio  # It takes longer to import than this whole package.

        loop, deadline = asyncio.get_running_loop(), _deadline(timeout)
        await asyncio.sleep(0)  # A caller that always has news must not starve the loop.
        while True:
            with self._round(is_over, deadline) as (_, descriptors, seconds):
                if not descriptors:
                    return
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
        self, is_over: Callable[[], bool], deadline: int
    ) -> Iterator[tuple[bool, list[int], float]]:
        """Look once. Gives whether the wait is over, or descriptors to sleep on and how long."""
        with contextlib.ExitStack() as cleanup:
            descriptors, sleep = [], 0
            with self._lock, self._inner_lock:
                over, left = is_over(), deadline - time.monotonic_ns()
                if not over and left > 0:
                    sleep = min(left, self._timeout_ns(), _LONGEST_SLEEP)
                    # A copy stays valid if the backend is closed, and is this sleeper's own.
                    descriptors.append(os.dup(self.fileno()))
                    cleanup.callback(os.close, descriptors[0])
                    bell, alarm = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
                    cleanup.callback(self._drop_alarm, bell, alarm)
                    self._alarms.add(alarm)
                    descriptors.append(bell)
            yield over, descriptors, sleep / c.SECOND

    def _drop_alarm(self, bell: int, alarm: int) -> None:
        with self._lock, self._inner_lock:
            self._alarms.discard(alarm)
        os.close(bell)
        os.close(alarm)


def _deadline(timeout: object) -> int:
    wait = c.NEVER if timeout is None else convert.duration(timeout, "timeout")
    return time.monotonic_ns() + wait
