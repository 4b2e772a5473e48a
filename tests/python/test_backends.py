"""The local backend and the driver, on real processes; and what needs no cluster of Slurm's."""

import asyncio
import gc
import math
import os
import select
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import libsched
from libsched import (
    Assignment,
    Driver,
    Event,
    EventKind,
    LocalBackend,
    Outcome,
    Scheduler,
    SlurmBackend,
    State,
    Update,
    UpdateKind,
)
from support import GIB, PATIENCE, ends, is_running, pid_of, run_program, wait_until

FOREVER = ["sleep", "600"]


@pytest.fixture
def backend():
    with LocalBackend(grace=1) as local:
        yield local


def start_forever(backend):
    job = backend.submit(FOREVER)
    return job, next(pid_of(u) for u in backend if u.kind is UpdateKind.STARTED)


def test_each_way_of_ending(backend):
    backend.submit(["true"], data="ok")
    backend.submit(["sh", "-c", "exit 3"], data="failed")
    backend.submit(["sh", "-c", "kill -9 $$"], data="killed")
    backend.submit(["/no/such/program"], data="missing")
    backend.submit(FOREVER, time_limit=0.05, data="slow")
    assert len(backend.jobs()) == 5
    by_name = {update.job.data: update for update in ends(backend)}
    assert {name: (u.outcome, u.exit_code, u.signal) for name, u in by_name.items()} == {
        "ok": (Outcome.SUCCEEDED, 0, None),
        "failed": (Outcome.FAILED, 3, None),
        "killed": (Outcome.KILLED, None, signal.SIGKILL),
        "missing": (Outcome.NOT_STARTED, None, None),
        "slow": (Outcome.TIMED_OUT, None, signal.SIGTERM),
    }
    assert "/no/such/program" in str(by_name["missing"])
    assert (backend.jobs(), backend.wait(), by_name["ok"].job.cancel()) == ([], [], False)


def test_text_reaches_the_job_as_given(backend, tmp_path):
    (tmp_path / "log").write_text("old\n")
    backend.submit(
        ["sh", "-c", 'echo "$1"; echo "$GREETING" >&2', "sh", "$HOME 'é'"],
        environment={"GREETING": "a=b c"},
        directory=tmp_path,
        stdout="log",
        stderr="log",
        append=True,
    )
    assert ends(backend)[0].outcome is Outcome.SUCCEEDED
    assert (tmp_path / "log").read_text() == "old\n$HOME 'é'\na=b c\n"


def test_a_foreign_event_loop(backend):
    backend.submit(["true"])
    news = []
    while not ends(news):
        select.select([backend], [], [], backend.timeout)
        news += backend.poll()
    assert [update.kind for update in news] == [UpdateKind.STARTED, UpdateKind.ENDED]


def test_leaving_with_ends_children_and_frees_descriptors():
    before = os.listdir("/proc/self/fd")
    with LocalBackend() as backend:
        _, pid = start_forever(backend)
        assert backend.wait(timeout=0.01) == []
        with pytest.raises(libsched.StateError) as _traceback_kept:
            Driver(Scheduler(), backend)
    assert not is_running(pid)
    assert os.listdir("/proc/self/fd") == before


def test_collection_ends_children():
    pid = start_forever(LocalBackend())[1]
    gc.collect()
    assert not is_running(pid)


STARTER = """
    import os, sys, libsched
    backend = libsched.LocalBackend()
    backend.submit(["sleep", "600"])
    print(backend.wait()[0].native_id, flush=True)
"""


def test_exit_ends_children_but_that_of_a_fork_does_not():
    output = run_program(f"""{STARTER}
    if os.fork() == 0:
        sys.exit()
    os.wait()
    print(backend.wait(0.1))
    """)
    native_id, news = output.split()
    assert news == "[]"
    assert not is_running(native_id.split(":")[0])


def test_exit_ends_the_children_of_a_driver_that_was_left_open():
    native_id = run_program("""
        import libsched
        s = libsched.Scheduler()
        s.add_worker(cores=1), s.submit()
        driver = libsched.Driver(s, libsched.LocalBackend())
        driver.start(driver.wait()[0], ["sleep", "600"])
        print(driver.wait()[0].native_id)
    """)
    assert not is_running(native_id.split(":")[0])


def test_a_job_does_not_inherit_the_signals_that_python_ignores(backend):
    backend.submit(["sh", "-c", "kill -PIPE $$"])
    assert ends(backend)[0].signal == signal.SIGPIPE


def test_orphans_of_a_crashed_host(backend):
    native_id = run_program(f"{STARTER}\n    os._exit(0)").strip()
    assert backend.end_orphans([native_id]) == 1
    assert not is_running(native_id.split(":")[0])


def test_other_threads_wake_a_waiter(backend):
    start_forever(backend)
    with ThreadPoolExecutor(1) as pool:
        waiter = pool.submit(backend.wait)
        wait_until(lambda: backend._alarms)
        job = backend.submit(FOREVER)
        assert waiter.result(PATIENCE)[0].job is job
        waiter = pool.submit(backend.wait)
        wait_until(lambda: backend._alarms)
        backend.close()
        assert isinstance(waiter.exception(PATIENCE), libsched.ClosedError)


def test_a_signal_interrupts_a_wait(backend):
    start_forever(backend)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        backend.wait()
    signal.signal(signal.SIGALRM, previous)
    backend.cancel_all()
    assert ends(backend)[0].outcome is Outcome.CANCELLED


def test_asyncio_runs_on_during_a_wait(backend):
    job, _ = start_forever(backend)

    async def main():
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(backend.wait_async(), 0.01)
        assert await backend.wait_async(0.01) == []
        asyncio.get_running_loop().call_later(0.05, job.cancel)
        return await asyncio.gather(backend.wait_async(), backend.wait_async())

    first, second = asyncio.run(main())
    assert [update.outcome for update in first + second] == [Outcome.CANCELLED]


def test_detected_resources_make_a_worker(s, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    total = s.add_worker(**libsched.detect_resources()).total
    assert 1 <= total["cores"] <= os.cpu_count()
    assert total["gpus"] == 2


@pytest.fixture
def machine():
    with Scheduler() as scheduler:
        scheduler.add_worker(cores=2, gpus=2)
        yield scheduler
        scheduler.audit()


def drive(driver, **settings):
    for item in driver:
        if isinstance(item, Assignment):
            driver.start(item, item.task.data, **settings)
        yield item


def test_a_driver_runs_retries_and_fails_tasks(machine, backend, tmp_path, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    good = machine.submit(gpus=2, data=["sh", "-c", "echo $CUDA_VISIBLE_DEVICES > gpus"])
    bad = machine.submit(failure_retries=1, dependencies=[good], data=["false"])
    never = machine.submit(dependencies=[bad])
    with Driver(machine, backend) as driver:
        news = list(drive(driver, directory=tmp_path))
        for call in machine.schedule, machine.events, backend.poll:
            with pytest.raises(libsched.StateError, match="driver"):
                call()
    assert [u.assignment.task for u in ends(news)] == [good, bad, bad]
    assert {(e.kind, e.task) for e in news if isinstance(e, Event)} == {
        (EventKind.TOO_MANY_FAILURES, bad),
        (EventKind.DEPENDENCY_FAILED, never),
    }
    assert [t.state for t in (good, bad, never)] == [State.DONE, State.FAILED, State.FAILED]
    assert (tmp_path / "gpus").read_text() == "0,1\n"
    assert machine.schedule() == machine.tasks() == []
    assert machine._core.tasks == {}


def test_cancelling_a_task_stops_its_job(machine, backend):
    running, unseen, queued = machine.submit_many([{}] * 3, data=FOREVER)
    dependant = machine.submit(dependencies=[queued])
    with Driver(machine, backend) as driver:
        news = drive(driver)
        assert next(news).task is running
        assert queued.cancel() is unseen.cancel() is True
        assert dependant.state is State.FAILED
        for item in news:
            assert not isinstance(item, Assignment)
            if isinstance(item, Update) and item.kind is UpdateKind.STARTED:
                running.cancel()
    assert running.state is unseen.state is queued.state is State.CANCELLED


def test_a_preempted_task_runs_again_once_its_job_is_gone(machine, backend):
    task, pids = machine.submit(failure_retries=0, data=FOREVER), []
    with Driver(machine, backend) as driver:
        for item in drive(driver):
            assert not any(map(is_running, pids)) or not isinstance(item, Assignment)
            if isinstance(item, Update) and item.kind is UpdateKind.STARTED and not pids:
                pids.append(pid_of(item))
                task.data = ["true"]
                item.assignment.requeue("preemption")
    assert (task.state, is_running(pids[0])) == (State.DONE, False)


def test_the_driver_stops_the_schedulers_victims(backend):
    s = Scheduler()
    s.add_worker(cores=1)
    s.add_qos("scavenger", priority=-1, preemptible=True)
    victim, seen = s.submit(qos="scavenger", failure_retries=0, data=FOREVER), []
    with Driver(s, backend) as driver:
        for item in drive(driver):
            if isinstance(item, Event):
                seen.append((item.task, item.kind))
            elif isinstance(item, Assignment):
                continue
            elif item.kind is UpdateKind.ENDED:
                seen.append((item.assignment.task, item.outcome))
            elif victim.data is FOREVER:
                victim.data, urgent = ["true"], s.submit(data=["true"])
    assert seen == [
        (victim, EventKind.PREEMPT),
        (victim, Outcome.PREEMPTED),
        (urgent, Outcome.SUCCEEDED),
        (victim, Outcome.SUCCEEDED),
    ]


def test_abandon_stop_and_window(machine, backend):
    abandoned, stopped, left = machine.submit_many([{}] * 3)
    with Driver(machine, backend, window=1) as driver:
        (first,) = driver.wait()
        driver.abandon(first, "no input")
        update, second = driver.wait()
        assert "no input" in str(update)
        driver.start(second, FOREVER)
        driver.stop()
        assert ends(driver)[0].outcome is Outcome.CANCELLED
    assert (abandoned.state, stopped.state) == (State.FAILED, State.CANCELLED)
    assert left.state is State.QUEUED


def test_the_host_settles_by_the_drivers_rules(machine, backend):
    task = machine.submit(data=["true"], failure_retries=0)
    outcomes, states = ["lost", Outcome.SUCCEEDED], []
    with Driver(machine, backend, settle=False) as driver:
        for item in drive(driver):
            if ends([item]):
                driver.settle(item.assignment, outcomes.pop(0))
                states.append(task.state)
                with pytest.raises(libsched.StaleError):
                    driver.settle(item.assignment, "failed")
    assert states == [State.QUEUED, State.DONE]


def test_a_report_after_stop_confirms_the_cancel(machine, backend):
    task = machine.submit()
    with Driver(machine, backend, settle=False) as driver:
        (assignment,) = driver.wait()
        driver.start(assignment, FOREVER)
        driver.stop()
        assignment.finished()
        assert (len(ends(driver)), task.state) == (1, State.CANCELLED)


def test_the_host_settles_in_asyncio_while_more_is_submitted(machine, backend):
    blocker = machine.submit(data=FOREVER)

    async def main(driver):
        late = []
        asyncio.get_running_loop().call_later(
            0.1, lambda: late.append(machine.submit(data=["true"]))
        )
        async for item in driver:
            if isinstance(item, Assignment):
                driver.start(item, item.task.data)
            elif ends([item]) and item.outcome is Outcome.SUCCEEDED:
                assert item.assignment.task.state is State.RUNNING
                item.assignment.finished()
                item.assignment.retrieved()
                blocker.cancel()
        return late[0]

    with Driver(machine, backend, settle=False) as driver:
        assert asyncio.run(main(driver)).state is State.DONE


def test_async_for_goes_on_while_other_coroutines_hold_assignments(machine, backend):
    last = machine.submit(dependencies=[machine.submit()])

    async def main(driver):
        later = asyncio.get_running_loop().call_later
        async for item in driver:
            if isinstance(item, Assignment):
                later(0.02, driver.start, item, ["true"])
            elif ends([item]):
                item.assignment.finished()
                later(0.02, item.assignment.retrieved)

    with Driver(machine, backend, settle=False) as driver:
        asyncio.run(main(driver))
    assert last.state is State.DONE


def test_a_foreign_event_loop_is_told_to_poll_after_each_change(machine, backend):
    with Driver(machine, backend, settle=False) as driver:

        def news_that_is_due():
            assert driver.timeout == 0
            news = driver.poll()
            assert driver.timeout is None
            return news

        news_that_is_due()
        machine.submit(cores=2)
        (first,) = news_that_is_due()
        first.task.cancel()
        assert ends(news_that_is_due())[0].assignment is first
        machine.submit_many([{}])
        assert len(news_that_is_due()) == 1


def test_a_wait_with_a_timeout_stays_for_work_that_comes_later(machine, backend):
    with ThreadPoolExecutor(1) as pool, Driver(machine, backend) as driver:
        assert driver.wait() == []
        waiter = pool.submit(driver.wait, math.inf)
        wait_until(lambda: driver._alarms)
        task = machine.submit()
        assert waiter.result(PATIENCE)[0].task is task


@pytest.mark.parametrize(("before", "after", "seen"), [(1, 0, "3:"), (0, 1, "3:0")])
def test_a_job_gets_the_grant_as_it_is_at_its_start(backend, monkeypatch, before, after, seen):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    s = Scheduler()
    s.add_worker(cores=4, gpus=1)
    s.submit(gpus=before)
    with Driver(s, backend) as driver:
        (a,) = driver.poll()
        assert a.regrant(cores=3, gpus=after)
        driver.start(a, ["sh", "-c", f'test "$OMP_NUM_THREADS:$CUDA_VISIBLE_DEVICES" = {seen}'])
        end = next(u for u in driver if u.kind is UpdateKind.ENDED)
    assert end.outcome is Outcome.SUCCEEDED


@pytest.mark.parametrize("fate", ["reported", "removed", "missing"])
def test_a_temporary_output_is_wanted_only_if_it_is_missing(backend, fate):
    s = Scheduler()
    worker, part = s.add_worker(cores=2), s.add_data(size=0, temporary=True)
    reader = s.submit(inputs=[part], dependencies=[s.submit()])
    wanted = []
    with Driver(s, backend) as driver:
        for news in driver:
            if isinstance(news, Assignment):
                driver.start(news, ["true"])
            elif isinstance(news, Event):
                wanted.append(news.data)
            elif news.kind is UpdateKind.ENDED and fate == "reported":
                part.add_replica(worker)
            elif news.kind is UpdateKind.ENDED and fate == "removed":
                reader.cancel()
                part.remove()
        assert wanted == ([part] if fate == "missing" else [])
        if fate == "reported":
            assert reader.state is State.DONE
            s.submit(inputs=[part])
            part.remove_replica(worker)
            assert [(e.kind, e.data) for e in driver] == [(EventKind.DATA_WANTED, part)]


def test_a_reservation_behind_an_unsettled_attempt_is_waited_for(backend):
    s = Scheduler(reserve_after=0.001)
    s.add_worker(cores=2)
    _, large, _ = (s.submit(cores=cores) for cores in (1, 2, 1))
    with Driver(s, backend, settle=False) as driver:
        for news in driver:
            if isinstance(news, Assignment):
                driver.start(news, ["true"])
            elif not backend.jobs():
                break
        wait_until(lambda: not driver.poll() and 3000 < driver.timeout <= 3600)
        for task in s.tasks(state="running"):
            driver.settle(task.assignment, "succeeded")
        assert [a.task for a in driver.poll()] == [large]


def test_an_unknown_setting_is_named(backend):
    with pytest.raises(TypeError, match=r"a job has no setting 'account', only .*sbatch_options"):
        backend.submit(["true"], account="lab")


def test_sbatch_options():
    request = libsched.parse_sbatch(
        "-J fit -c4 --mem=2G --gres=gpu:1 -t unlimited -p big --dependency=afterok:a:b -- ./fit 1"
    )
    assert request.resources == {"cores": 4, "memory": 2 * GIB, "gpus": 1}
    assert (request.job_name, request.qos, request.command) == ("fit", None, "./fit 1")
    assert (request.time_limit, request.dependencies) == (math.inf, ("a", "b"))
    assert "--partition" in request.slurm_only
    assert libsched.parse_sbatch("--mme=4G --part=a --pyxis").unknown == ("--mme", "--pyxis")
    assert libsched.parse_sbatch("-a 1-3 -c2", own=["array", "wait"]).own == {"array": "1-3"}
    assert libsched.parse_sbatch("").dependencies == ()
    assert libsched.tres_per_node("gpu:1", (23, 11)) == "gres/gpu:1"
    with pytest.raises(libsched.Error, match="--wrap"):
        libsched.parse_sbatch("--wrap=ls")


def test_slurm_dry_run_and_absence(tmp_path):
    with SlurmBackend(qos="cpu", gpu_qos="gpu", command_directory=tmp_path) as slurm:
        assert "--qos=cpu" in slurm.command_line(["true"])
        assert "--qos=gpu" in slurm.command_line(["true"], gpus=1)
        with pytest.raises(libsched.SystemCallError):
            slurm.discover(PATIENCE)


def test_a_local_job_is_controlled_and_measured(backend):
    job = backend.submit(FOREVER)
    job.hold()
    assert backend.poll()[-1].wait is libsched.Wait.HELD
    job.release()
    next(u for u in backend if u.kind is UpdateKind.STARTED)
    job.suspend()
    assert job.info().state is libsched.JobState.SUSPENDED
    with pytest.raises(libsched.StateError, match="it has started"):
        job.hold()
    job.resume()
    job.send_signal(signal.SIGUSR1)
    assert list(backend)[-1].signal == signal.SIGUSR1

    backend.submit(["dd", "if=/dev/zero", "bs=512M", "count=1"])
    end = list(backend)[-1]
    assert end.peak_memory == pytest.approx(GIB / 2, rel=0.05)
    assert 0 < end.cpu_time <= end.run_time
