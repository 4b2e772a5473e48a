"""Categories, preemption and demand: how much tasks get, give back and still want."""

import pytest

import libsched
from libsched import EventKind, Reason, State
from support import GIB, reasons


def test_one_call_changes_a_categorys_whole_queue(s):
    s.add_worker(cores=8, memory="16G")
    align = s.add_category("align", cores=2, memory="32G")
    s.submit_many([{}, {"cores": 1}, {}], category="align")
    assert s.schedule() == []
    align.update(memory="4G")
    assert [(a.grant["cores"], a.grant["memory"] / GIB) for a in s.schedule()] == [
        (2, 4), (1, 4), (2, 4),
    ]  # fmt: skip
    assert (s.categories(), s.category("align").info().tasks) == ([align], 3)
    with pytest.raises(libsched.InUseError):
        align.remove()
    with pytest.raises(libsched.NotFoundError, match="sort"):
        s.submit(category="sort")


def test_memory_is_learned_and_doubles_at_no_cost_up_to_what_was_stated(s):
    s.add_worker(cores=1, memory="64G")
    align = s.add_category("align", memory="16G", learn=True)
    _, hungry = s.submit_many([{}] * 2, category=align, failure_retries=0)
    (a,) = s.schedule()
    assert a.grant["memory"] == 16 * GIB
    a.finished(peak_memory=3 * GIB - 1)
    assert align.info().peak_memory == 3 * GIB - 1

    granted = []
    while hungry.state is State.QUEUED:
        (a,) = s.schedule()
        granted.append(a.grant["memory"] / GIB)
        a.requeue("out_of_memory")
    assert (granted, hungry.state) == ([3, 6, 12, 16], State.FAILED)


def scavengers(s, clock, *cores, **settings):
    """Their assignments, which start a minute apart."""
    s.add_qos("scavenger", priority=-10, preemptible=True, **settings)
    started = []
    for n in cores:
        s.submit(cores=n, qos="scavenger", failure_retries=0, loss_retries=0)
        started += s.schedule()
        clock.now += 60
    return started


def test_preemption_takes_few_victims_that_lose_the_least_work(s, clock):
    w = s.add_worker(cores=10)
    _, victim, *_ = scavengers(s, clock, 4, 4, 1, 1)
    urgent = s.submit(cores=4)
    assert s.schedule() == []
    assert [(e.kind, e.assignment, e.other_task) for e in s.events()] == [
        (EventKind.PREEMPT, victim, urgent)
    ]
    assert (victim.task.info().preempted, w.used["cores"]) == (True, 10)
    assert Reason.PREEMPTION in reasons(urgent)
    victim.stopped()
    assert ([a.task for a in s.schedule()], victim.task.state) == ([urgent], State.QUEUED)
    assert s.events() == []


def test_nobody_is_preempted_for_a_task_that_still_could_not_start(s, clock):
    s.add_worker(cores=4)
    s.submit(cores=1)
    scavengers(s, clock, 3)
    s.submit(cores=4)
    assert (s.schedule(), s.events()) == ([], [])


def test_a_victim_gets_its_least_run_time(s, clock):
    s.add_worker(cores=1)
    (victim,) = scavengers(s, clock, 1, min_run_time="10m")
    s.submit()
    assert (s.schedule(), s.events(), s.next_deadline()) == ([], [], 700)
    clock.now = 700
    s.schedule()
    victim.finished()  # Just in time.
    victim.retrieved()
    assert [(e.task, e.assignment) for e in s.events()] == [(victim.task, victim)]
    assert victim.task.state is State.DONE


def test_the_host_marks_one_attempt_as_preemptible_or_not(s, clock):
    s.add_worker(cores=2)
    s.add_qos("urgent", priority=1)
    library = s.submit()
    _, spared = scavengers(s, clock, 1)
    spared.set_preemptible(False)
    s.submit(qos="urgent")
    assert (s.schedule(), s.events()) == ([], [])
    library.assignment.set_preemptible()
    assert (s.schedule(), [e.task for e in s.events()]) == ([], [library])


def test_demand_counts_what_waits_only_for_workers(s):
    s.add_qos("big")
    s.add_qos("closed", max_running=0)
    s.submit_many([{}] * 10, cores=4, memory="8G")
    s.submit_many([{}] * 2, cores=16, memory="1G", qos="big")
    s.submit(cores=99, dependencies=[s.submit(cores=99, held=True)])
    s.submit(cores=99, qos="closed")
    assert s.schedule() == []
    demand = s.demand()
    assert (demand.tasks, demand.total["cores"], demand.total["memory"]) == (12, 72, 82 * GIB)
    assert (demand.largest["cores"], demand.largest["memory"]) == (16, 8 * GIB)
    assert (s.demand("big").tasks, s.demand(s.qos()).tasks) == (2, 10)
    counts = s.count_reasons()
    assert (counts[Reason.HELD], counts[Reason.DEPENDENCY], counts[Reason.DATA]) == (1, 1, 0)
    assert s.count_reasons(qos="big")[Reason.NO_MATCHING_WORKER] == 2

    assert s.workers_needed(cores=8, memory="8G") == 10
    assert s.workers_needed(cores=16, memory="64G") == 5
    for _ in range(5):
        s.add_worker(cores=16, memory="64G")
    assert (len(s.schedule()), s.demand().tasks, s.workers_needed(cores=16)) == (12, 0, 0)


def test_no_workers_are_needed_for_what_a_limit_would_stop(s):
    s.add_qos("few", limit={"cores": 32})
    s.submit_many([{}] * 100, cores=8, qos="few")
    s.submit(cores=1, labels=["arm"])
    s.schedule()
    assert s.workers_needed(cores=16) == 2
    assert s.workers_needed(cores=16, labels=["arm"]) == 3
