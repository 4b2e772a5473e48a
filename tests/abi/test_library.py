"""What the built libraries offer to a host, and what they ask of it."""

import os
import re
import subprocess
import unittest

import headers
import record

SHARED = os.environ["LSCHED_LIBRARY"]
STATIC = os.environ["LSCHED_STATIC_LIBRARY"]

NEVER_CALLED = {
    "ends the host": "exit _exit _Exit quick_exit abort raise err errx verr verrx error",
    "prints": "stdout stderr printf vprintf fprintf vfprintf dprintf puts fputs putchar putc fputc "
    "fwrite perror warn warnx syslog",
    "changes the whole process": "signal sigaction sigprocmask setenv putenv unsetenv setlocale "
    "chdir umask atexit alarm setrlimit pthread_create fork system popen wait",
    "keeps state in libc": "strtok rand srand random localtime gmtime ctime asctime getpwuid "
    "getpwnam getopt",
}

# For a host that ignores SIGCHLD, which sigaction() is asked, child.c forks a monitor. A thread
# blocks its own signals while it makes a process. The rest is called only in the new process.
EXCUSED = {
    *(("child.c.o", name) for name in ("sigaction", "sigprocmask", "fork", "signal", "_exit")),
    *(("spawn.c.o", name) for name in ("sigaction", "sigprocmask", "chdir", "_exit")),
}


def output_of(*command):
    return subprocess.check_output(command, text=True, env={**os.environ, "LC_ALL": "C"})


def symbols(*arguments):
    """Name -> nm's letter for its kind."""
    rows = [line.split() for line in output_of("nm", "-P", *arguments).splitlines()]
    return {row[0]: row[1] for row in rows if len(row) > 1}


def dynamic(tag):
    return re.findall(rf"\({tag}\).*\[(.*)\]", output_of("readelf", "-d", SHARED))


class Library(unittest.TestCase):
    def test_the_headers_the_version_script_and_the_exports_agree(self):
        listed = [(name, node) for node, names in record.read_map().items() for name in names]
        self.assertCountEqual(
            [name for name, _ in listed], headers.FUNCTIONS, "run .ci/abi --refresh"
        )
        table = output_of("readelf", "--dyn-syms", "--wide", SHARED)
        defined = re.findall(r"(?m)(?:GLOBAL|WEAK) .* \d+ (\S+)$", table)
        self.assertCountEqual(defined, [f"{name}@@{node}" for name, node in listed])

    def test_the_soname(self):
        self.assertEqual(dynamic("SONAME"), ["libsched.so.0"])

    def test_it_needs_only_the_c_library(self):
        needed = [name for name in dynamic("NEEDED") if not name.startswith("ld-")]
        self.assertRegex(" ".join(needed), r"^libc\.\S+$")

    def test_static_linking_brings_in_only_our_own_names(self):
        names = symbols("--extern-only", "--defined-only", STATIC)
        public = [name for name in names if not name.startswith("lsched__")]
        self.assertCountEqual(public, headers.FUNCTIONS)

    def test_it_has_no_writable_global_data(self):
        sections = re.findall(r"(?m)^(\.\S+) +[1-9]", output_of("size", "-A", STATIC))
        self.assertIn(".text", sections)
        writable = re.compile(r"\.[st]?(bss|data)(?!\.rel\.ro)")
        self.assertEqual([name for name in sections if writable.match(name)], [])
        self.assertNotIn("C", symbols(STATIC).values())

    def test_it_never_exits_prints_or_changes_the_process(self):
        table = output_of("nm", "-P", "--print-file-name", "--undefined-only", STATIC)
        # Hardened builds call __printf_chk for printf.
        calls = re.findall(r"\[(.*)\]: (\S+)", re.sub(r"__(\w+)_chk ", r"\1 ", table))
        called = {name for member, name in calls if (member, name) not in EXCUSED}
        self.assertIn("malloc", called)
        for harm, names in NEVER_CALLED.items():
            self.assertEqual(called & set(names.split()), set(), harm)
        if os.environ["LSCHED_CONFIG"] == "Release":
            self.assertNotIn("__assert_fail", called)
