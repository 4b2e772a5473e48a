"""Task files and options, good and bad."""

import os
import resource
import subprocess
import unittest

from harness import Case

CLEAN = "--job-name=a --mem=4G -- echo é\n-d afterok:a -c 2 -t 90 --tmp=1G -- echo b\necho c\n"
MACHINE = "--cores 4 --mem 8G --disk 1G --gpus 1"
IS_SLOW = os.environ.get("LSCHED_SLOW_BUILD") == "1"


def cap_memory(mebibytes):
    """Does nothing in a slow build, as a sanitizer maps terabytes."""
    limit = (mebibytes << 20,) * 2
    return None if IS_SLOW else lambda: resource.setrlimit(resource.RLIMIT_AS, limit)


class Input(Case):
    def dry_run(self, text, options=""):
        (self.folder / "tasks").write_bytes(text.encode())
        return [row.split() for row in self.run_tool(f"-n {MACHINE} {options}").splitlines()[1:]]

    def test_dry_run_shows_requests_and_touches_nothing(self):
        options = """--define-qos 'c MaxWall=2:00:00' --define-qos g --cpu-qos c --gpu-qos g
            --log log --timeline trace --scratch s --results r"""
        self.assertEqual(
            [" ".join(row) for row in self.dry_run(CLEAN + "-G1 -- touch d", options)],
            [
                "1 1 4 GiB - 0 2:00:00 c echo é",
                "2 2 - 1 GiB 0 1:30:00 c echo b",
                "3 1 - - 0 2:00:00 c echo c",
                "4 1 - - 1 - g touch d",
            ],
        )
        self.assertEqual(self.names(), ["tasks"])

    def test_ordinary_files_read_like_clean_ones(self):
        expected = [row[1:] for row in self.dry_run(CLEAN)]
        for text in (
            CLEAN.replace("\n", "\r\n"),
            CLEAN.replace("\n", "\r"),
            "\ufeff" + CLEAN,
            CLEAN.rstrip(),
            "#!/bin/sh\n\n" + CLEAN.replace("\n", " \t\n\n  # note\n\t "),
            CLEAN.replace("\n", "\n\u00a0 "),
            CLEAN.replace("4G", "4g"),
            CLEAN.replace("4G", "4GB"),
            CLEAN.replace("=4G", " 4096"),
            CLEAN.replace(" -- ", "\t--\t"),
        ):
            with self.subTest(text):
                self.assertEqual([row[1:] for row in self.dry_run(text)], expected)

    def test_file_without_tasks_succeeds(self):
        self.write("# nothing")
        self.run_tool("--log log --resume")
        self.assert_said("0 tasks")

    def test_slurm_options_are_ignored_with_one_warning(self):
        self.write("-p short -A lab -- echo a", "--partition=long --gres=fpga -- echo b")
        self.assertEqual(self.run_tool("-q -j1"), "a\nb\n")
        self.assertEqual(
            self.said,
            "lsched-run: warning: ignored without --slurm: --partition --account --gres\n",
        )

    def test_options_of_a_site_pass_on_request(self):
        self.write("--container-image=x --cores-per-socket=2 -- echo a")
        self.assertEqual(self.run_tool("--site-options"), "a\n")
        self.assert_said("ignored without --slurm: --container-image --cores-per-socket\n")

    def test_bad_line_is_named_before_anything_starts(self):
        qoses = "--define-qos 'small MaxTRES=cpu=1 MaxWall=5' --define-qos 'shut GrpJobs=0'"
        for line, cause in (
            ("--mem=lots -- true", '"lots"'),
            ("--mem=lots\t--\ttrue", '"lots"'),
            ("--mem=1G true", 'options, then " -- ", then a command'),
            ("--mem=1G --", "then a command"),
            ("--mem=1G\u00a0-- true", "no-break space"),
            ("\u2013mem=1G -- true", "long dash"),
            ("--mme=4G -- true", "sbatch has no option --mme; "),
            ("-p a --MEM=4G --disk=1G -- true", "sbatch has no option --MEM; "),
            ("--cores=4 -- true", "write --cpus-per-task"),
            ("--array=3-1 -- true", '--array: "3-1" is not like 1-100'),
            ("--array=1-5:0 -- true", "--array: "),
            ("--array=1,,2 -- true", "--array: "),
            ("--array=1-5%x -- true", "--array: "),
            ("--array=1-9999999999 -- true", "up to 9 digits"),
            ("--array=0-999999999 -- true", "at most 1000000 indexes, and this has 1000000000"),
            ("--open-mode=wipe -- true", "neither append nor truncate"),
            ("--wrap=ls -- true", "--wrap"),
            ("--qos=absent -- true", 'unknown QOS "absent"'),
            ("-d afterok:absent -- true", 'depends on "absent", but no task has that --job-name'),
            ("-d after:first -- true", "afterok:NAME"),
            ("-d afterok:first?afterany:first -- true", "afterok:NAME"),
            ("-d afterany -- true", "afterok:NAME"),
            ("-d aftercorr:first -- true", "aftercorr needs --array"),
            ("-a 1-2 -d aftercorr:a -- true\n-J a -a 1 -- true", 'index 2 of "a"'),
            ("-J a -a 1-2 -d afterany:a -- true", "cycle, through lines 3 -> 3"),
            ("-J a -d afterok:b -- true\n-J b -d afterok:a -- true", "cycle, through lines 3 -> 4"),
            ("-c 5 -- true", "never run: it needs more cores (5) than the 4 that --cores allows"),
            ("-d afterok:first --mem=9G -- true", "more memory (9 GiB) than the 8 GiB"),
            ("--tmp=2G -- true", "more disk"),
            ("--gres=gpu:2 -- true", "more GPUs"),
            ("-q small -c 2 -- true", "never run"),
            ("-q small -t 6 -- true", "never run"),
            ("-q shut -- true", "never run"),
            ("echo one \\", "must be on one line"),
            ("echo \0", "NUL byte"),
            (": " + "x" * 99_999, "at most 100000 bytes"),
        ):
            with self.subTest(line[:60]):
                self.write("-J first -- touch ran", "", line)
                self.run_tool(f"{MACHINE} {qoses} --log log", 2)
                self.assert_said("tasks, line 3: ", cause)
                self.assertEqual(self.names(), ["tasks"])

    def test_longest_line_runs_and_endless_input_is_refused(self):
        self.write("echo " + "x" * 99_995)
        self.assertEqual(len(self.run_tool()), 99_996)
        self.run_tool(status=2, file="/dev/zero")

    def test_too_many_tasks_are_refused_before_they_take_memory(self):
        self.write(*["--array=1-1000000 -- true"] * 11)
        self.run_tool("-n", 2, preexec_fn=cap_memory(200))
        self.assert_said("line 11: a file may have at most 10000000 tasks")
        with subprocess.Popen(["yes", "true"], stdout=subprocess.PIPE) as endless:
            self.run_tool("-n", 2, file="-", stdin=endless.stdout, preexec_fn=cap_memory(200))
        self.assert_said("standard input: a file may have at most 10000000 tasks")

    def test_header_of_a_job_script_works_as_options(self):
        self.write(
            "--job-name=sim --output=%x.out --error=%x.err --qos=long --partition=cpu --array=0-1 "
            "--mail-type=END --comment='a b' --clusters=big --dependency=singleton --wait "
            "--open-mode=append --time=1-0 -- echo $SLURM_ARRAY_TASK_ID"
        )
        self.run_tool("-j1")
        self.assertEqual(self.lines("sim.out"), ["0", "1"])
        self.assert_said("no QOS is defined here, so --qos=long", "--mail-type --clusters\n")

    def test_directives_of_other_programs_get_a_warning(self):
        self.write("# SBATCH is a word", "#DISBATCH REPEAT 3 true")
        self.run_tool()
        self.assert_said("tasks, line 2: warning: this #DISBATCH line is only a comment")
        self.write("#!/bin/bash", "", "#SBATCH --mem=1G", "#SBATCH -c 2", "true")
        self.run_tool("-n")
        self.assert_said("line 3: warning: this #SBATCH line is only a comment here, like 1 more")

    def test_abbreviations_of_the_first_release_still_work(self):
        self.write("--mem=1G -- true")
        self.run_tool("--l log --m 1G --p 1 --t trace")
        self.run_tool("--lo log")
        self.assertEqual(self.names(), ["log", "tasks", "trace"])

    def test_bad_call_is_explained(self):
        self.write("touch ran")
        for options, cause in (
            ("", "give one file"),
            ("absent", "absent: No such file"),
            (".", "Is a directory"),
            ("--frobnicate tasks", "try --help"),
            ("--cores 0 tasks", "--cores: it must be more than 0"),
            ("--mem much tasks", "--mem: "),
            ("--gpus 65 tasks", "64"),
            ("--retries -1 tasks", "--retries: "),
            ("--grace 0 tasks", "--grace: "),
            ("--resume tasks", "--resume needs --log"),
            ("--by-command tasks", "--by-command needs --resume"),
            ("--max-failures 0 tasks", "--max-failures: "),
            ("--bundle 10001 tasks", "from 1 to 10000"),
            ("--json tasks", "need --status"),
            ("--status absent", "cannot read the log absent: No such file"),
            ("--status tasks", "this is not a log"),
            ("--output-dir tasks/out tasks", "cannot use the folder tasks/out"),
            ("--scratch s tasks", "go together"),
            ("--scratch tasks/s --results r tasks", "cannot use the folder tasks/s"),
            ("--shell absent tasks", "cannot find the shell"),
            ("--log tasks tasks", "is the file of tasks"),
            ("--log absent/log tasks", "cannot open the log"),
            ("--timeline tasks tasks", "would replace"),
            ("--sbatch=-c4 tasks", "on each task's line"),
            ("--slurm --sbatch=--chdir=/ tasks", "--sbatch: put --job-name, --chdir and"),
            ("--cpu-qos absent tasks", '--cpu-qos: unknown QOS "absent"'),
            ("--define-qos MaxJobs=1 tasks", "the name must come first"),
            ("--define-qos 'q MaxJobs=x' tasks", 'MaxJobs: "x"'),
            ("--define-qos 'q GrpTRES=node=1' tasks", '"node" is none of'),
            ("--define-qos 'q Colour=red' tasks", '"Colour" is not a setting'),
            ("--define-qos 'q PreemptMode=suspend' tasks", '"suspend" is not supported'),
            ("--define-qos q --define-qos q tasks", "exists"),
        ):
            with self.subTest(options):
                self.run_tool(options, 2, file="")
                self.assert_said(cause)
                self.assertEqual(self.names(), ["tasks"])

    def test_qos_settings_are_read_as_sacctmgr_reads_them(self):
        self.write("-c 2 --mem=2G --tmp=1G -G1 -t 60 -- true")
        for settings, status in (
            ("maxtres=CPU=2,mem=2048,fs/disk=1g,gres/gpu=1 MaxWall=1:00:00 Flags=DenyOnLimit", 0),
            ("GrpTRES=cpu=-1 MaxJobs=-1 MaxWall=-1 Priority=-5 MinTRES=cpu=2", 0),
            ("MaxTRESPerUser=mem=2047", 2),
            ("GrpTRES=gres/gpu=0", 2),
            ("MaxTRESPerJob=fs/disk=1023", 2),
            ("MinTRES=cpu=3", 2),
            ("MaxWall=59", 2),
            ("PreemptMode=REQUEUE PreemptExemptTime=5", 0),
            ("MaxSubmitJobs=0", 2),
        ):
            with self.subTest(settings):
                self.run_tool(f"-n {MACHINE} --define-qos 'Name=q {settings}' --cpu-qos q", status)
                self.assertEqual("line 1: it can never run" in self.said, status == 2)

    def test_help_has_examples(self):
        self.assertIn("Examples:", self.run_tool("--help", file=""))
        self.assertRegex(self.run_tool("--version", file=""), r"^lsched-run \d+\.\d+\.\d+\n$")

    @unittest.skipIf(IS_SLOW, "for optimised builds only")
    def test_million_lines_pass_a_dry_run_in_a_gibibyte(self):
        lines = (f"-J part --mem={i % 4000 + 1} -- ./work input-{i}.dat" for i in range(999_999))
        self.write(*lines, "-d afterok:part -- ./merge")
        with open(self.folder / "plan", "w") as plan:
            self.run_tool(f"-n {MACHINE}", stdout=plan, preexec_fn=cap_memory(1024))
        self.assertEqual(len(self.lines("plan")), 1_000_001)

    @unittest.skipIf(IS_SLOW, "for optimised builds only")
    def test_chain_of_a_million_named_tasks_takes_under_600_megabytes(self):
        links = (f"-J t{i} -d afterok:t{i - 1} -- ./step {i}" for i in range(1, 1_000_000))
        self.write("-J t0 -- false", *links)
        self.run_tool("--log log", 1, preexec_fn=cap_memory(570))
        self.assert_said("1 failed, 999999 skipped")
