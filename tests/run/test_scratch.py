"""Scratch folders, and moving results out of them."""

import os
import shutil
import signal

from harness import Case, until


class Scratch(Case):
    def test_each_task_has_a_folder_and_old_results_are_kept(self):
        self.write("-J a -- ls; echo 1 >f", "-J ../up -- ls; echo 2 >f", "-J idle -- true")
        for _ in range(2):
            self.assertEqual(self.run_tool("--scratch s --results r --log log"), "")
        key = next(r["task"] for r in self.records() if r["line"] == "2")
        self.assertEqual(self.names("r"), sorted(["a", "a.old-1", key, f"{key}.old-1"]))
        self.assertEqual(self.lines("r/a/f") + self.lines(f"r/{key}/f"), ["1", "2"])
        self.assertEqual(self.names(), ["log", "r", "s", "tasks"])

    def test_failed_rename_loses_nothing(self):
        self.write('echo precious >f; rmdir "$LSCHED_RESULTS"')
        self.run_tool("--scratch s --results r --log log", 1)
        self.assertEqual(self.outcomes(), ["move failed"])
        (kept,) = self.folder.glob("s/*/f")
        self.assertEqual(self.lines(kept), ["precious"])
        self.assert_said(f"its files stay in {kept.parent}")


class AcrossFileSystems(Case):
    def setUp(self):
        super().setUp()
        if not os.access("/dev/shm", os.W_OK) or (
            os.stat("/dev/shm").st_dev == self.folder.stat().st_dev
        ):
            self.skipTest("/dev/shm is not another file system")
        self.scratch = self.new_folder("/dev/shm")
        self.common = f"--scratch {self.scratch} --results r --log log"

    def before_each_copy(self, command):
        self.write("#!/bin/sh", command, f'exec {shutil.which("cp")} "$@"', name="cp")
        (self.folder / "cp").chmod(0o755)
        self.environment["PATH"] = f"{self.folder}:{os.environ['PATH']}"

    def test_task_being_moved_holds_its_measured_disk_and_no_cores(self):
        self.before_each_copy(f"{until('go')}; echo copy >>order")
        note = 'echo {} >>"$LSCHED_ORIGIN/order"'.format
        self.write(
            "-J big --tmp=1M -- head -c 3M /dev/zero >data; ln -s data link; mkdir -m 500 locked",
            f"--tmp=2M -- {note('needs-disk')}",
            f"-d afterok:big -- {note('needs-results')}",
            note("needs-core"),
        )
        process = self.start("--cores 1 --disk 4M")
        self.wait_for_lines("order")
        self.write(name="go")
        self.finish(process)
        self.assertEqual(self.lines("order"), ["needs-core", "copy", "needs-disk", "needs-results"])
        self.assertEqual((self.folder / "r/big/data").stat().st_size, 3 << 20)
        self.assertEqual(os.readlink(self.folder / "r/big/link"), "data")
        self.assertEqual(self.names(self.scratch), [])

    def test_folder_of_many_files_is_measured_whole(self):
        self.before_each_copy(f"{until('go')}; echo copy >>order")
        note = 'echo {} >>"$LSCHED_ORIGIN/order"'.format
        pages = 2048
        size = pages * os.statvfs(self.scratch).f_frsize >> 10
        self.write(
            f"mkdir -p a/b; for i in {{1..{pages // 2}}}; do echo >$i; echo >a/b/$i; done",
            f"--tmp={size + 1}K -- {note('too-large')}",
            f"--tmp={size}K -- {note('fits')}",
        )
        process = self.start(f"--cores 1 --disk {2 * size}K")
        self.wait_for_lines("order")
        self.write(name="go")
        self.finish(process)
        self.assertEqual(self.lines("order"), ["fits", "copy", "too-large"])

    def test_more_moves_than_run_at_once(self):
        self.write(*[f"-J t{i} -- echo {i} >f" for i in range(12)])
        self.run_tool("-j12")
        self.assertEqual(
            [self.lines(f"r/t{i}/f") for i in range(12)], [[f"{i}"] for i in range(12)]
        )

    def test_failed_copy_loses_nothing(self):
        self.before_each_copy("trap '' XFSZ; ulimit -f 1")
        self.write("-J a -- seq 9999 >f", "-d afterok:a -- echo never")
        self.assertEqual(self.run_tool(status=1), "")
        self.assert_said("File too large", "its files stay in")
        (kept,) = self.scratch.glob("*/f")
        self.assertEqual(len(self.lines(kept)), 9999)
        self.assertEqual(self.names("r"), [])

    def test_resume_after_a_kill_in_mid_move(self):
        self.before_each_copy(f'mkdir "$4.part"; mv "$4.part" "$4"; echo >copying; {until("go")}')
        self.write("-J a -- echo data >>f")
        process = self.start()
        self.wait_for_lines("copying")
        process.kill()
        self.finish(process, -signal.SIGKILL)

        self.before_each_copy("")
        self.run_tool("--resume")
        self.assertEqual((self.names("r"), self.lines("r/a/f")), (["a"], ["data"]))
        self.assertEqual(self.names(self.scratch), [])
