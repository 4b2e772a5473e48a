"""Running tasks on this machine."""

import json
import os
import re
import resource
import select
import shutil
import signal
import socket
import subprocess

import anywhere
from harness import HERE, PATIENCE, Case, hold, is_alive, until


class Running(anywhere.Anywhere, Case):
    node_pattern = re.escape(socket.gethostname().split(".")[0])

    def check_job_and_node(self, in_name, _):
        self.assertRegex(" ".join(in_name), rf"^\d{{12}} {self.node_pattern}$")

    def test_sample_runs_on_one_core_and_leaves_nothing(self):
        output = self.run_tool(
            "--cores 1 --mem 256M", file=HERE / "../../examples/tools/run/sample.tasks"
        )
        self.assertIn("squares: 333833500\n", output)
        self.assertTrue(output.endswith("all done, on 1 core\n"), output)
        self.assertEqual(self.names() + self.names(self.temporary), [])
        self.assertNotIn("\033", self.said)

    def test_tasks_come_from_standard_input_and_get_none(self):
        process = self.start("-q -j1", file="-", stdin=subprocess.PIPE)
        self.assertEqual(self.finish(process, feed="cat\necho two"), "two\n")
        self.assertEqual(self.said, "")

    def test_outputs_never_interleave(self):
        self.write(
            f"echo a1; touch a; {until('b')}; echo a2", f"{until('a')}; echo b1; touch b; echo b2"
        )
        self.assertIn(self.run_tool("-j2"), ["a1\na2\nb1\nb2\n", "b1\nb2\na1\na2\n"])

    def test_priority_decides_the_order(self):
        self.write("--nice=5 -- echo 4", "echo 3", "--priority=9 -- echo 2", "-q high -- echo 1")
        self.assertEqual(self.run_tool("-j1 --define-qos 'high Priority=1'"), "1\n2\n3\n4\n")

    def test_cores_follow_the_affinity(self):
        self.write("-c2 -- true")
        one_core = {min(os.sched_getaffinity(0))}
        self.run_tool(status=2, preexec_fn=lambda: os.sched_setaffinity(0, one_core))
        self.assert_said("more cores (2) than the 1 that this machine offers")

    def test_users_own_settings_are_respected(self):
        self.environment.update(CUDA_VISIBLE_DEVICES="5,7", OMP_NUM_THREADS="9")
        show = 'echo "$OMP_NUM_THREADS [$CUDA_VISIBLE_DEVICES]"'
        self.write(f"--gpus=2 -- {show}", f"--gres=gpu:0.5 -- {show}", show)
        self.assertEqual(self.run_tool("-j1"), "9 [5,7]\n9 [5]\n9 []\n")
        self.run_tool("--gpus 3", 2)

    def test_three_thirds_of_a_gpu_run_together(self):
        self.environment["CUDA_VISIBLE_DEVICES"] = "0"
        meet = "until [ -e a -a -e b -a -e c ] || [ ! -e tasks ]; do sleep 0.02; done"
        thirds = {"a": "--gpus=1/3", "b": "--gres=gpu:1/3", "c": "--gpus=0.33333"}
        self.write(*(f"-c 1/3 -t 1 {gpu} -- touch {name}; {meet}" for name, gpu in thirds.items()))
        self.run_tool("--cores 1")

    def test_shell_is_bash_else_sh_or_as_given(self):
        self.write("echo ${0##*/}")
        self.assertEqual(self.run_tool(), "bash\n")
        self.assertEqual(self.run_tool("--shell sh"), "sh\n")
        (self.folder / "sh").symlink_to(shutil.which("sh"))
        self.environment["PATH"] = str(self.folder)
        self.assertEqual(self.run_tool(), "sh\n")

    def test_time_limit_ends_a_group_that_ignores_term(self):
        self.write("--time=0:01 -- trap '' TERM; sleep 600 & echo $! >pid; wait")
        self.run_tool("--grace 0.1 --log log", 1)
        self.assertEqual(self.outcomes(), ["timed out"])
        self.wait_until(lambda: not any(map(is_alive, self.lines("pid"))))

    def test_time_limit_holds_while_nobody_reads_the_output(self):
        self.write(
            f"{until('pid')}; seq 100000", "--time=0:02 -- echo $$ >pid; sleep 600", "echo last"
        )
        process = self.start("-j2 --log log")
        (pid,) = self.wait_for_lines("pid")
        self.wait_until(lambda: not is_alive(pid))
        self.assertEqual(len(self.finish(process, 1).split()), 100_001)
        self.assertEqual(self.outcomes(), ["succeeded", "timed out", "succeeded"])

    def test_interrupt_works_while_nobody_reads_the_output(self):
        self.write("seq 100000")
        process = self.start("--log log")
        select.select([process.stdout], [], [], PATIENCE)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(PATIENCE), 1)
        self.assertEqual(self.outcomes(), ["output lost"])

    def test_process_substitution_is_not_cut_short(self):
        self.write("seq 3 > >(sleep 0.2; cat >copy)")
        self.run_tool()
        self.assertEqual(self.lines("copy"), ["1", "2", "3"])

    def test_retries_run_out(self):
        self.write("echo try; false")
        self.assertEqual(self.run_tool(status=1), "try\n")
        self.assertEqual(self.run_tool("--retries 2 --log log", 1), "try\n" * 3)
        self.assertEqual([r["attempt"] for r in self.records()], ["1", "2", "3"])

    def test_a_preemptible_task_gives_way_and_runs_again_for_free(self):
        for options in ("", "--bundle 2"):
            with self.subTest(options):
                self.write(
                    f"-J gate -- {until('began')}",
                    f"--qos low -- touch began; {until('urgent')}; echo low",
                    "-c2 --dependency afterok:gate -- echo urgent; touch urgent",
                )
                qos = "--define-qos 'low Priority=-1 PreemptMode=requeue'"
                printed = self.run_tool(f"--cores 2 {qos} --log log {options}")
                self.assertEqual(printed, "urgent\nlow\n")
                self.assertEqual(self.outcomes(), ["succeeded", "preempted", *2 * ["succeeded"]])
                for name in ("began", "urgent", "log"):
                    (self.folder / name).unlink()

    def test_nothing_starts_after_too_many_failures(self):
        self.write(f"{until('go')}; echo slow", "false", "echo ok", "false", "echo never")
        process = self.start("-j2 --max-failures 2 --retries 1 --log log")
        self.wait_for_counts(failed=2)
        self.write(name="go")
        self.assertEqual(self.finish(process, 1), "ok\nslow\n")
        self.assert_said("2 tasks have failed, so nothing more starts; waiting for 1 running task")
        self.assert_said("2 succeeded, 2 failed, 1 unfinished, 2 retries")

    def test_progress_is_printed_on_request(self):
        self.write("true", until("go"))
        process = self.start("-q -j1 --progress 0.05")
        while "1/2 done" not in (line := process.stderr.readline()) or "1 running" not in line:
            self.assertRegex(line, r"^lsched-run: after \d+:\d\d: ")
        self.write(name="go")
        self.finish(process)

    def test_output_folder_has_every_attempt_under_a_name_of_its_own(self):
        self.write(
            "-J once -- echo $LSCHED_ATTEMPT; [ $LSCHED_ATTEMPT = 2 ]",
            *["-J twin -- echo twin"] * 2,
            "-J ../up -- echo up",
            "-c1 -- echo 'a/b c'",
            "-J x_1 -- echo plain",
            "-J x -a 1 -- echo index",
        )
        self.assertEqual(self.run_tool("--output-dir out --retries 1").count("\n"), 8)
        self.assert_said("it will run again; see out/once.attempt-1.out\n")
        kept = [
            (re.sub(r"[0-9a-f]{16}", "KEY", path.name), path.read_text().strip())
            for path in self.folder.glob("out/*.out")
        ]
        self.assertEqual(
            sorted(kept),
            [
                ("echo_a_b_c.KEY-1.out", "a/b c"),
                ("once.attempt-1.out", "1"),
                ("once.out", "2"),
                ("twin.KEY-1.out", "twin"),
                ("twin.KEY-2.out", "twin"),
                ("up.KEY-1.out", "up"),
                ("x_1.KEY-1.out", "plain"),
                ("x_1.out", "index"),
            ],
        )

    def test_file_that_cannot_be_opened_is_named_with_its_option(self):
        self.write("-o . -- touch never", "-o fine -e / -- touch never")
        self.run_tool("", 1)
        self.assert_said(f"--output: {self.folder}/.: Is a directory", "--error: /: Is a directory")
        self.assertNotIn("never", self.names())

    def test_output_of_a_mended_line_is_put_aside(self):
        for word in "first", "second", "third":
            self.write(f"-J a -- echo {word}; false")
            self.run_tool("--log log --resume --output-dir out", 1)
        kept = {path.name: path.read_text() for path in self.folder.glob("out/*.out")}
        self.assertEqual(
            kept, {"a.old-1.out": "first\n", "a.old-2.out": "second\n", "a.out": "third\n"}
        )

    def test_tags_begin_every_line_of_a_long_output(self):
        self.write("-J n -- seq 50000; head -c 200000 /dev/zero | tr '\\0' x", "-J n -- echo")
        expected = [*(f"n:1\t{i}" for i in range(1, 50001)), "n:1\t" + "x" * 200000, "n:2\t"]
        self.assertTrue(self.run_tool("-j1 --tag").splitlines() == expected)

    def test_array_has_slurms_variables_and_the_files_order(self):
        show = "echo $SLURM_ARRAY_TASK_{ID,MIN,MAX,COUNT,STEP}"
        self.write(f"-J a -a 8,2-7:3,5 -- {show}", "-d afterok:a_5 -- echo after", "echo last")
        self.assertEqual(self.run_tool("-j1"), "2 2 8 3 3\n5 2 8 3 3\n8 2 8 3 3\nafter\nlast\n")

    def test_singleton_waits_for_the_line_before_with_its_name(self):
        line = "-J a -d singleton -- mkdir busy && sleep 0.1 && rmdir busy && echo {}; false".format
        self.write(line(1), line(2), line(3))
        self.assertEqual(self.run_tool("-j3", 1), "1\n2\n3\n")

    def test_many_wait_for_many_at_no_cost_for_each_pair(self):
        self.write("-J a -a 1-20000 -- false", "-a 1-20000 -d afterok:a -- true")
        self.run_tool("-j1 --max-failures 1", 1)
        self.assert_said("1 failed, 20000 skipped for a dependency, 19999 unfinished")

    def test_learned_amount_that_a_limit_forbids_is_explained(self):
        self.write(f"-J a -a 1-2%1 -- {hold(20)}")
        self.run_tool("--learn-memory --define-qos 'q MaxTRES=mem=50' --cpu-qos q", 1)
        self.assert_said("line 1, index 2 (a) cannot start: ", '64 MiB of memory; QOS "q"')

    def test_second_interrupt_leaves_at_once(self):
        self.write("trap 'echo >termed' TERM; echo $$ >pid; while :; do sleep 0.02; done")
        process = self.start("--grace 1h")
        (pid,) = self.wait_for_lines("pid")
        process.send_signal(signal.SIGINT)
        self.wait_for_lines("termed")
        process.send_signal(signal.SIGINT)
        self.finish(process, 1)
        self.assertFalse(is_alive(pid))

    def test_few_descriptors_and_ignored_signals_only_slow_it(self):
        def constrain():
            resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)

        self.write(*["sleep 0.1; echo x"] * 40)
        self.assertEqual(self.run_tool("-j40 --log log", preexec_fn=constrain), "x\n" * 40)

    def test_full_disk_or_closed_pipe_is_an_error_and_the_task_runs_again(self):
        self.write("echo precious")
        reader, closed_pipe = os.pipe()
        os.close(reader)
        full_disk = os.open("/dev/full", os.O_WRONLY)
        for output, cause in (closed_pipe, "Broken pipe"), (full_disk, "No space left"):
            for options in "--log log", "--dry-run":
                self.run_tool(options, 1, stdout=output)
                self.assert_said(f"cannot write to standard output: {cause}")
            os.close(output)
        self.assertEqual(self.outcomes(), ["output lost"] * 2)
        self.assertEqual(self.run_tool("--log log --resume"), "precious\n")

    def test_output_that_fills_the_temporary_folder_is_no_success(self):
        mount = 'mount -t tmpfs -o size=1M none "$TMPDIR" && exec "$@"'
        small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
        if subprocess.run([*small_disk, "true"], env=self.environment).returncode != 0:
            self.skipTest("no private mount can be made")
        self.write("seq 1000000; true")
        self.run_tool(status=1, before=small_disk)
        self.assert_said(f"cannot write to {self.temporary}/", "No space left")

    def test_timeline_is_trace_event_json(self):
        odd = f'touch a; {until("b")} # "é\\ \t</script>'
        self.write(odd, f"--job-name=second -- touch b; {until('a')}; false")
        self.run_tool("-j2 --timeline trace", 1)
        events = json.loads((self.folder / "trace").read_bytes())
        spans = sorted((e for e in events if e["ph"] == "X"), key=lambda e: e["args"]["line"])
        self.assertEqual(
            [(e["name"], e["args"]["outcome"]) for e in spans],
            [(odd, "succeeded"), ("second", "failed")],
        )
        self.assertEqual({e["tid"] for e in spans}, {1, 2})
        self.run_tool("-j2 --timeline /dev/full", 1)
        self.assert_said("cannot write the timeline /dev/full: No space left")
