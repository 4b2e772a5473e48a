"""--bundle on a real cluster; run this under tests/slurm/with-cluster."""

import signal
import subprocess
from collections import Counter

from harness import Case, hold, until

RESUME = "--bundle 5 --log log --resume"


def queue(field="%T"):
    return subprocess.check_output(["squeue", "-hro", field, "-tpd,r"], text=True).split()


def numbered(count, stuck):
    """Tasks that note each run, of which one waits for the file `go`."""
    waits = {stuck: f"{until('go')}; "}
    return [f"echo {i} >>ran; {waits.get(i, '')}echo {i}" for i in range(1, count + 1)]


class Bundles(Case):
    common = "--slurm --poll 0.2"

    def tearDown(self):
        self.wait_until(lambda: not queue())

    def start_and_reach(self, seat, options=RESUME):
        process = self.start(options)
        self.wait_for_lines("ran", seat)
        return process

    def kill(self, process):
        process.kill()
        return self.finish(process, -signal.SIGKILL)

    def test_each_task_keeps_its_own_record_output_limit_and_retries(self):
        self.write(
            "-t 0:01 -- echo $LSCHED_ATTEMPT; [ $LSCHED_ATTEMPT = 2 ]",
            "-t 0:01 -- [ $LSCHED_ATTEMPT = 2 ] || sleep 600",
            "-t 0:01 -- kill -SEGV $$",
            "-t 0:01 -J a -a 1-2 -o %x-%a-%j -- echo $SLURM_ARRAY_TASK_ID $OMP_NUM_THREADS",
            "-t 0:01 -- echo [$SLURM_ARRAY_TASK_ID] >last",
            *["-c2 -- echo $OMP_NUM_THREADS"] * 2,
        )
        output = self.run_tool("--bundle 9 --retries 1 --log log --tag", 1)
        self.assertEqual(sorted(output.splitlines()), ["1\t1", "1\t2", "6\t2", "7\t2"])
        self.assertEqual(
            self.outcomes(),
            ["failed", "succeeded", "timed out", "succeeded", "killed", "killed"]
            + ["succeeded"] * 5,
        )
        own = [path.read_text() for path in sorted(self.folder.glob("a-*"))]
        self.assertEqual((own, self.lines("last")), (["1 1\n", "2 1\n"], ["[]"]))
        self.assertEqual(self.lines("log.failed/line-1.out"), ["1"])
        firsts = Counter(r["job"] for r in self.records() if r["attempt"] == "1")
        self.assertEqual(sorted(firsts.values()), [2, 6])
        self.assertNotIn("log.state", self.names())

    def test_time_limit_is_the_sum_and_stays_within_the_qos(self):
        self.write(*[until("go")] * 6)
        for option, variable in ("--sbatch=--time=1", "3"), ("", "1"):
            self.environment["SBATCH_TIMELIMIT"] = variable
            process = self.start(f"--bundle 6 --cpu-qos tiny {option}")
            self.wait_until(lambda: len(queue()) == 2)
            self.assertEqual(sorted(queue("%l")), ["3:00", "5:00"])  # 2 and 4, with their grace.
            self.write(name="go")
            self.finish(process)
            (self.folder / "go").unlink()
            self.wait_until(lambda: not queue())

    def test_bundle_shrinks_to_stay_in_the_partition_of_its_tasks(self):
        self.write("-t 4 -a 1-4 -- echo $SLURM_JOB_PARTITION")
        self.assertEqual(self.run_tool(RESUME).split(), ["cpu"] * 4)
        self.assertEqual(list(Counter(r["job"] for r in self.records()).values()), [2, 2])

    def test_bundle_that_slurm_refuses_for_its_time_goes_again_in_halves(self):
        self.write("-p cpu -t 4 -a 1-4 -- true", *["-p cpu -t 11 -- true"] * 2)
        self.run_tool(f"{RESUME} --trust-slurm", 1)
        self.assertEqual(self.outcomes(), ["succeeded"] * 4 + ["not started"] * 2)
        self.assertEqual(len({r["job"] for r in self.records() if r["line"] == "1"}), 2)
        self.assertNotIn("with its bundle", self.said)

    def test_task_that_runs_out_of_memory_goes_again_alone_with_more(self):
        greedy = f"{hold(40)}; [ $LSCHED_ATTEMPT = 2 ] || kill -9 $$; echo $SLURM_MEM_PER_NODE"
        self.write(*[f"--mem=30M -- {greedy}"] * 2)
        self.assertEqual(self.run_tool(f"{RESUME} --retries 1"), "60\n60\n")
        self.assertEqual(len({r["job"] for r in self.records()}), 3)

    def test_nothing_runs_twice_across_kills_in_mid_bundle(self):
        self.write(*numbered(8, stuck=3))
        process = self.start_and_reach(3, f"{RESUME} --window 1")
        status = self.wait_for_counts(succeeded=2, running=1)
        self.assertEqual(status["running"][0]["line"], 3)
        self.assertIn("2 for a turn in a bundle", self.show_status())
        output = self.kill(process)

        process = self.start(f"{RESUME} --window 1")
        self.wait_for_counts(succeeded=2, running=1)
        output += self.kill(process)
        self.write(name="go")  # The bundle ends while nobody watches.
        self.wait_until(lambda: not queue())

        output += self.run_tool("--log log --resume")
        self.assertEqual(sorted(output.split()), [*"12345678"])
        self.assertEqual(sorted(self.lines("ran")), [*"12345678"])
        self.assertEqual(self.outcomes(), ["succeeded"] * 8)
        self.assertNotIn("log.state", self.names())

    def test_bundle_that_dies_loses_only_the_task_in_hand(self):
        self.write(*(f'cd "$LSCHED_ORIGIN"; {task}' for task in numbered(5, stuck=2)))
        process = self.start_and_reach(2, f"{RESUME} --scratch s --results r")
        subprocess.check_call(["scancel", *queue("%i")])
        self.assertEqual(self.finish(process, 1).split(), [*"1345"])
        self.assertEqual(self.lines("ran"), [*"12345"])
        self.assertEqual(self.outcomes(), ["succeeded", "cancelled"] + ["succeeded"] * 3)
        self.assertEqual({r["attempt"] for r in self.records()}, {"1"})
        self.assertEqual(self.names("s"), [])
        self.assertEqual([task["line"] for task in self.status()["failed"]], [2])

    def test_edited_lines_leave_their_bundle(self):
        tasks = numbered(5, stuck=2)
        self.write(*tasks)
        self.kill(self.start_and_reach(2))
        self.write(tasks[0], "echo two >>ran", tasks[2], "echo four >>ran", tasks[4])
        self.run_tool(RESUME)
        self.assert_said("cancelling 1 Slurm job")
        self.assertEqual(sorted(self.lines("ran")), [*"1235", "four", "two"])
        self.assertNotIn("log.state", self.names())

    def test_gentle_stop_ends_the_task_in_hand_and_no_more(self):
        self.write(*numbered(4, stuck=2), *["--begin=now+600 -- echo never"] * 2)
        process = self.start_and_reach(2)
        process.send_signal(signal.SIGUSR2)
        self.wait_until(lambda: len(queue()) == 1 and self.status()["run"] == "draining")
        self.write(name="go")
        self.assertEqual(self.finish(process, 1), "1\n2\n")
        self.assert_said("2 succeeded, 4 unfinished")
        self.assertNotIn("log.state", self.names())

    def test_interrupt_cancels_the_task_in_hand_and_leaves_the_rest(self):
        self.write(*numbered(4, stuck=2))
        process = self.start_and_reach(2)
        process.send_signal(signal.SIGINT)
        self.finish(process, 1)
        self.assert_said("1 succeeded, 1 cancelled, 2 unfinished")
        self.assertEqual(self.names(), ["log", "ran", "tasks"])

    def test_refusal_is_every_tasks(self):
        self.write(*["--constraint=absent -- true"] * 3)
        self.run_tool(RESUME, 1)
        self.assertEqual(self.outcomes(), ["not started"] * 3)
