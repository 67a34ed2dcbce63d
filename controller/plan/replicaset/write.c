#include "plan/replicaset/write.h"

#include <inttypes.h>
#include <string.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/text.h"
#include "plan/replicaset/template.h"

#define MAX_HISTORY_BYTES 2000

/* ---- Drafts. */

json_t *sl_replica_set_new(sl_pass *pass, const json_t *template, const json_t *selector,
                           const char *hash)
{
    json_t *own_template = sl_keep(pass, json_deep_copy(template));
    json_t *own_selector = sl_keep(pass, json_deep_copy(selector));
    json_t *labels = sl_json_ensure(own_template, "metadata", "labels");
    sl_json_set_str(labels, SL_HASH_LABEL, hash);
    sl_json_set_str(sl_json_ensure(own_selector, "matchLabels"), SL_HASH_LABEL, hash);
    sl_ref ref = sl_replica_set_ref(pass, hash);
    json_t *draft =
        sl_pack(pass, "{s:s, s:s, s:{s:s, s:s, s:o}, s:{s:i, s:O, s:O}}", "apiVersion",
                ref.kind->api_version, "kind", ref.kind->name, "metadata", "name", ref.name,
                "namespace", ref.namespace, "labels", json_deep_copy(labels), "spec", "replicas", 0,
                "selector", own_selector, "template", own_template);
    sl_set_controller(draft, pass->self->json);
    return draft;
}

json_t *sl_replica_set_draft(sl_pass *pass, const sl_replica_set *set)
{
    const json_t *json = set->object->json;
    return sl_pack(pass, "{s:{s:o*}, s:o*}", "metadata", "annotations",
                   json_copy(sl_json_at(json, "metadata", "annotations")), "spec",
                   json_copy(sl_json_at(json, "spec")));
}

/* A draft only borrows its template, since most passes leave that alone. */
static json_t *editable_template(json_t *draft)
{
    json_t *copy = json_deep_copy(sl_json_ensure(draft, "spec", "template"));
    json_object_set_new(sl_json_at(draft, "spec"), "template", copy);
    return copy;
}

static void annotate(json_t *draft, const char *key, const char *text)
{
    sl_json_set_str(sl_json_ensure(draft, "metadata", "annotations"), key, text);
}

static void annotate_json(sl_pass *pass, json_t *draft, const char *key, const json_t *value)
{
    annotate(draft, key, value ? sl_arena_own(pass->arena, sl_json_dump(value)) : NULL);
}

void sl_replica_set_annotate_number(sl_pass *pass, json_t *draft, const char *key, int64_t number)
{
    annotate(draft, key, sl_sprintf(pass, "%" PRId64, number));
}

void sl_replica_set_scale(json_t *draft, int64_t replicas)
{
    json_object_set_new(sl_json_ensure(draft, "spec"), "replicas", json_integer(replicas));
}

void sl_replica_set_label_pods(json_t *draft, const char *key, const char *value)
{
    if (!sl_equal(sl_label(sl_json_at(draft, "spec", "template"), key), value))
        sl_json_set_str(sl_json_ensure(editable_template(draft), "metadata", "labels"), key, value);
}

void sl_replica_set_renumber(sl_pass *pass, json_t *draft, int64_t revision)
{
    const char *before = sl_annotation(draft, SL_REVISION_ANNOTATION);
    const char *history = sl_or(sl_annotation(draft, SL_REVISION_HISTORY_ANNOTATION), "");
    const char *after = sl_sprintf(pass, "%" PRId64, revision);
    if (before && !sl_equal(before, after) && strlen(history) < MAX_HISTORY_BYTES)
        annotate(draft, SL_REVISION_HISTORY_ANNOTATION,
                 sl_sprintf(pass, "%s%s%s", history, *history ? "," : "", before));
    annotate(draft, SL_REVISION_ANNOTATION, after);
}

void sl_replica_set_avoid(sl_pass *pass, json_t *draft, const json_t *anti_affinity,
                          const char *hash)
{
    sl_template_avoid(pass, editable_template(draft), anti_affinity, hash);
}

bool sl_replica_set_has_role(sl_pass *pass, const json_t *replica_set, const json_t *metadata)
{
    return sl_json_equal(sl_role_metadata_in(pass, replica_set, SL_ROLE_METADATA_ANNOTATION),
                         metadata);
}

void sl_replica_set_give_role(sl_pass *pass, const sl_replica_set *set, json_t *draft,
                              const json_t *metadata, const json_t *base)
{
    if (sl_replica_set_has_role(pass, draft, metadata))
        return;
    json_t *before = sl_role_metadata_in(pass, draft, SL_ROLE_METADATA_ANNOTATION);
    sl_role_metadata_swap(sl_json_ensure(editable_template(draft), "metadata"), before, metadata,
                          base);
    annotate_json(pass, draft, SL_ROLE_METADATA_ANNOTATION, metadata);
    if (set->requested) {
        json_t *stale = sl_role_metadata_in(pass, draft, SL_STALE_METADATA_ANNOTATION);
        annotate_json(pass, draft, SL_STALE_METADATA_ANNOTATION,
                      sl_keep(pass, sl_json_merge(stale ? stale : sl_pack(pass, "{}"), before)));
    }
}

/* ---- Writing. */

static void add_operation(json_t *operations, const char *path, json_t *value)
{
    bool gone = !value || json_is_null(value);
    json_array_append_new(operations, json_pack("{s:s, s:s, s:O*}", "op", gone ? "remove" : "add",
                                                "path", path, "value", gone ? NULL : value));
}

static void add_annotation_operations(sl_pass *pass, json_t *operations, const json_t *present,
                                      json_t *wanted)
{
    if (!present) {
        if (json_object_size(wanted))
            add_operation(operations, "/metadata/annotations", wanted);
        return;
    }
    const char *key;
    json_t *value, *changes = sl_keep(pass, sl_json_diff(present, wanted));
    json_object_foreach (changes, key, value)
        add_operation(operations,
                      sl_sprintf(pass, "/metadata/annotations/%s",
                                 sl_arena_own(pass->arena, sl_replace_all(key, "/", "~1"))),
                      value);
}

void sl_replica_set_write(sl_pass *pass, const sl_replica_set *set, json_t *draft,
                          bool guard_status)
{
    if (!set->object) {
        sl_create(pass, pass->self->ref.cluster, &sl_kind_replica_set, draft);
        return;
    }

    const json_t *json = set->object->json;
    json_t *operations = sl_pack(pass, "[]");
    for (const char *const *key = SL_STRINGS("replicas", "minReadySeconds", "template"); *key;
         key++) {
        json_t *wanted = sl_json_at(draft, "spec", *key);
        const json_t *found = sl_json_at(json, "spec", *key);
        if (found != wanted && !sl_json_equal(found, wanted))
            add_operation(operations, sl_sprintf(pass, "/spec/%s", *key), wanted);
    }
    add_annotation_operations(pass, operations, sl_json_at(json, "metadata", "annotations"),
                              sl_json_at(draft, "metadata", "annotations"));
    if (!json_array_size(operations))
        return;
    if (guard_status)
        json_array_insert_new(operations, 0,
                              json_pack("{s:s, s:s, s:O}", "op", "test", "path",
                                        "/metadata/resourceVersion", "value",
                                        sl_json_at(json, "metadata", "resourceVersion")));
    sl_patch_spec(pass, set->object, operations);
}

bool sl_replica_sets_adopt(sl_pass *pass, const json_t *selector)
{
    sl_objects all = sl_list_unparsed(pass, sl_ref_in_namespace(pass, &sl_kind_replica_set, NULL));
    const char *prefix = sl_replica_set_ref(pass, "").name;
    bool any = false;
    SL_EACH (object, all) {
        const char *hash = sl_skip_prefix(object->ref.name, prefix);
        const json_t *json = hash ? sl_parsed(pass, object) : NULL;
        if (!json || sl_controller_of(json) || sl_being_deleted(json) ||
            !sl_equal(sl_label(json, SL_HASH_LABEL), hash) ||
            !sl_selector_matches(selector, sl_json_at(json, "metadata", "labels")))
            continue;
        json_t *patch = sl_pack(pass, "{}");
        sl_set_controller(patch, pass->self->json);
        sl_patch(pass, object, patch);
        any = true;
    }
    return any;
}
