"""No misuse may crash the interpreter, corrupt the books or pile up memory."""

import contextlib
import copy
import gc
import inspect
import math
import pickle
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import libsched
from libsched import ClosedError, Driver, LocalBackend, Scheduler, SlurmBackend, State
from libsched._backend import encode_job
from support import run_program

ODD_VALUES = [
    None, True, -1, 0, 2**31, 2**32 + 1, 2**63, 2**64 + 1, -(2**64), 10**5000, 1.5, -0.5, 1e300,
    math.nan, math.inf, -math.inf, 1j, "", "x", "a\0b", "\ud800", "é" * 5000, b"x", [], [None],
    [[]], ["x", 1], [2**64], {}, {1: 2}, {"cores": math.nan}, {"cores": []}, object(), len,
    timedelta(days=-1), timedelta.max, State.DONE,
]  # fmt: skip


def populated():
    """A scheduler and one of everything that it hands out."""
    s = Scheduler()
    worker, _, queued = s.add_worker(cores=1), s.submit(), s.submit()
    groups = s.add_qos("q"), s.add_account("a"), s.add_category("c")
    return s, worker, queued, s.schedule()[0], *groups, s.add_data(size=1)


def methods_of(thing):
    names = [name for name in dir(type(thing)) if not name.startswith("_")]
    return [getattr(thing, n) for n in names if inspect.isfunction(getattr(type(thing), n))]


def call_with_odd_values(function, like=None, **valid):
    """Gives each odd value to each parameter in turn, and counts the refusals."""
    parameters = inspect.signature(like or function).parameters.values()
    named = [p for p in parameters if p.kind is not p.VAR_KEYWORD]
    required = {p.name: valid.get(p.name, "cores") for p in named if p.default is p.empty}
    refused = 0
    for parameter in named:
        for value in ODD_VALUES:
            keywords = {**({} if like else required), **valid, parameter.name: value}
            arguments = [keywords.pop(p.name) for p in named if p.kind is p.POSITIONAL_ONLY]
            try:
                function(*arguments, **keywords)
            except (libsched.Error, TypeError, ValueError, OSError):  # Some take a path.
                refused += 1
    return refused


def test_odd_values_for_every_parameter_of_the_scheduler(tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")
    things = s, worker, task, _, qos, account, category, _ = populated()
    refused = sum(call_with_odd_values(m) for thing in things for m in methods_of(thing)
                  if m.__name__ not in ("close", "cancel", "remove"))  # fmt: skip
    refused += call_with_odd_values(Scheduler)
    refused += call_with_odd_values(s.submit().adopt, worker=worker, token=2**40)
    for thing, like in (worker, s.add_worker), (task, s.submit), (qos, s.add_qos):
        refused += call_with_odd_values(thing.update, like)
    refused += call_with_odd_values(account.update, s.add_account)
    refused += call_with_odd_values(category.update, s.add_category)
    assert refused > 3000
    s.schedule()
    s.audit()


def test_odd_values_for_every_parameter_of_the_backends(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    refused = call_with_odd_values(LocalBackend) + call_with_odd_values(SlurmBackend)
    with LocalBackend() as local, SlurmBackend() as slurm:  # Neither is stepped, so nothing runs.
        for function in local.submit, slurm.command_line:
            refused += call_with_odd_values(function, encode_job, argv=["true"])
    for name in libsched.__all__:
        if inspect.isfunction(getattr(libsched, name)):
            refused += call_with_odd_values(getattr(libsched, name))
    assert refused > 1500


@pytest.mark.parametrize(
    ("keywords", "kind", "message"),
    [
        ({"cores": math.nan}, libsched.InvalidError, "cores must be from 0 to .*, not nan"),
        ({"cores": -1}, ValueError, "cores must be from 0"),
        ({"cores": True}, TypeError, "cores must be a number, not bool"),
        ({"memory": []}, TypeError, "memory must be a number, not list"),
        ({"memory": 2**64 + 1}, ValueError, "memory must be from 0"),
        ({"memory": "lots"}, ValueError, 'memory: "lots" is not a size'),
        ({"priority": 2**64 + 1}, ValueError, "priority must be from"),
        ({"priority": 1.5}, TypeError, "priority must be an integer, not float"),
        ({"failure_retries": 2**32}, ValueError, "failure_retries must be from 0 to 65535"),
        ({"time_limit": 0}, ValueError, "time_limit must be more than 0"),
        ({"labels": "ssd"}, TypeError, "labels must be a list, not str"),
        ({"labels": [[]]}, TypeError, "each of labels must be of type str, not list"),
        ({"qos": "a\0b"}, ValueError, "qos must not contain a NUL"),
        ({"cores": 1, "resources": {"cores": 2}}, ValueError, "cores is given both"),
    ],
)
def test_a_bad_value_is_refused_by_name(s, keywords, kind, message):
    s.submit(cores=1).cancel()
    for submit in s.submit, lambda **spec: s.submit_many([spec]):
        with pytest.raises(kind, match=message):
            submit(**keywords)
    assert s.tasks() == []


def test_things_of_another_scheduler_are_refused():
    s, *_ = populated()
    _, worker, task, assignment, qos, _, category, data = populated()
    for keywords in (
        {"worker": worker}, {"dependencies": [task]}, {"qos": qos}, {"category": category},
        {"inputs": [data]},
    ):  # fmt: skip
        with pytest.raises(ValueError, match="another scheduler"):
            s.submit(**keywords)
    with pytest.raises(ValueError, match="another scheduler"):
        s.finished_many([assignment])


def test_every_call_after_close_raises(tmp_path):
    things = populated()
    local, slurm = LocalBackend(), SlurmBackend(command_directory=tmp_path)
    job = slurm.submit(["true"])
    driver = Driver(things[0], local)
    for closable in things[0], local, slurm, things[0]:
        closable.close()
    valid = {
        "name": "x", "qos": "q", "account": "a", "resource": "cores", "total": 1, "cores": 1,
        "tasks": [], "assignments": [], "usage": libsched.Usage(used={}), "argv": ["true"],
        "native_ids": [], "priority": 1, "assignment": things[3], "outcome": "lost",
        "id": 1, "worker": things[1], "token": 1, "pool": "p", "count": 1, "size": 1,
        "signal": 1, "job": "7",
    }  # fmt: skip
    for thing in *things, local, slurm, job, driver:
        assert repr(thing)
        for method in methods_of(thing):
            if method.__name__ in ("close", "wait_async"):
                continue
            parameters = inspect.signature(method).parameters.values()
            needed = [p for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD]
            with pytest.raises(ClosedError, match="is closed"):
                method(
                    *(valid[p.name] for p in needed if p.kind != p.KEYWORD_ONLY),
                    **{p.name: valid[p.name] for p in needed if p.kind == p.KEYWORD_ONLY},
                )


def test_handles_cannot_be_made_or_duplicated():
    s, *members = populated()
    for duplicate in copy.copy, copy.deepcopy, pickle.dumps:
        with pytest.raises(TypeError, match="cannot be pickled or copied"):
            duplicate(s)
    for member in members:
        assert copy.copy(member) is copy.deepcopy(member) is member
        with pytest.raises(TypeError, match="cannot be pickled"):
            pickle.dumps(member)
    with pytest.raises(TypeError, match="comes from a Scheduler"):
        libsched.Task()


def test_a_task_outlives_the_name_of_its_scheduler():
    assignment = populated()[3]
    gc.collect()
    assignment.finished()
    assignment.retrieved()
    assert assignment.task.state is State.DONE


def test_a_clock_that_fails_changes_nothing(s, clock):
    s.add_worker(cores=1)
    t = s.submit()
    clock.now = math.nan
    with pytest.raises(ValueError, match="clock"):
        s.schedule()
    assert t.state is State.QUEUED


@pytest.fixture
def eager_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def churn(s, rounds):
    done = []
    for _ in range(rounds):
        s.submit_many([{}, {"held": True}])[1].cancel()
        s.submit().why()
        for a in s.schedule():
            a.finished()
            a.retrieved()
            done.append(a.task.id)
    return done


def test_threads_share_a_scheduler(eager_switching):
    s = Scheduler()
    s.add_worker(cores=3)
    with ThreadPoolExecutor(4) as pool:
        done = [i for ids in pool.map(churn, [s] * 4, [300] * 4) for i in ids]
    assert len(set(done)) == len(done) == 2400 - len(s.tasks())
    s.audit()


def test_closing_under_other_threads(eager_switching):
    for _ in range(20):
        s = Scheduler()
        s.add_worker(cores=3)
        with ThreadPoolExecutor(3) as pool:
            futures = [pool.submit(churn, s, 10**9) for _ in range(3)]
            churn(s, 3)
            s.close()
        assert {type(future.exception()) for future in futures} == {ClosedError}


def test_finalizers_in_any_order_and_at_exit():
    output = run_program("""
        import gc, itertools, libsched

        class User:
            def __del__(self):
                for call in self.calls:
                    try:
                        call()
                    except libsched.ClosedError:
                        pass

        def tangle(closing):
            early = User()
            s, backend = libsched.Scheduler(), libsched.LocalBackend()
            driver, late = libsched.Driver(s, backend), User()
            task = s.submit(data=[early, late])
            uses = [task.why, driver.poll, s.audit, backend.cancel_all]
            closes = [(s, backend, driver)[i].close for i in closing]
            early.calls = late.calls = uses + [f for close in closes for f in (close, *uses)]
            return task

        for count in range(4):
            for closing in itertools.permutations(range(3), count):
                tangle(closing)
                gc.collect()
        kept = tangle([1])
        print("survived")
    """)
    assert output == "survived\n"


def test_closing_from_inside_a_call():
    class Closer:
        def __del__(self):
            s.close()

    s = Scheduler()
    s.add_worker(cores=8)
    s.submit_many([{"data": Closer()}, {}])
    assignments = s.schedule()
    s.finished_many(assignments)
    s.retrieved_many([assignments.pop(), assignments.pop()])
    with pytest.raises(ClosedError):
        s.submit()

    hooks = []
    s = Scheduler(clock=lambda: len([hook() for hook in hooks]))
    hooks.append(s.close)
    with pytest.raises(ClosedError):
        s.schedule()


def end_tasks_in_every_way(s, seen):
    worker = s.add_worker(cores=4)
    tasks = s.submit_many([{}] * 5 + [{"dependencies": [1]}], failure_retries=0, loss_retries=0)
    seen.update(tasks)
    done, failed, requeued, _ = s.schedule()
    done.finished()
    done.retrieved()
    failed.failed()
    requeued.requeue()
    tasks[4].cancel()
    worker.remove()


def test_ended_tasks_are_freed_without_the_collector(s):
    seen = weakref.WeakSet()
    with contextlib.ExitStack() as cleanup:
        gc.disable()
        cleanup.callback(gc.enable)
        end_tasks_in_every_way(s, seen)
        assert len(s.events()) == 3
        assert not seen


def test_events_pile_up_only_for_a_program_that_takes_them(s):
    seen = weakref.WeakSet()
    for _ in range(1000):
        end_tasks_in_every_way(s, seen)
    assert len(seen) < 1400
    assert len(s.events()) == 1000
    for _ in range(500):
        end_tasks_in_every_way(s, seen)
    assert len(s.events()) == 1500


def test_memory_stays_level_in_c_too():
    growth = run_program("""
        import resource, libsched

        def work(s, rounds):
            for _ in range(rounds):
                s.submit_many([{}] * 1000)
                assignments = s.schedule()
                s.finished_many(assignments)
                s.retrieved_many(assignments)
                libsched.Scheduler().submit_many([{}] * 1000)
            with open("/proc/self/statm") as statm:
                return int(statm.read().split()[1]) * resource.getpagesize()

        s = libsched.Scheduler()
        s.add_worker(cores=1000)
        before = work(s, 100)
        print(work(s, 200) - before)
    """)
    assert int(growth) < 15 * 2**20  # 400,000 tasks would take several times that.
