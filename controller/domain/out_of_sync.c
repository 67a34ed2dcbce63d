#include "domain/out_of_sync.h"

#include "api/meta.h"
#include "base/text.h"
#include "domain/rolled_back.h"

#define MAX_NAMED 3

static void add_version(json_t *versions, const json_t *source, json_t *revision)
{
    if (revision)
        json_array_append_new(versions, json_pack("{s:O*, s:O}", "targetRevision",
                                                  sl_json_at(source, "targetRevision"), "revision",
                                                  revision));
}

const char *sl_revisions_text(sl_arena *arena, const json_t *sourced, const json_t *revised)
{
    json_t *versions = sl_arena_pack(arena, "[]");
    SL_JSON_EACH (revision, sl_json_at(revised, "revisions"))
        add_version(versions, json_array_get(sl_json_at(sourced, "sources"), revision_index),
                    revision);
    if (!json_array_size(versions))
        add_version(versions, sl_json_at(sourced, "source"), sl_json_at(revised, "revision"));
    return sl_release_versions_text(arena, versions);
}

static const char *title_of(sl_arena *arena, const json_t *resource)
{
    const char *namespace = sl_json_str(resource, "namespace");
    bool missing = sl_equal(sl_json_str(resource, "health", "status"), "Missing");
    return sl_arena_format(arena, "%s %s%s%s%s", sl_or(sl_json_str(resource, "kind"), ""),
                           sl_or(namespace, ""), namespace ? "/" : "",
                           sl_or(sl_json_str(resource, "name"), ""),
                           sl_json_bool(resource, "requiresPruning") ? " (to prune)"
                           : missing                                 ? " (missing)"
                                                                     : "");
}

const char *sl_describe_out_of_sync(sl_arena *arena, const json_t *application)
{
    const json_t *sync = sl_json_at(application, "status", "sync");
    sl_strings titles = {0};
    SL_JSON_EACH (resource, sl_json_at(application, "status", "resources"))
        if (sl_equal(sl_json_str(resource, "status"), "OutOfSync"))
            *SL_PUSH(arena, titles) = title_of(arena, resource);
    const char *version = sl_revisions_text(arena, sl_json_at(sync, "comparedTo"), sync);
    return sl_arena_format(arena, "the cluster differs from %s%s in %s",
                           *version ? "version " : "the source", version,
                           titles.count ? sl_join_some(arena, titles, MAX_NAMED)
                                        : "a hook, or the namespace's metadata");
}

const char *sl_left_unpruned(sl_arena *arena, const json_t *application)
{
    const json_t *state = sl_json_at(application, "status", "operationState");
    if (sl_json_bool(state, "operation", "sync", "prune"))
        return NULL;
    sl_strings titles = {0};
    SL_JSON_EACH (result, sl_json_at(state, "syncResult", "resources"))
        if (sl_equal(sl_json_str(result, "status"), "PruneSkipped"))
            *SL_PUSH(arena, titles) = title_of(arena, result);
    return titles.count ? sl_join_some(arena, titles, MAX_NAMED) : NULL;
}
