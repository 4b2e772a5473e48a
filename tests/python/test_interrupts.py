"""A KeyboardInterrupt, from a real signal, at any moment of a call."""

import gc
import random
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor, wait

import pytest

from libsched import (
    Assignment,
    Driver,
    Executor,
    LocalBackend,
    Scheduler,
    State,
    Update,
    UpdateKind,
)
from support import PATIENCE, ends

pytestmark = pytest.mark.skipif(
    sys.version_info < (3, 11), reason="older Pythons can skip the end of a `with` block"
)


@pytest.fixture
def interrupted():
    """Runs a function with an interrupt due at a random moment, and says whether that came."""
    chance, reach, armed = random.Random(1), [1e-4], [False]

    def handler(*_):
        if armed[0]:
            armed[0] = False
            raise KeyboardInterrupt

    def run(function):
        try:
            armed[0] = True
            # It repeats, as one that comes just before a wait does not end that.
            signal.setitimer(signal.ITIMER_REAL, chance.uniform(1e-6, reach[0]), 0.01)
            function()
            armed[0] = False
        except KeyboardInterrupt:
            reach[0] *= 1.02  # So that about four in five are hit, on a machine of any speed.
            return True
        finally:
            armed[0] = False
            signal.setitimer(signal.ITIMER_REAL, 0)
        reach[0] *= 0.92
        return False

    before = signal.signal(signal.SIGALRM, handler)
    gc.disable()  # Python swallows an interrupt that comes in a finalizer.
    yield run
    gc.enable()
    signal.signal(signal.SIGALRM, before)


def cancel_everything(s):
    for task in s.tasks():
        holds_cores = task.state in (State.ASSIGNED, State.RUNNING, State.CANCELLING)
        task.cancel()
        if holds_cores:
            task.assignment.stopped()
    assert not any(s.stats().used.values())


def life_of_some_tasks(s, seen):
    seen.append(s.submit(cores=2, time_limit=60))
    seen += s.submit_many([{}, {}, {}, {}, {"dependencies": [1]}], failure_retries=0)
    done, batched, failed, requeued, cancelled = s.schedule()
    done.started()
    done.finished()
    done.retrieved()
    s.finished_many([batched])
    s.retrieved_many([batched])
    failed.failed()
    requeued.requeue()
    cancelled.task.cancel()
    cancelled.finished()
    seen.append(s.submit())
    (last,) = s.schedule()
    last.finished()
    last.retrieved()


def test_every_task_can_be_found_cancelled_and_settled(s, interrupted):
    s.add_worker(cores=8)
    hits = 0
    while hits < 3000:
        seen = []
        hits += interrupted(lambda: life_of_some_tasks(s, seen))  # noqa: B023
        cancel_everything(s)
        assert all(task.state.ended for task in seen)
        s.events()
        assert (s._core.tasks, s._core.cancelling) == ({}, set())


def test_an_assignment_that_was_never_returned_is_whole(s, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    s.add_qos("short", max_time_limit=60)
    worker = s.add_worker(cores=8, gpus=2)
    task = s.submit(cores=2, gpus=2, qos="short")
    s.schedule()[0].requeue()
    monkeypatch.setattr("libsched._scheduler.decode_assignments", interrupt)
    with pytest.raises(KeyboardInterrupt):
        s.schedule()
    a = task.assignment
    assert (a.worker, a.attempt, a.gpu_devices, a.time_limit) == (worker, 2, (0, 1), 60)
    assert (a.grant, a) == (worker.used, task.assignment)


def test_a_task_whose_dependency_failed_never_runs(s, interrupted):
    s.add_worker(cores=8)
    dependency = s.submit()
    dependency.cancel()
    for _ in range(1000):
        interrupted(lambda: s.submit(dependencies=[dependency]))
        assert s.schedule() == []
        cancel_everything(s)


def test_workers_and_resources_are_known_to_both_sides_or_to_neither(interrupted):
    for _ in range(1000):
        s = Scheduler()
        interrupted(lambda: (s.add_resource("fpga"), s.add_worker(cores=1)))  # noqa: B023
        s.add_resource("tape")
        s.add_worker(resources={"tape": 2})
        s.submit()
        assert len(s.schedule()) == len(s.workers()) - 1
        assert s.stats().total["tape"] == 2


def test_a_driver_loses_no_news_and_repeats_none(interrupted):
    s, told = Scheduler(), []
    s.add_worker(cores=4)
    tasks = s.submit_many([{}] * 2000)

    def poll():
        nonlocal told
        told += driver.poll()

    with LocalBackend() as backend, Driver(s, backend) as driver:
        answered = 0
        while s.count_tasks() or driver.timeout is not None:
            interrupted(poll)
            assert all(task.assignment for task in s.tasks(state="assigned"))
            for item in told[answered:]:
                if isinstance(item, Assignment):
                    driver.abandon(item)
            answered = len(told)
    assert [item.task for item in told if isinstance(item, Assignment)] == tasks
    assert [update.assignment.task for update in ends(told)] == tasks
    assert {task.state for task in tasks} == {State.FAILED}


def test_a_backend_tells_of_every_job_that_it_took(interrupted):
    told = []

    def submit_and_poll():
        nonlocal told
        backend.submit(["true"]).cancel()
        told += backend.poll()

    with LocalBackend() as backend:
        for _ in range(1000):
            interrupted(submit_and_poll)
            backend.cancel_all()
        told += backend
        assert backend.jobs() == []
    counts = Counter(u.job for u in told if isinstance(u, Update) and u.kind is UpdateKind.ENDED)
    assert set(counts.values()) == {1}


def shuts_down(executor):
    closer = threading.Thread(target=executor.shutdown, daemon=True)
    closer.start()
    closer.join(PATIENCE)
    return not closer.is_alive() and not any(executor.worker.used.values())


def test_an_executor_shuts_down_after_interrupted_submits(interrupted):
    executor, gate = Executor(ThreadPoolExecutor(3), cores=3), threading.Event()
    futures = [executor.submit(gate.wait, PATIENCE)]
    for number in range(2000):
        interrupted(lambda: futures.append(executor.submit(int)))
        if number % 4 == 0:
            time.sleep(0)
    gate.set()
    assert shuts_down(executor)
    assert not wait(futures, timeout=0).not_done


def test_an_interrupted_submit_may_be_followed_by_cancelling_everything(monkeypatch):
    def submit_and_interrupt(**options):
        Scheduler.submit(executor.scheduler, **options)
        raise KeyboardInterrupt

    executor = Executor(ThreadPoolExecutor(1), cores=1)
    monkeypatch.setattr(executor.scheduler, "submit", submit_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        executor.submit(int)
    executor.shutdown(cancel_futures=True)
    assert executor.scheduler.tasks() == []


def test_an_interrupted_cancel_is_completed(monkeypatch):
    def interrupt(_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    executor = Executor(ThreadPoolExecutor(1), cores=1)
    future = executor.options(not_before=time.monotonic() + 3600).submit(int)
    monkeypatch.setattr(Future, "cancel", interrupt)
    with pytest.raises(KeyboardInterrupt):
        future.cancel()
    assert shuts_down(executor)
    assert future.cancelled()


def test_a_shutdown_that_was_interrupted_can_be_waited_for_again(interrupted):
    executor, gate = Executor(ThreadPoolExecutor(1), cores=1), threading.Event()
    executor.submit(gate.wait, PATIENCE)
    queued = executor.submit(int)
    for _ in range(50):
        assert interrupted(executor.shutdown)
    threading.Timer(0.05, gate.set).start()
    assert shuts_down(executor)
    assert queued.result(0) == 0
