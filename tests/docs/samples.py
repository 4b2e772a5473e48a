"""Finds the code samples in the manual, and builds or runs them.

A `c` block with a `main` is built and run, and any other is compiled as it stands. Each `python`
block is run by itself. Those that submit jobs, as in docs/slurm.md, run only on the test cluster.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

TOP = Path(__file__).resolve().parents[2]
PAGES = [TOP / "README.md", TOP / "examples/README.md", *sorted(TOP.glob("docs/*.md"))]
FENCE = re.compile(r"(?ms)^( *)```(\S*)\n(.*?)^\1```$")
C99 = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{TOP}/include"]


class Sample(NamedTuple):
    page: Path
    line: int
    language: str
    code: str

    @property
    def needs_cluster(self):
        return self.page.name == "slurm.md" or bool(
            re.search("SlurmExecutor|import drmaa", self.code)
        )


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    for block in FENCE.finditer(text):
        code = re.sub(rf"(?m)^{block[1]}", "", block[3])
        yield Sample(page, text.count("\n", 0, block.start()) + 1, block[2], code)


SAMPLES = [each for page in PAGES for each in blocks_of(page) if each.language in ("c", "python")]


def commands_for(sample):
    if sample.language == "python":
        return [[sys.executable, "-B", "-W", "error", "sample.py"]]
    compiler = [os.environ["CC"], *C99, "sample.c"]
    if not re.search(r"\bint main\(", sample.code):
        return [[*compiler, "-fsyntax-only"]]
    libraries = [os.environ["LSCHED_STATIC_LIBRARY"]]
    if "<drmaa.h>" in sample.code:
        drmaa = Path(os.environ["DRMAA_LIBRARY_PATH"])
        libraries = [f"-I{TOP}/bindings/drmaa/include", drmaa, f"-Wl,-rpath,{drmaa.parent}"]
    return [[*compiler, *libraries, "-o", "sample"], ["./sample"]]


def failure_of(sample):
    """What went wrong with a sample, or "" if nothing did."""
    with tempfile.TemporaryDirectory() as folder:
        name = "sample.py" if sample.language == "python" else "sample.c"
        # The blank lines make messages count lines as the page does.
        Path(folder, name).write_text("\n" * sample.line + sample.code, encoding="utf-8")
        for command in commands_for(sample):
            done = subprocess.run(command, cwd=folder, text=True, capture_output=True, timeout=300)
            if done.returncode != 0:
                where = f"{sample.page.name}, line {sample.line}"
                return f"{where}: exit status {done.returncode}\n{done.stdout}{done.stderr}"
    return ""


def assert_all_work(chosen):
    assert chosen, "no sample was found"
    failures = "".join(map(failure_of, chosen))
    assert not failures, failures
