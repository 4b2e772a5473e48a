"""Tests that must give the same results on this machine and on Slurm."""

import signal
from collections import Counter

from harness import hold, until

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

    def test_output_of_failures_is_kept_and_named(self):
        self.write(
            "-J flaky -- echo try $LSCHED_ATTEMPT >&2; [ $LSCHED_ATTEMPT = 2 ]",
            "echo out; printf err >&2; exit 3",
            "-a 7 -- printf 'a\\nb'",
        )
        output = self.run_tool("--log log --retries 1 --tag", 1)
        self.assertEqual(sorted(output.splitlines()), ["2\tout", "2\tout", "3_7\ta", "3_7\tb"])
        self.assert_said(
            "flaky\ttry 1\n",
            "it will run again; see log.failed/flaky.err\n",
            "failed: line 2 (echo out; printf err >&2; exit 3): exited with status 3; "
            "see log.failed/line-2.2.err and log.failed/line-2.2.out\n",
        )
        self.assertEqual(self.lines("log.failed/flaky.err"), ["try 1"])
        (failure,) = self.status()["failed"]
        self.assertEqual([self.lines(failure[s]) for s in ("output", "error")], [["out"], ["err"]])
        self.assertIn("status 3\n      > err\n", self.show_status())

    def test_lines_own_files_take_sbatchs_patterns(self):
        (self.folder / "sub").mkdir()
        self.write("fed", name="sub/in-3")
        self.write(
            '-J "a\'\\$(b)" -a 3 -D sub -i in-%a -o logs/%x.%3a.%%.%A -- '
            "cat; echo $SLURM_ARRAY_JOB_ID >&2",
            "-e err-%j-%N -- echo shown; echo ${SLURM_JOB_ID:-none} $SLURMD_NODENAME >&2; false",
            "-i absent -- touch never",
        )
        self.assertEqual(self.run_tool("--log log", 1), "shown\n")
        (name,) = self.names("sub/logs")
        fed, array_job = self.lines(f"sub/logs/{name}")
        self.assertEqual((fed, name), ("fed", f"a'$(b).003.%.{array_job}"))
        (errors,) = self.folder.glob("err-*")
        self.assert_said(f"see {errors.name} and log.failed/line-2.out", "absent: No such file")
        self.assert_said(f"lsched-run: --input: {self.folder}/absent: No such file")
        self.assertEqual(self.outcomes(), ["succeeded", "failed", "failed"])
        self.assertNotIn("never", self.names())
        self.check_job_and_node(errors.name.split("-", 2)[1:], errors.read_text().split())

    def test_export_sets_variables(self):
        self.write("--export='ALL,A=$x y,B=' -- echo \"$A|${B-unset}|$TERM\"")
        self.assertEqual(self.run_tool("-q"), "$x y||xterm\n")
        self.assertEqual(self.said, "")

    def test_sweep_runs_in_stages_and_each_index_resumes_by_itself(self):
        def write_tasks(indexes):
            self.write(
                f"-J a --array={indexes} -- i=$SLURM_ARRAY_TASK_ID; echo a$i; [ $i != 3 -o -e ok ]",
                f"-J b --array={indexes} -d aftercorr:a -- echo b$SLURM_ARRAY_TASK_ID",
                "-J all -d afterok:b -- echo all",
                "-d afterany:a:b -- echo any",
                "-J alarm -d afternotok:a -- echo alarm",
                "-d afterok:alarm -- echo page",
            )

        write_tasks("1-3:2")
        output = self.run_tool("--log log --resume", 1).split()
        self.assertEqual(sorted(output), ["a1", "a3", "alarm", "any", "b1", "page"])
        self.assertGreater(output.index("any"), max(map(output.index, ["a1", "a3", "b1"])))
        self.assert_said("line 1, index 3 (a): exited", "2 skipped for a dependency")

        self.write(name="ok")
        write_tasks("1-5:2")
        output = self.run_tool("--log log --resume").split()
        self.assertEqual(sorted(output), ["a3", "a5", "all", "any", "b3", "b5"])
        self.assert_said("1 not needed")

    def test_status_shows_what_runs_and_why_the_rest_waits(self):
        self.write(
            f"-J sweep -a 1-4%1 -- echo so far; {until('go')}",
            "-d afterok:sweep -- true",
            "exit 4",
        )
        process = self.start("--cores 2 --log log --output-dir out")
        status = self.wait_for_counts(running=1, failed=1, waiting=4)
        (running,) = status["running"]
        self.assertEqual((status["run"], status["process"]), ("running", process.pid))
        self.assertEqual((running["name"], running["index"]), ("sweep", 1))
        self.assertEqual(running["output"], f"{self.folder}/out/sweep_1.out")
        self.assertEqual(self.wait_for_lines("out/sweep_1.out"), ["so far"])
        self.assertRegex(
            self.show_status(),
            r"(?s)6 tasks: 0 succeeded, 1 failed, 1 running, 4 waiting\n.*"
            rf"line 1, index 1 \(sweep\): 0:\d\d on {self.node_pattern}.*out/sweep_1.out.*"
            r"line 3 \(exit 4\): exited with status 4\n.*"
            r"3 for a place in the array of line 1 \(1 at a time\); the first is line 1, index 2.*"
            r'1 for every "sweep" to succeed: line 2 \(true\)\n$',
        )

        process.send_signal(signal.SIGUSR1)
        process.send_signal(signal.SIGUSR2)
        self.wait_until(lambda: self.status()["run"] == "draining")
        self.write(name="go")
        self.assertEqual(self.finish(process, 1), "so far\n")
        self.assert_said("  line 1, index 1 (sweep): for 0:", "1 succeeded, 1 failed, 4 unfinished")

    def test_peaks_are_logged_and_wrong_requests_named(self):
        self.write(
            f"-J greedy --mem=20M -- {hold(100)}",
            f"-J fair --mem=120M -- {hold(100)}",
            f"-J wasteful -a 1-2 --mem=1G -- {hold(30)}",
        )
        self.run_tool("--log log --mem 2G")
        for record in self.records():
            least = 30 if record["name"] == "wasteful" else 100
            self.assertIn(int(record["peak_memory"]) >> 20, range(least, least + 25))
            self.assertGreater(float(record["cpu_seconds"]), 0)
        self.assertRegex(
            self.said,
            r"1 task took far more memory.*\n.*\(greedy\): took 1.* MiB, asked for 20 MiB\n"
            r".*2 tasks took far less.*\n.*\(wasteful\) and 1 like it: took up to .* for 1 GiB\n",
        )

    def test_retry_after_running_out_of_memory_gets_twice_as_much(self):
        show = "echo $LSCHED_ATTEMPT $SLURM_MEM_PER_CPU"
        self.write(
            f"-c2 --mem-per-cpu=10M -- {show}; {hold(70)}; [ $LSCHED_ATTEMPT = 4 ] || kill -9 $$",
            "--mem=200M -- [ $LSCHED_ATTEMPT = 2 ] || kill -9 $$",
        )
        output = self.run_tool("--log log --retries 3 --cores 3 --mem 300M")
        granted = sorted((r["line"], r["attempt"], int(r["memory"]) >> 20) for r in self.records())
        self.assertEqual([memory for *_, memory in granted], [20, 40, 80, 160, 200, 200])
        self.assert_said("it will run again with 40 MiB of memory")
        if "--slurm" in self.common:
            self.assertEqual(output.splitlines(), ["1 10", "2 20", "3 40", "4 80"])

    def test_memory_is_learned_from_the_log_and_a_wrong_guess_costs_no_retry(self):
        def granted():
            return [(r["line"], int(r["memory"]) >> 20) for r in self.records()]

        first = [f"-J a --mem=300M -- {hold(70)}", f"-J b -- {hold(20)}"]
        self.write(*first)
        self.run_tool("--log log --mem 1G")
        self.write(
            *first,
            "-J a --mem=300M -- true",
            "-J a --mem=100M -- true",
            f"-J a --mem=200M -- {hold(100)}; [ $LSCHED_ATTEMPT = 2 ] || kill -9 $$",
            f"-J b -- {hold(60)}; [ $LSCHED_ATTEMPT = 2 ] || kill -9 $$",
            "-J c --mem=300M -- true",
        )
        options = "--log log --resume --learn-memory --mem 1G"
        self.assertRegex(self.run_tool(f"-n {options}"), r"\n +3 +1 +128 MiB ")
        ballast = b"x" * (200 << 20)  # A large parent must not pass for a large task.
        self.run_tool(options)
        del ballast
        self.assertEqual(
            sorted(granted()[2:]),
            [("3", 128), ("4", 100), ("5", 128), ("5", 200), ("6", 0), ("6", 64), ("7", 300)],
        )

    def test_memory_is_learned_within_a_run(self):
        self.write(f"-J a -a 1-3%1 --mem=1G -- {hold(20)}")
        self.run_tool("--log log --learn-memory --mem 1G")
        self.assertEqual([int(r["memory"]) >> 20 for r in self.records()], [1024, 64, 64])
