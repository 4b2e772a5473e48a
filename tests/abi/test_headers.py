"""The public headers: they suit any host, and their layouts and values stay as pinned."""

import os
import re
import shutil
import subprocess
import unittest

import headers
import record

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wundef", "-Wpadded", "-Werror"]
NEIGHBOURS = "#include <pthread.h>\n#include <sched.h>\n"
PATHS = sorted(headers.INCLUDE.glob("libsched/*.h"))


class Headers(unittest.TestCase):
    def assert_compiles(self, compiler, source):
        command = [*compiler, *WARNINGS, f"-I{headers.INCLUDE}", "-fsyntax-only", "-"]
        done = subprocess.run(command, input=source, text=True, capture_output=True)
        self.assertEqual(done.returncode, 0, source + done.stderr)

    def assert_each_compiles(self, *compiler):
        for path in PATHS:
            twice = f"#include <libsched/{path.name}>\n" * 2
            self.assert_compiles(compiler, twice + NEIGHBOURS)
        uses = "".join(f"(void)({macro});\n" for macro in headers.MACROS)
        body = f"#include <libsched/libsched.h>\nint main(void) {{\n{uses}return 0; }}\n"
        self.assert_compiles([*compiler, "-D_GNU_SOURCE"], NEIGHBOURS + body)

    def test_each_compiles_alone_as_c99_with_no_implicit_padding(self):
        self.assert_each_compiles(os.environ.get("CC", "cc"), "-xc", "-std=c99")

    @unittest.skipUnless(shutil.which("c++"), "there is no C++ compiler")
    def test_each_compiles_alone_as_cxx(self):
        self.assert_each_compiles("c++", "-xc++", "-std=c++11")

    def test_each_gives_its_functions_c_linkage(self):
        for path in PATHS:
            text = path.read_text()
            if "LSCHED_API" in text:
                self.assertRegex(text, r'(?s)extern "C" \{.*LSCHED_API', path.name)

    def test_the_main_header_includes_the_rest(self):
        included = re.findall(r"<libsched/(.*)>", (PATHS[0].parent / "libsched.h").read_text())
        self.assertCountEqual([*included, "libsched.h"], [path.name for path in PATHS])

    def test_every_name_has_our_prefix(self):
        for path in PATHS:
            code = re.sub(r"(?s)/\*.*?\*/", "", path.read_text())
            for name in re.findall(r"\b(?:define|struct|enum) (\w+)", code):
                self.assertRegex(name, r"^(lsched|LSCHED_|LIBSCHED_)", path.name)

    def test_every_struct_that_can_grow_is_tried_at_other_sizes(self):
        tried = re.findall(r"STRUCT\((lsched\w+)", (record.HERE / "test_sizes.c").read_text())
        self.assertEqual(set(tried), record.SIZED)


class Pins(unittest.TestCase):
    def test_layouts_and_values_are_as_pinned(self):
        if headers.evaluate(["sizeof(void *)"]) != [8]:
            self.skipTest("the pins are for 64-bit systems")
        pins, facts = record.read_pins(), record.measure()
        self.assertEqual(record.breaks(pins, facts), [])
        added = [name for name in facts if facts[name] != pins.get(name)]
        self.assertEqual(added, [], "these are new; run .ci/abi --refresh")

    def test_only_growth_at_the_end_of_a_sized_struct_is_no_break(self):
        pins = {"lsched_options": (48,), "lsched_limit": (160,), "a.b": (8, "int"), "OK": (0,)}
        self.assertEqual(record.breaks(pins, {**pins, "lsched_options": (56,), "new": (1,)}), [])
        for change in (
            {"lsched_options": (40,)},
            {"lsched_limit": (168,)},
            {"a.b": (12, "int")},
            {"a.b": (8, "float")},
            {"a.b": None},
            {"OK": (1,)},
        ):
            self.assertEqual(len(record.breaks(pins, {**pins, **change})), 1, change)
