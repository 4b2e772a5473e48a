"""What a host decides itself: vetoes, choices, grants, pauses, adoption and ids."""

import math
from datetime import timedelta

import pytest

import libsched
from libsched import Driver, EventKind, Lack, LocalBackend, Reason, State
from support import GIB, reasons


def test_a_declined_task_tries_the_others_and_hides_nothing(s, clock):
    first, second = s.add_worker(cores=1), s.add_worker(cores=1)
    picky, plain = s.submit(), s.submit()
    (a,) = s.schedule(1)
    assert (a.task, a.worker) == (picky, first)
    a.decline(delay=5)
    assert [(a.task, a.worker) for a in s.schedule()] == [(picky, second), (plain, first)]
    assert picky.assignment.attempt == 1
    with pytest.raises(libsched.StaleError):
        a.decline()


def test_a_veto_lasts_for_its_delay_or_until_the_worker_changes(s, clock):
    w, t = s.add_worker(cores=2), s.submit()
    s.schedule()[0].decline(delay=5)
    (blocker,) = t.why()
    assert (blocker.reason, blocker.worker, blocker.until) == (Reason.DECLINED, w, 105)
    assert (s.schedule(), s.next_deadline()) == ([], 105)
    clock.now = 105
    s.schedule()[0].decline()
    clock.now += 86400
    assert s.schedule() == []
    w.update(cores=3)
    s.schedule()[0].decline(math.inf)
    w.update(cores=4)
    assert s.schedule() == []


def test_candidates_come_best_first_and_change_nothing(s):
    large, small, tiny = (s.add_worker(cores=n) for n in (8, 4, 1))
    t = s.submit(cores=2)
    assert t.candidates() == t.candidates(limit=8) == [small, large]
    assert (t.candidates(limit=1), t.candidates(0)) == ([small], [])
    assert s.submit(preferred=[large]).candidates() == [large, tiny, small]
    assert s.submit(held=True).candidates() == []
    assert s.schedule()[0].worker is small
    assert t.candidates() == []
    t.assignment.failed()
    assert t.candidates() == []


def test_the_host_assigns_whatever_the_rank_and_by_force_whatever_the_room(s):
    s.add_worker(cores=4)
    w = s.add_worker(cores=4)
    s.submit(priority=9)
    t, more = s.submit(cores=3), s.submit(cores=3)
    a = t.assign(w)
    assert (a.task, a.worker, a.grant["cores"], t.assignment) == (t, w, 3, a)
    with pytest.raises(libsched.NoRoomError, match="3 cores") as refusal:
        more.assign(w)
    assert refusal.value.temporary and more.state is State.QUEUED
    forced = more.assign(w, force=True)
    assert w.free["cores"] == -2
    with pytest.raises(libsched.StateError):
        more.assign(w, force=True)
    s.finished_many([a, forced])
    assert w.free["cores"] == 4


def test_a_grant_grows_into_room_and_shrinks_for_others(s):
    w = s.add_worker(cores=4, memory="8G")
    t = s.submit(cores=2, memory="2G")
    (a,) = s.schedule()
    assert a.regrant(memory="8G") is True
    assert a.regrant(cores=1, memory="9G") is False
    assert a.grant == w.used == {"cores": 2, "memory": 8 * GIB, "disk": 0, "gpus": 0}
    assert (t.assignment, t.info().request["memory"]) == (a, 2 * GIB)
    waiting = s.submit(memory="4G")
    assert s.schedule() == []
    assert a.regrant(memory="4G")
    assert s.schedule()[0].task is waiting
    a.finished()
    with pytest.raises(libsched.StaleError):
        a.regrant(memory="1G")


def test_a_worker_is_paused_until_its_last_reason_ends(s, clock):
    w, t = s.add_worker(cores=1), s.submit()
    w.pause("transfers")
    w.pause("cooling", until=timedelta(seconds=30))
    w.resume()
    assert (w.pauses(), w.info().paused) == ({"transfers": None, "cooling": 130}, True)
    assert (s.schedule(), reasons(t)) == ([], {Reason.PAUSED})
    w.unpause("transfers")
    assert [(b.name, b.until) for b in t.why()] == [("cooling", 130)]
    clock.now = s.next_deadline()
    assert (clock.now, w.pauses(), len(s.schedule())) == (130, {}, 1)


def test_slots_of_many_pools(s):
    w = s.add_worker(cores=1)
    for n in range(100):
        w.set_slots(f"library {n}", 2, until_retrieved=n == 0)
    s.submit_many([{"slot": f"library {n % 100}"} for n in range(300)], cores=0)
    started = s.schedule()
    assert len(started) == 200
    (blocker,) = s.tasks(state="queued")[0].why()
    assert (blocker.resource, blocker.name) == (Lack.POOL_SLOT, "library 0")
    s.finished_many(started[:2])
    assert [a.task.info().slot for a in s.schedule()] == ["library 1"]
    assert w.slots()["library 0"] == libsched.Slots(total=2, used=2, until_retrieved=True)
    started[0].retrieved()
    assert [a.task.info().slot for a in s.schedule()] == ["library 0"]
    assert reasons(s.submit(slot="absent")) == {Reason.NO_MATCHING_WORKER}


def test_a_worker_takes_no_task_while_too_many_results_wait(s):
    s.add_worker(cores=2, max_unretrieved=2)
    *_, last = s.submit_many([{}] * 3)
    started = s.schedule()
    s.finished_many(started)
    assert (s.schedule(), [b.resource for b in last.why()]) == ([], [Lack.RETRIEVAL])
    started[0].retrieved()
    assert s.schedule()[0].task is last


def test_an_overcommitted_worker_takes_no_task_larger_than_the_machine(s):
    s.add_worker(cores=8, max_request={"cores": 4})
    large, *_ = s.submit_many([{"cores": 5}, {"cores": 4}, {"cores": 4}])
    assert (len(s.schedule()), reasons(large)) == (2, {Reason.TOO_LARGE})


def test_fill_in_for_one_task_waits_for_its_floor(s):
    s.add_worker(cores=8, memory="20G", outside={"memory": "4G"})
    s.submit(cores=2, fill_in=True)
    s.submit(cores=2, memory="10G")
    floored = s.submit(cores=1, min_memory="3G")
    filled, plain = s.schedule()
    assert (filled.grant["memory"], floored.state) == (4 * GIB, State.QUEUED)
    plain.finished()
    assert s.schedule()[0].grant["memory"] == 3 * GIB


def test_a_task_needs_a_worker_that_lasts(s):
    s.add_worker(cores=1, end=timedelta(minutes=5))
    t = s.submit(min_worker_life="10m")
    assert s.schedule() == []
    lasting = s.add_worker(cores=2, end=timedelta(minutes=11))
    assert t.candidates() == [lasting]


@pytest.mark.parametrize(
    "look",
    [lambda t: t.why(), lambda t: t.explain(), lambda t: t.cancel(), lambda t: t.candidates()],
)
def test_a_task_expires_in_the_queue_whatever_call_brings_the_time(s, clock, look):
    t = s.submit(not_after=timedelta(seconds=10))
    child = s.submit(dependencies=[t])
    clock.now += 11
    look(t)
    assert (t.state, child.state) == (State.FAILED, State.FAILED)
    assert [(e.kind, e.task) for e in s.events()] == [
        (EventKind.EXPIRED, t),
        (EventKind.DEPENDENCY_FAILED, child),
    ]


def test_an_adopted_attempt_is_as_the_worker_reports_it(s, clock):
    w = s.add_worker(cores=2, gpus=4)
    t = s.submit(cores=1, gpus=1, time_limit=300)
    a = t.adopt(
        w, token=900, started=-100, grant={"cores": 3, "gpus": 1}, gpu_devices=[2], attempt=4
    )
    assert (t.state, t.info().started, t.assignment) == (State.RUNNING, -100, a)
    assert (a.token, a.attempt, a.gpu_devices, w.free["cores"]) == (900, 4, (2,), -1)
    assert t.adopt(w, token=900) is a and w.free["cores"] == -1
    with pytest.raises(libsched.StaleError):
        t.adopt(w, token=899)
    clock.now = s.next_deadline()
    assert (clock.now, [(e.kind, e.assignment) for e in s.events()]) == (
        200,
        [(EventKind.TIME_LIMIT, a)],
    )
    a.finished()
    a.retrieved()
    with pytest.raises(libsched.StaleError):
        t.adopt(w, token=901)
    s.submit()
    assert s.schedule()[0].token > 900


def test_a_token_adopted_again_has_a_new_assignment(s, clock):
    lost, t = s.add_worker(cores=8), s.submit(cores=2)
    (old,) = s.schedule()
    lost.remove()
    w = s.add_worker(cores=8)
    new = t.adopt(w, token=old.token, grant={"cores": 4}, time_limit=5)
    assert (new.worker, new.grant["cores"], new.attempt, t.assignment) == (w, 4, 2, new)
    assert (old.worker, old.grant["cores"], old.attempt) == (lost, 2, 1)
    clock.now += 5
    copy = libsched.Scheduler.restore(s.save(), clock=clock)
    assert [e.assignment for e in s.events()] == [old, new]
    requeue, time_limit = copy.events()
    assert (requeue.assignment.worker.id, requeue.assignment.attempt) == (lost.id, 1)
    assert time_limit.assignment is copy.task(t.id).assignment


def test_an_adopted_grant_is_what_the_task_needs_unless_stated(s):
    w = s.add_worker(cores=8, gpus=1)
    t, u = s.submit_many([{}] * 2, cores=4, memory="2G", gpus=1)
    a = t.adopt(w, token=5, grant={"memory": "4G"}, gpu_devices=[3])
    assert (a.grant, a.gpu_devices) == ({"cores": 4, "memory": 4 * GIB, "disk": 0, "gpus": 1}, (3,))
    nothing = dict.fromkeys(a.grant, 0)
    assert u.adopt(w, token=6, grant=nothing).grant == nothing
    s.audit()


def test_a_refused_adoption_speaks_in_the_callers_units(s, clock):
    w, t = s.add_worker(gpus=4), s.submit(gpus=2)
    with pytest.raises(libsched.InvalidError, match="start is 5s after the present"):
        t.adopt(w, token=1, started=clock.now + 5)
    with pytest.raises(libsched.InvalidError, match="names 1, but a grant of 2 GPUs on worker 1"):
        t.adopt(w, token=1, gpu_devices=[0])


def test_a_refused_assignment_speaks_of_the_worker_that_was_named(s):
    w = s.add_worker(cores=2, end=timedelta(minutes=5))
    other, data = s.add_worker(cores=8, labels=["x"]), s.add_data()
    other.set_slots("p", 1)
    data.add_replica(other)

    def refusal(**settings):
        t = s.submit(**settings)
        with pytest.raises(libsched.NoRoomError) as error:
            t.assign(w)
        assert t.candidates() == [other]
        t.cancel()
        return str(error.value).split(" ", 2)[2]

    mismatch = "; worker 1 does not match"
    assert refusal(worker=other) == "needs worker 2" + mismatch
    assert refusal(labels=["x"]) == 'needs a worker labelled "x"' + mismatch
    assert refusal(slot="p") == 'needs a worker with slots of "p"' + mismatch
    assert refusal(local_inputs=[data]) == "needs a worker that has data 1" + mismatch
    assert refusal(cores=3) == "needs 3 cores; worker 1 has only 2"
    assert refusal(min_worker_life="1h") == "needs a worker; worker 1 ends too soon"
    w.drain()
    assert refusal() == "needs a worker; worker 1 is draining"


def test_a_refused_assignment_does_not_call_a_reserved_worker_the_only_one(clock):
    s = libsched.Scheduler(clock=clock, reserve_after=0)
    w = s.add_worker(cores=2)
    s.submit().assign(w)
    s.submit(cores=2, worker=w, priority=1)
    s.submit()
    assert s.schedule() == []
    s.add_worker(cores=1)
    with pytest.raises(libsched.NoRoomError, match="fits worker 1, which is reserved for task 2"):
        s.submit().assign(w)


def test_a_refused_or_repeated_finish_teaches_nothing(s):
    s.add_worker(cores=1, memory="64G")
    align = s.add_category("align", memory="16G", learn=True)
    s.submit(category=align)
    (a,) = s.schedule()
    with pytest.raises(libsched.InvalidError, match="disk"):
        a.finished(disk="1000P", peak_memory="9G")
    a.finished(peak_memory="1G")
    with pytest.raises(libsched.StaleError):
        a.finished(peak_memory="2G")
    assert align.info().peak_memory == GIB


def test_a_task_stays_pinned_to_the_id_of_a_worker_that_is_gone(s):
    w = s.add_worker(cores=1, id=7)
    t = s.submit(worker=w)
    w.remove()
    assert t.info().only_worker is None and "needs worker 7" in t.explain()
    assert s.add_worker(cores=1, id=7) is t.info().only_worker


def test_no_task_is_preempted_for_its_slot(s):
    w = s.add_worker(cores=1)
    w.set_slots("p", 1)
    s.submit(slot="p", qos=s.add_qos("scavenger", priority=-10, preemptible=True))
    (victim,) = s.schedule()
    s.submit(slot="p")
    assert (s.schedule(), s.events()) == ([], [])
    w.set_slots("p", 2)
    s.schedule()
    assert [(e.kind, e.assignment) for e in s.events()] == [(EventKind.PREEMPT, victim)]


def test_ids_of_the_programs_own(s):
    w, data = s.add_worker(cores=1, id=70), s.add_data(id=2**64 - 1)
    t, after = s.submit(id=7), s.submit()
    assert (s.task(7), s.worker(70), s.data(2**64 - 1), after.id) == (t, w, data, 8)
    assert [t.id for t in s.submit_many([{"id": 3}, {}, {"id": 20}, {}])] == [3, 9, 20, 21]
    for again in (
        lambda: s.submit(id=7),
        lambda: s.submit_many([{"id": 30}, {"id": 7}]),
        lambda: s.submit_many([{"id": 31}, {"id": 31}]),
        lambda: s.add_worker(id=70),
        lambda: s.add_data(id=2**64 - 1),
    ):
        with pytest.raises(libsched.ExistsError):
            again()
    assert (s.task(7), s.workers(), s.all_data(), s.count_tasks()) == (t, [w], [data], 6)
    for find in s.task, s.worker, s.data:
        with pytest.raises(libsched.NotFoundError, match="30"):
            find(30)
    s.submit(id=2**63 - 1)
    with pytest.raises(libsched.InvalidError, match="no id is left"):
        s.submit()


def test_an_id_used_again_is_another_task(s):
    s.add_worker(cores=1)
    old = s.submit(id=7)
    (a,) = s.schedule()
    a.finished()
    a.retrieved()
    new = s.submit(id=7, dependencies=[old])
    assert s.events() == []
    assert (old.state, new.state, s.task(7)) == (State.DONE, State.QUEUED, new)
    s.schedule()
    with pytest.raises(libsched.StaleError):
        a.finished()
    assert (old.cancel(), new.state) == (False, State.ASSIGNED)


def test_an_event_names_the_task_that_had_the_id_then(s, clock):
    old = s.submit(id=7, not_after=101)
    clock.now = 102
    s.stats()
    new = s.submit(id=7)
    assert ([e.task for e in s.events()], new.state) == ([old], State.QUEUED)


def test_a_removed_worker_or_data_never_stands_for_its_successor(s):
    old, old_data = s.add_worker(cores=1, id=7), s.add_data(id=7)
    old.remove()
    old_data.remove()
    new, new_data = s.add_worker(cores=2, id=7), s.add_data(id=7)
    for use in old.remove, old.info, old_data.remove, lambda: new_data.add_replica(old):
        with pytest.raises(libsched.NotFoundError, match="another has the id 7"):
            use()
    assert (s.workers(), s.all_data()) == ([new], [new_data])


def test_under_a_driver_an_id_is_free_once_its_news_is_taken(s):
    s.add_worker(cores=0.5)
    with LocalBackend() as backend, Driver(s, backend) as driver:
        s.submit(id=7).cancel()
        with pytest.raises(libsched.InUseError, match="take it first"):
            s.submit(id=7)
        driver.poll()
        assert s.submit(id=7).state is State.QUEUED
