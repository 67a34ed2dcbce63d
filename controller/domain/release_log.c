#include "domain/release_log.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "domain/annotation_list.h"
#include "domain/measurement.h"
#include "domain/next_step.h"
#include "lang/semver.h"

#define MAX_VERSIONS 10
#define MAX_VERSION_BYTES 128
#define MAX_CAUSE_BYTES 1024
#define RECOVERED "it went on after this failure: "

static const sl_annotation_list releases = {SL_HISTORY_ANNOTATION, 20, 24 * SL_KIB};

static const char *const outcomes[] = {
    [SL_OUTCOME_UNKNOWN] = "unknown",         [SL_OUTCOME_UNDER_WAY] = "under way",
    [SL_OUTCOME_SUCCEEDED] = "succeeded",     [SL_OUTCOME_FAILED] = "failed",
    [SL_OUTCOME_ABORTED] = "aborted",         [SL_OUTCOME_SUPERSEDED] = "superseded",
    [SL_OUTCOME_ROLLED_BACK] = "rolled back",
};

/* ---- Versions. */

static void add_version(sl_arena *arena, sl_release_entry *entry, const char *name,
                        const char *version)
{
    json_t *item =
        sl_arena_pack(arena, "{s:s, s:s}", "name", sl_arena_clip(arena, name, MAX_VERSION_BYTES),
                      "version", sl_arena_clip(arena, version, MAX_VERSION_BYTES));
    if (!entry->versions)
        entry->versions = sl_arena_pack(arena, "[]");
    SL_JSON_EACH (other, entry->versions)
        if (json_equal(other, item))
            return;
    if (json_array_size(entry->versions) < MAX_VERSIONS)
        json_array_append(entry->versions, item);
}

void sl_release_add_source(sl_arena *arena, sl_release_entry *entry, const json_t *source,
                           const char *revision)
{
    const char *target = sl_or(sl_json_str(source, "targetRevision"), "HEAD");
    const char *place = sl_or(sl_json_str(source, "chart"), sl_json_str(source, "repoURL"));
    sl_semver exact;
    /* A version says more to a person than its digest. */
    if (sl_skip_prefix(revision, "sha256:") && sl_semver_parse(target, &exact))
        revision = target;
    if (place)
        add_version(arena, entry, sl_last_part(place), sl_or(revision, target));
}

void sl_release_add_images(sl_arena *arena, sl_release_entry *entry, const json_t *template)
{
    SL_JSON_EACH (container, sl_json_at(template, "spec", "containers")) {
        const char *image = sl_last_part(sl_or(sl_json_str(container, "image"), ""));
        size_t length = strcspn(image, ":@");
        const char *tag = image[length] ? image + length + 1 : "latest";
        add_version(arena, entry, sl_arena_strndup(arena, image, length),
                    sl_arena_strndup(arena, tag, strcspn(tag, "@")));
    }
}

/* ---- Entries. */

json_t *sl_release_entry_json(sl_arena *arena, const sl_release_entry *entry)
{
    /* What to do next is out of date once a release has ended. */
    const char *cause = entry->finished_ms && entry->cause
                            ? sl_take_next_step(arena, entry->cause, &(sl_next_step){0})
                            : sl_or(entry->cause, "");
    json_t *json = sl_arena_pack(arena, "{}");
    sl_json_set_str(json, "id", entry->id);
    json_object_set(json, "versions",
                    json_is_array(entry->versions) ? entry->versions : sl_arena_pack(arena, "[]"));
    sl_json_set_time(json, "startedAt", entry->started_ms);
    sl_json_set_time(json, "finishedAt", entry->finished_ms);
    sl_json_set_str(json, "outcome", outcomes[entry->outcome]);
    sl_json_set_bool(json, "rollback", entry->rollback);
    sl_json_set_str(json, "cause", sl_arena_own(arena, sl_abridge(cause, MAX_CAUSE_BYTES)));
    return json;
}

static sl_release_entry entry_read(const json_t *json)
{
    sl_release_entry entry = {sl_json_str(json, "id"),
                              sl_json_at(json, "versions"),
                              sl_json_time(json, "startedAt"),
                              sl_json_time(json, "finishedAt"),
                              .cause = sl_json_str(json, "cause"),
                              .rollback = sl_json_bool(json, "rollback")};
    for (size_t i = 0; i < SL_COUNT(outcomes); i++)
        if (sl_equal(outcomes[i], sl_json_str(json, "outcome")))
            entry.outcome = (sl_outcome)i;
    return entry;
}

sl_release_entry *sl_release_log_find(sl_release_log log, const sl_release_entry *entry)
{
    /* A sync gets its id only when it succeeds. */
    SL_EACH (other, log)
        if (other->started_ms == entry->started_ms &&
            (sl_equal(other->id, entry->id) || (entry->started_ms && (!other->id || !entry->id))))
            return other;
    return NULL;
}

/* Returns whether the stored entry has changed. A failure that is only reworded is no change. */
static bool update(sl_arena *arena, sl_release_entry *stored, sl_release_entry present)
{
    if (stored->outcome == SL_OUTCOME_SUCCEEDED ||
        (sl_release_has_failed(stored) && present.outcome == SL_OUTCOME_ROLLED_BACK))
        return false;
    const json_t *measurement = sl_measurement_in(arena, present.cause);
    if (stored->outcome == present.outcome &&
        (!measurement || sl_json_equal(measurement, sl_measurement_in(arena, stored->cause))))
        return false;
    if (sl_release_has_failed(stored) && !sl_release_has_failed(&present) && stored->cause)
        present.cause = sl_arena_format(arena, RECOVERED "%s", stored->cause);
    present.rollback |= stored->rollback;
    *stored = present;
    return true;
}

/* Returns whether the log has changed. Only its newest entry can. */
static bool lay_over(sl_arena *arena, sl_release_log *log, sl_release_log present)
{
    bool changed = false;
    SL_EACH (entry, present) {
        sl_release_entry *stored = sl_release_log_find(*log, entry);
        const sl_release_entry *newest = log->count ? &log->items[log->count - 1] : NULL;
        if (stored) {
            changed |= stored == newest && update(arena, stored, *entry);
        } else {
            *SL_PUSH(arena, *log) = *entry;
            changed = true;
        }
    }
    return changed;
}

/* ---- The annotation. */

sl_release_log sl_release_log_read(sl_arena *arena, const json_t *object, sl_release_log present)
{
    sl_release_log log = {0};
    json_t *stored = sl_annotation_list_read(arena, object, &releases);
    SL_JSON_EACH (json, stored)
        *SL_PUSH(arena, log) = entry_read(json);
    lay_over(arena, &log, present);
    return log;
}

static void add(sl_arena *arena, json_t *object, sl_release_log present)
{
    sl_release_log log = sl_release_log_read(arena, object, (sl_release_log){0});
    if (!lay_over(arena, &log, present))
        return;
    json_t *items = sl_arena_pack(arena, "[]");
    SL_EACH (entry, log)
        json_array_append(items, sl_release_entry_json(arena, entry));
    sl_annotation_list_write(arena, object, &releases, items);
}

void sl_release_log_add_ended(sl_arena *arena, json_t *object, sl_release_log present,
                              int64_t since_ms)
{
    if (present.count && present.items[present.count - 1].finished_ms >= SL_MAX(since_ms, 1))
        add(arena, object, present);
}

void sl_release_log_add_replaced(sl_pass *pass, json_t *object, sl_release_log present)
{
    sl_release_log ended = {0};
    SL_EACH (entry, present) {
        sl_release_entry *copy = SL_PUSH(pass->arena, ended);
        *copy = *entry;
        copy->finished_ms = entry->finished_ms ? entry->finished_ms : pass->now_ms;
        if (entry->outcome == SL_OUTCOME_UNDER_WAY) {
            copy->outcome = SL_OUTCOME_SUPERSEDED;
            copy->cause = "another release began before it had ended";
        }
    }
    add(pass->arena, object, ended);
}

void sl_release_log_save_replaced(sl_pass *pass, sl_release_log present)
{
    if (sl_refusal_of(pass, pass->self->ref))
        return;
    json_t *draft = sl_annotations_draft(pass);
    sl_release_log_add_replaced(pass, draft, present);
    sl_annotations_save(pass, draft);
}
