#!/usr/bin/env python3
"""Runs CPU jobs and a GPU job on Slurm, each kind under its own QOS, and waits for them.

Each job writes its QOS and its GPUs to NAME.out in the working directory. Interrupt this script and
the jobs go on; start it again with the same --run and it adopts them, and submits none twice.
"""

from __future__ import annotations

import argparse
import sys
from typing import Any

import libsched
from libsched import Outcome, SlurmBackend

COMMAND = ["sh", "-c", 'echo "qos=$SLURM_JOB_QOS gpus=$CUDA_VISIBLE_DEVICES"']
JOBS: dict[str, dict[str, Any]] = {
    "prepare-1": {"cores": 2, "memory": "200M", "time_limit": "5m"},
    "prepare-2": {"cores": 2, "memory": "200M", "time_limit": "5m"},
    "train": {"cores": 1, "memory": "500M", "time_limit": "5m", "gpus": 1},
}


def run(slurm: SlurmBackend) -> bool:
    for request in JOBS.values():
        slurm.check(COMMAND, **request)  # A wrong QOS stops the run before anything is submitted.
    for name, request in JOBS.items():
        slurm.submit(COMMAND, **request, stdout=f"{name}.out", key=name, data=name)

    succeeded = 0
    for update in slurm:
        if update.job is None:
            print(f"warning: {update}", file=sys.stderr)
        else:
            print(f"{update.job.data} (job {update.native_id or 'not submitted'}): {update}")
        succeeded += update.outcome is Outcome.SUCCEEDED
    print(f"{succeeded} of {len(JOBS)} jobs succeeded")
    return succeeded == len(JOBS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qos", help="for the CPU jobs")
    parser.add_argument("--gpu-qos", help="for the GPU job")
    parser.add_argument("--run", default="demo", help="names this run (default: demo)")
    parser.add_argument("--poll", default="10s", help="between looks at the queue (default: 10s)")
    parser.add_argument("--dry-run", action="store_true", help="only print the sbatch commands")
    options = parser.parse_args()
    try:
        with SlurmBackend(
            name=options.run,
            state_directory=None if options.dry_run else f"{options.run}.state",
            qos=options.qos,
            gpu_qos=options.gpu_qos,
            poll_interval=options.poll,
        ) as slurm:
            if not options.dry_run:
                return 0 if run(slurm) else 1
            for request in JOBS.values():
                print(slurm.command_line(COMMAND, **request))
            return 0
    except libsched.Error as error:
        sys.exit(f"{parser.prog}: {error}")
    except KeyboardInterrupt:
        sys.exit(f"The jobs go on. To follow them, start again with --run {options.run}.")


if __name__ == "__main__":
    sys.exit(main())
