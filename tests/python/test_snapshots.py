"""Saving and restoring a scheduler."""

import json
import os
import time
import zlib
from datetime import timedelta

import pytest

import libsched
from libsched import EventKind, Scheduler, State, snapshot_info
from support import ROOT, run_program

STORED = ROOT / "tests" / "snapshot"
SECOND = 10**9


def mended(saved):
    return saved[:-4] + zlib.crc32(saved[:-4]).to_bytes(4, "little")


def test_ids_tokens_order_and_settings_are_as_they_were(s, clock):
    s.add_resource("fpga")
    s.add_account("lab", shares=2)
    worker = s.add_worker(cores=2, resources={"fpga": 1}, labels=["ssd"], data="socket")
    genome = s.add_data(size="1M", id=40)
    running = s.submit(id=7, cores=2, account="lab", resources={"fpga": 1}, data="mine")
    (assignment,) = s.schedule()
    last = s.submit(cores=2, labels=["ssd"], failure_retries=9)
    first = s.submit(cores=2, priority=1)
    after = s.submit(dependencies=[last], inputs=[genome])

    copy = Scheduler.restore(s.save(), clock=clock)
    copy.audit()
    for task in running, last, first, after:
        assert copy.task(task.id).info().to_dict() == task.info().to_dict()
    assert copy.worker(worker.id).info().to_dict() == worker.info().to_dict()
    assert copy.data(40).info().to_dict() == genome.info().to_dict()
    assert copy.task(7).data is None
    assert copy.task(7).assignment.token == assignment.token
    assert copy.task(7).assignment.grant == assignment.grant
    copy.task(7).assignment.finished()
    assert [a.task.id for a in copy.schedule()] == [first.id]


def test_ids_of_what_is_gone_are_not_chosen_again(s, clock):
    s.submit(id=2**63 + 5)
    s.submit(id=30).cancel()
    s.add_worker(cores=1).remove()
    copy = Scheduler.restore(s.save(), clock=clock)
    assert (copy.submit().id, copy.add_worker(cores=1).id) == (31, 2)


def test_a_task_that_was_being_cancelled_ends(s, clock):
    s.add_worker(cores=1)
    task = s.submit()
    s.schedule()
    task.cancel()
    task = Scheduler.restore(s.save(), clock=clock).task(task.id)
    task.assignment.finished()
    assert task.state is State.CANCELLED


def test_events_not_yet_taken_come_with_what_they_name(s, clock):
    lost, kept = s.add_worker(cores=2), s.add_worker(cores=1)
    doomed = s.submit(worker=lost, loss_retries=0)
    s.submit(worker=lost)
    s.submit(worker=kept, time_limit=5)
    s.submit(dependencies=[doomed])
    s.schedule()
    lost.remove()
    clock.now += 10

    copy = Scheduler.restore(Scheduler.restore(s.save(), clock=clock).save(), clock=clock)
    events, expected = copy.events(), s.events()
    assert [e.to_dict() for e in events] == [e.to_dict() for e in expected]
    failure, dependency, requeue, time_limit = events
    assert failure.task.state is dependency.task.state is State.FAILED
    assert dependency.other_task is failure.task
    assert failure.worker is requeue.worker
    assert requeue.assignment.grant == expected[2].assignment.grant
    assert time_limit.assignment is copy.task(3).assignment


def test_later_events_name_the_attempts_that_were_restored(s, clock):
    s.add_worker(cores=2)
    s.submit_many([{"time_limit": 5}, {}])
    first, second = (a.token for a in s.schedule())
    copy = Scheduler.restore(s.save(), clock=clock)
    clock.now += 5
    copy.worker(1).remove()
    assert [(e.kind, e.assignment.token) for e in copy.events()] == [
        (EventKind.TIME_LIMIT, first),
        (EventKind.REQUEUED, first),
        (EventKind.REQUEUED, second),
    ]


def test_a_stalled_queue_has_its_deadline_again_once_it_is_scheduled(clock):
    s = Scheduler(clock=clock, order="strict")
    s.add_worker(cores=2)
    s.submit_many([{"cores": 1}, {"cores": 2}, {"cores": 1}])
    assert len(s.schedule()) == 1 and s.next_deadline() is not None
    copy = Scheduler.restore(s.save(), clock=clock)
    assert (copy.schedule(), copy.next_deadline()) == ([], s.next_deadline())


def test_a_file_that_cannot_be_written_is_named_as_it_was_given(s, tmp_path):
    (tmp_path / "folder").mkdir()
    for name, kind in ("missing/state", FileNotFoundError), ("folder", IsADirectoryError):
        with pytest.raises(kind) as error:
            s.save(tmp_path / name)
        assert (error.value.filename, error.value.filename2) == (str(tmp_path / name), None)


def test_an_attempt_is_adopted_past_its_not_after_while_time_is_held_back(s, clock):
    s.add_worker(cores=1)
    s.submit(not_after=150, time_limit=1000)
    s.submit(not_after=150)
    saved = s.save()
    clock.now = 500
    assert Scheduler.restore(saved, clock=clock).tasks() == []

    clock.now = snapshot_info(saved).time
    copy = Scheduler.restore(saved, clock=clock, elapsed=0)
    clock.now = 120
    copy.task(1).adopt(copy.worker(1), token=1)
    clock.now = 500
    assert [(e.kind, e.task.id) for e in copy.events()] == [(EventKind.EXPIRED, 2)]
    assert (copy.task(1).state, copy.schedule(), copy.next_deadline()) == (State.RUNNING, [], 1120)


def test_a_task_that_expires_meanwhile_is_reported(s, clock):
    s.submit(id=5, not_after=timedelta(seconds=10))
    saved = s.save()
    clock.now += 60
    (event,) = Scheduler.restore(saved, clock=clock).events()
    assert (event.kind, event.task.id, event.task.state) == (EventKind.EXPIRED, 5, State.FAILED)


def test_a_clock_of_ones_own_is_taken_to_have_run_on(s, clock):
    s.submit(not_before=500)
    saved = s.save()
    clock.now = 400
    assert Scheduler.restore(saved, clock=clock).next_deadline() == 500
    clock.now = 0
    assert Scheduler.restore(saved, clock=clock, elapsed=300).next_deadline() == 100
    assert Scheduler.restore(saved, clock=clock).next_deadline() == 400


def test_the_default_clock_survives_a_reboot(monkeypatch):
    now = {"monotonic_ns": 9000 * SECOND, "time_ns": 1_800_000_000 * SECOND}
    for name in now:
        monkeypatch.setattr(time, name, lambda name=name: now[name])
    s = Scheduler()
    s.submit(not_before=timedelta(seconds=600))
    saved = s.save()

    now["monotonic_ns"] += 200 * SECOND
    now["time_ns"] += 200 * SECOND + 1234
    assert Scheduler.restore(saved).next_deadline() == 9600
    now["monotonic_ns"] = 30 * SECOND
    now["time_ns"] -= 1234
    assert Scheduler.restore(saved).next_deadline() == 430
    now["time_ns"] -= 900 * SECOND  # A machine whose time of day is behind.
    assert Scheduler.restore(saved).next_deadline() == 630


def test_it_can_move_to_another_kind_of_clock():
    s = Scheduler()
    s.submit(not_before=timedelta(hours=5))
    copy = Scheduler.restore(s.save(), clock=time.time)
    assert copy.next_deadline() - time.time() == pytest.approx(5 * 3600, abs=600)


def test_no_token_is_given_twice_though_the_clock_stands(s, clock):
    s.add_worker(cores=1)
    s.submit()
    saved = s.save()
    lives = [s, *(Scheduler.restore(saved, clock=clock) for _ in range(3))]
    assert len({life.schedule()[0].token for life in lives}) == 4
    assert Scheduler.restore(saved, clock=clock, first_token=2**62).schedule()[0].token == 2**62


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_a_note_is_kept(s, clock, kind):
    note = b"libsched-python \n\0\xff" * 20_000
    before = time.time()
    info = snapshot_info(kind(s.save(note=kind(note))))
    assert (info.version, info.time, info.note) == (1, 100, note)
    assert before - 1 < info.wall_time < time.time() + 1


def test_one_that_is_larger_than_first_thought_is_whole(s, clock):
    s.submit_many([{"labels": [f"{n:0120}"]} for n in range(2000)])
    assert Scheduler.restore(s.save(), clock=clock).count_tasks() == 2000


def test_a_file_is_replaced_whole_or_not_at_all(s, clock, tmp_path, monkeypatch):
    path, link = tmp_path / "state", tmp_path / "link"
    s.save(path)
    path.chmod(0o640)
    link.symlink_to(path)
    s.submit()
    s.save(str(link))
    assert path.stat().st_mode & 0o777 == 0o640

    def fill_the_disk(descriptor):
        raise OSError(28, "No space left on device")

    s.submit()
    monkeypatch.setattr(os, "fsync", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        s.save(path)
    assert Scheduler.restore(path, clock=clock).count_tasks() == 1
    assert sorted(tmp_path.iterdir()) == [link, path]


def test_another_process_carries_on(tmp_path):
    s = Scheduler()
    s.add_worker(cores=1)
    s.submit_many([{}, {}])
    s.schedule()
    s.save(tmp_path / "state")
    program = """
        import sys, libsched
        s = libsched.Scheduler.restore(sys.argv[1])
        s.task(1).assignment.finished()
        print(s.schedule())
    """
    assert run_program(program, tmp_path / "state") == "[<Assignment of task 2 to worker 1>]\n"


def test_each_kind_of_bad_snapshot_has_its_error(s, tmp_path):
    saved = s.save()
    assert mended(saved) == saved
    bad = {
        saved[:-1]: libsched.TruncatedError,
        b"": libsched.TruncatedError,
        saved[:50] + b"?" + saved[51:]: libsched.DamagedError,
        mended(saved.replace(b'"last_ids": {', b'"last_ids": [')): libsched.DamagedError,
        mended(saved.replace(b'"events": []', b'"events": 12')): libsched.DamagedError,
        saved[:8] + b"\2" + saved[9:]: libsched.UnsupportedError,
        json.dumps({"tasks": list(range(9))}).encode(): libsched.NotSnapshotError,
    }
    for content, error in bad.items():
        (tmp_path / "state").write_bytes(content)
        for source in content, tmp_path / "state":
            with pytest.raises(error, match="snapshot"):
                Scheduler.restore(source)
    with pytest.raises(libsched.NotSnapshotError):
        Scheduler.restore("/dev/zero")


def test_wrong_arguments_are_named(s, tmp_path):
    with pytest.raises(TypeError, match="note"):
        s.save(note="text")
    with pytest.raises(TypeError, match="path"):
        s.save(3)
    with pytest.raises(TypeError, match="saved"):
        Scheduler.restore(None)
    with pytest.raises(ValueError, match="elapsed"):
        Scheduler.restore(s.save(), elapsed=-1)
    with pytest.raises(FileNotFoundError):
        Scheduler.restore(tmp_path / "missing")
    closed = Scheduler()
    closed.close()
    with pytest.raises(libsched.ClosedError):
        closed.save()


def test_the_stored_snapshot_of_a_c_host_opens(clock):
    s = Scheduler.restore(STORED / "version-1.snapshot", clock=clock, elapsed=0)
    s.audit()
    assert snapshot_info(STORED / "version-1.snapshot").note == b"the host's own\0"
    assert sorted(task.id for task in s.tasks()) == list(range(4, 21))
    drained, failed, preempt, wanted = s.events()
    assert (drained.worker, wanted.data) == (s.worker(5), s.data(3))
    assert (failed.task.id, failed.task.state) == (2, State.FAILED)
    preempt.assignment.stopped()
    assert [a.task for a in s.schedule()] == [preempt.other_task]


def test_the_stored_snapshot_of_a_python_host_opens(clock):
    s = Scheduler.restore(STORED / "version-1-python.snapshot", clock=clock)
    assert snapshot_info(STORED / "version-1-python.snapshot").note == b"mine"
    (event,) = s.events()
    assert (event.kind, event.time, event.worker.id) == (EventKind.TOO_MANY_LOSSES, 100, 1)
    assert (event.task.state, event.assignment.grant["cores"]) == (State.FAILED, 2)
    assert s.submit().id == 8


def test_a_local_driver_runs_again_what_was_under_way_at_no_cost():
    s = Scheduler()
    s.add_worker(cores=2)
    s.submit_many([{}, {}], failure_retries=0, loss_retries=0)
    s.schedule()
    s.task(2).cancel()
    s = Scheduler.restore(s.save())
    tasks = [s.task(1), s.task(2)]
    with libsched.LocalBackend() as local, libsched.Driver(s, local, resumable=True) as driver:
        for news in driver:
            if isinstance(news, libsched.Assignment):
                driver.start(news, ["true"])
    assert [task.state for task in tasks] == [State.DONE, State.CANCELLED]
