"""--status. What it shows of a live run in both places is in anywhere.py."""

import os
import shutil
import signal

from harness import HERE, Case, until


def counts(status):
    return {state: count for state, count in status["counts"].items() if count > 0}


class Status(Case):
    def test_reasons_are_in_the_users_words(self):
        wait = until("go")
        self.write(
            f"-c2 --mem=3G -G1 -q one -- {wait}",
            *["-c3 -- true"] * 3,
            *["--mem=2G -- true"] * 2,
            "-G1 -- true",
            "-q one -- true",
            "--exclusive -- true",
        )
        process = self.start("-j4 --mem 4G --gpus 1 --define-qos 'one MaxJobs=1' --log log")
        status = self.wait_for_counts(running=1, waiting=8)
        self.assertEqual(
            [(each["count"], each["reason"], each["first"]["line"]) for each in status["waiting"]],
            [
                (3, "cores (2 of 4 free)", 2),
                (2, "memory (1 GiB of 4 GiB free)", 5),
                (1, "GPUs (0 of 1 free)", 7),
                (1, 'a place in QOS "one" (1 at a time)', 8),
                (1, "a turn, as a task is --exclusive", 9),
            ],
        )
        self.assertIn("line 7 (true): waiting for GPUs (0 of 1", self.show_status("--task 7"))
        self.write(name="go")
        self.finish(process)

    def test_ended_run_is_told_by_the_log_and_the_file_as_it_is_now(self):
        self.write("-J a -- exit 2", "-J b -d afterok:a -- true", "-d afternotok:b -- true", "true")
        self.run_tool("--log log -j1 --max-failures 1", 1)
        status = self.status()
        self.assertEqual(status["run"], "ended")
        self.assertEqual(counts(status), {"failed": 1, "skipped": 1, "unfinished": 2})
        self.assertIn('Skipped:\n  line 2 (b): it needed "a" to succeed', self.show_status())
        self.assertIn('(b): skipped, as it needed "a" to succeed', self.show_status("--task b"))

        self.write("-J a -- true", "-J b -d afterok:a -- true", "-d afternotok:b -- true", "true")
        self.run_tool("--log log --resume")
        self.assertEqual(counts(self.status()), {"succeeded": 3, "not needed": 1})

    def test_success_is_outdated_once_what_it_waited_for_has_ended_again(self):
        self.write(
            "-J a -- test -e ok",
            "--priority=1 -d afterok:a -- test -e go",
            "-d afterany:a -- echo report",
            "-J alarm -d afternotok:a -- echo alarm",
            "-d afterany:alarm -- echo all clear",
        )
        self.assertEqual(self.run_tool("--log log -j1", 1), "report\nalarm\nall clear\n")
        self.write(name="ok")
        self.assertEqual(self.run_tool("--log log --resume -j1 --max-failures 1", 1), "")
        self.assertEqual(
            counts(self.status()), {"succeeded": 1, "failed": 1, "not needed": 1, "unfinished": 2}
        )
        self.write(name="go")
        self.assertEqual(self.run_tool("--log log --resume -j1"), "report\nall clear\n")
        self.assertEqual(self.run_tool("--log log --resume"), "")

    def test_index_is_found_though_lines_share_its_name(self):
        self.write("-J a -a 1-2 -- true", "-J a -- true")
        self.run_tool("--log log")
        self.assertEqual([task["index"] for task in self.status("--task a_2")["tasks"]], [2])

    def test_log_alone_is_enough(self):
        shutil.copyfile(HERE / "version-1.log", self.folder / "log")
        self.assertEqual(counts(self.status()), {"succeeded": 3, "failed": 1})
        self.assertRegex(self.show_status(), r"(?s)give their file.*line 4 \(flaky\): exited with")
        with_file = self.status(str(HERE / "version-1.tasks"))
        self.assertEqual(counts(with_file), {"succeeded": 3, "failed": 1, "skipped": 1})
        self.assertEqual(self.names(), ["log"])

    def test_measures_are_read_as_a_spreadsheet_saves_them(self):
        self.write("sleep 0.1; false")
        self.run_tool("--log log", 1)
        before, log = self.status()["failed"], self.folder / "log"
        text = log.read_text().replace("peak_memory\tcpu_seconds", "Peak Memory\tCPU Seconds")
        log.write_text(text.replace("\t0.", "\t0,"))
        self.assertEqual(self.status()["failed"], before)
        self.assertGreater(before[0]["last_attempt"]["peak_memory"], 0)

    def test_tasks_from_a_pipe_are_counted_and_their_text_stays_text(self):
        command = ': "\x9b\\n"; [ $SLURM_ARRAY_TASK_ID = 1 ] #\x1b[2J'
        self.write(f"-a 1-3 -- {command}")
        with open(self.folder / "tasks") as tasks:
            self.run_tool("--log log -j1 --max-failures 1", 1, file="-", stdin=tasks)
        status = self.status()
        self.assertEqual(counts(status), {"succeeded": 1, "failed": 1, "unfinished": 1})
        self.assertEqual([(t["index"], t["command"]) for t in status["failed"]], [(2, command)])
        for options in "", "--json", "--task 1_2":
            self.assertFalse({"\x9b", "\x1b"} & set(self.show_status(options)))

    def test_task_is_chosen_by_name_label_line_or_key(self):
        self.write("-J a -a 1-9 -- true", "echo b")
        self.run_tool("--log log --output-dir out")
        (task,) = self.status("--task 2")["tasks"]
        self.assertEqual(self.lines(task["output"]), ["b"])
        for wanted, count in ("a", 9), ("a_3", 1), ("1_3", 1), ("1", 9), (task["key"], 1):
            self.assertEqual(len(self.status(f"--task {wanted}")["tasks"]), count)
        self.assertIn("9 tasks: 9 succeeded", self.show_status("--task a"))
        self.run_tool("--status log --task b", 2, file="")
        self.assert_said('no task has "b"')

    def test_live_run_is_shown_as_it_was_started_and_a_killed_one_as_cut_off(self):
        self.write("true", f"echo $$ >pid; {until('go')}", "true")
        process = self.start("--log log -j1")
        self.wait_for_counts(succeeded=1, running=1, waiting=1)
        self.write("an edit")
        self.assertEqual(counts(self.status()), {"succeeded": 1, "running": 1, "waiting": 1})

        (pid,) = self.wait_for_lines("pid")
        process.kill()
        self.finish(process, -signal.SIGKILL)
        os.killpg(int(pid), signal.SIGKILL)
        status = self.status()
        self.assertEqual(status["run"], "cut off")
        self.assertEqual(counts(status), {"succeeded": 1, "unfinished": 2})
