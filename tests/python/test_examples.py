"""The examples that need no cluster."""

import math
import os
import runpy
import subprocess
import sys

import pytest

from support import EXAMPLES, run

PLOT = EXAMPLES / "plot_replay.py"
CSV = "job,processors,submit,start,end\n1,4,100,100,115\n2,2,105,115,125\n3,1,120,120,125\n"


@pytest.fixture(scope="module")
def plot():
    return runpy.run_path(str(PLOT))


def test_fair_share_follows_the_shares():
    rows = [line.split() for line in run(sys.executable, EXAMPLES / "fair_share.py").splitlines()]
    shares = {row[0]: float(row[3].rstrip("%")) for row in rows[1:4]}
    assert shares == pytest.approx({"ana": 37.5, "ben": 37.5, "cai": 25}, abs=1)


def test_the_figures_that_are_plotted(plot):
    jobs = plot["read_jobs"](CSV)
    assert plot["peak_processors"](jobs) == 4
    assert plot["mean_processors"](jobs, 100, 10) == [4, 3, 3]
    assert plot["mean_waits"](jobs, 100, 10) == pytest.approx([5, math.nan, 0], nan_ok=True)


@pytest.mark.parametrize("delimiter", [", ", ";", "\t"])
def test_an_edited_file_reads_like_a_clean_one(plot, delimiter):
    edited = "\n" + CSV.upper().replace("\n", "\r\n,,\r\n").replace(",", delimiter)
    assert plot["read_jobs"](edited) == plot["read_jobs"](CSV)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must name one column 'processors'"),
        (CSV.splitlines()[0], "there are no jobs"),
        (CSV + "4,1,120", "line 5: it has 3 fields and the header has 5"),
        (CSV + "4,1,120,110,130", "line 5: a job needs"),
        (CSV + "4,many,120,120,130", "line 5: .*'many'"),
    ],
)
def test_a_bad_file_is_refused_by_line(plot, text, message):
    with pytest.raises(ValueError, match=message):
        plot["read_jobs"](text)


def test_a_picture_of_a_replay(tmp_path):
    pytest.importorskip("matplotlib")
    if "LSCHED_REPLAY" not in os.environ:
        pytest.skip("lsched-replay was not built")
    log = "".join(f"{n} 0 -1 60 2 -1 -1 2 60 -1 1 1 1 -1 -1 -1 -1 -1\n" for n in (1, 2, 3))
    table, picture = tmp_path / "$pool^$.csv", tmp_path / "pool.png"
    command = [os.environ["LSCHED_REPLAY"], "--procs", "2", "--csv", "-", "-"]
    table.write_text(subprocess.check_output(command, input=log, text=True), "utf-8-sig")
    output = run(sys.executable, PLOT, table, "--output", picture)
    assert output == "$pool^$: mean wait 1.0 minutes, 3 jobs\n"
    assert picture.read_bytes().startswith(b"\x89PNG")
