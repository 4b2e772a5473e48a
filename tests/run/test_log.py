"""The log, and resuming from it."""

import ctypes
import fcntl
import re
import resource
import shutil
import signal
import time
from pathlib import Path

from harness import HERE, Case, is_alive, until

RESUME = "-j1 --log log --resume"


def fnv_1a(text):
    digest = 0xCBF29CE484222325
    for byte in text.encode():
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return digest


class Log(Case):
    def use_version_1(self):
        shutil.copy(HERE / "version-1.tasks", self.folder / "tasks")
        return (HERE / "version-1.log").read_bytes()

    def resume_from(self, log, status=0):
        (self.folder / "log").write_bytes(log)
        return self.run_tool(f"{RESUME} --mem 1G", status)

    def test_version_1_log_is_resumed_from_for_good(self):
        """Logs like this one are in users' hands: never regenerate the fixture."""
        log = self.use_version_1()
        self.write(name="mended")
        self.assertEqual(self.resume_from(log), "failed before\nnever ran\n")
        self.assertTrue((self.folder / "log").read_bytes().startswith(log))
        self.assertEqual([r["attempt"] for r in self.records()[-2:]], ["2", "1"])
        self.assertEqual({line.count("\t") for line in self.lines("log")[1:]}, {15})

    def test_log_that_went_through_an_editor_is_read(self):
        log = self.use_version_1()
        self.write(name="mended")
        for edited in (
            log.replace(b"\n", b"\r\n"),
            b"\xef\xbb\xbf" + log,
            log.replace(b"\n", b"\n\n"),
            log.rstrip(),
            log.upper(),
            re.sub(rb"[^\t\n]+", rb'"\g<0>"', log),
            log.replace(b"\tcommand", b"\t command \tnotes"),
            log.replace(b"version 1\n", b"version 1" + b"\t" * 15 + b"\n"),
        ):
            with self.subTest(edited[:40]):
                self.assertEqual(self.resume_from(edited), "failed before\nnever ran\n")
                self.assertEqual(self.run_tool(RESUME), "")

    def test_log_torn_anywhere_is_mended(self):
        self.write("echo a", "echo b")
        self.run_tool(RESUME)
        log = (self.folder / "log").read_bytes()
        a_is_whole, b_is_whole = log.index(b"echo a") + 1, log.index(b"echo b") + 1
        for length in {*range(0, len(log), 7), a_is_whole - 1, a_is_whole, b_is_whole - 1}:
            with self.subTest(length):
                expected = "a\n" * (length < a_is_whole) + "b\n" * (length < b_is_whole)
                self.assertEqual(self.resume_from(log[:length]), expected)
                self.assertEqual(self.outcomes(), ["succeeded"] * 2)

    def test_foreign_newer_or_damaged_log_is_refused_and_kept(self):
        log = self.use_version_1()
        for bad, cause in (
            (b"my notes", "log, line 1: this is not a log"),
            (log.replace(b"version 1", b"version 2"), "of version 2"),
            (log.replace(b"\toutcome", b""), "line 2: the header"),
            (log.replace(b"\tsucceeded", b"", 1), "line 3: a record has 16"),
            (log.replace(b"succeeded", b"succeeded.", 1), "line 3: the third field"),
        ):
            with self.subTest(cause):
                self.resume_from(bad, 2)
                self.assert_said(cause)
                self.assertEqual((self.folder / "log").read_bytes(), bad)

    def test_record_holds_the_attempt_with_text_kept_as_text(self):
        self.write("", "-J =SUM(A1) -c .5 --mem=1M --tmp=2M -G1 -- : '\t\\é\x9b'; exit 4")
        self.run_tool("--log log --gpus 1 --define-qos g --gpu-qos g", 1)
        (record,) = self.records()
        self.assertEqual(self.lines("log")[0], "# lsched-run log, version 1")
        self.assertEqual(record.pop("task"), f"{fnv_1a(self.lines('tasks')[1]):016x}-1")
        self.assertRegex(record.pop("start"), r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$")
        self.assertRegex(record.pop("seconds"), r"^\d+\.\d{3}$")
        self.assertEqual(list(record)[-2:], ["peak_memory", "cpu_seconds"])
        self.assertRegex(record.pop("peak_memory"), r"^\d*$")
        self.assertRegex(record.pop("cpu_seconds"), r"^\d+\.\d{3}$")
        self.assertRegex(record.pop("job"), r"^\d+:\d+:")
        self.assertEqual(
            " ".join(f"{name}={value}" for name, value in record.items()),
            "attempt=1 outcome=failed exit=4 signal=0 cores=0.5 memory=1048576 disk=2097152 gpus=1 "
            r"qos=g line=2 name=\x3dSUM(A1) command=: '\x09\\é\xc2\x9b'; exit 4",
        )

    def test_task_is_known_by_its_text_and_occurrence(self):
        self.write("echo same", "-J a -t 5 -- echo kept", "-t 5 -- echo options", "echo gone")
        self.run_tool(RESUME)
        self.write(
            "# moved",
            "-d afterok:a -- echo new",
            "-t 6 -- echo options",
            "  -J a   -t 5   --  echo kept",
            "echo same",
            "echo same",
        )
        self.assertEqual(self.run_tool(RESUME), "new\noptions\nsame\n")
        self.assertEqual(self.run_tool(f"{RESUME} -n").count("\n"), 1)
        self.assertEqual(self.run_tool("--log log").count("\n"), 5)

    def test_task_can_be_known_by_its_command_alone(self):
        for name in "ab":
            (self.folder / name).mkdir()
        self.write(name="b/ok")

        def write_tasks(memory):
            self.write(
                f"--mem={memory} -a 1-2 -- echo $SLURM_ARRAY_TASK_ID; [ $SLURM_ARRAY_TASK_ID = 1 ]",
                *(f"--mem={memory} -D {name} -- basename $PWD; test -e ok" for name in "ab"),
                f"--mem={memory} -- echo 'é\\\t'",
            )

        write_tasks(10)
        self.run_tool(RESUME, 1)
        write_tasks(20)
        self.assertEqual(self.run_tool(f"{RESUME} --by-command", 1), "2\na\n")
        self.assertEqual(self.status()["counts"]["succeeded"], 3)
        self.assertEqual(self.run_tool(RESUME, 1).count("\n"), 5)

    def test_lock_that_outlasts_a_killed_run_is_waited_for(self):
        """A child that was being started has a copy of it until it becomes its program."""
        self.write("echo ran")
        with open(self.folder / "log", "w") as log:
            fcntl.flock(log, fcntl.LOCK_EX)
            process = self.start(RESUME)
            descriptors = Path(f"/proc/{process.pid}/fd")
            self.wait_until(lambda: self.folder / "log" in map(Path.resolve, descriptors.iterdir()))
            time.sleep(0.1)
        self.assertEqual(self.finish(process), "ran\n")

    def test_resume_after_kill_ends_orphans_and_repeats_nothing_done(self):
        stuck = f"echo $$ >>pids; {until('go')}; echo stuck >>ran"
        self.write(*[f"echo {i} >>ran" for i in range(5)], stuck, stuck, "echo last >>ran")
        process = self.start("-j2 --log log")
        orphans = self.wait_for_lines("pids", 2)
        self.wait_until(lambda: len(list(self.folder.glob("log.state/*.process"))) == 2)
        process.kill()
        self.finish(process, -signal.SIGKILL)
        self.assertTrue(all(map(is_alive, orphans)))

        process = self.start(RESUME)
        self.wait_for_lines("pids", 3)
        self.assertFalse(any(map(is_alive, orphans)))
        self.write(name="go")
        self.finish(process)
        self.assert_said("ended 2 tasks that an earlier run left", "3 succeeded, 5 done before")
        self.assertEqual(sorted(self.lines("ran")), [*"01234", "last", "stuck", "stuck"])
        self.assertNotIn("log.state", self.names())

    def test_state_folder_keeps_its_name_until_it_is_empty(self):
        """Without the name, a run that follows a kill would take the folder for a stranger's."""
        self.write(f"(cd log.state; seq 200 | xargs touch); echo >made; {until('go')}")
        process = self.start(RESUME)
        self.wait_for_lines("made")
        libc, in_delete = ctypes.CDLL(None), 0x200
        with open(libc.inotify_init(), "rb", buffering=0) as deletions:
            libc.inotify_add_watch(deletions.fileno(), bytes(self.folder / "log.state"), in_delete)
            self.write(name="go")
            self.finish(process)
            events = deletions.read(1 << 16)
        self.assertEqual(re.findall(rb"(name|\d{3})\0{12}", events)[-1], b"name")

    def test_state_folder_of_a_stranger_is_left_alone(self):
        self.write("true")
        (self.folder / "log.state").mkdir()
        self.write(name="log.state/mine")
        self.run_tool(RESUME, 2)
        self.assertEqual(self.names("log.state"), ["mine"])

    def test_two_runs_cannot_share_a_log(self):
        self.write(f"echo >>started; {until('go')}; echo first")
        first = self.start(RESUME)
        self.wait_for_lines("started")
        self.run_tool(RESUME, 2)
        self.assert_said("another run is using the log")
        self.write(name="go")
        self.assertEqual(self.finish(first), "first\n")

    def test_log_that_cannot_grow_stops_the_run_and_stays_good(self):
        self.write(*["true"] * 30)
        self.environment["GCOV_PREFIX"] = str(self.temporary)  # The limit would tear coverage data.
        self.run_tool(
            RESUME, 1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        )
        self.assert_said("cannot write to the log log: File too large", "unfinished")
        self.run_tool(RESUME)
        self.assertEqual(self.outcomes(), ["succeeded"] * 30)
