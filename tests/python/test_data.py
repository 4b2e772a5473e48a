"""Inputs, replicas and the disk that they take."""

import pytest

import libsched
from libsched import EventKind, Reason
from support import GIB, reasons


def test_a_task_goes_where_most_of_its_input_bytes_are(s):
    _, some, most = (s.add_worker(cores=1, disk="100G") for _ in range(3))
    small, smaller, large = (s.add_data(size=size) for size in ("2G", "1G", "10G"))
    small.add_replica(some)
    smaller.add_replica(some)
    large.add_replica(most)
    s.submit_many([{}] * 2, inputs=[small, smaller, large])
    first, second = s.schedule()
    assert (first.worker, second.worker) == (most, some)
    assert (set(first.missing_inputs()), second.missing_inputs()) == ({small, smaller}, [large])
    second.started()
    assert (second.missing_inputs(), large.info().replicas) == ([], 2)
    first.undo()
    assert most.used["disk"] == 10 * GIB
    with pytest.raises(libsched.StaleError):
        first.missing_inputs()


def test_eight_tasks_share_100_gib_on_a_120_gib_disk(s):
    w, genome = s.add_worker(cores=16, disk="120G"), s.add_data(size="100G", data="hg38")
    s.submit_many([{}] * 8, disk="1G", inputs=[genome])
    started = s.schedule()
    assert (len(started), w.used["disk"], w.info().replica_bytes) == (8, 108 * GIB, 100 * GIB)
    assert w.replicas() == [libsched.Replica(data=genome, worker=w, arriving=True, users=8)]
    with pytest.raises(libsched.InUseError):
        genome.remove()
    s.finished_many(started)
    s.retrieved_many(started)
    assert [r.to_dict() for r in genome.replicas()] == [
        {"data": genome.id, "worker": w.id, "arriving": False, "users": 0}
    ]
    genome.remove()
    assert (w.used["disk"], s.all_data(), genome.data) == (0, [], "hg38")


def test_a_lost_temporary_file_is_wanted_once(s):
    lost, other = s.add_worker(cores=4, disk="10G"), s.add_worker(cores=4, disk="10G")
    part = s.add_data(temporary=True)
    part.add_replica(lost)
    part.resize("2G")
    first, second = s.submit(inputs=[part]), s.submit(inputs=[part])
    lost.remove()
    assert s.schedule() == s.schedule() == []
    assert [(e.kind, e.data, e.task in (first, second)) for e in s.events()] == [
        (EventKind.DATA_WANTED, part, True)
    ]
    assert [(b.reason, b.data) for b in second.why()] == [(Reason.DATA, part)]
    assert part.info() == libsched.DataInfo(size=2 * GIB, temporary=True, replicas=0, readers=2)
    part.add_replica(other)
    assert ([a.task for a in s.schedule()], s.events()) == ([first, second], [])


def test_an_event_that_is_taken_late_still_names_its_task(s):
    w, part = s.add_worker(cores=1), s.add_data(temporary=True)
    t = s.submit(inputs=[part])
    assert s.schedule() == []
    part.add_replica(w)
    (a,) = s.schedule()
    a.finished()
    a.retrieved()
    part.remove()
    assert [(e.task, e.data) for e in s.events()] == [(t, part)]


def test_a_local_input_is_never_sent(s):
    _, has_it = s.add_worker(cores=4, disk="10G"), s.add_worker(cores=1, disk="10G")
    index = s.add_data(size="1G")
    _, second = s.submit_many([{}] * 2, local_inputs=[index])
    assert (s.schedule(), reasons(second)) == ([], {Reason.DATA})
    index.add_replica(has_it)
    assert ([a.worker for a in s.schedule()], reasons(second)) == ([has_it], {Reason.CAPACITY})


def test_inputs_that_fit_nowhere_hide_no_task_and_fit_after_an_eviction(s):
    w = s.add_worker(cores=4, disk="10G")
    stale, fresh, new = (s.add_data(size=size) for size in ("6G", "1G", "6G"))
    stale.add_replica(w)
    fresh.add_replica(w)
    reader, plain = s.submit(inputs=[new]), s.submit()
    assert [a.task for a in s.schedule()] == [plain]
    next(r for r in w.replicas() if not r.users).data.remove_replica(w)
    assert ([a.task for a in s.schedule()], stale.replicas()) == ([reader], [])
