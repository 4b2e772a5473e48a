"""How tasks start and end. .ci/portable runs this on other C libraries too."""

import os
import subprocess
from pathlib import Path

from harness import PATIENCE, PROGRAM, Case, is_alive


class Processes(Case):
    def run_lines(self, lines, *options, **settings):
        return subprocess.run(
            [PROGRAM, *options, "-"],
            input=lines,
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            **settings,
        )

    def test_a_retry_never_runs_beside_the_work_that_it_replaces(self):
        Path(self.folder, "work").write_text(
            "for pid in $(cat pids); do\n"
            "    grep -qs '^State:.[^Z]' /proc/$pid/status && echo $pid >>overlaps\n"
            "done\n"
            "echo $$ >>pids\n"
            "exec sleep 600\n"
        )
        Path(self.folder, "pids").touch()
        ended = self.run_lines("--time=0:01 -- timeout 600 sh work && echo ok\n", "--retries=1")
        self.assertEqual(ended.returncode, 1, ended.stderr)
        pids = Path(self.folder, "pids").read_text().split()
        self.assertEqual([is_alive(pid) for pid in pids], [False, False])
        self.assertFalse(Path(self.folder, "overlaps").exists())

    def test_a_task_has_its_directory_and_no_descriptor_of_ours(self):
        Path(self.folder, "sub").mkdir()
        with open(os.devnull) as extra:
            ended = self.run_lines(
                "--chdir=sub -- basename $PWD; ls /proc/$$/fd; exit\n", pass_fds=[extra.fileno()]
            )
        self.assertEqual(ended.stdout.split(), ["sub", "0", "1", "2"], ended.stderr)

    def test_a_shell_that_cannot_run_is_named(self):
        shell = Path(self.folder, "shell")
        shell.write_bytes(b"\0" * 100)
        shell.chmod(0o700)
        self.assertIn("Exec format error", self.run_lines("true\n", f"--shell={shell}").stderr)

    def test_the_tasks_of_a_task_that_is_itself_a_host_end_with_it(self):
        Path(self.folder, "inner").write_text("echo $$ >pid; exec sleep 600\n")
        line = f"'{PROGRAM}' inner & until [ -s pid ]; do sleep 0.02; done; kill -9 $!\n"
        ended = self.run_lines(line, "--grace=0.1")
        self.assertIn("left running", ended.stderr)
        self.assertFalse(is_alive(Path(self.folder, "pid").read_text()))
