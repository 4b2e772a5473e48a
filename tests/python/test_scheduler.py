"""Tasks and workers."""

import copy
import dataclasses
import json
import math
from datetime import timedelta

import pytest

import libsched
from libsched import EventKind, Lack, Reason, Scheduler, Scope, State
from support import GIB


def reasons(task):
    return [blocker.reason for blocker in task.why()]


def tasks_of(assignments):
    return [assignment.task for assignment in assignments]


def test_a_task_from_submit_to_done(s):
    s.add_qos("scavenger", priority=-10, limit={"cores": 8}, max_running=100)
    s.add_account("lab", limit={"gpus": 1})
    w = s.add_worker(cores=16, memory="64G", disk="100G", gpus=2, labels=["avx512"])
    data = object()
    t = s.submit(
        cores=4, memory="8G", disk="20G", gpus=0.5, qos="scavenger", account="lab",
        priority=7, time_limit=600, labels=["avx512"], data=data,
    )  # fmt: skip
    info = t.info()
    assert (info.qos.name, info.account.name, info.priority) == ("scavenger", "lab", 7)

    (a,) = s.schedule()
    assert (a.task, a.worker, a.attempt, a.gpu_devices, a.time_limit) == (t, w, 1, (0,), 600)
    assert a.grant == w.used == {"cores": 4, "memory": 8 * GIB, "disk": 20 * GIB, "gpus": 0.5}
    assert (t.state, t.assignment, w.info().gpu_used) == (State.ASSIGNED, a, (0.5, 0))
    a.started()
    assert s.stats().tasks[State.RUNNING] == w.info().tasks[State.RUNNING] == 1
    a.finished(disk="1G")
    assert w.used == t.info().used == {"cores": 0, "memory": 0, "disk": GIB, "gpus": 0}
    a.retrieved()

    assert (t.state, t.data, t.assignment) == (State.DONE, data, None)
    assert (t.cancel(), t.why(), t.explain()) == (False, [], "task 1 is DONE")
    assert w.free == w.total == s.stats().total
    assert s.stats().assignments == 1 and s.stats().index_visits > 0


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"cores": 2.007}, {"cores": 2.007}),
        ({"cores": 0.1 + 0.2}, {"cores": 0.3}),
        ({"cores": 1e-9}, {"cores": 0.001}),
        ({"cores": 0}, {"cores": 0}),
        ({"cores": 1, "memory": 8e9}, {"cores": 1, "memory": 8_000_000_000}),
        ({"cores": 1, "memory": "1.5 GiB"}, {"cores": 1, "memory": 1.5 * GIB}),
        ({"cores": 1, "disk": 2**56 - 1}, {"cores": 1, "disk": 2**56 - 1}),
        ({"resources": {"cores": "0.25", "disk": "1k"}}, {"cores": 0.25, "disk": 1024}),
    ],
)
def test_amounts_arrive_exactly(s, given, expected):
    assert s.submit(**given).info().request == expected


@pytest.mark.parametrize("limit", [90, 90.0, timedelta(minutes=1.5), "1:30", "90s"])
def test_every_form_of_a_duration(s, limit):
    assert s.submit(time_limit=limit).info().time_limit == 90


def test_units_to_and_from_text():
    assert libsched.parse_size("4G") == 4 * GIB
    assert libsched.parse_duration("1-12") == 36 * 3600
    assert libsched.parse_duration("unlimited") == math.inf
    assert libsched.format_size(3 * GIB // 2) == "1.5 GiB"
    assert libsched.format_duration(timedelta(hours=2.5)) == "2:30:00"


def test_why_gives_each_figure_and_a_sentence(s):
    gpu = s.add_qos("gpu", limit={"gpus": 3}, max_running=1)
    w = s.add_worker(cores=4, gpus=8)
    s.submit(cores=3, gpus=2, qos=gpu)
    t = s.submit(cores=1.5, gpus=2, qos="gpu")
    s.schedule()
    limit, slot, capacity = t.why()
    assert (limit.reason, limit.scope, limit.qos) == (Reason.LIMIT, Scope.QOS, gpu)
    assert (limit.resource, limit.needed, limit.available, limit.total) == ("gpus", 2, 1, 3)
    assert slot.resource is Lack.SLOT
    assert (capacity.worker, capacity.needed, capacity.qos) == (w, 1.5, None)
    assert '"gpu"' in str(limit)
    assert "task 2" in t.explain()
    assert s.tasks(reason=Reason.LIMIT, scope="qos", qos=gpu) == [t]
    assert s.tasks(state=["queued", State.ASSIGNED]) == [*s.tasks(worker=w), t]


def test_counting_and_tasks_that_have_ended(s):
    s.submit_many([{}, {"held": True}, {"held": True}])
    assert (s.count_tasks(), s.count_tasks(reason="held"), s.count_tasks(state="running")) == (
        3,
        2,
        0,
    )
    for call in s.tasks, s.count_tasks:
        with pytest.raises(ValueError, match="keeps no task that is DONE"):
            call(state=["queued", "done"])


def test_records_become_json_and_take_only_keywords(s):
    qos = s.add_qos("one", max_running=1)
    w = s.add_worker(cores=2)
    running, waiting = s.submit_many([{}, {}], qos=qos, time_limit=math.inf)
    (a,) = s.schedule()
    records = s.stats(), running.info(), waiting.why()[0], w.info(), qos.info()
    assert dataclasses.asdict(running.info())["worker"] is w
    w.remove()
    records += (*s.events(), libsched.parse_sbatch("-t unlimited"))
    stats, task, why, _, group, event, request = json.loads(
        json.dumps([record.to_dict() for record in records], allow_nan=False)
    )
    assert (stats["tasks"]["queued"], group["load"]["running"]) == (1, 1)
    assert (task["state"], task["worker"], task["qos"]) == ("assigned", w.id, "one")
    assert (why["reason"], why["resource"], request["time_limit"]) == ("limit", "slot", "unlimited")
    assert (event["task"], event["assignment"]) == (running.id, a.token)
    for record in records:
        assert dataclasses.replace(record) == copy.deepcopy(record) == record
        with pytest.raises(TypeError, match="by keyword"):
            type(record)(*vars(record).values())


def test_why_lists_any_number_of_reasons(s):
    first = s.submit_many([{}] * 40)
    blockers = s.submit(dependencies=first).why()
    assert [b.other_task for b in blockers if b.reason is Reason.DEPENDENCY] == first


def test_hold_and_not_before(s, clock):
    s.add_worker(cores=8)
    held, at, later = s.submit(held=True), s.submit(not_before=110), s.submit()
    later.update(not_before=timedelta(seconds=20))
    assert (s.schedule(), reasons(held), at.why()[0].until) == ([], [Reason.HELD], 110)
    assert s.next_deadline() == 110
    clock.now = 120
    at.hold()
    held.release()
    assert tasks_of(s.schedule()) == [held, later]


def test_time_stands_while_the_clock_is_behind(s, clock):
    clock.now = 50
    assert s.stats().now == 100


def test_choice_of_workers(s):
    plain = s.add_worker(cores=8)
    fast = s.add_worker(cores=8, labels=["fast", "ssd"], data="node2")
    for wish in {"worker": fast}, {"labels": ("ssd",)}, {"any_labels": {"fast", "x"}}:
        s.submit(**wish)
    s.submit(preferred=[plain])
    assert [a.worker for a in s.schedule()] == [fast, fast, fast, plain]
    assert (s.workers(), fast.data) == ([plain, fast], "node2")


def test_update_changes_only_what_is_named(s):
    w = s.add_worker(cores=8, memory="8G")
    s.add_qos("high")
    t = s.submit(cores=2, memory="1G", exclusive=True, labels=["ssd"], priority=3)
    t.update(memory="2G", worker=w, qos="high")
    info = t.info()
    assert info.request == {"cores": 2, "memory": 2 * GIB}
    assert (info.exclusive, info.priority, info.qos.name) == (True, 3, "high")
    assert reasons(t) == [Reason.NO_MATCHING_WORKER]
    t.update(labels=None, memory=None)
    assert (t.info().request, t.why()) == ({"cores": 2}, [])
    with pytest.raises(TypeError, match="cannot change 'dependencies'"):
        t.update(dependencies=[])


def test_worker_update_changes_only_what_is_named(s):
    w = s.add_worker(cores=8, memory="8G", outside={"memory": "1G"}, end=timedelta(seconds=50))
    w.update(cores=4, labels=["new"])
    assert (w.free["cores"], w.free["memory"], w.info().end) == (4, 7 * GIB, 150)
    assert reasons(s.submit(labels=["new"], time_limit=60)) == [Reason.NO_MATCHING_WORKER]
    w.update(end=None, outside=None)
    assert (len(s.schedule()), w.free["memory"]) == (1, 8 * GIB)


def test_drain_resume_and_remove(s):
    w = s.add_worker(cores=2, draining=True)
    retried, last_chance = s.submit(), s.submit(loss_retries=0)
    assert s.schedule() == []
    w.resume()
    s.events()
    first, _ = s.schedule()
    w.remove()
    assert {(e.kind, e.task, e.worker) for e in s.events()} == {
        (EventKind.REQUEUED, retried, w),
        (EventKind.TOO_MANY_LOSSES, last_chance, w),
    }
    assert (retried.info().losses, last_chance.state) == (1, State.FAILED)
    with pytest.raises(libsched.StaleError):
        first.finished()
    with pytest.raises(libsched.NotFoundError):
        w.drain()
    other = s.add_worker(cores=1)
    other.drain()
    assert [(e.kind, e.worker) for e in s.events()] == [(EventKind.WORKER_DRAINED, other)]


def test_requeue_with_more_memory_until_no_retry_is_left(s, clock):
    s.add_worker(cores=2, memory="8G")
    t = s.submit(cores=2, memory="1G", failure_retries=1)
    s.schedule()[0].undo()
    s.schedule()[0].requeue("preemption")
    s.schedule()[0].requeue(memory="2G", delay=5, time_limit="1m")
    assert s.schedule() == []
    clock.now += 5
    (a,) = s.schedule()
    assert (a.attempt, a.grant["cores"], a.grant["memory"]) == (3, 2, 2 * GIB)
    assert a.time_limit == 60
    a.requeue()
    assert t.state is State.FAILED
    assert [(e.kind, e.task) for e in s.events()] == [(EventKind.TOO_MANY_FAILURES, t)]


def test_a_running_task_keeps_its_grant_until_it_has_stopped(s):
    w = s.add_worker(cores=1)
    running, queued = s.submit(), s.submit()
    s.schedule()
    assert running.cancel() is queued.cancel() is True
    assert (running.state, queued.state) == (State.CANCELLING, State.CANCELLED)
    assert w.used["cores"] == 1
    running.assignment.stopped()
    assert (running.state, w.used["cores"]) == (State.CANCELLED, 0)


@pytest.mark.parametrize("report", ["finished", "finished_many", "failed", "requeue", "undo"])
def test_any_end_of_the_attempt_confirms_a_cancel(s, report):
    s.add_worker(cores=2)
    cancelled, other = s.submit(), s.submit()
    dependant = s.submit(dependencies=[cancelled])
    a, b = s.schedule()
    cancelled.cancel()
    if report == "finished_many":
        s.finished_many([a, b])
    else:
        b.finished()
        getattr(a, report)()
    assert (cancelled.state, other.state) == (State.CANCELLED, State.WAITING_RETRIEVAL)
    assert (dependant.state, s.events()[0].other_task) == (State.FAILED, cancelled)
    assert (list(s._core.tasks.values()), s._core.cancelling) == ([other], set())
    with pytest.raises(libsched.StaleError, match="task 1 has ended: it is CANCELLED"):
        a.retrieved()


def test_tokens_count_up_from_the_first():
    s = Scheduler(first_token=2**62)
    s.add_worker(cores=2)
    s.submit_many([{}, {}])
    assert [a.token for a in s.schedule()] == [2**62, 2**62 + 1]


def test_reports_after_the_end_are_stale(s):
    s.add_worker(cores=1)
    t = s.submit()
    (a,) = s.schedule()
    a.failed()
    for report in a.started, a.finished, a.retrieved, a.failed, a.stopped, a.undo, a.requeue:
        with pytest.raises(libsched.StaleError):
            report()
    for call in t.hold, t.release, t.info, t.update:
        with pytest.raises(libsched.StateError, match="task 1 has ended: it is FAILED"):
            call()


def test_a_time_limit_event_names_its_task_even_after_the_end(s, clock):
    s.add_worker(cores=1)
    t = s.submit(time_limit=10)
    (a,) = s.schedule()
    clock.now += 11
    a.finished()
    a.retrieved()
    assert [(e.kind, e.task, e.assignment) for e in s.events()] == [(EventKind.TIME_LIMIT, t, a)]


def test_dependencies_before_and_after_they_end(s):
    s.add_worker(cores=8)
    good, bad = s.submit(), s.submit()
    early_good, early_bad = s.submit(dependencies=[good]), s.submit(dependencies=[good, bad])
    a, b = s.schedule()
    a.finished()
    a.retrieved()
    b.failed()
    late_good, late_bad = s.submit(dependencies=[good]), s.submit(dependencies=iter([good, bad]))
    assert tasks_of(s.schedule()) == [early_good, late_good]
    assert early_bad.state is late_bad.state is State.FAILED
    assert [(e.kind, e.task, e.other_task) for e in s.events()] == [
        (EventKind.DEPENDENCY_FAILED, early_bad, bad),
        (EventKind.DEPENDENCY_FAILED, late_bad, bad),
    ]


def test_batches_do_what_single_calls_do(s):
    w = s.add_worker(cores=2000, disk="1T")
    specs = [{"data": n, "priority": n // 300} for n in range(600)]
    specs[0]["cores"] = 5
    tasks = s.submit_many(specs, cores=2, disk=10)
    assert [t.data for t in tasks] == list(range(600))
    assert s.schedule(limit=0) == []
    assignments = s.schedule(limit=257) + s.schedule()
    assert tasks_of(assignments) == tasks[300:] + tasks[:300]
    assert w.used["cores"] == 1203
    s.finished_many(assignments[:2], disk=["1k", None])
    s.finished_many(iter(assignments[2:]))
    assert (w.used["cores"], w.used["disk"]) == (0, 1024 + 5990)
    s.retrieved_many(assignments)
    assert {t.state for t in tasks} == {State.DONE}
    assert s.submit_many([]) == []
    s.finished_many([])


@pytest.mark.parametrize("start", [100.5, 86400.1, 3e6, 1.7e9, 9e9])
def test_every_moment_that_is_named_comes_when_the_clock_reads_it(s, clock, start):
    s.add_worker(cores=1)
    clock.now, task = start, s.submit()
    (assignment,) = s.schedule()
    for step in range(1, 200):
        assignment.requeue("preemption", delay=step / 1000)
        assert s.schedule() == []
        (blocker,) = task.why()
        assert blocker.until == task.info().not_before == s.next_deadline()
        clock.now = blocker.until
        (assignment,) = s.schedule()
        assert s.stats().now == clock.now


@pytest.mark.parametrize("parts", [3, 6, 7, 9, 11])
def test_equal_parts_fit_in_the_whole(s, parts):
    s.add_qos("all", limit={"cores": 8})
    s.add_worker(cores=8, gpus=1)
    s.submit_many([{}] * parts, cores=8 / parts, gpus=1 / parts, qos="all")
    s.submit(cores=0, gpus=f"1/{parts}")
    assert len(s.schedule()) == parts


def test_a_shared_iterator_serves_every_task_of_a_batch(s):
    s.add_worker(cores=8)
    s.submit_many([{"priority": 1}, {"priority": 2}], labels=iter(["ssd"]))
    assert s.schedule() == []


def test_a_batch_is_all_or_nothing(s):
    s.add_worker(cores=8)
    with pytest.raises(libsched.UnknownQosError, match="nope"):
        s.submit_many([{}, {"qos": "nope"}])
    with pytest.raises(TypeError, match=r"submit\(\) got an unexpected keyword argument 'core'"):
        s.submit_many([{}, {"core": 1}])
    assert (s.tasks(), s._core.tasks) == ([], {})
    s.submit_many([{}, {}])
    a, b = s.schedule()
    b.failed()
    with pytest.raises(libsched.StaleError):
        s.finished_many([a, b])
    assert a.task.state is State.ASSIGNED


def test_dependencies_within_a_batch(s):
    s.add_worker(cores=8)
    gone = s.submit()
    gone.cancel()
    tasks = s.submit_many(
        [{}, {"dependencies": [0]}, {"dependencies": [gone]}, {"dependencies": [2, gone]}]
    )
    assert [t.state for t in tasks] == [State.QUEUED] * 2 + [State.FAILED] * 2
    assert tasks[1].why()[0].other_task is tasks[0]
    assert sorted(e.task.id for e in s.events()) == [t.id for t in tasks[2:]]
    with pytest.raises(ValueError, match="not the index of an earlier task"):
        s.submit_many([{"dependencies": [0]}])


@pytest.mark.parametrize(
    ("options", "overtakes"),
    [({}, True), ({"order": "strict"}, False), ({"reserve_after": 0}, False)],
)
def test_order(options, overtakes):
    s = Scheduler(**options)
    s.add_worker(cores=4)
    s.submit_many([{"cores": 2}, {"cores": 4}, {"cores": 1}])
    assert len(s.schedule()) == 1 + overtakes


def test_placement_and_fill_in():
    s = Scheduler(placement=libsched.Placement.SPREAD, fill_in=True)
    s.add_worker(cores=2, memory="8G")
    large = s.add_worker(cores=4, memory="8G")
    s.submit(cores=1)
    (a,) = s.schedule()
    assert (a.worker, a.grant["memory"]) == (large, 2 * GIB)


def test_an_update_leaves_unstated_cores_to_be_filled_in():
    s = Scheduler(fill_in=True)
    s.add_worker(cores=8, memory="8G")
    s.submit(memory="1G").update(memory="4G")
    assert s.schedule()[0].grant["cores"] == 4


def test_named_resources(s):
    s.add_resource("fpga")
    s.add_resource("licence", shared=True)
    s.set_total("licence", 1)
    w = s.add_worker(cores=8, resources={"fpga": 4})
    _, second = s.submit_many([{}, {}], resources={"fpga": 2, "licence": 1})
    assert s.schedule()[0].grant["fpga"] == w.used["fpga"] == 2
    assert [(b.scope, b.resource) for b in second.why()] == [(Scope.SCHEDULER, "licence")]
    with pytest.raises(libsched.NotFoundError, match=r"'gpu'.*gpus"):
        s.submit(resources={"gpu": 1})
