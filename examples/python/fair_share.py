#!/usr/bin/env python3
"""A small fair-share scheduler, simulated on a made-up clock.

Three users in two labs each queue more work than the cluster can do in a day. Physics has three
shares to biology's one, and each lab's part is split evenly between its users, however large
their tasks are and whoever submitted first.
"""

from __future__ import annotations

import heapq
import math
import random

from libsched import Assignment, Scheduler

HOUR = 3600
LABS = {"physics": 3, "biology": 1}  # Shares.
USERS = {"ana": ("physics", 4), "ben": ("physics", 1), "cai": ("biology", 2)}  # Lab, cores a task.


class Simulation:
    def __init__(self) -> None:
        self.now = 0.0
        # In any other order, small tasks take the cores as they come free one by one, and their
        # owners get more than their share.
        self.scheduler = Scheduler(order="strict", clock=lambda: self.now)
        self.running: list[tuple[float, int, Assignment]] = []  # A heap, by the time of the end.

    def run_until(self, end: float) -> None:
        while self.now < end:
            for assignment in self.scheduler.schedule():
                task = assignment.task
                heapq.heappush(self.running, (self.now + task.data, task.id, assignment))

            next_end = self.running[0][0] if self.running else math.inf
            self.now = min(end, next_end, self.scheduler.next_deadline() or math.inf)
            while self.running and self.running[0][0] <= self.now:
                *_, assignment = heapq.heappop(self.running)
                assignment.finished()
                assignment.retrieved()


def main() -> None:
    simulation, chance = Simulation(), random.Random(1)
    scheduler = simulation.scheduler
    for _ in range(4):
        scheduler.add_worker(cores=16)
    for lab, shares in LABS.items():
        scheduler.add_account(lab, shares=shares)
    for user, (lab, cores) in USERS.items():
        scheduler.add_account(user, parent=lab)
        run_times = [{"data": chance.randint(600, HOUR)} for _ in range(3000)]
        scheduler.submit_many(run_times, account=user, cores=cores, time_limit=HOUR)

    simulation.run_until(24 * HOUR)

    total = scheduler.account().usage().used["cores"]
    print("user  lab      core-hours  share")
    for user, (lab, _) in USERS.items():
        used = scheduler.account(user).usage().used["cores"]
        print(f"{user:6}{lab:9}{used / HOUR:10.0f}{used / total:7.1%}")
    print(f"\nNext in line: {scheduler.tasks(state='queued')[0].explain()}")


if __name__ == "__main__":
    main()
