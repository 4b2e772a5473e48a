"""Debian's python3-drmaa, unchanged, on our library and the test cluster."""

import os
import subprocess
import sys
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import drmaa
from drmaa import JobControlAction, JobState, Session, errors

PATIENCE = 120
UNTIL_GO = "until [ -e go ]; do sleep 0.1; done"
SETTINGS = {"LSCHED_DRMAA_GPU_QOS": "gpu-qos", "LSCHED_DRMAA_POLL": "0.2"}


def shell(command):
    return subprocess.check_output(command, shell=True, text=True).strip()


def in_squeue(job, field):
    return shell(f"squeue -h -t all -j {job} -o '%{field}'")


def administer(verb):
    cluster = Path(os.environ["LSCHED_CLUSTER"])
    (cluster / "admin-request").write_text(verb + "\n")
    with open(cluster / "admin-reply") as reply:
        assert reply.readline() == "ok\n"


def template(command, native="", **attributes):
    return drmaa.JobTemplate(
        remoteCommand="sh", args=["-c", command], nativeSpecification=native, **attributes
    )


def submit(command, native="", **attributes):
    with template(command, native, **attributes) as made:
        return Session.runJob(made)


def wait(job):
    return Session.wait(job, PATIENCE)


class OnSlurm(unittest.TestCase):
    def setUp(self):
        os.chdir(tempfile.mkdtemp())
        self.open()
        self.addCleanup(Session.exit)

    def open(self, **settings):
        with mock.patch.dict(os.environ, {**SETTINGS, **settings}):
            Session.initialize()

    def reopen(self, **settings):
        Session.exit()
        self.open(**settings)

    def await_state(self, job, state):
        end = time.monotonic() + PATIENCE
        while Session.jobStatus(job) != state and time.monotonic() < end:
            time.sleep(0.05)
        self.assertEqual(Session.jobStatus(job), state)

    def test_a_gpu_job_runs_under_the_gpu_qos(self):
        self.reopen(SBATCH_QOS="cpu-qos")
        command = "echo $SLURM_JOB_ID $SLURM_JOB_QOS $SLURM_CPUS_PER_TASK"
        command += " ${CUDA_VISIBLE_DEVICES:+gpu}"
        gpu = submit(
            command + "; exit 7",
            "--time=1:00:00 --ntasks=1 --gres=gpu:1 --cpus-per-task=2 --nodes=1 --account=lab "
            "--partition=gpu",
        )
        cpu = submit(command)
        end = wait(gpu)
        self.assertEqual((end.jobId, end.hasExited, end.exitStatus), (gpu, True, 7))
        self.assertEqual(end.resourceUsage["hosts"], "g1")
        self.assertEqual(Path(f"slurm-{gpu}.out").read_text(), f"{gpu} gpu-qos 2 gpu\n")
        self.assertEqual(wait(cpu).exitStatus, 0)
        self.assertEqual(Path(f"slurm-{cpu}.out").read_text(), f"{cpu} cpu-qos\n")

    def test_options_mean_what_they_do_to_slurm_drmaa(self):
        self.reopen(LSCHED_DRMAA_QOS="cpu-qos", LSCHED_DRMAA_OPTIONS="--nice=7")
        held = {"jobSubmissionState": drmaa.JobSubmissionState.HOLD_STATE}
        job = submit(
            "true",
            "--job_name=mine --comment='for the paper' --time=2:30 --mem=300 -N 1-1 --share "
            "--no-requeue --mincpus=2 -C big --no-kill",
            jobName="overruled",
            email=["someone@localhost"],
            **held,
        )
        record = shell(f"scontrol show job {job}")
        for part in (
            *("JobName=mine", "for the paper", "TimeLimit=02:30:00", "MinMemoryNode=300M"),
            *("Requeue=0", "MinCPUsNode=2", "Features=big", "Reason=JobHeldUser"),
            *("QOS=cpu-qos", "Nice=7"),
            "MailUser=someone@localhost MailType=END,FAIL",
        ):
            self.assertIn(part, record)

        tomorrow = time.localtime(time.time() + 24 * 3600)
        job = submit(
            "true",
            startTime=time.strftime("%m/%d 12:00", tomorrow),
            deadlineTime=time.strftime("%Y/%m/%d 18:00", tomorrow),
            hardWallclockTimeLimit=b"2:30",
            email=["someone@localhost"],
            blockEmail=True,
        )
        record = shell(f"scontrol show job {job}")
        self.assertIn(time.strftime("EligibleTime=%FT12:00:00", tomorrow), record)
        self.assertIn(time.strftime("Deadline=%FT18:00:00", tomorrow), record)
        self.assertIn("TimeLimit=00:03:00", record)
        self.assertNotIn("MailType=END", record)
        Session.control(Session.JOB_IDS_SESSION_ALL, JobControlAction.TERMINATE)

    def test_refusals_name_their_cause(self):
        with self.assertRaisesRegex(errors.DeniedByDrmException, "absent"):
            submit("true", "--qos=absent")
        with self.assertRaisesRegex(errors.DeniedByDrmException, "(?i)feature"):
            submit("true", "--constraint=absent")
        with self.assertRaisesRegex(errors.InvalidAttributeValueException, "--clusters"):
            submit("true", "--clusters=other")

    def test_dependencies_are_slurms(self):
        first = submit(UNTIL_GO + "; exit 1")
        after_any = submit("test -e go", f"--dependency=afterany:{first}")
        after_ok = submit("true", f"-d afterok:{first}")
        self.await_state(first, JobState.RUNNING)
        Path("go").touch()
        self.assertEqual(wait(after_any).exitStatus, 0)
        self.assertTrue(wait(after_ok).wasAborted)

    def test_bulk_jobs_go_as_one_array_with_their_own_files(self):
        for index in (2, 4, 6):
            Path(f"in.{index}").write_text(f"input {index}\n")
        with (
            mock.patch.dict(os.environ, LATER="later"),
            template(
                "cat; echo $LATER $OWN $SLURM_ARRAY_TASK_ID >&2",
                inputPath=":in.$drmaa_incr_ph$",
                outputPath=":$drmaa_wd_ph$/out.$drmaa_incr_ph$",
                jobEnvironment={"OWN": "own"},
            ) as made,
        ):
            jobs = Session.runBulkJobs(made, 2, 6, 2)
        self.assertEqual(jobs, [f"{jobs[0][:-2]}_{task}" for task in range(3)])
        with template("echo $SLURM_ARRAY_TASK_ID") as made:
            unnamed = Session.runBulkJobs(made, 1, 2, 1)
        Session.synchronize([Session.JOB_IDS_SESSION_ALL], PATIENCE, True)
        self.assertEqual(Path("out.4").read_text(), "input 4\nlater own 4\n")
        self.assertEqual(Path(f"slurm-{unnamed[1]}.out").read_text(), "2\n")

    def test_patterns_keep_bulk_jobs_in_an_array_where_they_can(self):
        cases = [
            ({"outputPath": ":a.%A_%a"}, True, "a.{job}"),
            ({"outputPath": ":b.%a"}, True, "b.{index}"),
            ({"outputPath": ":c.%3a.%%a"}, True, "c.{index:03}.%a"),
            ({"outputPath": ":d.%j.%a"}, False, "d.{job}.{index}"),
            ({"outputPath": ":e.%A_%a.$drmaa_incr_ph$"}, False, "e.{job}.{index}"),
            ({"errorPath": ":f.%j.%a"}, False, "slurm-{job}.out"),
            ({"native": "--chdir=in.$drmaa_incr_ph$"}, False, "in.{index}/slurm-{job}.out"),
        ]
        Path("in.1").mkdir()
        Path("in.2").mkdir()
        submitted = []
        for attributes, _, _ in cases:
            with template("echo $SLURM_ARRAY_TASK_ID", **attributes) as made:
                submitted.append(Session.runBulkJobs(made, 1, 2, 1))
        Session.synchronize([Session.JOB_IDS_SESSION_ALL], PATIENCE, True)
        for (attributes, is_array, name), jobs in zip(cases, submitted):
            with self.subTest(attributes):
                self.assertEqual(len({job.split("_")[0] for job in jobs}), 1 if is_array else 2)
                for index, job in enumerate(jobs, 1):
                    path = Path(name.format(job=job, index=index))
                    self.assertEqual(path.read_text(), f"{index}\n")

    def check_jobs_that_cannot_start(self, otherwise):
        """`otherwise` is the end of those whose fault only a state folder can record."""
        # Under a file, since newer versions of Slurm make the folder of an output.
        absent = "/dev/null/absent"
        cases = [
            ({"inputPath": f":{absent}"}, "aborted", f'input file "{absent}"'),
            ({"outputPath": f":{absent}.%j"}, "aborted", "output"),
            ({"outputPath": f":{absent}"}, otherwise, "output"),
            ({"errorPath": f":{absent}"}, otherwise, "output"),
            ({"workingDirectory": absent}, "aborted", f'directory "{absent}"'),
            ({"workingDirectory": absent, "outputPath": ":out"}, otherwise, f'"{absent}"'),
        ]
        jobs = [submit("true", **attributes) for attributes, _, _ in cases]
        Path("in.1").touch()
        with template("exit 119", native="--input=in.%a") as made:
            jobs += Session.runBulkJobs(made, 1, 2, 1)
        cases += [("input that is there", 119, ""), ("input that is not", "aborted", '"in.2"')]
        for (attributes, expected, cause), job in zip(cases, jobs):
            with self.subTest(attributes):
                end = wait(job)
                self.assertEqual("aborted" if end.wasAborted else end.exitStatus, expected)
                self.assertEqual(end.hasExited, not end.wasAborted)
                self.assertIn(cause, end.resourceUsage["message"])
        return jobs

    def test_a_command_that_cannot_run_has_a_shells_status(self):
        Path("text").touch()
        jobs = []
        for command in ("./absent", "./text"):
            for attributes in ({}, {"inputPath": ":text"}):
                with drmaa.JobTemplate(remoteCommand=command, **attributes) as made:
                    jobs.append(Session.runJob(made))
        self.assertEqual([wait(job).exitStatus for job in jobs], [127, 127, 126, 126])

    def test_jobs_that_cannot_start_say_why(self):
        jobs = self.check_jobs_that_cannot_start(119)
        self.reopen()
        self.assertTrue(wait(jobs[0]).wasAborted)

    def test_jobs_that_cannot_start_are_all_aborted_with_a_state_folder(self):
        self.reopen(LSCHED_DRMAA_STATE="state")
        self.check_jobs_that_cannot_start("aborted")

    def test_control_reaches_slurm(self):
        job = submit("sleep 600", jobSubmissionState=drmaa.JobSubmissionState.HOLD_STATE)
        later = submit("true", "--begin=now+1hour")
        self.assertEqual(Session.jobStatus(job), JobState.USER_ON_HOLD)
        self.assertEqual(Session.jobStatus(later), JobState.QUEUED_ACTIVE)
        Session.control(later, JobControlAction.HOLD)
        self.assertEqual(in_squeue(later, "r"), "JobHeldUser")
        Session.control(job, JobControlAction.RELEASE)
        self.await_state(job, JobState.RUNNING)
        with self.assertRaises(errors.HoldInconsistentStateException):
            Session.control(job, JobControlAction.HOLD)
        version = subprocess.check_output(["sbatch", "--version"], text=True).split()[-1]
        administers = Path(os.environ["SLURM_CONF"]).stat().st_uid == os.getuid()
        if int(version.split(".")[0]) < 26 and not administers:
            with self.assertRaises(errors.AuthorizationException):
                Session.control(job, JobControlAction.SUSPEND)
        Session.control(Session.JOB_IDS_SESSION_ALL, JobControlAction.TERMINATE)
        self.assertEqual(wait(job).terminatedSignal, "SIGTERM")
        self.assertTrue(wait(later).wasAborted)

    def test_a_later_session_asks_about_earlier_jobs(self):
        ended, running = submit("exit 5", jobName="early"), submit(UNTIL_GO)
        held = submit("true", "--hold --comment=kept")
        self.await_state(ended, JobState.FAILED)
        self.await_state(running, JobState.RUNNING)
        self.reopen()
        self.assertEqual(Session.jobStatus(running), JobState.RUNNING)
        self.assertEqual(Session.jobStatus(held), JobState.USER_ON_HOLD)
        self.assertEqual(wait(ended).exitStatus, 5)
        Session.control(held, JobControlAction.RELEASE)
        Path("go").touch()
        Session.synchronize([running, held], PATIENCE)
        self.assertEqual(Session.jobStatus(held), JobState.DONE)
        with self.assertRaises(errors.InvalidJobException):
            Session.jobStatus("999999")

    def test_a_program_that_just_ends_still_terminates_its_job(self):
        job = submit("true", "--hold")
        program = (
            f"import drmaa; s = drmaa.Session(); s.initialize(); s.control('{job}', 'terminate')"
        )
        subprocess.run([sys.executable, "-c", program], check=True, timeout=PATIENCE)
        self.assertEqual(in_squeue(job, "T"), "CANCELLED")

    def test_a_forked_child_has_a_session_too(self):
        job = submit("exit 3")
        child = os.fork()
        if child == 0:
            try:
                os._exit(wait(job).exitStatus + wait(submit("exit 4")).exitStatus)
            finally:
                os._exit(1)
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 7)
        self.assertEqual(wait(job).exitStatus, 3)

    def test_threads_get_plain_ids_and_their_own_results(self):
        def run(status):
            job = submit(f"exit {status}")
            return job.isdigit(), wait(job).exitStatus

        with ThreadPoolExecutor(12) as threads:
            self.assertEqual(list(threads.map(run, range(12))), [(True, n) for n in range(12)])

    def test_a_submit_limit_says_to_try_later(self):
        self.reopen(LSCHED_DRMAA_TIMEOUT="4", LSCHED_DRMAA_LOG="log")
        jobs = [submit("true", "--qos=tiny --time=1 --hold") for _ in range(2)]
        with self.assertRaisesRegex(errors.TryLaterException, "(?i)limit"):
            submit("true", "--qos=tiny --time=1")
        Session.control(Session.JOB_IDS_SESSION_ALL, JobControlAction.TERMINATE)
        Session.synchronize(jobs, PATIENCE)
        self.assertIn(f"{jobs[0]}: JobHeldUser", Path("log").read_text())

    def test_an_outage_is_a_temporary_error_and_fails_no_job(self):
        self.reopen(LSCHED_DRMAA_TIMEOUT="3", LSCHED_DRMAA_STATE="state")
        job = submit(UNTIL_GO)
        self.await_state(job, JobState.RUNNING)
        administer("stop-controller")
        try:
            with self.assertRaises(errors.DrmCommunicationException):
                submit("touch ran")
            with self.assertRaises(errors.DrmCommunicationException):
                Session.jobStatus("999999")
            self.assertEqual(Session.jobStatus(job), JobState.RUNNING)
        finally:
            administer("start-controller")
        Path("go").touch()
        end = wait(job)
        self.assertEqual(end.exitStatus, 0)
        self.assertLessEqual({"cpu", "mem", "walltime"}, end.resourceUsage.keys())
        self.assertEqual(wait(submit("sleep 3; test ! -e ran")).exitStatus, 0)
