#include "io/memory_use.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "io/file.h"

#define SCAN_INTERVAL_MS SL_SECOND

typedef struct member {
    pid_t pid, session;
} member;

/* Every process of the machine. One scan of /proc serves all leaders. */
static struct {
    sl_arena arena;
    SL_LIST(member) members;
    int64_t expires_ms;
} scan;

static const char *read_proc(sl_arena *arena, pid_t pid, const char *name)
{
    const char *text = "";
    sl_file_text(arena, sl_arena_format(arena, "/proc/%d/%s", pid, name), &text, NULL);
    return sl_or(text, "");
}

/* The sum of the fields, which are in KiB, as bytes. -1 if the first is missing. */
static int64_t sum_fields(const char *text, const char *const *fields)
{
    if (!strstr(text, fields[0]))
        return -1;
    int64_t kib = 0;
    for (; *fields; fields++) {
        const char *value = sl_after(text, *fields);
        kib += value ? strtoll(value, NULL, 10) : 0;
    }
    return kib * 1024;
}

static int64_t bytes_of(sl_arena *arena, pid_t pid, bool divide_shared_pages)
{
    int64_t bytes = divide_shared_pages
                        ? sum_fields(read_proc(arena, pid, "smaps_rollup"),
                                     SL_STRINGS("\nPss_Anon:", "\nPss_Shmem:", "\nSwapPss:"))
                        : -1;
    if (bytes < 0)
        bytes = sum_fields(read_proc(arena, pid, "status"),
                           SL_STRINGS("\nRssAnon:", "\nRssShmem:", "\nVmSwap:"));
    return SL_MAX(bytes, 0);
}

/* The processes or threads that a folder of /proc lists. */
static sl_memory_use list_ids(sl_arena *arena, const char *path)
{
    sl_memory_use found = {0};
    DIR *folder = opendir(path);
    int64_t id = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (sl_parse_int(entry->d_name, &id))
            *SL_PUSH(arena, found.processes) = (pid_t)id;
    if (folder)
        closedir(folder);
    return found;
}

static void add_process(sl_arena *arena, sl_memory_use *use, pid_t pid)
{
    SL_EACH (known, use->processes)
        if (*known == pid)
            return;
    *SL_PUSH(arena, use->processes) = pid;
}

static void add_children(sl_arena *arena, sl_memory_use *use, pid_t parent)
{
    sl_memory_use threads = list_ids(arena, sl_arena_format(arena, "/proc/%d/task", parent));
    SL_EACH (thread, threads.processes) {
        const char *name = sl_arena_format(arena, "task/%d/children", *thread);
        sl_strings children = sl_split(arena, read_proc(arena, parent, name), ' ');
        int64_t id = 0;
        SL_EACH (child, children)
            if (sl_parse_int(*child, &id))
                add_process(arena, use, (pid_t)id);
    }
}

static void refresh_scan(sl_arena *scratch)
{
    if (sl_monotonic_ms() < scan.expires_ms)
        return;
    sl_memory_use all = list_ids(scratch, "/proc");
    scan.members.count = 0;
    SL_EACH (pid, all.processes)
        *SL_PUSH(&scan.arena, scan.members) = (member){*pid, getsid(*pid)};
    scan.expires_ms = sl_monotonic_ms() + SCAN_INTERVAL_MS;
}

sl_memory_use sl_memory_use_of(sl_arena *arena, pid_t leader, int64_t limit)
{
    /* The session finds orphans. The lists of children find those that have left it, and those
     * that are newer than the scan. An id from the scan may be another process's by now. */
    sl_memory_use use = {0};
    add_process(arena, &use, leader);
    refresh_scan(arena);
    SL_EACH (each, scan.members)
        if (each->session == leader && getsid(each->pid) == leader)
            add_process(arena, &use, each->pid);
    for (size_t i = 0; i < use.processes.count; i++)
        add_children(arena, &use, use.processes.items[i]);

    SL_EACH (pid, use.processes)
        use.bytes += bytes_of(arena, *pid, false);
    if (use.bytes > limit && use.processes.count > 1) {
        use.bytes = 0;
        SL_EACH (pid, use.processes)
            use.bytes += bytes_of(arena, *pid, true);
    }
    return use;
}
