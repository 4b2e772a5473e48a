"""What plain sbatch would run, runs through us in the same way. Run it under with-cluster.

With LSCHED_SBATCH_HEADERS naming a file of JSON lines, their "options" are compared instead of the
ones here, and those that sbatch refuses are passed over.
"""

import json
import os
import re
import shlex
import signal
import subprocess
import unittest

from harness import Case

from libsched import SlurmBackend, UpdateKind, Wait


def slurm(*argv):
    return subprocess.check_output(argv, text=True)


CONFIG = slurm("scontrol", "show", "config")
HAS_PLUGIN = bool(re.search(r"JobSubmitPlugins *= lua", CONFIG))
VERSION = int(re.search(r"SLURM_VERSION *= (\d+)", CONFIG)[1])
HEADERS = os.environ.get("LSCHED_SBATCH_HEADERS")
GPU = "-p gpu" if HAS_PLUGIN else "-p gpu -q gpu-qos"

ANYWHERE = [
    "",
    "-c 4",
    "-n 3",
    "-n 2 -c 3 --mem-per-cpu=200",
    "--mem=1G -t 5",
    "--mem=0",
    "-t 1:30",
    "--time=0-0:07 --time-min=2",
    "-p long -t 1-0",
    "-p long,cpu -t 30",
    "-p cpu,long",
    "-q cpu-qos -c 2",
    "-q tiny -p cpu -t 5",
    "-A lab --nice=5",
    "-p cpu -N 2",
    "-p cpu -N 1-2 -n 2",
    "-p cpu --nodes=2 --tasks-per-node=4 -c3",
    "-p cpu -n 4 --ntasks-per-node=2",
    "-p long -N 2 -n 1",
    "-p cpu -n 20",
    "-N 1 -n 99 --overcommit",
    "--exclusive",
    "--exclusive=user -c 2",
    "--mincpus=3",
    "-C big",
    "-w c2",
    "--hint=nomultithread -c 2",
    "--ntasks-per-core=1 -n 2",
    "--signal=B:USR1@55 -t 2",
    "--export=NONE --requeue",
    f"{GPU} --gres=gpu:1",
    f"{GPU} --gres=gpu:a100:1,gpu:t4:1 -t 60",
    f"{GPU} -G 2 --cpus-per-gpu=3",
    f"{GPU} --gpus-per-node=t4:1 --mem-per-gpu=1G",
    f"{GPU} -n 2 --gpus-per-task=1",
    f"{GPU} -G 1 --ntasks-per-gpu=2",
    f"{GPU} --gres=shard:1",
    f"{GPU} -c 2",
]
FROM_24 = ["--tres-per-task=cpu=4", f"{GPU} -n 1 --tres-per-task=gres/gpu=1", "-p cpu -N 1,2"]
WITH_PLUGIN = ["-t 1-0", "-q standard", "-p gpu -q normal -G 1"]

FIELDS = [
    "Account", "Partition", "QOS", "Nice", "TimeLimit", "TimeMin", "NumNodes", "NumCPUs",
    "NumTasks", "CPUs/Task", "TRES", "ReqTRES", "MinCPUsNode", "MinMemoryNode", "MinMemoryCPU",
    "MinTmpDiskNode", "Features", "ReqNodeList", "OverSubscribe", "NtasksPerN:B:S:C",
    "TresPerJob", "TresPerNode", "TresPerTask", "TresPerSocket", "CpusPerTres", "MemPerTres"
]  # fmt: skip


def records():
    """Slurm's record of each pending job, by the number that it was given as its --network."""
    found = {}
    for line in slurm("scontrol", "--oneliner", "show", "job").splitlines():
        record = dict(word.split("=", 1) for word in line.split() if "=" in word)
        if record.get("JobState") == "PENDING":
            found[int(record["Network"])] = {name: record.get(name) for name in FIELDS}
    return found


def take_records():
    found = records()
    subprocess.run(["scancel", "--me"], check=True)
    return found


def cases():
    if HEADERS:
        with open(HEADERS, encoding="utf-8") as lines:
            chosen = [json.loads(line)["options"] for line in lines]
    else:
        chosen = ANYWHERE + FROM_24 * (VERSION >= 24) + WITH_PLUGIN * HAS_PLUGIN
    return {n: f"{options} --hold --network={n}" for n, options in enumerate(chosen, 1)}


class Sites(Case):
    common = "--slurm --poll 0.5"

    def by_sbatch(self, options):
        for each in options.values():
            command = ["sbatch", "--output=/dev/null", *shlex.split(each), "--wrap=true"]
            done = subprocess.run(command, capture_output=True, text=True, env=self.environment)
            self.assertTrue(HEADERS or done.returncode == 0, f"{each}: {done.stderr}")
        return take_records()

    def by_lsched_run(self, options):
        self.write(*(f"{each} -- true" for each in options.values()))
        process = self.start()
        self.wait_until(lambda: process.poll() is not None or len(records()) == len(options))
        found = records()
        process.send_signal(signal.SIGINT)
        self.finish(process, 1)
        return found

    def by_backend(self, options):
        with SlurmBackend(poll_interval=0.5) as backend:
            unsent = {backend.submit(["true"], sbatch_options=o, data=o) for o in options.values()}
            for update in backend:
                if update.kind is UpdateKind.ENDED:
                    self.fail(f"{update.job.data}: {update}")
                unsent -= {update.job} if update.native_id else set()
                if not unsent:
                    break
        return take_records()

    def assert_agree(self, options, *routes):
        expected = self.by_sbatch(options)
        print(f"sbatch took {len(expected)} of {len(options)}")
        self.assertTrue(expected)
        for route in routes:
            found = route({number: options[number] for number in expected})
            for number, record in expected.items():
                with self.subTest(options[number], route=route.__name__):
                    self.assertEqual(found.get(number), record)

    def test_slurms_records_agree_with_those_of_plain_sbatch(self):
        self.assert_agree(cases(), self.by_backend, self.by_lsched_run)

    def test_sbatchs_variables_are_the_weakest_defaults(self):
        self.environment.update(SBATCH_QOS="cpu-qos", SBATCH_PARTITION="long", SBATCH_TIMELIMIT="7")
        options = {1: "-H --network=1", 2: "-H --network=2 -q normal -p cpu -t 3"}
        self.assert_agree(options, self.by_lsched_run)

    def test_a_job_sees_the_gpus_and_cores_that_slurm_gave_it(self):
        show = "echo $SLURM_JOB_QOS ${CUDA_VISIBLE_DEVICES-none} $OMP_NUM_THREADS >"
        self.write(
            f"-q normal -p cpu -N2 --ntasks-per-node=2 -c2 -- {show}tasks-of-2",
            f"-q normal -p long --exclusive -- {show}node",
            f"--gres=shard:1 -p gpu -- {show}shard",
            f"-G 1 --cpus-per-gpu=3 -- {show}routed",
            "-t 1-0 -- true",
        )
        self.run_tool("--cpu-qos cpu-qos --gpu-qos gpu-qos")
        self.assertEqual(self.lines("tasks-of-2"), ["normal none 2"])
        self.assertEqual(self.lines("node"), ["normal none 16"])
        self.assertRegex(self.lines("shard")[0], r"^gpu-qos \d 1$")
        self.assertRegex(self.lines("routed")[0], r"^gpu-qos \d 3$")

    def test_a_job_with_a_list_of_partitions_waits_for_the_one_that_can_take_it(self):
        self.write("-p long -c 16 -- sleep 4", "-p long,cpu -t 30 -- true")
        self.run_tool()

    @unittest.skipUnless(HAS_PLUGIN, "only a plugin would give it a QOS that can have GPUs")
    def test_a_job_that_sbatch_would_refuse_for_want_of_a_partition_is_given_one(self):
        self.write("-G 1 -- echo $SLURM_JOB_PARTITION $SLURM_JOB_QOS")
        self.assertEqual(self.run_tool(), "gpu gpu-qos\n")

    @unittest.skipUnless(HAS_PLUGIN, "elsewhere such jobs are refused beforehand")
    def test_only_a_job_that_alone_is_over_a_shared_limit_can_never_start(self):
        expected = {
            "-p gpu --gres=gpu:3": Wait.NEVER,
            "-p gpu -G 3": Wait.NEVER,
            "-q standard -c 9": Wait.NEVER,
            "-p gpu -G 2": Wait.TURN,
            "-q standard -c 8": Wait.TURN,
        }
        for options, wait in expected.items():
            with self.subTest(options), SlurmBackend(poll_interval=0.2) as backend:
                if wait is Wait.TURN:
                    backend.submit(["sleep", "600"], sbatch_options=options)
                    next(update for update in backend if update.kind is UpdateKind.STARTED)
                backend.submit(["true"], sbatch_options=options)
                found = next(u.wait for u in backend if u.message.startswith("QOS") or u.outcome)
                backend.cancel_all()
                list(backend)
                self.assertIs(found, wait)

    def test_a_wrong_qos_is_named_at_once_unless_slurm_is_to_decide(self):
        self.write("-q absent -- true")
        self.run_tool(status=1 if HAS_PLUGIN else 2)
        self.assert_said("Invalid qos" if HAS_PLUGIN else 'QOS "absent" is not allowed')
        self.run_tool("--trust-slurm", 1)
        self.assert_said("Invalid qos")
