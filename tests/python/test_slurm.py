"""The Slurm backend on a real cluster. Run it under tests/slurm/with-cluster."""

import asyncio
import os
import re
import signal
import subprocess
import sys
import time

import pytest

import libsched
from libsched import Assignment, Driver, Outcome, Scheduler, SlurmBackend, State, UpdateKind, Wait
from support import EXAMPLES, PATIENCE, ends, run, wait_until

pytestmark = pytest.mark.skipif("LSCHED_CLUSTER" not in os.environ, reason="needs with-cluster")

QOSES = ["cpu-qos", "gpu-qos"]
SETTINGS = {"qos": "cpu-qos", "gpu_qos": "gpu-qos", "poll_interval": 0.2}


@pytest.fixture(autouse=True)
def in_a_folder_that_jobs_can_write_to(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_discovery_and_checks():
    with SlurmBackend(**SETTINGS) as slurm:
        with pytest.raises(libsched.UnknownQosError, match="cpu-qos"):
            slurm.check(["true"], qos="nope")
        with pytest.raises(libsched.NeverError):
            slurm.check(["true"], gpus=5)
        cluster = slurm.discover(PATIENCE)
        assert (cluster.nodes, cluster.has_accounting) == (3, True)
        assert (cluster.total["cores"], cluster.total["gpus"]) == (48, 4)
        assert "--partition=gpu" in slurm.command_line(["true"], gpus=1)
        assert slurm.stats().submissions == 0


def test_the_example_uses_each_qos_and_runs_nothing_twice(tmp_path):
    command = [sys.executable, EXAMPLES / "slurm_qos.py", "--qos=cpu-qos", "--poll=0.2"]
    refused = subprocess.run([*command, "--gpu-qos=nope"], capture_output=True, text=True)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "gpu-qos" in refused.stderr

    assert "3 of 3 jobs succeeded" in run(*command, "--gpu-qos=gpu-qos")
    assert (tmp_path / "prepare-1.out").read_text() == "qos=cpu-qos gpus=\n"
    assert re.fullmatch(r"qos=gpu-qos gpus=\d\n", (tmp_path / "train.out").read_text())
    (tmp_path / "train.out").unlink()
    assert "3 of 3 jobs succeeded" in run(*command, "--gpu-qos=gpu-qos")
    assert not (tmp_path / "train.out").exists()


def test_leaving_with_frees_all_but_the_jobs_which_are_adopted(tmp_path):
    argv = ["sh", "-c", "echo ran >> log; until [ -e go ]; do sleep 0.1; done; exit 7"]
    descriptors = os.listdir("/proc/self/fd")
    with SlurmBackend(name="adoption", **SETTINGS) as slurm:
        slurm.submit(argv, key="one")
        started = next(update for update in slurm if update.kind is UpdateKind.STARTED)
        with pytest.raises(TimeoutError):
            slurm.queue(refresh=True, timeout=0)
    assert os.listdir("/proc/self/fd") == descriptors
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
    assert run("squeue", "--noheader", "--name=adoption", "--format=%T") == "RUNNING\n"

    with SlurmBackend(name="adoption", **SETTINGS) as slurm:
        slurm.submit(argv, key="one")
        (tmp_path / "go").touch()
        (end,) = ends(slurm)
        assert (end.native_id, end.outcome, end.exit_code) == (started.native_id, Outcome.FAILED, 7)
        assert slurm.stats().submissions == 0
    assert (tmp_path / "log").read_text() == "ran\n"


def test_a_waiting_job_is_listed_and_cancelled():
    with SlurmBackend(**SETTINGS) as slurm:
        job = slurm.submit(["true"], sbatch_options="--hold")
        held = next(update for update in slurm if update.wait is Wait.HELD)
        (row,) = slurm.queue(refresh=True, timeout=PATIENCE)
        assert (row.job, row.native_id, row.state) == (job, held.native_id, "PENDING")
        assert job.cancel()
        assert [update.outcome for update in ends(slurm)] == [Outcome.CANCELLED]


def test_a_poll_that_fails_is_given_as_the_cause(tmp_path):
    squeue = tmp_path / "squeue"
    squeue.write_text("#!/bin/sh\n[ -e $0.up ] && exit\necho Unable to contact >&2\nexit 1\n")
    squeue.chmod(0o755)
    with SlurmBackend(name="outage", command_directory=tmp_path, **SETTINGS) as slurm:
        for timeout in (PATIENCE, None):
            with pytest.raises(libsched.SystemCallError, match="Unable to contact"):
                slurm.earlier_jobs(timeout)
        for doublings in range(8):
            with pytest.raises(TimeoutError) as caught:
                slurm.queue(refresh=True, timeout=0.5 * 2**doublings)
            if "Unable to contact" in str(caught.value):
                break
        assert "Unable to contact" in str(caught.value)
    (tmp_path / "squeue.up").touch()
    with SlurmBackend(name="outage", command_directory=tmp_path, **SETTINGS) as slurm:
        assert slurm.earlier_jobs(PATIENCE) == []


def test_stdout_wins_over_the_output_option(tmp_path):
    with SlurmBackend(**SETTINGS) as slurm:
        slurm.submit(["echo", "said"], stdout="keyword", sbatch_options="-o option")
        ends(slurm)
    assert [(tmp_path / name).read_text() for name in ("keyword", "option")] == ["said\n", ""]


def test_a_driver_in_asyncio(tmp_path):
    async def drive(driver):
        async for news in driver:
            if isinstance(news, Assignment):
                driver.start(news, ["sh", "-c", f"echo {news.task.data} >> log"])

    with Scheduler() as s, SlurmBackend(**SETTINGS) as slurm, Driver(s, slurm) as driver:
        s.add_worker(resources=slurm.discover(PATIENCE).total, batch_queue=True)
        first = s.submit(cores=2, data="$SLURM_JOB_QOS $SLURM_CPUS_PER_TASK")
        last = s.submit(gpus=1, dependencies=[first], data="$SLURM_JOB_QOS")
        asyncio.run(drive(driver))
    assert last.state is State.DONE
    assert (tmp_path / "log").read_text() == "cpu-qos 2\ngpu-qos\n"


@pytest.mark.parametrize(
    ("default", "own", "cores", "threads"),
    [
        (None, "--exclusive", None, 16),
        ("--exclusive", None, None, 16),
        (None, "--exclusive", 1, 1),
        ("-c4", None, None, 1),
        ("-c4", None, 0, 4),
    ],
)
def test_the_threads_of_a_task_that_states_no_cores(
    tmp_path, monkeypatch, default, own, cores, threads
):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    s = Scheduler()
    s.add_worker(cores=100, batch_queue=True)
    s.submit(cores=cores)
    with SlurmBackend(sbatch_options=default, poll_interval=0.2) as slurm, Driver(s, slurm) as d:
        for news in d:
            if isinstance(news, Assignment):
                d.start(news, ["printenv", "OMP_NUM_THREADS"], stdout="out", sbatch_options=own)
    assert (tmp_path / "out").read_text() == f"{threads}\n"


def test_a_job_is_controlled_and_a_later_backend_finds_it(tmp_path):
    script = "trap 'exit 9' USR1; touch begun; while :; do sleep 0.1; done"
    with SlurmBackend(name="control", **SETTINGS) as slurm:
        job = slurm.submit(["sh", "-c", script], name="my job")
        job.hold()
        next(update for update in slurm if update.native_id and update.wait is Wait.HELD)
        assert job.info().reason == "JobHeldUser"
        with pytest.raises(libsched.StateError, match="it has not started"):
            job.send_signal(signal.SIGUSR1)
        job.release()
        next(update for update in slurm if update.kind is UpdateKind.STARTED)
        administers = os.stat(os.environ["SLURM_CONF"]).st_uid == os.getuid()
        if not administers and slurm.discover().version < (23, 0):
            with pytest.raises(PermissionError, match="denied"):
                job.suspend()

    with SlurmBackend(name="control", **SETTINGS) as slurm:
        (found,) = slurm.earlier_jobs(PATIENCE)
        assert (found.name, found.state) == ("my job", libsched.JobState.RUNNING)
        job = slurm.adopt(found)
        while not (tmp_path / "begun").exists():
            slurm.wait(0.1)
        job.send_signal(signal.SIGUSR1)
        assert [update.exit_code for update in ends(slurm)] == [9]
        assert (job.info().outcome, job.info().native_id) == (Outcome.FAILED, found.native_id)


def test_a_gpu_task_does_not_wait_behind_cpu_tasks_that_slurm_holds_back():
    s = Scheduler()
    with SlurmBackend(poll_interval=1) as slurm, Driver(s, slurm, slurm_qos=QOSES) as driver:
        s.add_worker(resources=slurm.discover(PATIENCE).total, batch_queue=True)
        for name in QOSES:
            s.add_qos(name)
        cpu = [s.submit(cores=1, qos="cpu-qos", data="sleep 600") for _ in range(2000)]
        gpu = s.submit(gpus=1, qos="gpu-qos", data='[ "$SLURM_JOB_QOS" = gpu-qos ]')
        for news in driver:
            if isinstance(news, Assignment):
                driver.start(news, ["sh", "-c", news.task.data])
            if gpu.state.ended:
                break
        assert gpu.state is State.DONE
        assert len(run("squeue", "-h", "--array", "--partition=cpu").splitlines()) == 1000
        (blocker,) = cpu[500].why()
        assert blocker.reason is libsched.Reason.JOB_PENDING
        assert "QOSMaxJobsPerUserLimit" in cpu[500].explain()
        assert driver.job(cpu[500].assignment).info().reason == "QOSMaxJobsPerUserLimit"
        driver.stop()
        list(driver)
    assert {task.state for task in cpu} == {State.CANCELLED}


def test_steps_in_an_allocation_see_only_their_own_gpus(tmp_path, monkeypatch):
    command = "sbatch --parsable -o/dev/null -pgpu -qgpu-qos --gres=gpu:t4:2 -c3 --wrap 'sleep 600'"
    job = subprocess.check_output(command, shell=True, text=True).strip()
    try:
        while subprocess.check_output(["squeue", "-hj", job, "-o%T"]) != b"RUNNING\n":
            pass
        monkeypatch.setenv("SLURM_JOB_ID", job)
        monkeypatch.setenv("SLURM_JOB_NUM_NODES", "1")
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # As on a first node that has none.
        with Scheduler() as s, libsched.SrunBackend() as steps:
            (node,) = steps.nodes()
            assert (node.name, node.total["cores"], node.total["gpus"]) == ("g1", 3, 2)
            assert s.add_worker(**node.total).id == node.worker
            tasks = [s.submit(gpus=gpus) for gpus in (1, 1, 0)]
            driver = Driver(s, steps)
            for event in driver:
                if isinstance(event, Assignment):
                    show = ["sh", "-c", 'echo "[$CUDA_VISIBLE_DEVICES]"']
                    driver.start(event, show, stdout="seen", append=True)
            assert {task.state for task in tasks} == {State.DONE}
    finally:
        subprocess.check_call(["scancel", job])
    assert sorted((tmp_path / "seen").read_text().split()) == ["[2]", "[3]", "[]"]


def take_news_until(driver, commands, condition):
    """Answer assignments with shell commands, each of which first adds its task's id to `log`."""
    taken, deadline = [], time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        for news in driver.wait(0.1):
            taken.append(news)
            if isinstance(news, Assignment):
                script = f"echo {news.task.id} >> log; {commands[news.task.id]}"
                driver.start(news, ["sh", "-c", script], time_limit=600)
    return taken


@pytest.mark.parametrize("limits_pass", ["in the restore", "under the driver"])
def test_a_driver_on_a_restored_scheduler_takes_its_jobs_back(tmp_path, clock, limits_pass):
    def runs():
        log = tmp_path / "log"
        return sorted(map(int, log.read_text().split())) if log.exists() else []

    def until(name):
        return f"until [ -e {name} ]; do sleep 0.1; done"

    def is_running(*tasks):
        return all(task.state is State.RUNNING for task in tasks)

    ends_meanwhile, runs_on, cancelled, done_later, retried_later = range(1, 6)
    commands = {
        ends_meanwhile: until("down"),
        runs_on: until("up"),
        cancelled: "sleep 600",
        done_later: "true",
        retried_later: f"mkdir tried && exit 1; {until('up')}",
    }
    name = limits_pass.replace(" ", "-")
    settings = {**SETTINGS, "name": name, "state_directory": "jobs"}
    s = Scheduler()
    with SlurmBackend(**settings) as slurm, Driver(s, slurm, resumable=True) as driver:
        s.add_worker(cores=100, batch_queue=True)
        early = s.submit_many([{}] * 3, time_limit="1:00:00")
        late = s.submit_many([{}] * 2, held=True)
        take_news_until(driver, commands, lambda: is_running(*early))
        for task in late:
            task.release()
        saved = s.save()
        take_news_until(driver, commands, lambda: len(runs()) == 6 and late[0].state.ended)
    (tmp_path / "down").touch()
    wait_until(lambda: len(run("squeue", "-h", "--array", f"--name={name}").splitlines()) == 3)

    s = Scheduler.restore(saved, clock=clock, elapsed=7200 * (limits_pass == "in the restore"))
    tasks = [s.task(number) for number in commands]
    s.task(cancelled).cancel()
    with SlurmBackend(**settings) as slurm, Driver(s, slurm, resumable=True) as driver:
        clock.now += 7200
        news = take_news_until(
            driver,
            commands,
            lambda: s.count_tasks() == 2 and is_running(tasks[4]) and tasks[4].info().failures,
        )
        (tmp_path / "up").touch()
        news += driver
        assert slurm.stats().submissions == 0
    assert [task.state.name for task in tasks] == ["DONE", "DONE", "CANCELLED", "DONE", "DONE"]
    assert runs() == [1, 2, 3, 4, 5, 5]
    overdue = [item.task.id for item in news if isinstance(item, libsched.Event)]
    assert runs_on in overdue and ends_meanwhile not in overdue
    wait_until(lambda: run("squeue", "--noheader", f"--name={name}") == "")


def test_a_host_that_is_killed_again_and_again_runs_no_job_twice(tmp_path):
    program = """if True:
        import os, signal, sys
        from libsched import *

        if not os.path.exists("saved"):
            s = Scheduler()
            s.add_worker(cores=100, batch_queue=True)
            s.submit_many([{}] * 24)
            s.save("saved")
        s, steps = Scheduler.restore("saved"), int(sys.argv[1])
        slurm = SlurmBackend(name="kill", state_directory="jobs", qos="cpu-qos", poll_interval=0.2)
        driver = Driver(s, slurm, resumable=True, window=8)
        for step, news in enumerate(driver):
            if isinstance(news, Assignment):
                driver.start(news, ["sh", "-c", f"echo {news.task.id} >> log; sleep 0.5"])
            if step == steps // 2:
                s.save("saved")
            if step == steps:
                os.kill(os.getpid(), signal.SIGKILL)
        assert s.count_tasks() == 0
    """
    statuses = []
    while 0 not in statuses:
        command = [sys.executable, "-c", program, str(9 + 7 * len(statuses))]
        statuses.append(subprocess.run(command, timeout=300).returncode)
        assert statuses[-1] in (0, -signal.SIGKILL)
    assert len(statuses) > 3
    assert sorted(map(int, (tmp_path / "log").read_text().split())) == list(range(1, 25))
