#include "plan/source/source.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "domain/repository.h"
#include "domain/revision.h"
#include "pass/reply.h"
#include "plan/source/tool.h"

#define MAX_SOURCES 32
/* A refreshed lookup wakes nobody if its answer is the same, so freshness is polled for. */
#define FRESHNESS_POLL_MS 100
#define FRESH_AGE_MS 500

static sl_source_type type_of(const char *url, const char *chart)
{
    if (sl_skip_prefix(url, "oci://"))
        return SL_SOURCE_OCI_URL;
    if (!chart)
        return SL_SOURCE_GIT;
    return strstr(url, "://") ? SL_SOURCE_HELM : SL_SOURCE_OCI;
}

static const char *optional(sl_field *object, const char *key)
{
    return sl_or(sl_field_str(object, key, NULL), NULL);
}

static sl_source parse_source(sl_field *field)
{
    sl_field_only(field, SL_STRINGS("repoURL", "targetRevision", "chart", "path", "ref", "name",
                                    "helm", "kustomize", "directory"));
    sl_source source = {.url = sl_field_required(field, "repoURL"),
                        .chart = optional(field, "chart"),
                        .path = optional(field, "path"),
                        .ref = optional(field, "ref"),
                        .field = sl_field_path(field),
                        .json = field->value};
    source.type = type_of(source.url, source.chart);
    if (source.type == SL_SOURCE_GIT) {
        source.target_revision = sl_or(optional(field, "targetRevision"), "HEAD");
    } else {
        source.target_revision = sl_field_required(field, "targetRevision");
        if (source.ref)
            sl_field_fail(sl_field_at(field, "ref"), "only a Git source can be referred to");
    }
    sl_tool_check(field, source.type != SL_SOURCE_GIT);
    return source;
}

static void check_refs(sl_field *list, sl_sources sources)
{
    json_t *refs = sl_arena_json(list->arena, json_object());
    SL_EACH (source, sources) {
        if (!source->ref)
            continue;
        if (json_object_get(refs, source->ref))
            sl_field_fail(list, "several have the ref \"%.64s\"", source->ref);
        json_object_set_new(refs, source->ref, json_true());
    }
}

sl_sources sl_sources_parse(sl_field *holder)
{
    sl_field *list = sl_field_at(holder, "sources");
    size_t count = sl_field_count(list);
    sl_sources sources = {.plural = count > 0};
    if (count > MAX_SOURCES) {
        sl_field_fail(list, "has more than %d entries", MAX_SOURCES);
        return sources;
    }
    for (size_t i = 0; i < count; i++)
        *SL_PUSH(holder->arena, sources) = parse_source(sl_field_item(list, i));
    check_refs(list, sources);
    if (sources.plural)
        return sources;

    sl_field *single = sl_field_at(holder, "source");
    if (single->value)
        *SL_PUSH(holder->arena, sources) = parse_source(single);
    else
        sl_field_fail(single, "is required");
    return sources;
}

static sl_revision revision_of(const sl_source *source, const json_t *found)
{
    if (source->type == SL_SOURCE_GIT)
        return (sl_revision){sl_or(sl_json_str(found, "commit"), ""), "", ""};
    const char *version = sl_or(sl_json_str(found, "version"), "");
    const char *digest = sl_or(sl_json_str(found, "digest"), "");
    return (sl_revision){source->type == SL_SOURCE_OCI_URL ? digest : version, digest, version};
}

static const sl_reply *look_up(sl_pass *pass, const sl_source *source,
                               const sl_repository *repository, int64_t max_age_ms)
{
    return source->type == SL_SOURCE_GIT
               ? sl_lookup_commit(pass, repository, source->target_revision, max_age_ms)
               : sl_lookup_chart(pass, repository, source->target_revision, max_age_ms);
}

int64_t sl_await_freshness(sl_pass *pass)
{
    sl_wake_at(pass, pass->now_ms + FRESHNESS_POLL_MS);
    return FRESH_AGE_MS;
}

int sl_source_resolve(sl_pass *pass, const sl_source *source, const sl_repository *repository,
                      sl_freshness freshness, sl_revision *ret, sl_error *err)
{
    const sl_reply *reply = look_up(pass, source, repository, freshness.max_age_ms);
    bool can_move = source->type != SL_SOURCE_GIT || !sl_is_commit(source->target_revision);
    if (reply && can_move && reply->started_ms < freshness.not_before_ms) {
        look_up(pass, source, repository, sl_await_freshness(pass));
        return -EINPROGRESS;
    }
    int r = sl_reply_check(reply, err);
    if (r == 0)
        *ret = revision_of(source, reply->body);
    return r;
}

static void write_one_or_all(json_t *holder, bool plural, const char *one, const char *all,
                             json_t *values)
{
    sl_json_set(holder, one, plural ? NULL : json_array_get(values, 0));
    sl_json_set(holder, all, plural ? values : NULL);
}

void sl_sources_write(json_t *holder, sl_sources sources)
{
    json_auto_t *values = json_array();
    SL_EACH (source, sources)
        json_array_append(values, source->json);
    write_one_or_all(holder, sources.plural, "source", "sources", values);
}

void sl_revisions_write(json_t *holder, sl_sources sources, sl_revisions revisions)
{
    json_auto_t *values = json_array();
    SL_EACH (revision, revisions)
        json_array_append_new(values, json_string(revision->id));
    write_one_or_all(holder, sources.plural, "revision", "revisions", values);
}

json_t *sl_sources_versions(sl_arena *arena, sl_sources sources, sl_revisions revisions)
{
    json_t *versions = sl_arena_json(arena, json_array());
    for (size_t i = 0; i < sources.count; i++) {
        const sl_source *source = &sources.items[i];
        const char *revision = i < revisions.count
                                   ? sl_or(revisions.items[i].version, revisions.items[i].id)
                                   : source->target_revision;
        json_array_append_new(versions,
                              json_pack("{s:s*, s:s*, s:s*, s:s*}", "repoURL", source->url, "chart",
                                        source->chart, "targetRevision", source->target_revision,
                                        "revision", revision));
    }
    return versions;
}
