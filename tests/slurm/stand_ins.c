#include "slurm/stand_ins.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *command;
    const char *body;
} usual[] = {
    {"sbatch", "echo \"$*\" >>calls; last=\n"
               "for word; do case $word in\n"
               "  --comment=*) comment=${word#*=} ;; --array=*) last=${word##*-} ;;\n"
               "esac; done\n"
               "[ $last ] || echo $$ $comment >>jobs\n"
               "for task in ${last:+$(seq 0 $last)}; do echo $$_$task $comment >>jobs; done\n"
               "echo \"$$;cluster\""},
    {"squeue", "read -r row <row; [ \"$row\" ] || return 0\n"
               "while read -r id comment; do echo \"$id|${row%@*}$comment${row#*@}\"; done <jobs"},
    {"scontrol", "case $* in *config) cat config ;; *partition) cat partitions ;;\n"
                 "*) cat >>updates ;; esac"},
    {"sacctmgr", "case $* in *qos*) cat qoses ;; *) cat associations ;; esac"},
    {"sinfo", "cat nodes"},
    {"sacct", ":"},
    {"scancel", "echo \"$*\" >>cancels"},
};

/* Whole, since a command may be reading it. */
void write_file(const char *name, const char *content)
{
    write_text("next", content);
    assert_int_equal(chmod("next", 0755), 0);
    assert_int_equal(rename("next", name), 0);
}

void stand_in(const char *command, const char *body)
{
    char script[4096];

    for (size_t i = 0; i < COUNT(usual); i++) {
        if (strcmp(usual[i].command, command) != 0)
            continue;
        snprintf(script, sizeof script, "#!/bin/sh\nusual() {\n%s\n}\n%s\n", usual[i].body, body);
        write_file(command, script);
    }
}

void stand_in_for_srun(const char *before)
{
    char text[2 * PATH_MAX], here[PATH_MAX];

    snprintf(text, sizeof text,
             "#!/bin/sh\n%s\nSLURM_NODEID=0 SLURM_CPUS_ON_NODE=2 SLURMD_NODENAME=n1 exec bash -s\n",
             before);
    write_file("srun", text);
    snprintf(text, sizeof text, "%s:/usr/bin:/bin", getcwd(here, sizeof here));
    setenv("PATH", text, 1);
    setenv("SLURM_JOB_ID", "7", 1);
    setenv("SLURM_JOB_NUM_NODES", "1", 1);
}

void show_jobs_as(const char *row)
{
    write_file("row", row);
}

void make_stand_ins(void)
{
    static const char *const empty[] = {"calls",      "jobs",  "updates", "cancels",
                                        "partitions", "nodes", "qoses",   "associations"};

    for (size_t i = 0; i < COUNT(usual); i++)
        stand_in(usual[i].command, "usual \"$@\"");
    for (size_t i = 0; i < COUNT(empty); i++)
        write_file(empty[i], "");
    write_file("config", "SLURM_VERSION = 24.05.8\n");
    show_jobs_as(PENDING_ROW);
}

void add_accounting(void)
{
    write_file("config", "Configuration data as of today\n"
                         "AccountingStorageEnforce = associations,limits,qos\n"
                         "AccountingStorageType   = accounting_storage/slurmdbd\n"
                         "ClusterName             = here\n"
                         "MaxArraySize            = 4001\n"
                         "SchedulerParameters     = bf_continue,max_array_tasks=300\n"
                         "SLURM_VERSION           = 24.05.8\n");
}

void start_on_stand_ins(lsched_slurm_options options)
{
    options.command_directory = ".";
    if (options.poll_interval_ns == 0)
        options.poll_interval_ns = 5 * LSCHED_MILLISECOND;
    start_backend(options);
}
