"""Runs lsched-run in a temporary folder, as a user would."""

import contextlib
import csv
import json
import os
import shlex
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

PROGRAM = os.environ["LSCHED_RUN"]
HERE = Path(__file__).resolve().parent
PATIENCE = 120  # Seconds: enough for anything that is due at once, however loaded the machine is.


def until(name):
    """A command that waits for a file, but not after its test has removed the folder."""
    return f"until [ -e {name} ] || [ ! -e tasks ]; do sleep 0.02; done"


def hold(mebibytes, seconds=0.3):
    """A command that takes about that much memory for a while."""
    wait = f"head -c1 >/dev/null; sleep {seconds}"  # dd holds its block while the pipe is full.
    return f"dd if=/dev/zero bs={mebibytes}M count=1 2>/dev/null | ({wait})"


def is_alive(pid):
    try:
        return ") Z " not in Path(f"/proc/{int(pid)}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


class Case(unittest.TestCase):
    maxDiff = None
    common = ""  # Options for every run.

    def setUp(self):
        self.folder = self.new_folder()
        self.temporary = self.new_folder()
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if name not in ("CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS", "BASH_ENV")
        }
        self.environment.update(TMPDIR=str(self.temporary), LC_ALL="C", TERM="xterm")

    def new_folder(self, place=None):
        folder = tempfile.TemporaryDirectory(dir=place)
        self.addCleanup(folder.cleanup)
        return Path(folder.name).resolve()

    def write(self, *lines, name="tasks"):
        (self.folder / name).write_text("".join(line + "\n" for line in lines), encoding="utf-8")

    def lines(self, name):
        path = self.folder / name
        return path.read_text(encoding="utf-8").splitlines() if path.exists() else []

    def names(self, name="."):
        return sorted(os.listdir(self.folder / name))

    def records(self):
        return list(csv.DictReader(self.lines("log")[1:], delimiter="\t", quoting=csv.QUOTE_NONE))

    def outcomes(self):
        return [r["outcome"] for r in sorted(self.records(), key=lambda r: int(r["line"]))]

    def start(self, options="", file="tasks", before=(), **how):
        command = [*before, PROGRAM, *shlex.split(f"{self.common} {options} {file}")]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            command, cwd=self.folder, env=self.environment, encoding="utf-8", **{**pipes, **how}
        )
        self.addCleanup(self.dispose_of, process)
        return process

    @staticmethod
    def dispose_of(process):
        with process:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()

    def finish(self, process, status=0, feed=None):
        """Checks the exit status, keeps standard error in self.said, and gives standard output."""
        output, self.said = process.communicate(feed, timeout=PATIENCE)
        self.assertEqual(process.returncode, status, self.said)
        return output

    def run_tool(self, options="", status=0, **how):
        return self.finish(self.start(options, **how), status)

    def show_status(self, options=""):
        command = [PROGRAM, "--status", "log", *shlex.split(options)]
        return subprocess.check_output(command, cwd=self.folder, encoding="utf-8")

    def status(self, options=""):
        return json.loads(self.show_status(f"--json {options}"))

    def wait_for_counts(self, **counts):
        """Gives the first status that has these counts."""
        seen = []

        def has_them():
            seen[:] = [self.status()] if (self.folder / "log").exists() else []
            return seen and counts.items() <= seen[0]["counts"].items()

        self.wait_until(has_them)
        return seen[0]

    def assert_said(self, *parts):
        for part in parts:
            self.assertIn(part, self.said)

    def wait_until(self, condition):
        end = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), end, "it never happened")
            time.sleep(0.01)

    def wait_for_lines(self, name, count=1):
        self.wait_until(lambda: len(self.lines(name)) >= count)
        return self.lines(name)
