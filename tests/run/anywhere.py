"""Tests that must give the same results on this machine and on Slurm."""

import signal
from collections import Counter

from harness import until

LIMITS = """--cores 5 --gpus 2 --mem 1G --cpu-qos cpu-qos --gpu-qos gpu-qos
    --define-qos 'cpu-qos Priority=5 GrpTRES=cpu=3' --define-qos 'gpu-qos Priority=10'
    --define-qos 'normal MaxJobs=1'"""

# Says what it holds, from before it works until after.
WITNESS = f"""
seen="$1 $OMP_NUM_THREADS $2 ${{CUDA_VISIBLE_DEVICES:-none}} ${{SLURM_JOB_QOS:-$1}}"
echo "+1 $seen" >>events
{until("go")}
sleep 0.2
echo "-1 $seen" >>events
"""


class Anywhere:
    def peaks(self):
        held, peaks = Counter(), Counter()
        for event in self.lines("events"):
            sign, qos, cores, memory, devices, qos_on_slurm = event.split()
            self.assertEqual(qos_on_slurm, qos)
            self.assertEqual(devices != "none", qos == "gpu-qos")
            amounts = {"cores": int(cores), "memory": int(memory), f"{qos} cores": int(cores)}
            if devices != "none":
                amounts.update({"gpus": len(devices.split(",")), f"device {devices}": 1})
            for name, amount in amounts.items():
                held[name] += int(sign) * amount
                peaks[name] = max(peaks[name], held[name])
        return peaks

    def test_tasks_see_limits_reached_and_never_passed(self):
        self.write(WITNESS, name="witness")
        self.write(
            *["--qos=normal --mem=100M -- sh witness normal 100"] * 2,
            *["-c 2 --mem=400M -- sh witness cpu-qos 400", "--mem=100M -- sh witness cpu-qos 100"]
            * 2,
            *["--gres=gpu:1 --mem=250M -- sh witness gpu-qos 250"] * 3,
        )
        process = self.start(LIMITS)
        self.wait_for_lines("events", 4)
        self.write(name="go")
        self.finish(process)

        self.assertEqual(len(self.lines("events")), 18)
        peaks = self.peaks()
        self.assertEqual({peaks[name] for name in peaks if name.startswith("device")}, {1})
        self.assertEqual((peaks["cores"], peaks["gpus"], peaks["memory"]), (5, 2, 1000))
        self.assertEqual((peaks["cpu-qos cores"], peaks["normal cores"]), (3, 1))

    def test_output_statuses_and_dependencies(self):
        self.write(
            "--dependency=afterok:make -- cat made; echo \"naïve $OMP_NUM_THREADS\" 'a  %j $b'",
            "--job-name=make -- echo one >made; cat; echo warning >&2",
            "--job-name=bad -- exit 3",
            "--dependency=afterok:bad -- touch never",
            "kill -USR1 $$",
        )
        self.assertEqual(self.run_tool("--log log", 1), "one\nnaïve 1 a  %j $b\n")
        self.assertEqual(
            sorted((r["line"], r["outcome"], r["exit"], r["signal"]) for r in self.records()),
            [
                ("1", "succeeded", "0", "0"),
                ("2", "succeeded", "0", "0"),
                ("3", "failed", "3", "0"),
                ("5", "killed", "-1", str(int(signal.SIGUSR1))),
            ],
        )
        self.assert_said("warning\n", "2 succeeded, 2 failed, 1 skipped for a dependency")
        self.assert_said("failed: line 3 (bad): exited with status 3")
        self.assertEqual(self.names(), ["log", "made", "tasks"])

    def test_missing_directory_fails_only_its_task(self):
        (self.folder / "sub").mkdir()
        self.write("--chdir=absent -- true", "--chdir=sub -- pwd -P")
        self.assertEqual(self.run_tool("--log log", 1), f"{self.folder}/sub\n")
        self.assertEqual(self.outcomes(), ["not started", "succeeded"])

    def test_retry_in_scratch_keeps_each_attempts_files(self):
        self.write(
            '--job-name=job -- echo data >file; ls "$LSCHED_RESULTS" | grep -q failed',
            '--dependency=afterok:job -- cat "$LSCHED_RESULTS/job/file"',
        )
        self.assertEqual(self.run_tool("--retries 1 --scratch s --results r"), "data\n")
        self.assertEqual(self.names("r"), ["job", "job.failed-1"])
        self.assertEqual(self.names("s"), [])
        self.assertEqual(self.names(), ["r", "s", "tasks"])

    def test_interrupt_stops_the_tasks_and_leaves_a_good_log(self):
        self.write("echo 1", *[f"echo >>started; {until('go')}; echo {i}" for i in (2, 3, 4)])
        process = self.start("--cores 2 --log log")
        self.wait_for_lines("started", 2)
        process.send_signal(signal.SIGINT)
        self.assertEqual(self.finish(process, 1), "1\n")
        self.assert_said("1 succeeded, 2 cancelled, 1 unfinished")
        self.assertEqual(self.outcomes(), ["succeeded", "cancelled", "cancelled"])
        self.assertEqual(self.names(), ["log", "started", "tasks"])

        self.write(name="go")
        self.assertEqual(sorted(self.run_tool("--log log --resume").split()), ["2", "3", "4"])
