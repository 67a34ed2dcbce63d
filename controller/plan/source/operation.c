#include "plan/source/operation.h"

#include <string.h>

#include "base/buf.h"
#include "base/json.h"
#include "base/text.h"

bool sl_sync_is_automated(const json_t *spec)
{
    const json_t *automated = sl_json_at(spec, "syncPolicy", "automated");
    return automated && !json_is_false(sl_json_at(automated, "enabled"));
}

bool sl_operation_is_whole(const json_t *operation)
{
    return operation && !sl_json_bool(operation, "sync", "dryRun") &&
           json_array_size(sl_json_at(operation, "sync", "resources")) == 0;
}

const char *sl_operation_info(const json_t *operation, const char *name)
{
    const json_t *item = sl_json_find(sl_json_at(operation, "info"), "name", name);
    return item ? sl_or(sl_json_str(item, "value"), "") : NULL;
}

bool sl_last_sync_is_requested_rollback(const json_t *status)
{
    return sl_operation_info(sl_json_at(status, "operationState", "operation"), SL_REQUESTED_INFO);
}

void sl_operation_set_info(json_t *operation, const char *name, const char *value)
{
    json_t *info = sl_json_ensure_array(operation, "info");
    json_t *item = sl_json_find(info, "name", name);
    if (item)
        json_object_set_new(item, "value", json_string(value));
    else
        json_array_append_new(info, json_pack("{s:s, s:s}", "name", name, "value", value));
}

void sl_operation_remove_info(json_t *operation, const char *name)
{
    json_t *info = sl_json_at(operation, "info");
    for (size_t i = json_array_size(info); i-- > 0;)
        if (sl_equal(sl_json_str(json_array_get(info, i), "name"), name))
            json_array_remove(info, i);
}

void sl_operation_pin(json_t *operation, sl_sources sources, sl_revisions revisions)
{
    json_t *sync = sl_json_ensure(operation, "sync");
    sl_sources_write(sync, sources);
    sl_revisions_write(sync, sources, revisions);

    SL_AUTO_BUF digests = {0};
    SL_EACH (revision, revisions)
        sl_buf_printf(&digests, "%s%s", revision == revisions.items ? "" : ",",
                      sl_or(revision->digest, ""));
    sl_operation_set_info(operation, SL_DIGESTS_INFO, sl_buf_text(&digests));
}

sl_revisions sl_operation_revisions(sl_arena *arena, const json_t *operation, size_t source_count)
{
    json_t *ids = sl_json_at(operation, "sync", "revisions");
    if (json_array_size(ids) == 0)
        ids = sl_arena_pack(arena, "[O*]", sl_json_at(operation, "sync", "revision"));
    if (json_array_size(ids) != source_count)
        return (sl_revisions){0};

    char *digests = sl_arena_strdup(arena, sl_operation_info(operation, SL_DIGESTS_INFO));
    sl_revisions revisions = {0};
    SL_JSON_EACH (id, ids) {
        if (sl_empty(json_string_value(id)))
            return (sl_revisions){0};
        *SL_PUSH(arena, revisions) =
            (sl_revision){json_string_value(id), sl_or(strsep(&digests, ","), ""), ""};
    }
    return revisions;
}

json_t *sl_last_in_history(const json_t *application)
{
    const json_t *history = sl_json_at(application, "status", "history");
    return json_array_get(history, json_array_size(history) - 1);
}

bool sl_operation_was_terminated(const json_t *state)
{
    return sl_one_of(sl_json_str(state, "phase"), SL_STRINGS("Failed", "Error")) &&
           sl_one_of(sl_json_str(state, "message"),
                     SL_STRINGS("the sync was terminated", "Operation terminated"));
}
