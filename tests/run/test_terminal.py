"""What happens on a terminal."""

import fcntl
import os
import select
import struct
import subprocess
import termios

from harness import Case, is_alive, until


class Terminal(Case):
    def start_on_terminal(self, options, with_output=False):
        master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        self.terminal = os.fdopen(master, "r+b", buffering=0)
        self.addCleanup(self.terminal.close)
        self.addCleanup(os.close, slave)
        self.screen = b""
        return self.start(
            options,
            stdout=slave if with_output else subprocess.PIPE,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(slave, termios.TIOCSCTTY, 0),
        )

    def wait_to_see(self, text):
        def is_shown():
            while select.select([self.terminal], [], [], 0)[0]:
                self.screen += self.terminal.read(4096)
            return text.encode() in self.screen

        self.wait_until(is_shown)

    def test_progress_shows_time_left_and_why_a_task_waits(self):
        self.write("echo out", until("go"), "true")
        process = self.start_on_terminal("-j2 --define-qos 'one MaxJobs=1' --cpu-qos one")
        self.wait_to_see("[######..............] 1/3 done, ")
        self.wait_to_see(" left, 1 running")
        self.wait_to_see("waiting: task 3 ")
        self.wait_to_see('QOS "one"')
        self.write(name="go")
        self.wait_to_see("\033[Klsched-run: 3 tasks in")
        self.assertEqual(self.finish(process), "out\n")

    def test_progress_comes_back_after_each_output(self):
        self.write(*["echo out"] * 20)
        process = self.start_on_terminal("-j1", with_output=True)
        self.wait_to_see("20 tasks in")
        self.finish(process)
        self.assertEqual(self.screen.count(b"out\r\n["), 20)

    def test_control_c_stops_the_tasks(self):
        self.write("echo $$ >pid; sleep 600")
        process = self.start_on_terminal("--log log")
        self.wait_for_lines("pid")
        self.terminal.write(b"\x03")
        self.wait_to_see("1 cancelled")
        self.finish(process, 1)
        self.assertEqual(self.outcomes(), ["cancelled"])

    def test_dropped_terminal_stops_local_tasks(self):
        self.write("echo $$ >pid; sleep 600")
        process = self.start_on_terminal("--log log")
        (pid,) = self.wait_for_lines("pid")
        self.terminal.close()
        self.finish(process, 1)
        self.assertFalse(is_alive(pid))
        self.assertEqual(self.outcomes(), ["cancelled"])

    def test_task_that_asks_for_a_password_fails_instead_of_hanging(self):
        self.write("head -n 1 /dev/tty; true")
        process = self.start_on_terminal("")
        self.wait_to_see("it tried to use the terminal")
        self.finish(process, 1)
