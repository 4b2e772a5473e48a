#!/usr/bin/env python3
"""Plots utilisation and waits over time from the CSV of lsched-replay. Needs matplotlib.

Give several files to compare policies; each is labelled with its name:

    lsched-replay --csv backfill.csv LOG
    lsched-replay --csv strict.csv --order strict LOG
    plot_replay.py backfill.csv strict.csv --output replay.png
"""

from __future__ import annotations

import argparse
import csv
import itertools
import math
import re
import statistics
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
MOST_STEPS = 150  # More than this across the picture is noise.


class Job(NamedTuple):
    processors: int
    submit: int
    start: int
    end: int


def whole_number(text: str) -> int:
    if not re.fullmatch(r"\s*[+-]?\d+(\.0)?\s*", text):
        raise ValueError(f"{text!r} is not a plain whole number")
    return int(text.partition(".")[0])


def read_jobs(text: str) -> list[Job]:
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)  # Spreadsheets differ.
    reader = csv.reader(text.splitlines(), delimiter=delimiter)
    rows = (row for row in reader if "".join(row).strip())
    header = [name.strip().lower() for name in next(rows, [])]
    for name in Job._fields:
        if header.count(name) != 1:
            raise ValueError(
                f"the first line must name one column {name!r}, as lsched-replay's does"
            )
    columns = [header.index(name) for name in Job._fields]

    jobs = []
    for row in rows:
        try:
            if len(row) != len(header):
                raise ValueError(f"it has {len(row)} fields and the header has {len(header)}")
            job = Job(*(whole_number(row[column]) for column in columns))
            if job.processors < 1 or not job.submit <= job.start <= job.end:
                raise ValueError("a job needs a processor, and submit <= start <= end")
        except ValueError as error:
            raise ValueError(f"line {reader.line_num}: {error}") from None
        jobs.append(job)
    if not jobs:
        raise ValueError("there are no jobs")
    return jobs


def peak_processors(jobs: list[Job]) -> int:
    ends, starts = [(j.end, -j.processors) for j in jobs], [(j.start, j.processors) for j in jobs]
    return max(1, *itertools.accumulate(change for _, change in sorted(ends + starts)))


def mean_processors(jobs: list[Job], origin: int, step: int) -> list[float]:
    """The processors in use in each step. The last step counts only until the last job ends."""
    span = max(1, max(job.end for job in jobs) - origin)
    busy = [0] * math.ceil(span / step)
    for job in jobs:
        start, end = job.start - origin, job.end - origin
        for i in range(start // step, math.ceil(end / step)):
            busy[i] += job.processors * (min(end, (i + 1) * step) - max(start, i * step))
    return [seconds / min(step, span - i * step) for i, seconds in enumerate(busy)]


def mean_waits(jobs: list[Job], origin: int, step: int) -> list[float]:
    """Of the jobs submitted in each step; NaN, which leaves a gap, where there are none."""
    waits = defaultdict(list)
    for job in jobs:
        waits[(job.submit - origin) // step].append(job.start - job.submit)
    return [statistics.fmean(waits.get(i, [math.nan])) for i in range(max(waits) + 1)]


def draw(replays: list[tuple[str, list[Job]]], processors: int, title: str | None) -> Any:
    from matplotlib.figure import Figure

    origin = min(job.submit for _, jobs in replays for job in jobs)
    span = max(job.end for _, jobs in replays for job in jobs) - origin
    unit = next((name for name in SECONDS if span <= MOST_STEPS * SECONDS[name]), "week")
    width = max(1, math.ceil(span / (MOST_STEPS * SECONDS[unit])))

    figure = Figure(figsize=(8, 4.6), dpi=100, constrained_layout=True)
    above, below = figure.subplots(2, sharex=True)
    for name, jobs in replays:
        used = mean_processors(jobs, origin, width * SECONDS[unit])
        waits = mean_waits(jobs, origin, width * SECONDS[unit])
        mean_wait = statistics.fmean(job.start - job.submit for job in jobs)
        label = f"{name}: mean wait {for_people(mean_wait)}"
        for axes, values in (above, [100 * count / processors for count in used]), (below, waits):
            edges = [i * width for i in range(len(values) + 1)]
            axes.step(edges, [*values, values[-1]], where="post")
        print(f"{label}, {len(jobs)} jobs")
        below.lines[-1].set_label(label.replace("$", r"\$"))

    above.set(ylabel=f"Utilisation of\n{processors:,} processors (%)", ylim=(0, 103))
    above.set_title((title or "").replace("$", r"\$"))
    below.set(ylabel="Mean wait, by time\nof submission", xlabel=f"{unit.capitalize()}s")
    below.set_yscale("symlog", linthresh=SECONDS["minute"], linscale=0.5)
    top = 2 * max(SECONDS["minute"], below.dataLim.ymax)
    ticks = {0: "0", **{s: f"1 {name}" for name, s in SECONDS.items() if 1 < s <= top}}
    below.set(yticks=list(ticks), yticklabels=list(ticks.values()), ylim=(0, top))
    below.minorticks_off()
    below.legend(loc="upper center", bbox_to_anchor=(0.5, -0.3), ncol=3, frameon=False)
    for axes in above, below:
        axes.margins(x=0)
        axes.grid(alpha=0.3)
    figure.align_ylabels()
    return figure


def for_people(seconds: float) -> str:
    unit = max(
        (name for name in SECONDS if SECONDS[name] <= max(seconds, 1)), key=SECONDS.__getitem__
    )
    return f"{seconds / SECONDS[unit]:.1f} {unit}s"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", type=Path, metavar="CSV")
    parser.add_argument("-o", "--output", default="replay.png", help="default: replay.png")
    parser.add_argument("--procs", type=int, help="in the pool (default: the most ever in use)")
    parser.add_argument("--title")
    options = parser.parse_args()

    replays = []
    for path in options.files:
        try:
            replays.append((path.stem, read_jobs(path.read_text("utf-8-sig"))))
        except (OSError, ValueError, csv.Error) as error:
            sys.exit(f"{parser.prog}: {path}: {error}")
    peak = max(peak_processors(jobs) for _, jobs in replays)
    if options.procs is not None and options.procs < peak:
        parser.error(f"--procs is {options.procs}, but {peak} processors are in use at once")
    try:
        draw(replays, options.procs or peak, options.title).savefig(options.output)
    except ImportError as error:
        sys.exit(f"{parser.prog}: {error}. Install matplotlib (Debian: python3-matplotlib).")
    except (OSError, ValueError) as error:
        sys.exit(f"{parser.prog}: {options.output}: {error}")


if __name__ == "__main__":
    main()
