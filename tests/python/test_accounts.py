"""QOSes, accounts and the ledger."""

import json
import math

import pytest

import libsched
from libsched import Reason, Scheduler, Usage
from support import GIB

QOS_SETTINGS = {
    "priority": -3,
    "limit": {"cores": 8.5, "gpus": 0},
    "max_running": 0,
    "max_queued": 7,
    "limit_per_account": {"memory": GIB},
    "max_running_per_account": 2,
    "max_queued_per_account": 0,
    "max_request": {"cores": 4},
    "min_request": {"cores": 0.5},
    "max_time_limit": 60,
    "usage_factor": 0,
    "deny_on_limit": True,
    "preemptible": True,
    "min_run_time": 30,
}


def settings_of(group):
    return {name: value for name, value in vars(group.info()).items() if name != "load"}


def test_a_qos_gives_back_its_settings(s):
    assert settings_of(s.add_qos("all", **QOS_SETTINGS)) == QOS_SETTINGS


@pytest.mark.parametrize("name", QOS_SETTINGS)
def test_each_setting_of_a_qos_changes_alone(s, name):
    defaults = settings_of(s.add_qos("plain"))
    qos = s.add_qos("all", **QOS_SETTINGS)
    qos.update(**{name: defaults[name]})
    assert settings_of(qos) == {**QOS_SETTINGS, name: defaults[name]}


def test_the_account_tree(s):
    lab = s.add_account("lab", shares=3, limit={"cores": 2}, max_queued=5)
    ana = s.add_account("ana", parent=lab)
    assert s.accounts() == [s.account(), s.account("lab"), ana]
    assert [a.info().parent for a in s.accounts()] == [None, s.account(), lab]
    lab.update(max_running=1)
    assert settings_of(lab) == {
        "parent": s.account(), "shares": 3, "limit": {"cores": 2}, "max_running": 1, "max_queued": 5
    }  # fmt: skip
    with pytest.raises(libsched.CycleError):
        lab.update(parent="ana")
    with pytest.raises(libsched.InUseError):
        lab.remove()
    ana.update(parent=None)
    lab.remove()
    with pytest.raises(libsched.UnknownAccountError, match="lab"):
        s.account("lab")


def test_default_qos_and_load(s):
    cpu, gpu = s.add_qos("cpu"), s.add_qos("gpu", max_running_per_account=1)
    s.set_default_qos(cpu, gpu="gpu")
    s.add_account("ana")
    s.add_worker(cores=8, gpus=2)
    tasks = s.submit_many([{}, {"gpus": 1}, {"gpus": 1}], account="ana")
    s.schedule()
    assert [t.info().qos for t in tasks] == [cpu, gpu, gpu]
    assert [(b.reason, b.account.name) for b in tasks[2].why()] == [(Reason.LIMIT, "ana")]
    load = gpu.load_of("ana")
    assert (load.running, load.queued, load.used["gpus"]) == (1, 1, 1)
    assert s.qoses() == [s.qos(), cpu, gpu]


def test_refusals_carry_the_message_and_say_whether_to_try_again(s):
    s.add_qos("small", max_queued=1, max_request={"cores": 2}, deny_on_limit=True)
    with pytest.raises(libsched.ExistsError, match="small"):
        s.add_qos("small")
    with pytest.raises(libsched.NeverError, match="small") as never:
        s.submit(cores=3, qos="small")
    s.submit(qos="small")
    with pytest.raises(libsched.QueueFullError, match="small") as full:
        s.submit(qos="small")
    assert (never.value.temporary, full.value.temporary) == (False, True)


def test_usage_is_counted_weighted_and_carried_over(clock):
    s = Scheduler(clock=clock, half_life=math.inf)
    ana = s.add_account("ana")
    s.set_weight("gpus", cores=8)
    s.set_weight("memory", cores=1, per="4G")
    s.add_worker(cores=8, memory="8G", gpus=1)
    s.submit(cores=2, memory="4G", gpus=0.5, account=ana)
    (a,) = s.schedule()
    clock.now += 10
    a.finished()
    clock.now += 10
    usage = ana.usage()
    assert usage == Usage(
        used={"cores": 20, "memory": 40 * GIB, "disk": 0, "gpus": 5}, billed=70, own_billed=70
    )
    assert s.qos().usage().used == usage.used

    restarted = Scheduler(clock=clock).add_account("ana")
    restarted.set_usage(Usage(**json.loads(json.dumps(usage.to_dict()))))
    assert restarted.usage() == usage


@pytest.mark.parametrize(("fair_share", "first"), [(True, "light"), (False, "heavy")])
def test_fair_share_ranks_by_usage(fair_share, first):
    s = Scheduler(fair_share=fair_share)
    s.add_account("heavy").set_usage(Usage(used={}, billed=1000))
    s.add_account("light")
    s.add_worker(cores=1)
    s.submit_many({"account": name, "data": name} for name in ("heavy", "light"))
    assert s.schedule()[0].task.data == first
