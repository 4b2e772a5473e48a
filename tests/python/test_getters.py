"""All that can be set can be read back, and an update changes only what it names."""

import json
import math

import pytest

from libsched import Order, Placement, ResourceInfo, Scheduler, Usage
from support import GIB


def picked(record, names):
    return {name: getattr(record, name) for name in names}


@pytest.mark.parametrize(
    "options",
    [
        {
            "order": Order.STRICT,
            "placement": Placement.GPU_PACK,
            "reserve_after": 0,
            "half_life": 60,
        },
        {"reserve_after": math.inf, "half_life": math.inf, "first_token": 2**40},
        {"fair_share": False, "fill_in": True, "short_first": True},
    ],
)
def test_options(options):
    read = Scheduler(**options).options()
    assert picked(read, options) == options
    assert Scheduler(**vars(read)).options() == read


def test_resources_and_default_qoses(s):
    s.add_resource("licence", shared=True)
    s.set_total("licence", 5)
    s.set_weight("gpus", cores=8, per=0.5)
    read = s.resources()
    assert (read["licence"].shared, read["licence"].total) == (True, 5)
    assert read["gpus"] == ResourceInfo(shared=False, total=None, weight_cores=8, weight_per=0.5)

    assert s.default_qos() == s.default_qos(gpu=True) == s.qos()
    cpu, gpu = s.add_qos("cpu", preemptible=True, min_run_time="1m"), s.add_qos("gpu")
    s.set_default_qos(cpu, gpu=gpu)
    assert (s.default_qos(), s.default_qos(gpu=True)) == (cpu, gpu)
    cpu.update(min_run_time=5)
    assert (cpu.info().preemptible, cpu.info().min_run_time) == (True, 5)


def test_a_worker(s):
    settings = {"labels": ("ssd",), "max_unretrieved": 3, "max_request": {"gpus": 0}, "end": 900}
    w = s.add_worker(cores=4, **settings)
    assert picked(w.info(), settings) == settings
    for change in {"max_unretrieved": None}, {"max_request": {"cores": 2}}, {"labels": ()}:
        w.update(**change)
        settings.update(change)
        assert picked(w.info(), settings) == settings


def test_a_task(s):
    def settings_of(n):
        return {
            "priority": n, "time_limit": 60 * n, "not_before": 200 * n, "not_after": 900 * n,
            "qos": s.add_qos(f"q{n}"), "account": s.add_account(f"a{n}"), "labels": (f"l{n}",),
            "any_labels": (f"o{n}",), "preferred": (s.add_worker(),), "inputs": (s.add_data(),),
            "local_inputs": (s.add_data(),), "slot": f"s{n}", "category": s.add_category(f"c{n}"),
            "min_worker_life": 5 * n, "min_cores": n, "min_memory": n * GIB, "min_disk": n,
            "exclusive": n == 1,
        }  # fmt: skip

    w, settings = s.add_worker(), settings_of(1)
    fixed = {"dependencies": (s.submit(),), "failure_retries": 0, "loss_retries": 9, "held": True}
    t = s.submit(gpus=1, worker=w, **settings, **fixed)
    for name, value in settings_of(2).items():
        assert picked(t.info(), {**settings, **fixed}) == {**settings, **fixed}
        t.update(**{name: value})
        settings[name] = value
    info = t.info()
    assert (picked(info, settings), info.only_worker, info.request) == (settings, w, {"gpus": 1})
    assert info.needs == {"cores": 2, "memory": 2 * GIB, "disk": 2, "gpus": 1}
    assert json.loads(json.dumps(info.to_dict()))["category"] == "c2"

    t.update(inputs=None, slot=None, category=None, worker=None)
    info = t.info()
    assert (info.inputs, info.slot, info.category, info.only_worker) == ((), None, None, None)
    assert (info.local_inputs, info.labels) == (settings["local_inputs"], ("l2",))


def test_the_defaults_of_a_task(s):
    info = s.submit().info()
    assert (info.failure_retries, info.loss_retries, info.fill_in) == (3, 5, False)
    assert (info.started, info.not_after, info.min_cores, info.needs["cores"]) == (
        None,
        None,
        None,
        1,
    )


def test_why_names_the_reservation_and_who_is_ahead(clock):
    s = Scheduler(reserve_after=0, clock=clock)
    w, light, heavy = s.add_worker(cores=4), s.add_account("light"), s.add_account("heavy")
    s.submit(cores=3, account=heavy)
    s.schedule()
    heavy.set_usage(Usage(used={}, billed=1e6, own_billed=1e6))
    behind, ahead = s.submit(cores=4, account=heavy), s.submit(cores=4, account=light)
    (blocker,) = behind.why()
    assert (blocker.task_ahead, blocker.account_ahead) == (ahead, light)

    small = s.submit(account=heavy)
    assert s.schedule() == []
    assert (ahead.info().reserved_worker, w.info().reserved_for) == (w, ahead)
    assert [b.other_task for b in small.why()] == [ahead]
