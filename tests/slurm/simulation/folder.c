#include "slurm/simulation/folder.h"

#include "backend/slurm/state_folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#define MOST_LINKS 256

static struct link {
    char name[48];
    char content[48];
    int64_t visible_at_ns;
} links[MOST_LINKS];
static size_t link_count;

static struct announcement announcements[MOST_LINKS];
static size_t announcement_count;

void folder_announce(const char *tag, uint32_t run, bool is_end)
{
    if (announcement_count < MOST_LINKS && !fault_one_in(10))
        announcements[announcement_count++] =
            (struct announcement){strtoull(tag, NULL, 16), run, is_end};
}

void folder_begin(void)
{
    announcement_count = 0;
    link_count = 0;
}

static struct link *find(const char *name)
{
    for (size_t i = 0; i < link_count; i++) {
        if (strcmp(links[i].name, name) == 0)
            return &links[i];
    }
    return NULL;
}

static bool add(const char *name, const char *content, int64_t visible_at_ns)
{
    require(link_count < MOST_LINKS, "the state folder overflows");
    if (find(name) != NULL || link_count == MOST_LINKS)
        return false;

    struct link *link = &links[link_count++];
    snprintf(link->name, sizeof link->name, "%s", name);
    snprintf(link->content, sizeof link->content, "%s", content);
    link->visible_at_ns = visible_at_ns;
    trace("link %s -> %s", name, content);
    return true;
}

bool folder_link(const char *name, const char *content)
{
    return add(name, content, within(world.site.link_lag_ns));
}

const char *folder_read(const char *name)
{
    const struct link *link = find(name);

    return link != NULL ? link->content : NULL;
}

/* What the host calls. */

static const char *name_in(const char *path)
{
    return path + strlen(STATE_FOLDER "/");
}

static int fail_with(int number)
{
    errno = number;
    return -1;
}

void __wrap_lsched__announcements_take(const char *state_directory,
                                       bool (*take)(void *, const struct announcement *),
                                       void *context)
{
    (void)state_directory;
    for (size_t i = announcement_count; i-- > 0;) {
        if (take(context, &announcements[i]))
            announcements[i] = announcements[--announcement_count];
    }
}

int __wrap_mkdir(const char *path, mode_t mode)
{
    (void)path, (void)mode;
    return fail_with(EEXIST);
}

int __wrap_symlink(const char *content, const char *path)
{
    return add(name_in(path), content, 0) ? 0 : fail_with(EEXIST);
}

int __wrap_unlink(const char *path)
{
    struct link *link = find(name_in(path));

    if (link == NULL)
        return fail_with(ENOENT);
    trace("unlink %s", link->name);
    *link = links[--link_count];
    return 0;
}

ssize_t __wrap_readlink(const char *path, char *content, size_t size)
{
    const struct link *link = find(name_in(path));

    if (link == NULL || link->visible_at_ns > world.now_ns) {
        world.rare[RARE_HIDDEN_LINK] += link != NULL;
        return fail_with(ENOENT);
    }

    size_t length = strnlen(link->content, size);
    memcpy(content, link->content, length);
    return (ssize_t)length;
}
