"""The same files on a real cluster; run this under tests/slurm/with-cluster."""

import os
import pwd
import re
import signal
import subprocess

import anywhere
from harness import Case, until


def queue():
    return subprocess.check_output(["squeue", "-hro", "%T"], text=True).split()


class Slurm(anywhere.Anywhere, Case):
    common = "--slurm --poll 0.2"
    node_pattern = r"c[12], in job \d+"

    def check_job_and_node(self, in_name, in_job):
        self.assertEqual(in_name, in_job)

    def tearDown(self):
        self.wait_until(lambda: not set(queue()) & {"RUNNING", "PENDING"})

    def test_export_sets_variables(self):
        version = subprocess.check_output(["sbatch", "--version"], text=True).split()[-1]
        if int(version.split(".")[0]) >= 25 and "nologin" in pwd.getpwuid(os.getuid()).pw_shell:
            self.skipTest("this Slurm holds such a job of a user who cannot log in")
        super().test_export_sets_variables()

    def test_files_among_the_defaults_get_a_warning(self):
        self.write("true")
        self.environment["SBATCH_ERROR"] = "errors"
        self.run_tool("-n --sbatch '-o output'")
        self.assert_said("the --output in --sbatch does not reach", "the --error in SBATCH_ERROR")

    def test_dry_run_shows_the_sbatch_line_without_our_names(self):
        self.write("-J first -c 11.5 --mem=20G -- true", "-d afterok:first --gres=gpu:1 -- true")
        output = self.run_tool("-n --cpu-qos normal --gpu-qos gpu-qos --sbatch '-A lab'")
        cpu, gpu = (line.split() for line in output.splitlines() if "sbatch" in line)
        self.assertLessEqual({"--cpus-per-task=12", "--qos=normal", "--account=lab"}, set(cpu))
        self.assertLessEqual({"--gres=gpu:1", "--qos=gpu-qos", "--partition=gpu"}, set(gpu))
        self.assertNotIn("first", output)

    def test_what_the_cluster_could_never_run_is_refused_first(self):
        for line, cause in (
            ("--gres=gpu:0.5 -- true", "part of a GPU"),
            ("--qos=absent -- true", "absent"),
            ("-c 17 -- true", "no node with the cores"),
        ):
            with self.subTest(line):
                self.write("touch ran", line)
                self.run_tool(status=2)
                self.assert_said("line 2: ", cause)
                self.assertEqual(self.names(), ["tasks"])

    def test_time_pending_is_not_usage_and_a_refused_job_fails(self):
        self.write("--begin=now+5 -c 16 -- true", "--constraint=absent -- true")
        self.run_tool("--log log", 1)
        self.assertEqual(self.outcomes(), ["succeeded", "not started"])
        (elapsed,) = re.findall(r"2 tasks in ([\d.]+)s", self.said) or [60]
        held = sum(map(float, re.findall(r"([\d.]+) core-seconds", self.said)))
        self.assertLess(held / 16, float(elapsed) - 3)

    def test_gpu_task_does_not_wait_behind_cpu_tasks_that_slurm_holds_back(self):
        self.write(*["sleep 600"] * 2000, "--gres=gpu:1 -- echo $SLURM_JOB_QOS >ran")
        process = self.start("--cpu-qos cpu-qos --gpu-qos gpu-qos --poll 1")
        self.wait_for_lines("ran")
        self.assertEqual(self.lines("ran"), ["gpu-qos"])
        self.wait_until(lambda: len(queue()) > 900)  # A window is full to within a tenth.
        self.assertLessEqual(queue().count("PENDING"), 1000)
        process.send_signal(signal.SIGINT)
        self.finish(process, 1)

    def test_no_job_runs_twice_across_a_kill_and_a_hangup(self):
        task = "echo {0} >>ran; {1}; echo {0}".format
        self.write("echo 0 >>ran", *[task(i, until(f"go{i // 2}")) for i in range(1, 6)])
        options = "--window 3 --log log --resume"
        process = self.start(options)
        self.wait_for_lines("ran", 4)
        process.kill()
        self.finish(process, -signal.SIGKILL)
        self.assertEqual(queue().count("RUNNING"), 3)
        self.run_tool("--log log", 2)
        self.assert_said("an earlier run left jobs on Slurm")

        self.write(name="go0")  # One job ends while nobody watches.
        self.wait_until(lambda: len(queue()) == 2)
        process = self.start(options)
        self.wait_for_lines("ran", 5)
        process.send_signal(signal.SIGHUP)
        self.assertEqual(self.finish(process, 1), "1\n")
        self.assert_said("3 jobs may still be on Slurm")
        self.assertEqual(queue().count("RUNNING"), 3)

        self.write(name="go1")
        self.write(name="go2")
        self.assertEqual(sorted(self.run_tool(options).split()), [*"2345"])
        self.assertEqual(sorted(self.lines("ran")), [*"012345"])
        self.assertEqual(self.outcomes(), ["succeeded"] * 6)
        self.assertNotIn("log.state", self.names())

    def test_adopted_job_must_have_the_same_scratch_folder(self):
        self.write(f'-J a -- echo data >f; cd "$LSCHED_ORIGIN"; echo >started; {until("go")}')
        process = self.start("--log log --scratch s --results r")
        self.wait_for_lines("started")
        process.kill()
        self.finish(process, -signal.SIGKILL)
        self.write(name="go")

        for options in "", "--scratch other --results r":
            self.run_tool(f"--log log --resume {options}", 2)
            self.assert_said(f"with --scratch {self.folder}/s")
        self.run_tool("--log log --resume --scratch s --results r")
        self.assertEqual(self.lines("r/a/f"), ["data"])

    def test_pending_jobs_are_withdrawn_after_too_many_failures(self):
        self.write(
            f"echo >started; {until('go')}; echo slow",
            f"{until('started')}; false",
            "-a 1-40 --begin=now+600 -- echo never",
        )
        process = self.start("--max-failures 1 --log log --output-dir out")
        self.wait_for_counts(failed=1, cancelled=40, running=1)
        self.write(name="go")
        self.assertEqual(self.finish(process, 1), "slow\n")
        self.assertEqual(len(self.names("out")), 4)

    def test_job_that_starts_before_its_cancel_arrives_runs_nothing(self):
        late = self.temporary / "scancel"
        late.write_text(f'#!/bin/sh\nscontrol release "$(squeue -ho %i)"\n{until("go")}\n')
        late.chmod(0o755)
        self.environment["PATH"] = f"{self.temporary}:{self.environment['PATH']}"
        self.write("--hold -- touch ran")
        process = self.start("--log log")
        self.wait_until(lambda: queue() == ["PENDING"])
        process.send_signal(signal.SIGUSR2)
        self.wait_until(lambda: not queue())
        self.write(name="go")
        self.finish(process, 1)
        self.assertEqual((self.outcomes(), self.names()), (["cancelled"], ["go", "log", "tasks"]))

    def test_job_of_an_edited_line_is_cancelled_before_its_replacement_starts(self):
        self.write("echo >started; sleep 600")
        process = self.start("--log log")
        self.wait_for_lines("started")
        process.kill()
        self.finish(process, -signal.SIGKILL)

        self.write("squeue -h -t running | wc -l")
        self.assertEqual(self.run_tool("--log log --resume"), "1\n")
        self.assert_said("cancelling 1 Slurm job")
        self.assertNotIn("log.state", self.names())
