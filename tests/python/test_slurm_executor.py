"""SlurmExecutor on a real cluster. Run it under tests/slurm/with-cluster, with OverMemoryKill.

Jobs cannot read the checkout, so what they run is the standard library's, or is written out here.
"""

import concurrent.futures
import gc
import operator
import os
import pickle
import signal
import stat
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import pytest

from libsched import JobError, Outcome, SlurmExecutor
from support import PATIENCE, run, wait_until

pytestmark = pytest.mark.skipif("LSCHED_CLUSTER" not in os.environ, reason="needs with-cluster")

UNTIL_GO = "until [ -e go ]; do sleep 0.1; done"
HELD = {"sbatch_options": "--hold"}


@pytest.fixture(autouse=True)
def in_a_folder_that_jobs_can_write_to(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pool():
    executor = SlurmExecutor("calls", gpu_qos="gpu-qos", poll_interval=0.2)
    yield executor
    executor.terminate_workers()


def files_left():
    return sorted(path.name for path in Path("calls").rglob("*"))


def queued(field="i"):
    return run("squeue", "--me", "-h", "-r", "-o", f"%{field}").split()


def start_script(source):
    Path("script.py").write_text(textwrap.dedent(source))
    return subprocess.Popen(
        [sys.executable, "script.py", "word"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def run_script(source):
    script = start_script(source)
    output, errors = script.communicate(timeout=2 * PATIENCE)
    assert script.returncode == 0, errors
    return output


def test_options_reach_slurm_and_the_folder_is_private_and_tidied(capsys):
    ask = "squeue -h -j $SLURM_JOB_ID -o '%q %C %m %l %j'"
    with SlurmExecutor("calls", qos="cpu-qos", gpu_qos="gpu-qos") as pool:
        plain = pool.submit(subprocess.getoutput, ask)
        large = pool.options(cores=2, memory="1G").options(gpus=1, time_limit=300)
        on_gpu = large.submit(subprocess.getoutput, ask)
        named = pool.options(qos="normal", name="mine").submit(subprocess.getoutput, ask)
        pool.submit(print, "said", "there", sep="-")
        folders = [Path("calls"), *Path("calls").iterdir()]
        assert [stat.S_IMODE(each.stat().st_mode) for each in folders] == [0o700, 0o700]
    assert plain.result(0) == "cpu-qos 1 100M 10:00 getoutput"
    assert on_gpu.result(0) == "gpu-qos 2 1G 5:00 getoutput"
    assert named.result(0) == "normal 1 100M 10:00 mine"
    assert capsys.readouterr().out == "said-there\n"
    assert files_left() == []
    with pytest.raises(RuntimeError, match="after shutdown"):
        large.submit(int)


def test_mistakes_are_named(pool):
    with pytest.raises(TypeError, match="no option 'core'"):
        pool.options(core=2)
    with pytest.raises(ValueError, match="memory"):
        pool.options(memory="lots")
    with pytest.raises(ValueError, match="chunksize"):
        pool.map(abs, [1], chunksize=0)
    with pytest.raises(TypeError, match="dumps"):
        SlurmExecutor("other", pickler="cloudpickle")
    with pytest.raises(TypeError, match="partitoin"):
        SlurmExecutor("other", partitoin="cpu")
    with pytest.raises(TypeError, match="takes no state_directory"):
        SlurmExecutor("other", state_directory="state")
    with pytest.raises(ValueError, match="--error is not allowed"):
        SlurmExecutor("other", gpu_sbatch_options="--error=mine")
    with pytest.raises(ValueError, match="--output is not allowed"):
        pool.options(sbatch_options="-c2 -o mine")
    assert os.listdir("other") == []
    for _ in range(2):  # Before the cluster is known, and after.
        error = pool.options(qos="absent").submit(int).exception(PATIENCE)
        assert (error.outcome, error.stdout) == (Outcome.NOT_STARTED, None)
        assert "absent" in str(error)


def test_environments_add_up(pool):
    first = pool.options(environment={"A": "1", "B": "1"})
    second = first.options(environment={"B": "2"})
    calls = [view.submit(subprocess.getoutput, "echo $A$B") for view in (first, second)]
    assert [call.result(PATIENCE) for call in calls] == ["11", "12"]


def test_exceptions_come_with_their_tracebacks(pool):
    raised = pool.submit(operator.truediv, 1, 0)
    exits = pool.submit(sys.exit, 3)
    unpicklable_call = pool.submit(abs, threading.Lock())
    unpicklable_result = pool.submit(open, os.devnull)
    unpicklable_error = pool.submit(exec, "import threading; raise KeyError(threading.Lock())")
    with pytest.raises(ZeroDivisionError) as caught:
        raised.result(PATIENCE)
    assert "Traceback (most recent call last)" in str(caught.value.__cause__)
    assert exits.exception(PATIENCE).code == 3
    assert "cannot pickle" in str(unpicklable_call.exception(0))
    assert "cannot pickle" in str(unpicklable_result.exception(PATIENCE))
    assert "KeyError" in str(unpicklable_error.exception(PATIENCE))


def test_map_goes_as_an_array_of_chunks(pool):
    ask = "echo $(squeue -h -j $SLURM_JOB_ID -o %F | sort -u) $SLURM_JOB_ID"
    jobs = [line.split() for line in pool.map(subprocess.getoutput, [ask] * 7, chunksize=3)]
    assert len({array for array, _ in jobs}) == 1
    assert [[job for _, job in jobs].index(job) for _, job in jobs] == [0, 0, 0, 3, 3, 3, 6]
    assert list(pool.map(pow, range(5), range(9), chunksize=2)) == [1, 1, 4, 27, 256]
    assert list(pool.map(abs, [])) == []

    with pytest.raises(concurrent.futures.TimeoutError):
        next(pool.options(**HELD).map(abs, range(3), timeout=1))
    pool.shutdown()
    assert queued("T").count("PENDING") == 0


def test_only_a_call_that_has_not_started_can_be_cancelled(pool):
    running = pool.submit(os.system, UNTIL_GO)
    held = pool.options(**HELD).submit(os.mkdir, "ran")
    wait_until(running.running)
    assert not running.cancel()
    assert not held.running() and held.cancel() and held.cancelled()
    assert concurrent.futures.wait([held], PATIENCE).done

    with pool.options(cores=1) as view:
        assert view.submit(abs, -1).result(PATIENCE) == 1
    left = pool.options(**HELD).submit(os.mkdir, "ran")
    pool.shutdown(wait=False, cancel_futures=True)
    assert left.cancelled() and not running.done()
    Path("go").touch()
    pool.shutdown()
    assert running.result(0) == 0
    assert files_left() == [] and not Path("ran").exists()


def test_a_cancel_that_races_with_the_start_tells_the_truth(pool):
    calls = [pool.submit(os.mkdir, f"ran{number}") for number in range(12)]
    wait_until(lambda: any(Path().glob("ran*")))
    were_cancelled = [call.cancel() for call in calls]
    pool.shutdown()
    assert [not Path(f"ran{number}").exists() for number in range(12)] == were_cancelled


def test_a_job_without_a_result_says_why_and_keeps_its_output(pool):
    def submit(code, **options):
        prelude = "import os, sys, time; print('so far'); print('oh', file=sys.stderr); "
        # Names keep them out of one array, where the id of the last job stands for them all.
        return pool.options(name=code, **options).submit(exec, prelude + code)

    limit = "os.system('scontrol update JobId=$SLURM_JOB_ID EndTime=now+1'); time.sleep(600)"
    cases = [
        (submit("os.kill(os.getpid(), 9)"), Outcome.KILLED, "signal 9"),
        (submit("os._exit(0)"), Outcome.SUCCEEDED, "without a result"),
        (
            submit("os.system('scancel $SLURM_JOB_ID'); time.sleep(600)"),
            Outcome.CANCELLED,
            "cancel",
        ),
        (
            submit("x = b'x' * 2**28; time.sleep(600)", memory="80M"),
            Outcome.OUT_OF_MEMORY,
            "memory",
        ),
        (
            submit("os.system('scontrol requeue $SLURM_JOB_ID'); time.sleep(600)"),
            Outcome.REQUEUED,
            "max_requeues",
        ),
        (submit(limit), Outcome.TIMED_OUT, "timed out"),
    ]
    pool.shutdown()
    for call, outcome, words in cases:
        error = pickle.loads(pickle.dumps(call.exception(0)))
        assert isinstance(error, JobError) and error.outcome is outcome, error
        for part in (words, error.job_id, error.stdout, error.stderr, "\noh"):
            assert part in str(error)
        assert Path(error.stdout).read_text() == "so far\n"
    assert len(files_left()) == 1 + 2 * len(cases)


def test_a_missing_interpreter_is_named():
    with SlurmExecutor("calls", python="/absent/python", poll_interval=0.2) as pool:
        assert "/absent/python" in str(pool.submit(int).exception(PATIENCE))


def test_an_executor_that_is_dropped_finishes_and_tidies():
    call = SlurmExecutor("calls", poll_interval=0.2).submit(abs, -2)
    gc.collect()
    assert call.result(PATIENCE) == 2
    wait_until(lambda: not os.listdir("calls"))


def test_the_main_script_is_imported_and_its_calls_finish_before_it_exits():
    Path("beside.py").write_text("FACTOR = 3")
    output = run_script("""
        import dataclasses, sys

        @dataclasses.dataclass
        class Answer:
            value: int
            argument: str

        class Refusal(Exception):
            pass

        def work(number):
            import beside
            if number < 0:
                raise Refusal(number)
            return Answer(number * beside.FACTOR, sys.argv[1])

        if __name__ == "__main__":
            import libsched

            def hidden():
                pass

            pool = libsched.SlurmExecutor("calls", poll_interval=0.2)
            good, bad, lost = pool.submit(work, 2), pool.submit(work, -1), pool.submit(hidden)
            assert good.result() == Answer(6, "word")
            assert isinstance(bad.exception(), Refusal)
            assert "in work" in str(bad.exception().__cause__)
            assert "cloudpickle" in str(lost.exception())
            pool.submit(work, 3).add_done_callback(lambda call: print(call.result()))
    """)
    assert output == "Answer(value=9, argument='word')\n"
    assert files_left() == []


def test_cloudpickle_sends_closures_and_needs_no_guard():
    pytest.importorskip("cloudpickle")
    output = run_script("""
        import cloudpickle, libsched

        with libsched.SlurmExecutor("calls", pickler=cloudpickle, poll_interval=0.2) as pool:
            print(pool.submit(lambda a: lambda b: a + b, 1).result()(2))
    """)
    assert output == "3\n"


def test_a_script_without_a_guard_does_not_submit_for_ever(monkeypatch):
    package = Path(sys.modules["libsched"].__file__).parent
    run("cp", "-r", package, ".")
    run("cp", os.environ["LSCHED_LIBRARY"], "library.so")
    monkeypatch.setenv("LSCHED_LIBRARY", os.path.abspath("library.so"))
    output = run_script("""
        import libsched

        def work():
            pass

        print(libsched.SlurmExecutor("calls", poll_interval=0.2).submit(work).exception())
    """)
    assert "if __name__ == '__main__'" in output


@pytest.mark.parametrize("ending", ["with pool: calls[0].result()", "calls[0].result()", "pass"])
def test_ctrl_c_leaves_no_job_behind(ending):
    script = start_script(f"""
        import os, libsched

        pool = libsched.SlurmExecutor("calls", poll_interval=0.2)
        calls = [pool.submit(os.system, "touch started; sleep 600")]
        calls.append(pool.options(sbatch_options="--hold").submit(int))
        {ending}
    """)
    wait_until(Path("started").exists)
    script.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in script.communicate(timeout=PATIENCE)[1]
    assert set(queued("T")) <= {"COMPLETING"}


@pytest.mark.parametrize(
    "ending",
    [
        "with pool, view: wait()",
        "with contextlib.suppress(KeyboardInterrupt), pool: wait()",
        "wait()",
    ],
)
def test_a_second_ctrl_c_leaves_and_names_the_jobs_that_slurm_has_not_cancelled(ending):
    Path("bin").mkdir()
    Path("bin/scancel").write_text("#!/bin/sh\necho Unable to contact >&2\nexit 1\n")
    Path("bin/scancel").chmod(0o755)
    script = start_script(f"""
        import contextlib, os, time, libsched

        def wait():
            while not (call.running() and os.path.exists("started")):
                time.sleep(0.05)
            print("ready", flush=True)
            call.result()

        os.environ["PATH"] = os.path.abspath("bin") + ":" + os.environ["PATH"]
        libsched._slurm_executor._SILENT_WAIT = 0
        pool = libsched.SlurmExecutor("calls", poll_interval=0.2)
        view = pool.options(name="left")
        call = view.submit(os.system, "touch started; sleep 600")
        {ending}
    """)
    try:
        assert script.stdout.readline() == "ready\n"
        script.send_signal(signal.SIGINT)
        assert any("waiting for Slurm to cancel" in line for line in script.stderr)
        script.send_signal(signal.SIGINT)
        script.wait(PATIENCE)
        job = run("squeue", "-h", "--name=left", "--states=RUNNING", "-o%i")
        assert script.stderr.read().count(f"may be left in Slurm: {job}") == 1
    finally:
        script.kill()
        script.communicate()
        run("scancel", "--name=left")
