"""Installs the build to a temporary prefix, and builds the quickstart as an outside program."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import libsched

HERE = Path(__file__).resolve().parent
TOP = HERE.parents[1]
QUICKSTART = TOP / "examples/quickstart.c"
CC, CMAKE = os.environ["CC"], os.environ["CMAKE"]

IN_CXX = """
#include <libsched/libsched.h>
#include <iostream>
int main() { std::cout << lsched_version_string() << ' ' << (lsched_version() == LSCHED_VERSION); }
"""


def run(*command, stdin=None, **settings):
    environment = {**os.environ, "DESTDIR": "", **settings}
    done = subprocess.run(command, input=stdin, env=environment, text=True, capture_output=True)
    if done.returncode != 0:
        raise AssertionError(f"{shlex.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout


class Install(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.scratch = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.scratch)
        run(CMAKE, "--install", os.environ["LSCHED_BUILD"], "--prefix", cls.scratch / "staged")
        # Packagers move what they install, so nothing may remember where it was put.
        cls.prefix = (cls.scratch / "staged").rename(cls.scratch / "prefix")
        cls.lib = next(cls.prefix.rglob("libsched.a")).parent

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=self.scratch))

    def pkg_config(self, *options):
        path = str(self.lib / "pkgconfig")
        return shlex.split(run("pkg-config", *options, "libsched", PKG_CONFIG_PATH=path))

    def configure(self, *options):
        run(CMAKE, "-S", HERE / "host", "-B", self.folder, f"-DSOURCE={QUICKSTART}", *options)

    def assert_works(self, name, is_shared, **settings):
        program = self.folder / name
        self.assertIn("task 2 starts on worker 1", run(program, **settings))
        self.assertEqual("[libsched.so.0]" in run("readelf", "-d", program), is_shared)

    def test_the_drmaa_library_stands_alone_and_exports_just_its_header(self):
        library = self.lib / "libsched-drmaa.so"
        header = (self.prefix / "include/libsched-drmaa/drmaa.h").read_text()
        declared = set(re.findall(r"(?m)^\w.*\b(drmaa_\w+)\(", header))
        exports = run("nm", "-D", "--defined-only", "--format=just-symbols", library)
        self.assertEqual(set(exports.split()), declared)
        self.assertEqual(len(declared), 36)
        self.assertNotIn("libsched.so", run("readelf", "-d", library))

    def build_and_run(self):
        run(CMAKE, "--build", self.folder, "--parallel", "2")
        self.assert_works("shared", is_shared=True)
        self.assert_works("static", is_shared=False)

    def test_every_header_is_installed_and_nothing_names_the_checkout(self):
        installed = [path.name for path in self.prefix.glob("include/libsched/*")]
        self.assertCountEqual(installed, os.listdir(TOP / "include/libsched"))
        for path in [*self.lib.glob("cmake/libsched/*"), self.lib / "pkgconfig/libsched.pc"]:
            self.assertNotIn(f"{TOP}/include", path.read_text())

    def test_the_tools_run(self):
        for tool in self.prefix.glob("bin/*"):
            self.assertIn(tool.name, run(tool, "--help"))

    def test_each_tools_man_page_has_all_its_options(self):
        for name in "lsched-run", "lsched-replay":
            page = (self.prefix / f"share/man/man1/{name}.1").read_text().replace("\\-", "-")
            usage = run(self.prefix / "bin" / name, "--help")
            options = set(re.findall(r"--[a-z][a-z-]+", usage))
            self.assertGreater(len(options), 5)
            self.assertEqual(options - set(re.findall(r"--[a-z][a-z-]+", page)), set())

    def test_find_package(self):
        self.configure(f"-DCMAKE_PREFIX_PATH={self.prefix}", "-DWANTED=0.1")
        self.build_and_run()

    def test_find_package_refuses_when_a_later_version_is_wanted(self):
        with self.assertRaisesRegex(AssertionError, f"version: {libsched.__version__}"):
            self.configure(f"-DCMAKE_PREFIX_PATH={self.prefix}", "-DWANTED=999")

    def test_pkg_config(self):
        self.assertEqual(self.pkg_config("--modversion"), [libsched.__version__])
        run(CC, QUICKSTART, *self.pkg_config("--cflags", "--libs"), "-o", self.folder / "host")
        self.assert_works("host", is_shared=True, LD_LIBRARY_PATH=str(self.lib))

    def test_static_linking_needs_no_other_library(self):
        libraries = self.pkg_config("--static", "--libs")
        whole = ["-Wl,-Bstatic,--whole-archive", *libraries, "-Wl,--no-whole-archive,-Bdynamic"]
        run(CC, QUICKSTART, *self.pkg_config("--cflags"), *whole, "-o", self.folder / "host")
        self.assert_works("host", is_shared=False)

    @unittest.skipUnless(shutil.which("c++"), "there is no C++ compiler")
    def test_a_cxx_program(self):
        flags = self.pkg_config("--cflags", "--libs")
        run("c++", "-xc++", "-", *flags, "-o", self.folder / "host", stdin=IN_CXX)
        output = run(self.folder / "host", LD_LIBRARY_PATH=str(self.lib))
        self.assertEqual(output, f"{libsched.__version__} 1")

    def test_add_subdirectory_brings_the_library_and_nothing_else(self):
        self.configure(
            f"-DCHECKOUT={TOP}",
            f"-DUTHASH_INCLUDE_DIR={os.environ['UTHASH_INCLUDE_DIR']}",
            "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        )
        self.build_and_run()
        for entry in json.loads((self.folder / "compile_commands.json").read_text()):
            if entry["file"] == str(QUICKSTART):
                self.assertNotIn("-Wconversion", entry["command"])
                self.assertIn("99", entry["command"].partition("-std=")[2][:5])
            else:
                self.assertIn(TOP / "lib", Path(entry["file"]).parents)
        run(CMAKE, "--install", self.folder, "--prefix", self.folder / "theirs")
        self.assertFalse((self.folder / "theirs").exists())
