/* The file from which a manager that was killed carries on: a snapshot of the scheduler, with what
 * the manager knows besides as its note, so that the two are always of the same moment. */
#define _POSIX_C_SOURCE 200809L

#include "manager.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define STATE "state"
#define DRAFT "state.new"

static int write_piece(void *file, const void *bytes, size_t count)
{
    return fwrite(bytes, 1, count, file) != count;
}

/* The old file stays until the new one is whole. */
void save_state(lsched *s, const void *note, size_t note_bytes)
{
    FILE *file = fopen(DRAFT, "wb");
    lsched_save_options options = {.size = sizeof options,
                                   .write = write_piece,
                                   .context = file,
                                   .wall_time_ns = wall_time_ns(),
                                   .note = note,
                                   .note_bytes = note_bytes};
    if (file == NULL || lsched_save(s, &options) != LSCHED_OK || fflush(file) != 0 ||
        fsync(fileno(file)) != 0 || fclose(file) != 0 || rename(DRAFT, STATE) != 0)
        die(DRAFT);
}

static _Noreturn void refuse_state(const char *cause)
{
    fprintf(stderr, "manager: %s: %s\n", STATE, cause);
    _exit(1);
}

static lsched *restore(const void *bytes, size_t count, void *note, size_t note_bytes)
{
    lsched_snapshot_info info = {.size = sizeof info};
    lsched_error error;
    if (lsched_snapshot_get_info(bytes, count, &info, &error) != LSCHED_OK)
        refuse_state(error.message);
    if (info.note_bytes != note_bytes)
        refuse_state("another program saved it");
    memcpy(note, info.note, note_bytes);

    /* The monotonic clock starts again after a reboot, so the time of day tells what has passed. */
    int64_t elapsed_ns = wall_time_ns() - info.wall_time_ns;
    lsched_restore_options options = {.size = sizeof options, .now_ns = clock_ns()};
    options.elapsed_ns = elapsed_ns > 0 ? elapsed_ns : 0;
    lsched *s;
    if (lsched_restore(bytes, count, &options, &s, &error) != LSCHED_OK)
        refuse_state(error.message);
    return s;
}

lsched *restore_state(void *note, size_t note_bytes)
{
    struct stat status;
    FILE *file = fopen(STATE, "rb");
    if (file == NULL && errno == ENOENT)
        return NULL;
    if (file == NULL || fstat(fileno(file), &status) != 0)
        die(STATE);

    size_t count = (size_t)status.st_size;
    void *bytes = malloc(count + 1);
    if (bytes == NULL || fread(bytes, 1, count, file) != count || fclose(file) != 0)
        die(STATE);
    lsched *s = restore(bytes, count, note, note_bytes);
    free(bytes);
    return s;
}
