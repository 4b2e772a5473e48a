"""What several test modules need."""

import subprocess
import sys
import textwrap
import time
from pathlib import Path

from libsched import Update, UpdateKind

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples" / "python"
GIB = 2**30
PATIENCE = 60  # Seconds to wait for what should take a moment, on a loaded machine.


def run(*command, **options):
    """The output of a command that must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_program(source, *arguments):
    """The output of a Python program that must succeed without a word on standard error."""
    command = [sys.executable, "-X", "faulthandler", "-c", textwrap.dedent(source), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def ends(news):
    return [n for n in news if isinstance(n, Update) and n.kind is UpdateKind.ENDED]


def pid_of(update):
    return int(update.native_id.split(":")[0])


def reasons(task):
    return {blocker.reason for blocker in task.why()}
