"""libsched.Executor, against what the standard library documents for executors."""

import asyncio
import concurrent.futures as cf
import gc
import multiprocessing
import os
import random
import threading
import time
import weakref

import pytest

import libsched
from libsched import Executor
from support import PATIENCE, run_program, wait_until


@pytest.fixture
def gate():
    """Calls wait on this until the test opens it."""
    return threading.Event()


@pytest.fixture
def executor(gate):
    with Executor(cf.ThreadPoolExecutor(8), cores=2, memory="4G", gpus=2) as wrapper:
        yield wrapper
        gate.set()
    wrapper.scheduler.audit()
    assert not any(wrapper.worker.used.values())


def fill(executor, gate):
    future = executor.options(cores=2).submit(gate.wait, PATIENCE)
    wait_until(future.running)
    return future


def test_results_exceptions_and_keywords_pass_through(executor):
    assert executor.submit(dict, fn=1, cores=2).result() == {"fn": 1, "cores": 2}
    with pytest.raises(ZeroDivisionError):
        executor.submit(divmod, 1, 0).result()
    assert list(executor.options(memory="1G").map(pow, [2, 3, 4], [2, 2, 2])) == [4, 9, 16]
    assert not any(executor.worker.used.values())


@pytest.mark.parametrize("options", [{}, {"cores": 0, "memory": "2G"}, {"cores": 0, "gpus": 1}])
def test_as_many_run_at_once_as_fit(executor, gate, options):
    futures = [executor.options(**options).submit(gate.wait, PATIENCE) for _ in range(5)]
    wait_until(lambda: futures[0].running() and futures[1].running())
    assert len(executor.scheduler.tasks(state="queued")) == 3
    assert not any(future.running() for future in futures[2:])
    gate.set()
    assert all(future.result(PATIENCE) for future in futures)


def test_qos_and_priority_set_the_order(executor, gate):
    executor.scheduler.add_qos("urgent", priority=1)
    fill(executor, gate)
    order, whole = [], executor.options(cores=2)
    whole.submit(order.append, "last")
    whole.options(priority=5).submit(order.append, "second")
    whole.options(qos="urgent").submit(order.append, "first")
    gate.set()
    executor.shutdown()
    assert order == ["first", "second", "last"]


def test_raising_a_limit_admits_waiting_calls(executor, gate):
    qos = executor.scheduler.add_qos("one", max_running=1)
    executor.options(qos=qos).submit(gate.wait, PATIENCE)
    second = executor.options(qos=qos).submit(int)
    qos.update(max_running=2)
    assert second.result(PATIENCE / 2) == 0


def test_a_call_learns_its_gpus(executor, gate):
    def use(devices):
        return gate.wait(PATIENCE) and devices

    futures = [executor.options(gpus=1, gpu_devices_as="devices").submit(use) for _ in range(2)]
    gate.set()
    assert [future.result() for future in futures] == [(0,), (1,)]


def test_a_call_that_can_never_fit_fails_at_once(executor):
    executor.scheduler.add_qos("cpu", limit={"gpus": 0})
    for options in {"cores": 3}, {"memory": "5G"}, {"gpus": 1, "qos": "cpu"}:
        with pytest.raises(libsched.NeverError, match="needs"):
            executor.options(**options).submit(int)
    with pytest.raises(TypeError, match="no option 'core'"):
        executor.options(core=1)
    assert executor.scheduler.tasks() == []


def test_a_call_is_refused_once_it_no_longer_fits_though_an_equal_one_waits(executor, gate):
    fill(executor, gate)
    large = executor.options(cores=2)
    waiting = [large.submit(int), large.submit(int)]
    executor.worker.update(cores=1)
    with pytest.raises(libsched.NeverError):
        large.submit(int)
    executor.worker.update(cores=2)
    gate.set()
    assert [future.result(PATIENCE) for future in waiting] == [0, 0]


def test_a_callback_may_wait_for_the_call_that_takes_its_room(executor, gate):
    first, second, seen = fill(executor, gate), executor.submit(abs, -1), cf.Future()
    first.add_done_callback(lambda _: seen.set_result(second.result(PATIENCE)))
    gate.set()
    assert seen.result(PATIENCE) == 1


def test_a_long_queue_of_calls_that_end_at_once_runs_in_order(executor, gate):
    fill(executor, gate)
    order, whole = [], executor.options(cores=2)
    futures = [whole.submit(order.append, number) for number in range(5000)]
    gate.set()
    assert not cf.wait(futures, PATIENCE).not_done
    assert order == list(range(5000))


def test_a_call_that_no_longer_fits_does_not_hold_up_a_shutdown(executor, gate):
    fill(executor, gate)
    large, small = executor.options(cores=2).submit(int), executor.submit(int)
    executor.worker.update(cores=1)
    gate.set()
    executor.shutdown()
    assert isinstance(large.exception(0), libsched.NeverError)
    assert small.result(0) == 0


@pytest.mark.parametrize("how", ["drain", "remove"])
def test_a_call_with_no_worker_does_not_hold_up_a_shutdown(gate, how):
    executor = Executor(cf.ThreadPoolExecutor(2), cores=2)
    running, waiting = fill(executor, gate), executor.submit(int)
    getattr(executor.worker, how)()
    gate.set()
    executor.shutdown(wait=False)
    try:
        assert isinstance(waiting.exception(PATIENCE), libsched.NeverError)
    finally:
        waiting.cancel()
    executor.shutdown()
    assert running.result(0)
    assert executor.scheduler.tasks() == []


@pytest.mark.parametrize("cancel", [False, True])
@pytest.mark.parametrize("how", ["pause", "outside"])
def test_a_shutdown_waits_for_a_pause_or_outside_use_to_end(executor, how, cancel):
    worker = executor.worker
    if how == "pause":
        worker.pause("backup")
    else:
        worker.update(outside={"cores": 1})
    waiting = executor.options(cores=2).submit(int)
    executor.shutdown(wait=False)
    try:
        assert not cf.wait([waiting], timeout=0.3).done
        if cancel:
            executor.shutdown(cancel_futures=True)
            assert waiting.cancelled()
    finally:
        if how == "pause":
            worker.unpause("backup")
        else:
            worker.update(outside={"cores": 0})
    assert cancel or waiting.result(PATIENCE) == 0


def test_an_interrupted_submit_raises_and_frees_the_room():
    class Interrupted(cf.Executor):
        def submit(self, *call):
            raise KeyboardInterrupt

    with Executor(Interrupted(), cores=1) as executor:
        with pytest.raises(KeyboardInterrupt):
            wait_until(lambda: not executor.submit(int).exception())  # Until this thread is hit.
        assert executor.worker.used["cores"] == 0


def test_cancellation(executor, gate):
    running, ran = fill(executor, gate), []
    waiting = executor.submit(ran.append, 1)
    assert (running.cancel(), waiting.cancel(), waiting.cancel()) == (False, True, True)
    assert cf.wait([waiting], timeout=0).done == {waiting}
    gate.set()
    executor.shutdown()
    assert (ran, running.cancel(), running.running()) == ([], False, False)


def test_a_call_that_waits_in_the_wrapped_executor_can_be_cancelled(gate):
    with Executor(cf.ThreadPoolExecutor(1), cores=4) as executor:
        fill(executor, gate)
        admitted = executor.submit(int)
        assert (admitted.running(), admitted.cancel()) == (False, True)
        assert executor.worker.used["cores"] == 2
        gate.set()


def test_map_times_out_and_cancels_the_rest(executor, gate):
    fill(executor, gate)
    with pytest.raises(cf.TimeoutError):
        next(executor.map(str, range(5), timeout=0.01))
    assert len(executor.scheduler.tasks(state="queued")) <= 1  # Python 3.9 leaves the first.


@pytest.mark.parametrize("cancel_futures", [False, True])
def test_shutdown(gate, cancel_futures):
    inner = cf.ThreadPoolExecutor(2)
    executor = Executor(inner, cores=2)
    running, waiting = fill(executor, gate), [executor.submit(int) for _ in range(5)]
    executor.shutdown(wait=False, cancel_futures=cancel_futures)
    with pytest.raises(RuntimeError, match="after shutdown"):
        executor.submit(int)
    gate.set()
    executor.shutdown()
    assert running.result(0)
    assert {(f.done(), f.cancelled()) for f in waiting} == {(True, cancel_futures)}
    with pytest.raises(RuntimeError, match="after shutdown"):
        inner.submit(int)


def test_leaving_a_view_waits_for_its_own_calls_alone(executor, gate):
    other = executor.submit(gate.wait, PATIENCE)
    with executor.options(priority=1) as view:
        own = view.options(memory="1G").submit(time.sleep, 0.05)
    assert (own.done(), other.done(), executor.submit(int).result()) == (True, False, 0)
    with pytest.raises(RuntimeError, match="after shutdown"):
        view.submit(int)
    large = executor.options(cores=2)
    waiting = large.submit(int)
    large.shutdown(cancel_futures=True)
    assert (waiting.cancelled(), other.done()) == (True, False)


def test_a_future_has_only_the_standard_attributes(executor):
    extra = set(dir(executor.submit(int))) - set(dir(cf.Future()))
    assert [name for name in extra if not name.startswith("_")] == []


def test_callbacks_and_calls_may_submit(executor):
    later = cf.Future()
    first = executor.submit(lambda: executor.submit(abs, -1).result(PATIENCE))
    first.add_done_callback(lambda f: later.set_result(executor.submit(str, f.result())))
    assert later.result(PATIENCE).result(PATIENCE) == "1"


def test_asyncio(executor):
    async def main():
        return await asyncio.get_running_loop().run_in_executor(executor.options(cores=2), abs, -4)

    assert asyncio.run(main()) == 4


def test_processes_and_a_broken_pool():
    inner = cf.ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))
    with Executor(inner, cores=1) as executor:
        assert executor.submit(os.getpid).result() != os.getpid()
        assert "<lambda>" in str(executor.submit(lambda: 1).exception())
        futures = [executor.submit(os._exit, 1), *(executor.submit(int) for _ in range(20))]
        assert all(isinstance(f.exception(PATIENCE), cf.BrokenExecutor) for f in futures)


@pytest.mark.parametrize("kind", ["ThreadPoolExecutor", "ProcessPoolExecutor"])
def test_queued_calls_run_before_the_program_exits(kind):
    output = run_program(f"""
        import concurrent.futures, os, time, libsched
        executor = libsched.Executor(concurrent.futures.{kind}(2), cores=1)
        executor.submit(time.sleep, 0.2)
        for digit in b"123":
            executor.submit(os.write, 1, bytes([digit]))
    """)
    assert output == "123"


def test_a_dropped_executor_leaves_nothing_behind():
    before = set(threading.enumerate())
    executor = Executor(cf.ThreadPoolExecutor(1))
    future = executor.submit(int)
    future.result()
    reference = weakref.ref(future)
    del future
    wait_until(lambda: reference() is None)
    del executor
    wait_until(lambda: gc.collect() >= 0 and set(threading.enumerate()) <= before)


def test_threads_submit_and_cancel_at_random(executor):
    lock, used, peak = threading.Lock(), [0], [0]

    def work(cores):
        with lock:
            used[0] += cores
            peak[0] = max(peak[0], used[0])
        time.sleep(0)
        with lock:
            used[0] -= cores

    def client(seed):
        chance, futures = random.Random(seed), []
        for _ in range(300):
            cores = chance.choice([0.5, 1, 2])
            futures.append(executor.options(cores=cores).submit(work, cores))
            chance.choice(futures[-9:]).cancel()
        return futures

    with cf.ThreadPoolExecutor(4) as clients:
        futures = [future for some in clients.map(client, range(4)) for future in some]
    assert not cf.wait(futures, PATIENCE).not_done
    assert 0 < peak[0] <= 2
