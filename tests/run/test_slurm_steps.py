"""Inside an allocation of several nodes; run this under tests/slurm/with-cluster."""

import re
import shutil
import signal
import subprocess

from harness import PROGRAM, Case, is_alive, until


class Steps(Case):
    """Each test has an allocation, and the variables that salloc would give a shell in it."""

    def allocate(self, options):
        script = self.temporary / "script"
        script.write_text(f"#!/bin/bash\nenv >{script}.new; mv {script}.{{new,env}}; sleep 600\n")
        command = ["sbatch", "--parsable", "-o/dev/null", *options.split(), script]
        self.job = subprocess.check_output(command, text=True, cwd=self.temporary).strip()
        self.addCleanup(subprocess.check_call, ["scancel", self.job])
        settings = (line.partition("=") for line in self.wait_for_lines(f"{script}.env"))
        self.environment.update({k: v for k, _, v in settings if re.match("SLURM|CUDA_V", k)})

    def test_every_node_is_a_worker_with_its_own_share(self):
        self.allocate("-N2 -n4 --ntasks-per-node=2 --mem-per-cpu=100")
        self.environment["SLURM_EXPORT_ENV"] = "NONE"  # As sbatch --export=NONE leaves it.
        self.write(*[f"--mem=150M -- echo $SLURMD_NODENAME >>nodes; {until('go')}"] * 3, "-c2 -- :")
        process = self.start("--log log")
        status = self.wait_for_counts(running=2, waiting=2)
        self.assertEqual({task["node"] for task in status["running"]}, {"c1", "c2"})
        self.assertEqual(
            [each["reason"] for each in status["waiting"]],
            ["memory on one of the nodes", "cores on one of the nodes"],
        )
        self.assertEqual(sorted(self.wait_for_lines("nodes", 2)), ["c1", "c2"])
        self.write(name="go")
        self.finish(process)

        self.write("-c3 -- true")
        self.run_tool(status=2)
        self.assert_said("more cores (3) than the 2 that the largest node offers")
        self.write("echo ${SLURM_STEP_ID:-no step}")
        ours = self.environment.get("SLURM_STEP_ID", "no step")  # Newer Slurm numbers the script.
        self.assertEqual(self.run_tool("--local"), f"{ours}\n")

    def test_tasks_behave_as_on_one_machine(self):
        self.allocate("-N2 -n6 --ntasks-per-node=3")
        self.write(
            '-c2 -a 4 -- cat; echo "$OMP_NUM_THREADS $SLURM_ARRAY_TASK_ID $SLURM_SUBMIT_DIR é\'"',
            "echo oops >&2; exit 137",
            "kill -SEGV $$",
            "-D absent -- true",
            "-t 0:01 -- trap 'echo termed; exit' TERM; sleep 600 & wait",
            "-t 0:01 -- trap '' TERM; echo $$ >pid; while :; do sleep 0.1; done",
            "-o on-%N -- x=$(head -c 30000000 /dev/zero | tr '\\0' x); sleep 0.5",
        )
        output = self.run_tool("--log log --grace 1", 1)
        self.assertEqual(sorted(output.splitlines()), [f"2 4 {self.temporary} é'", "termed"])
        self.assertEqual(
            self.outcomes(),
            ["succeeded", "failed", "killed", "not started", *["timed out"] * 2, "succeeded"],
        )
        self.assert_said("status 137; see log.failed/line-2.err", "absent: No such file")
        self.assertEqual(self.lines("log.failed/line-2.err"), ["oops"])
        self.assertFalse(is_alive(*self.lines("pid")))
        self.assertEqual(len(list(self.folder.glob("on-c[12]"))), 1)
        (large,) = (r for r in self.records() if r["line"] == "7")
        self.assertGreater(int(large["peak_memory"]), 30_000_000)
        self.assertGreater(float(large["cpu_seconds"]), 0)

    def test_kill_and_interrupt_leave_no_step_behind(self):
        self.allocate("-N2")
        self.write(*[f"echo $$ >>pids; {until('go')}; echo ran"] * 2)
        process = self.start("--log log")
        self.wait_for_lines("pids", 2)
        process.kill()
        self.finish(process, -signal.SIGKILL)

        process = self.start("--log log --resume")
        pids = self.wait_for_lines("pids", 4)
        self.assertEqual([is_alive(pid) for pid in pids], [False, False, True, True])
        process.send_signal(signal.SIGINT)
        self.finish(process, 1)
        self.assert_said("ended 2 tasks that an earlier run left", "2 cancelled")
        self.assertFalse(any(map(is_alive, pids)))

    def test_in_a_batch_script_and_in_its_own_tasks(self):
        shutil.copy(PROGRAM, self.folder / "tool")  # Jobs may not see the build's folder.
        self.write("echo $SLURMD_NODENAME", "echo $SLURMD_NODENAME", name="inner")
        self.write(*["./tool -q inner | xargs"] * 2)
        command = ["sbatch", "-N2", "-oout", "--wrap", "./tool -q tasks; echo $? >status"]
        subprocess.check_call(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        self.assertEqual(self.wait_for_lines("status"), ["0"])
        self.assertEqual(sorted(self.lines("out")), ["c1 c1", "c2 c2"])
