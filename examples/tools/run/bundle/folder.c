#include "bundle/folder.h"

#include "files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BARRED "barred"

bool is_seat(const char *text)
{
    return strncmp(text, BUNDLE_PREFIX, strlen(BUNDLE_PREFIX)) == 0 && strchr(text, '/') != NULL;
}

static void put_list(FILE *out, const char *const *list)
{
    int64_t count = 0;

    while (list[count] != NULL)
        count++;
    put_number(out, count);
    for (; *list != NULL; list++)
        put_text(out, *list);
}

void put_job(FILE *out, const lsched_job_spec *job)
{
    put_number(out, job->time_limit_ns);
    put_text(out, job->directory);
    put_text(out, job->stdout_path);
    put_text(out, job->stderr_path);
    put_list(out, job->argv);
    put_list(out, job->environment);
}

/* Adds a list and its NULL to `lists`, and gives the new number of elements there. */
static size_t take_list(struct fields *fields, const char ***lists, size_t used)
{
    for (int64_t left = take_number(fields);; left--) {
        *lists = make_room(*lists, used, sizeof **lists);
        (*lists)[used] = left > 0 && has_field(fields) ? take_text(fields) : NULL;
        if ((*lists)[used++] == NULL)
            return used;
    }
}

const char **take_job(struct fields *fields, lsched_job_spec *job)
{
    const char **lists = NULL;

    *job = (lsched_job_spec){.size = sizeof *job};
    job->time_limit_ns = take_number(fields);
    job->directory = take_text(fields);
    job->stdout_path = take_text(fields);
    job->stderr_path = take_text(fields);

    size_t arguments = take_list(fields, &lists, 0);
    take_list(fields, &lists, arguments);
    job->argv = lists;
    job->environment = lists + arguments;
    return lists;
}

static struct path link_path(const char *folder, size_t seat, const char *kind)
{
    return path_of("%s/%zu.%s", folder, seat, kind);
}

/* Empty if there is no such link. */
static struct path read_link(const char *folder, size_t seat, const char *kind)
{
    struct path content;
    ssize_t length = readlink(link_path(folder, seat, kind).text, content.text, PATH_MAX - 1);

    content.text[length > 0 ? length : 0] = '\0';
    return content;
}

int seat_claim(const char *folder, size_t seat, const char *node)
{
    struct path claim = path_of("%" PRId64 " %s", read_clock(CLOCK_REALTIME), node);
    int failure = symlink(claim.text, link_path(folder, seat, "start").text) == 0 ? 0 : errno;

    /* NFS may repeat a request whose reply was lost, and then finds the link that it has made. */
    return failure == EEXIST && strcmp(read_link(folder, seat, "start").text, claim.text) == 0
               ? 0
               : failure;
}

bool seat_bar(const char *folder, size_t seat)
{
    if (symlink(BARRED, link_path(folder, seat, "start").text) == 0)
        return true;
    return strcmp(read_link(folder, seat, "start").text, BARRED) == 0;
}

bool seat_read_start(const char *folder, size_t seat, lsched_job_update *start)
{
    struct path content = read_link(folder, seat, "start");
    char *rest;
    int64_t time_ns = strtoll(content.text, &rest, 10);

    if (*rest != ' ')
        return false;
    start->start_time_ns = time_ns;
    snprintf(start->node, sizeof start->node, "%s", rest + 1);
    return true;
}

bool seat_write_end(const char *folder, size_t seat, const lsched_job_update *end)
{
    struct path content =
        path_of("%" PRIu32 " %" PRId32 " %" PRId32 " %" PRId64 " %" PRId64 " %" PRId64 " %s",
                end->outcome, end->exit_code, end->signal, end->run_time_ns, end->peak_memory_bytes,
                end->cpu_time_ns, end->message);

    return symlink(content.text, link_path(folder, seat, "end").text) == 0 || errno == EEXIST;
}

bool seat_read_end(const char *folder, size_t seat, bool is_last_look, lsched_job_update *end)
{
    if (is_last_look && symlink(BARRED, link_path(folder, seat, "end").text) == 0)
        return false;

    struct path content = read_link(folder, seat, "end");
    char *rest = content.text;
    int64_t numbers[6];
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        numbers[i] = strtoll(rest, &rest, 10);
        if (*rest++ != ' ')
            return false;
    }
    end->outcome = (uint32_t)numbers[0];
    end->exit_code = (int32_t)numbers[1];
    end->signal = (int32_t)numbers[2];
    end->run_time_ns = numbers[3];
    end->peak_memory_bytes = numbers[4];
    end->cpu_time_ns = numbers[5];
    snprintf(end->message, sizeof end->message, "%s", rest);
    return true;
}
