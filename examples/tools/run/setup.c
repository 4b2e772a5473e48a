#include "setup.h"

#include "console.h"
#include "nodes.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool find_shell(struct run *run)
{
    const char *name = run->options.shell;
    bool has_bash = find_program("bash", &run->redirector);

    if (!has_bash || is_remote(run))
        run->redirector = path_of(is_remote(run) ? "/bin/bash" : "/bin/sh");
    if (name == NULL)
        name = has_bash ? "bash" : "sh";
    if (run->options.slurm && strchr(name, '/') == NULL) {
        run->shell = path_of("%s", name); /* The node looks it up. */
        return true;
    }
    return find_program(name, &run->shell) || fail("cannot find the shell \"%s\"", name);
}

static bool prepare_folder(const char *path, struct path *absolute)
{
    return make_folder(path, absolute) ||
           fail("cannot use the folder %s: %s", path, strerror(errno));
}

bool set_up_surroundings(struct run *run)
{
    const struct options *options = &run->options;

    run->uses_steps = !options->slurm && !options->local && has_several_nodes();
    if (getcwd(run->origin.text, sizeof run->origin.text) == NULL)
        return fail("cannot tell the working directory: %s", strerror(errno));
    if (options->scratch != NULL && !options->dry_run &&
        !(prepare_folder(options->scratch, &run->scratch) &&
          prepare_folder(options->results, &run->results)))
        return false;
    if (options->output_dir != NULL && !options->dry_run &&
        !prepare_folder(options->output_dir, &run->output_folder))
        return false;

    const struct passwd *user = getpwuid(geteuid());
    snprintf(run->user, sizeof run->user, "%s", user != NULL ? user->pw_name : "nobody");
    return find_shell(run) && create_local(run, &run->helpers);
}

bool require_qos(struct run *run, const char *name, struct problem *problem)
{
    lsched_qos_spec spec = {.size = sizeof spec, .name = name};
    lsched_qos_info info = {.size = sizeof info};

    if (name == NULL || lsched_qos_get(run->scheduler, name, &info) == LSCHED_OK)
        return true;
    if (!run->options.slurm)
        return complain(problem, 0, "unknown QOS \"%.200s\"; define it with --define-qos '%.200s'",
                        name, name);
    return lsched_qos_add(run->scheduler, &spec) == LSCHED_OK ||
           complain(problem, 0, "%s", lsched_last_error(run->scheduler));
}

static bool add_qoses(struct run *run)
{
    const struct options *options = &run->options;
    lsched *s = run->scheduler;
    struct problem problem;

    for (size_t i = 0; i < options->qos_count; i++) {
        if (lsched_qos_add(s, &options->qoses[i]) != LSCHED_OK)
            return fail("--define-qos: %s", lsched_last_error(s));
    }
    if (!require_qos(run, options->cpu_qos, &problem))
        return fail("--cpu-qos: %s", problem.message);
    if (!require_qos(run, options->gpu_qos, &problem))
        return fail("--gpu-qos: %s", problem.message);
    return lsched_qos_set_defaults(s, options->cpu_qos, options->gpu_qos) == LSCHED_OK ||
           fail("%s", lsched_last_error(s));
}

bool set_up_scheduling(struct run *run)
{
    lsched_driver_options driver = {
        .size = sizeof driver, .flags = LSCHED_DRIVER_HOST_SETTLES, .window = run->options.window};
    /* The accounts are only the limits of arrays. */
    lsched_options scheduler = {.size = sizeof scheduler,
                                .flags = LSCHED_OPT_NO_FAIR_SHARE,
                                .placement = run->uses_steps ? LSCHED_PLACEMENT_SPREAD
                                                             : LSCHED_PLACEMENT_PACK};
    lsched_error error;

    if (lsched_create(&scheduler, &run->scheduler, &error) != LSCHED_OK)
        return fail("%s", error.message);
    if (!add_qoses(run) || !add_workers(run))
        return false;
    return lsched_driver_create(run->scheduler, run->backend, &driver, &run->driver, &error) ==
               LSCHED_OK ||
           fail("%s", error.message);
}
