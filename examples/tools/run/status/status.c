#include "status/status.h"

#include "console.h"
#include "status/view.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static enum exit_status show(const struct survey *survey)
{
    const struct options *options = &survey->run->options;
    struct view view;

    view_open(&view, survey, options->task);

    bool is_found = options->task == NULL || view.count > 0;
    if (!is_found)
        say("no task has \"%s\" for its name, line or key", options->task);
    else if (options->json)
        print_as_json(&view);
    else
        print_as_text(&view);
    free(view.positions);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        say("cannot write to standard output: %s", strerror(errno));
        return EXIT_NOT_ALL_SUCCEEDED;
    }
    return is_found ? EXIT_ALL_SUCCEEDED : EXIT_BAD_CALL;
}

/* The run is one of our own, which is never finished: that would remove the live run's workspace.
 */
enum exit_status show_status(const struct options *options)
{
    struct run *run = allocate(1, sizeof *run);
    struct survey survey;

    run->options = *options;
    signal(SIGPIPE, SIG_DFL); /* Nothing is lost if `head` has had enough. */
    if (getcwd(run->origin.text, sizeof run->origin.text) == NULL)
        run->origin.text[0] = '\0';

    enum exit_status status = survey_take(&survey, run) ? show(&survey) : EXIT_BAD_CALL;
    survey_free(&survey);
    free(run);
    return status;
}
