"""The core as one .c and one .h file, built with a compiler and nothing else."""

import os
import re
import shutil
import tempfile
import unittest
from pathlib import Path

from test_install import CC, CMAKE, QUICKSTART, TOP, run

MINGW = "x86_64-w64-mingw32-gcc"
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
ISO_HEADERS = {"inttypes", "stdarg", "stdbool", "stddef", "stdint", "stdio", "stdlib", "string"}


class Amalgamation(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        uthash = f"-DUTHASH_INCLUDE_DIR={os.environ['UTHASH_INCLUDE_DIR']}"
        run(CMAKE, uthash, f"-DOUTPUT={cls.folder}", "-P", TOP / "lib/amalgamate.cmake")
        cls.source, cls.header = cls.folder / "libsched.c", cls.folder / "libsched.h"
        cls.host, cls.object = cls.folder / "host.c", cls.folder / "libsched.o"
        cls.host.write_text(QUICKSTART.read_text().replace("<libsched/libsched.h>", '"libsched.h"'))
        run(CC, *WARNINGS, "-c", cls.source, "-o", cls.object)

    def test_it_includes_only_headers_of_standard_c(self):
        text = self.source.read_text() + self.header.read_text()
        included = set(re.findall(r'(?m)^\s*#\s*include\s*[<"](.+?)\.h', text))
        self.assertEqual(included - ISO_HEADERS, {"libsched"})

    def test_it_defines_what_its_header_declares_and_no_foreign_name(self):
        header = self.header.read_text()
        declared = set(re.findall(r"(?m)^LSCHED_API [^(]*\b(lsched_\w+)\(", header))
        defined = set(run("nm", "-g", "--defined-only", self.object).split()[2::3])
        self.assertIn("lsched_task_decline", declared)
        self.assertEqual({name for name in defined if not name.startswith("lsched__")}, declared)

    def test_the_quickstart_prints_what_it_does_with_the_library(self):
        ours, usual = self.folder / "ours", self.folder / "usual"
        run(CC, self.host, self.object, "-o", ours)
        run(CC, f"-I{TOP}/include", QUICKSTART, os.environ["LSCHED_STATIC_LIBRARY"], "-o", usual)
        self.assertEqual(run(ours), run(usual))

    @unittest.skipUnless(shutil.which(MINGW), "mingw-w64 is not installed")
    def test_it_builds_for_windows(self):
        program = self.folder / "host.exe"
        run(MINGW, *WARNINGS, self.host, self.source, "-o", program)
        self.assertEqual(program.read_bytes()[:2], b"MZ")
