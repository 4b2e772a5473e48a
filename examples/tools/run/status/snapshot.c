/* A snapshot is a file of fields that is replaced whole, so a reader needs no lock. It has one
 * character for each task. With a million tasks that takes a while, so the time between two grows
 * with the time that one takes. */
#include "status/snapshot.h"

#include "flight.h"
#include "output.h"
#include "stages.h"
#include "words.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define FORMAT "lsched-run status 1"
#define ATTRIBUTE "user.lsched-run"
#define LEAST_PAUSE_NS (250 * LSCHED_MILLISECOND)

enum {
    PAUSE_PER_COST = 50,
    MOST_NAMED_DEPENDENCIES = 6,
    REMEMBERED_KINDS = 251
};

struct snapshot {
    int lock;                   /* The copy of the tasks, which is locked while we live. */
    int64_t taken_ns, pause_ns; /* Monotonic. */
    int due_count;              /* How many more to take soon. */
};

/* The reasons of one snapshot. */
struct reasons {
    struct phrase texts[MOST_REASONS];
    size_t count;
    struct dependency named[MOST_NAMED_DEPENDENCIES];
    size_t named_count;

    /* Tasks that ask for the same wait for the same, and asking the scheduler why is slow. */
    struct {
        uint64_t hash;
        char sign;
    } kinds[REMEMBERED_KINDS];
};

static char sign_of_text(struct reasons *reasons, const char *text)
{
    size_t i = 0;

    while (i < reasons->count && strcmp(reasons->texts[i].text, text) != 0)
        i++;
    if (i == reasons->count && i < MOST_REASONS)
        snprintf(reasons->texts[reasons->count++].text, sizeof(struct phrase), "%s",
                 i + 1 < MOST_REASONS ? text : "other things");
    return (char)(SIGN_REASON + (i < MOST_REASONS ? i : MOST_REASONS - 1));
}

/* In a chain or under aftercorr each task waits for another, and a list of those helps nobody. */
static bool is_worth_naming(struct reasons *reasons, const struct run *run,
                            const struct dependency *dependency)
{
    if (dependency->node < run->file.count && run->file.tasks[dependency->node].index != NO_INDEX)
        return false;
    for (size_t i = 0; i < reasons->named_count; i++) {
        if (memcmp(&reasons->named[i], dependency, sizeof *dependency) == 0)
            return true;
    }
    if (reasons->named_count == MOST_NAMED_DEPENDENCIES)
        return false;
    reasons->named[reasons->named_count++] = *dependency;
    return true;
}

static uint64_t hash_request(struct run *run, const struct task *task)
{
    lsched_task_info info = {.size = sizeof info};

    lsched_task_get(run->scheduler, id_of(run, task), &info);

    const lsched_resources *needs = &info.needs;
    const int64_t numbers[] = {needs->millicores, needs->memory_bytes, needs->disk_bytes,
                               needs->milligpus,  info.time_limit_ns,  info.flags};
    uint64_t hash = task_hash(info.qos, info.qos) ^ task_hash(info.account, info.account) >> 1;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        hash = (hash ^ hash >> 29) * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)numbers[i];
    return hash;
}

static char sign_of(struct run *run, struct reasons *reasons, const struct task *task)
{
    const struct task_state *state = state_of(run, task);
    uint64_t hash = 0;

    if (state->fate != FATE_OPEN)
        return (char)(SIGN_FATE + state->fate);
    if (state->flight != NULL && state->flight->phase >= PHASE_RUNNING)
        return SIGN_RUNNING;
    if (state->flight != NULL)
        return sign_of_text(reasons, describe_wait(run, task).text);
    if (stages_is_ready(run, task)) {
        hash = hash_request(run, task);
    } else if (!run->draining && !run->stopping) {
        const struct dependency *obstacle = stages_obstacle(run, task);
        if (!is_worth_naming(reasons, run, obstacle))
            return sign_of_text(reasons, "a task named in --dependency");
        hash = 1 + ((uint64_t)obstacle->node << 2 | obstacle->condition);
    }

    size_t slot = hash % REMEMBERED_KINDS;
    if (reasons->kinds[slot].sign == 0 || reasons->kinds[slot].hash != hash) {
        reasons->kinds[slot].hash = hash;
        reasons->kinds[slot].sign = sign_of_text(reasons, describe_wait(run, task).text);
    }
    return reasons->kinds[slot].sign;
}

static void put_sightings(FILE *out, struct run *run)
{
    for (size_t i = 0; i < run->file.count; i++) {
        const struct flight *flight = run->states[i].flight;
        if (flight == NULL || flight->phase < PHASE_RUNNING)
            continue;

        struct output_files files = output_locate(run, &run->file.tasks[i]);
        put_number(out, (int64_t)i);
        put_number(out, flight->started_ns);
        put_number(out, flight->phase == PHASE_MOVING);
        put_text(out, flight->job);
        put_text(out, flight->node);
        put_text(out, files.out.text);
        put_text(out, files.err.text);
    }
}

static void put_picture(FILE *out, struct run *run)
{
    struct reasons *reasons = allocate(1, sizeof *reasons);
    int64_t now_ns = read_clock(CLOCK_REALTIME);

    put_text(out, FORMAT);
    put_text(out, this_host().text);
    put_text(out, run->stopping ? "stopping" : run->draining ? "draining" : "running");
    put_number(out, getpid());
    put_number(out, now_ns - (read_clock(CLOCK_MONOTONIC) - run->started_ns));
    put_number(out, now_ns);
    put_number(out, run->options.slurm);
    for (size_t i = 0; i < run->file.count; i++)
        putc(sign_of(run, reasons, &run->file.tasks[i]), out);
    putc('\0', out);
    for (size_t i = 0; i < MOST_REASONS; i++)
        put_text(out, reasons->texts[i].text);
    put_sightings(out, run);
    free(reasons);
}

static struct path picture_path(const char *workspace)
{
    return path_of("%s/status", workspace);
}

bool picture_read(const char *workspace, struct picture *picture)
{
    struct fields *fields = &picture->fields;

    *picture = (struct picture){.fields = read_fields(picture_path(workspace).text)};
    if (strcmp(take_text(fields), FORMAT) != 0)
        return false;
    picture->host = take_text(fields);
    picture->activity = take_text(fields);
    picture->process = take_number(fields);
    picture->started_ns = take_number(fields);
    picture->taken_ns = take_number(fields);
    picture->is_on_slurm = take_number(fields) != 0;
    picture->signs = take_text(fields);
    for (size_t i = 0; i < MOST_REASONS; i++)
        picture->reasons[i] = take_text(fields);
    while (has_field(fields)) {
        picture->sightings =
            make_room(picture->sightings, picture->sighting_count, sizeof *picture->sightings);

        struct sighting *sighting = &picture->sightings[picture->sighting_count++];
        sighting->position = (size_t)take_number(fields);
        sighting->started_ns = take_number(fields);
        sighting->is_moving = take_number(fields) != 0;
        sighting->job = take_text(fields);
        sighting->node = take_text(fields);
        sighting->out = take_text(fields);
        sighting->err = take_text(fields);
    }
    return true;
}

void picture_free(struct picture *picture)
{
    free(picture->fields.bytes);
    free(picture->sightings);
}

struct path tasks_copy_path(const char *workspace)
{
    return path_of("%s/tasks", workspace);
}

/* Asking after a lock takes none. Some file systems show one only on the machine that holds it. */
bool picture_is_of_live_run(const char *workspace, const struct picture *picture)
{
    struct flock lock = {.l_type = F_RDLCK};
    int file = open(tasks_copy_path(workspace).text, O_RDONLY | O_CLOEXEC);
    bool can_tell = file >= 0 && fcntl(file, F_GETLK, &lock) == 0;

    if (file >= 0)
        close(file);
    if (can_tell && (lock.l_type != F_UNLCK || strcmp(picture->host, this_host().text) == 0))
        return lock.l_type != F_UNLCK;
    return read_clock(CLOCK_REALTIME) - picture->taken_ns < 4 * HEARTBEAT_NS;
}

static int copy_tasks(const struct run *run)
{
    struct path path = tasks_copy_path(run->workspace.text), draft = path_of("%s.new", path.text);
    FILE *out = fopen(draft.text, "we");
    uint32_t line = 0;

    if (out == NULL)
        return -1;
    for (size_t i = 0; i < run->file.count; i++) {
        const struct task *task = &run->file.tasks[i];
        for (; line < task->line; line++)
            fprintf(out, "%s\n", line + 1 == task->line ? task->text : "");
    }

    int file = publish_file(out, draft.text, path.text) ? open(path.text, O_RDWR | O_CLOEXEC) : -1;
    if (file >= 0)
        fcntl(file, F_SETLK, &(struct flock){.l_type = F_WRLCK});
    return file;
}

/* An attribute, since a run leaves no file but its log, and the log has only records. */
static void write_footnote(const struct run *run)
{
    struct stat status;
    struct path file;
    size_t length;
    char *bytes;
    FILE *out = open_text(&bytes, &length);
    bool has_file = strcmp(run->options.file, "-") != 0 && realpath(run->options.file, file.text) &&
                    stat(file.text, &status) == 0 && S_ISREG(status.st_mode);

    put_text(out, has_file ? file.text : "");
    put_text(out, run->output_folder.text);
    put_number(out, (int64_t)run->file.count);
    put_number(out, run->options.by_command);
    close_text(out);
    if (setxattr(run->options.log, ATTRIBUTE, bytes, length, 0) != 0)
        removexattr(run->options.log, ATTRIBUTE);
    free(bytes);
}

struct footnote footnote_read(const char *log)
{
    char bytes[3 * PATH_MAX];
    ssize_t length = getxattr(log, ATTRIBUTE, bytes, sizeof bytes);
    struct fields fields = {bytes, length > 0 ? (size_t)length : 0, 0};
    struct footnote footnote;

    footnote.file = path_of("%s", take_text(&fields));
    footnote.output_folder = path_of("%s", take_text(&fields));
    footnote.task_count = (size_t)take_number(&fields);
    footnote.by_command = take_number(&fields) != 0;
    return footnote;
}

void snapshot_begin(struct run *run)
{
    if (run->log == NULL)
        return;
    write_footnote(run);
    unlink(picture_path(run->workspace.text).text); /* An earlier run's, of other tasks. */
    run->snapshot = allocate(1, sizeof *run->snapshot);
    run->snapshot->lock = copy_tasks(run);
    snapshot_update(run, true);
}

void snapshot_end(struct run *run)
{
    if (run->snapshot != NULL && run->snapshot->lock >= 0)
        close(run->snapshot->lock);
    free(run->snapshot);
    run->snapshot = NULL;
}

static void take_snapshot(struct run *run)
{
    struct path path = picture_path(run->workspace.text), draft = path_of("%s.new", path.text);
    FILE *out = fopen(draft.text, "we");

    if (out == NULL)
        return;
    put_picture(out, run);
    publish_file(out, draft.text, path.text);
}

int64_t snapshot_update(struct run *run, bool has_news)
{
    struct snapshot *snapshot = run->snapshot;

    if (snapshot == NULL)
        return LSCHED_NEVER;

    int64_t now_ns = read_clock(CLOCK_MONOTONIC);

    /* A second one finds the paths that a task notes just after its start. */
    if (has_news)
        snapshot->due_count = 2;

    int64_t due_ns =
        snapshot->taken_ns + (snapshot->due_count > 0 ? snapshot->pause_ns : HEARTBEAT_NS);
    if (now_ns < due_ns)
        return due_ns - now_ns;
    take_snapshot(run);
    snapshot->taken_ns = read_clock(CLOCK_MONOTONIC);
    snapshot->pause_ns = LEAST_PAUSE_NS + PAUSE_PER_COST * (snapshot->taken_ns - now_ns);
    if (snapshot->pause_ns > HEARTBEAT_NS)
        snapshot->pause_ns = HEARTBEAT_NS;
    snapshot->due_count -= snapshot->due_count > 0;
    return snapshot->pause_ns;
}
