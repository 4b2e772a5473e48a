/* The files that tasks read. The scheduler knows where each one is, so the manager keeps no table.
 */
#define _POSIX_C_SOURCE 200809L

#include "manager.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define NUMBERS 40000
#define MOST_SOURCES 2 /* One may be the replica that is still to be sent. */

const char *file_name(uint64_t file)
{
    return file == FILE_NUMBERS ? "numbers" : "sorted";
}

static int64_t write_numbers(void)
{
    const char *path = file_name(FILE_NUMBERS);
    FILE *stream = fopen(path, "w");
    if (stream == NULL)
        die(path);
    int64_t bytes = 0;
    for (int number = 1; number <= NUMBERS; number++)
        bytes += fprintf(stream, "%d\n", number);
    if (fclose(stream) != 0)
        die(path);
    return bytes;
}

void add_files(lsched *s)
{
    lsched_data_spec numbers = {.size = sizeof numbers, .id = FILE_NUMBERS};
    numbers.bytes = write_numbers();
    check(s, lsched_data_add(s, &numbers));

    /* Its size is not known until it has been made. */
    lsched_data_spec sorted = {.size = sizeof sorted, .id = FILE_SORTED};
    sorted.flags = LSCHED_DATA_TEMPORARY;
    check(s, lsched_data_add(s, &sorted));
}

static void path_on_worker(uint64_t file, uint64_t worker, char *path)
{
    snprintf(path, PATH_SIZE, "worker-%" PRIu64 "/%s", worker, file_name(file));
}

/* Another worker that has the file, or else the manager. */
static void find_source(lsched *s, uint64_t file, char *path)
{
    lsched_replica_info replicas[MOST_SOURCES];
    size_t count;
    check(s, lsched_replica_list(s, file, 0, replicas, sizeof *replicas, MOST_SOURCES, &count));
    snprintf(path, PATH_SIZE, "%s", file_name(file));
    for (size_t i = 0; i < count && i < MOST_SOURCES; i++)
        if (!(replicas[i].flags & LSCHED_REPLICA_ARRIVING))
            path_on_worker(file, replicas[i].worker, path);
}

bool send_if_missing(lsched *s, uint64_t file, uint64_t worker)
{
    /* The assignment has charged what the worker lacks, as a replica that is on its way. */
    lsched_replica_info replica;
    size_t count;
    check(s, lsched_replica_list(s, file, worker, &replica, sizeof replica, 1, &count));
    if (!(replica.flags & LSCHED_REPLICA_ARRIVING))
        return false;

    char from[PATH_SIZE], to[PATH_SIZE];
    find_source(s, file, from);
    path_on_worker(file, worker, to);
    unlink(to);              /* It may have been sent since the manager last saved. */
    if (link(from, to) != 0) /* These workers share a disk, so a link stands for the transfer. */
        die(to);
    return true;
}
