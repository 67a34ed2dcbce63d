#include "status_tree/history.h"

#include <stdlib.h>

#include "base/text.h"
#include "domain/command_log.h"
#include "domain/measurement.h"
#include "plan/application/release_log.h"
#include "plan/appset/release_log.h"
#include "plan/rollout/release_log.h"

/* A release that begins later than this after a command is not that command's. */
#define BEGINS_WITHIN_MS (5 * SL_MINUTE)

/* ---- Releases. */

typedef struct sources {
    sl_release_log present;
    sl_release_log kept; /* those that a rollback can return to */
} sources;

static sources sources_of(sl_pass *pass, const sl_object *object)
{
    sl_arena *arena = pass->arena;
    const json_t *json = object->json;
    if (object->ref.kind == &sl_kind_application)
        return (sources){app_present_release(arena, json), app_kept_releases(arena, json)};
    if (object->ref.kind == &sl_kind_rollout) {
        sl_objects sets = sl_owned(pass, object, &sl_kind_replica_set);
        return (sources){rollout_present_release(arena, json, sets),
                         rollout_kept_releases(arena, json, sets)};
    }
    appset_release release = appset_release_read(arena, sl_json_at(json, "status"));
    return (sources){appset_present_release(arena, json, &release),
                     appset_kept_releases(arena, &release)};
}

static int64_t time_of(const sl_release_entry *entry)
{
    return entry->started_ms ? entry->started_ms : entry->finished_ms;
}

static bool comes_before(const sl_kind *kind, const sl_release_entry *a, const sl_release_entry *b)
{
    if (kind == &sl_kind_rollout)
        return strtoll(sl_or(a->id, ""), NULL, 10) < strtoll(sl_or(b->id, ""), NULL, 10);
    return time_of(a) <= time_of(b);
}

static bool has_id(sl_release_log log, const char *id, bool or_rollback)
{
    SL_EACH (entry, log)
        if (id && sl_equal(entry->id, id) && (or_rollback || !entry->rollback))
            return true;
    return false;
}

/* Adds the releases that are kept but were never logged, as those from before an upgrade. */
static void add_unlogged(sl_arena *arena, const sl_kind *kind, sl_release_log *log,
                         sl_release_log kept)
{
    SL_EACH (entry, kept) {
        /* A set's rollback has the id of its target. */
        if (has_id(*log, entry->id, kind != &sl_kind_application_set))
            continue;
        size_t place = log->count;
        *SL_PUSH(arena, *log) = *entry;
        for (; place > 0 && comes_before(kind, entry, &log->items[place - 1]); place--)
            log->items[place] = log->items[place - 1];
        log->items[place] = *entry;
    }
}

/* ---- Commands. */

/* Whether such a command can have begun that release. An undo may begin none. */
static bool can_begin(const sl_logged_command *logged, sl_release_log log, size_t index)
{
    const sl_release_entry *entry = &log.items[index];
    if (sl_logged_command_is(logged, "rollback"))
        return entry->rollback;
    if (!sl_logged_command_is(logged, "undo"))
        return sl_logged_command_is(logged, "sync") || sl_logged_command_is(logged, "retry");
    for (size_t i = 0; i < index; i++)
        if (sl_json_equal(log.items[i].versions, entry->versions))
            return true;
    return entry->rollback;
}

/* The release that a command found, or else the one that it began. NULL if the log has lost it. */
static sl_release_entry *release_of(sl_release_log log, const sl_logged_command *logged)
{
    /* The caller's clock may be wrong, so it counts only where the controller's is missing. */
    int64_t found_ms = logged->release_started_ms ? logged->release_started_ms : logged->time_ms;
    size_t next = 0;
    for (size_t i = 0; i < log.count; i++) {
        const sl_release_entry *entry = &log.items[i];
        if (time_of(entry) && time_of(entry) <= (entry->started_ms ? found_ms : logged->time_ms))
            next = i + 1;
    }
    if (next < log.count && can_begin(logged, log, next) &&
        time_of(&log.items[next]) < logged->time_ms + BEGINS_WITHIN_MS)
        return &log.items[next];
    if (next == 0)
        return logged->release_started_ms ? NULL : &log.items[0];
    return &log.items[next - 1];
}

static json_t *command_json(sl_pass *pass, const sl_logged_command *logged)
{
    return sl_pack(pass, "{s:s, s:s, s:s*, s:s*}", "time", sl_time_format(logged->time_ms).text,
                   "command", logged->command, "user", logged->user, "reason", logged->reason);
}

/* An array of commands for each release. One that began with an undo is marked as a rollback. */
static json_t *assign_commands(sl_pass *pass, sl_release_log log, sl_logged_commands commands)
{
    json_t *lists = sl_pack(pass, "[]");
    for (size_t i = 0; i < log.count; i++)
        json_array_append_new(lists, json_array());
    SL_EACH (logged, commands) {
        sl_release_entry *entry = release_of(log, logged);
        if (!entry)
            continue;
        json_array_append(json_array_get(lists, (size_t)(entry - log.items)),
                          command_json(pass, logged));
        entry->rollback |= sl_logged_command_is(logged, "undo") && logged->release_started_ms &&
                           entry->started_ms > logged->release_started_ms;
    }
    return lists;
}

/* ---- The list. */

/* A rollback leaves the release before it, and all others since the last one with its versions. A
 * failure says more than the rollback that followed it, so it stays. */
static void mark_what_was_left(sl_release_log log, size_t rollback)
{
    size_t first = rollback - 1;
    while (first > 0 && !sl_json_equal(log.items[first - 1].versions, log.items[rollback].versions))
        first--;
    if (first == 0 || sl_json_equal(log.items[rollback - 1].versions, log.items[rollback].versions))
        first = rollback - 1;
    for (size_t i = first; i < rollback; i++)
        if (!sl_release_has_failed(&log.items[i]))
            log.items[i].outcome = SL_OUTCOME_ROLLED_BACK;
}

json_t *sl_history(sl_pass *pass, const sl_object *object)
{
    sl_arena *arena = pass->arena;
    sources from = sources_of(pass, object);
    sl_release_log log = sl_release_log_read(arena, object->json, from.present);
    add_unlogged(arena, object->ref.kind, &log, from.kept);
    sl_logged_commands commands = sl_command_log_read(arena, object->json);
    if (log.count == 0 && commands.count > 0)
        *SL_PUSH(arena, log) = (sl_release_entry){.cause = "there has been no release"};
    json_t *lists = assign_commands(pass, log, commands);
    for (size_t i = 1; i < log.count; i++)
        if (log.items[i].rollback && !sl_release_has_failed(&log.items[i]))
            mark_what_was_left(log, i);

    json_t *history = sl_pack(pass, "[]");
    for (size_t i = log.count; i-- > 0;) {
        sl_release_entry entry = log.items[i];
        json_t *json = sl_release_entry_json(arena, &entry);
        sl_json_set(json, "measurement", sl_measurement_in(arena, entry.cause));
        sl_json_set_bool(json, "kept", has_id(from.kept, entry.id, true));
        json_object_set(json, "commands", json_array_get(lists, i));
        json_array_append(history, json);
    }
    return history;
}
