/* The command's output goes to its files on the node, which leaves srun's standard output for the
 * script's own lines:
 *
 *     @step 4711.3
 *     @started
 *     @peak 20480                 in KiB, whenever it has grown by 3%
 *     bash: line 1: 99 Killed     only after a signal; else 137 is what the command exited with
 *     @status 137
 *     @time 1.250 0.900 0.020     real, user and system
 *
 * The script comes on standard input, as arguments would show the job's environment to every user
 * of both nodes. It is one function, so that bash has read it all before anything runs. */
#include "backend/srun/step_script.h"

#include "backend/slurm/measure.h"
#include "backend/slurm/script.h"

#include <libsched/units.h>
#include <libsched/worker.h>

/* clang-format off */
/* The sampler sleeps by reading a pipe, which the script closes when the command has ended. */
static const char beginning[] =
    MEASURE_FUNCTION
    "lsched_sample() {\n"
    "  local pid peak=0 told=0 pause=10 seconds\n"
    "  read -r pid\n"
    "  while printf -v seconds %d.%03d $((pause / 1000)) $((pause % 1000))\n"
    "        read -r -t \"$seconds\" _; (($? > 128)); do\n"
    "    lsched_measure\n"
    "    ((peak > told + told / 32)) && told=$peak && echo \"@peak $peak\"\n"
    "    ((pause = pause > 800 ? 1000 : pause * 9 / 8))\n"
    "  done\n"
    "}\n"
    "lsched_main() {\n"
    "trap : TERM\n"
    "echo \"@step $SLURM_JOB_ID.$SLURM_STEP_ID\"\n"
    FIND_GPUS;

static const char ending[] =
    "lsched_enter && lsched_open || exit\n"
    "exec 8>&1 9>&2 >&7 2>&7 7>&-\n"
    "exec 5> >(lsched_sample 2>/dev/null 8>&- 9>&-)\n"
    "[[ ${TIMEFORMAT+set} ]] && set -- \"TIMEFORMAT=$TIMEFORMAT\" \"$@\"\n"
    "TIMEFORMAT='@time %3R %3U %3S'\n"
    "echo @started\n"
    "time {\n"
    "  (echo $BASHPID >&5; exec /usr/bin/env -- \"$@\" >&8 2>&9 5>&- 8>&- 9>&-)\n"
    "  echo \"@status $?\"\n"
    "}\n"
    "exit\n"
    "}\n"
    "lsched_main </dev/null 2>&1\n";
/* clang-format on */

static void add_gpus(struct text *script, uint64_t devices)
{
    const char *separator = "";

    lsched__text_add(script, " \"$lsched_list=");
    for (int i = 0; i < LSCHED_MAX_GPUS; i++) {
        if ((devices >> i & 1) != 0) {
            lsched__text_format(script, "%s${lsched_gpus[%d]}", separator, i);
            separator = ",";
        }
    }
    lsched__text_add(script, "\"");
}

void lsched__step_script_write(struct text *script, const struct job *job, const char *inherited)
{
    lsched_job_spec spec = job->spec;

    spec.stdout_path = spec.stdout_path != NULL ? spec.stdout_path : "/dev/null";
    spec.stderr_path = spec.stderr_path != NULL ? spec.stderr_path : "/dev/null";
    lsched__text_add(script, beginning);
    lsched__text_add(script, "exec 7>&1\n");
    lsched__script_add_surroundings(script, &spec, NULL);
    lsched__text_add(script, "set --");
    lsched__text_add(script, inherited);
    if (job->hints.has_gpu_devices)
        add_gpus(script, job->hints.gpu_devices);
    lsched__script_add_command(script, &spec);
    lsched__text_add(script, "\n");
    lsched__text_add(script, ending);
}

/* Takes "1.250", or "1,250" as some locales have it, off the front. */
static int64_t take_time_ns(struct span *rest)
{
    struct span word = lsched__span_cut(rest, ' ');
    int64_t milliseconds = 0;

    for (size_t i = 0; i < word.length && i < 13; i++) {
        if (word.start[i] >= '0' && word.start[i] <= '9')
            milliseconds = 10 * milliseconds + (word.start[i] - '0');
    }
    return word.length < 13 ? milliseconds * LSCHED_MILLISECOND : 0;
}

static void note_status(struct step_report *report, int64_t status)
{
    bool is_signal = status > 128 && report->words.length > 0;

    report->has_ended = true;
    report->end.exit_code = is_signal ? -1 : (int)(status & 0xff);
    report->end.signal = is_signal ? (int)(status & 0x7f) : 0;
    report->end.outcome = is_signal     ? LSCHED_OUTCOME_KILLED
                          : status == 0 ? LSCHED_OUTCOME_SUCCEEDED
                                        : LSCHED_OUTCOME_FAILED;
}

struct step_report lsched__step_report_read(struct span output)
{
    struct step_report report = {.end.exit_code = -1};
    int64_t number;

    /* The last line may not be whole yet. */
    while (output.length > 0 && output.start[output.length - 1] != '\n')
        output.length--;
    for (struct span line; lsched__span_next_line(&output, &line);) {
        if (lsched__span_skip(&line, "@step ")) {
            lsched__span_copy(line, report.step_id, sizeof report.step_id);
        } else if (lsched__span_is(line, "@started")) {
            report.has_started = true;
            report.words.length = 0;
        } else if (lsched__span_skip(&line, "@peak ")) {
            if (lsched__span_to_integer(line, &number) && number <= LSCHED_MAX_AMOUNT / LSCHED_KIB)
                report.end.peak_memory_bytes = number * LSCHED_KIB;
        } else if (lsched__span_skip(&line, "@status ")) {
            if (lsched__span_to_integer(line, &number))
                note_status(&report, number);
        } else if (lsched__span_skip(&line, "@time ")) {
            report.end.run_time_ns = take_time_ns(&line);
            report.end.cpu_time_ns = take_time_ns(&line);
            report.end.cpu_time_ns += take_time_ns(&line);
        } else {
            report.words = line;
        }
    }
    return report;
}
