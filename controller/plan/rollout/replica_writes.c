#include "plan/rollout/replica_writes.h"

#include <inttypes.h>
#include <string.h>

#include "api/meta.h"
#include "plan/replicaset/template.h"
#include "plan/rollout/replica_sets.h"
#include "plan/rollout/resize.h"

#define DESIRED_REPLICAS_ANNOTATION "rollout.argoproj.io/desired-replicas"
#define MAX_HISTORY_BYTES 2000

static void set_json(sl_pass *pass, json_t *annotations, const char *key, const json_t *value)
{
    sl_json_set_str(annotations, key,
                    value ? sl_arena_own(pass->arena, sl_json_dump(value)) : NULL);
}

static void set_number(sl_pass *pass, json_t *annotations, const char *key, int64_t number)
{
    sl_json_set_str(annotations, key, sl_sprintf(pass, "%" PRId64, number));
}

/* Such as kubernetes.io/change-cause, by which people tell revisions apart. */
static void inherit_annotations(const rollout_context *ro, json_t *annotations)
{
    const char *key;
    json_t *value;
    json_object_foreach (sl_json_at(ro->pass->self->json, "metadata", "annotations"), key, value)
        if (!sl_skip_prefix(key, "rollout.argoproj.io/") && !sl_skip_prefix(key, "sluice.dev/") &&
            !sl_one_of(key, SL_STRINGS(SL_LAST_APPLIED, "notified.notifications.argoproj.io")))
            json_object_set(annotations, key, value);
}

static void make_current(const rollout_context *ro, json_t *manifest)
{
    sl_pass *pass = ro->pass;
    json_t *annotations = sl_json_ensure(manifest, "metadata", "annotations");
    inherit_annotations(ro, annotations);
    sl_json_set_str(annotations, ROLLOUT_TEMPLATE_DIGEST_ANNOTATION, ro->template_digest.hex);

    const char *before = sl_json_str(annotations, SL_REVISION_ANNOTATION);
    const char *history = sl_or(sl_json_str(annotations, ROLLOUT_REVISION_HISTORY_ANNOTATION), "");
    const char *revision = sl_sprintf(pass, "%" PRId64, ro->current->revision);
    if (before && !sl_equal(before, revision) && strlen(history) < MAX_HISTORY_BYTES)
        sl_json_set_str(annotations, ROLLOUT_REVISION_HISTORY_ANNOTATION,
                        sl_sprintf(pass, "%s%s%s", history, *history ? "," : "", before));
    sl_json_set_str(annotations, SL_REVISION_ANNOTATION, revision);

    json_t *spec = sl_json_ensure(manifest, "spec");
    sl_json_set_int(spec, "minReadySeconds", ro->spec.min_ready_seconds);
    /* The rule goes once it has served: with it, Argo Rollouts may not recognise the template. */
    if (ro->spec.canary.anti_affinity)
        sl_template_avoid(pass, sl_json_ensure(spec, "template"), ro->spec.canary.anti_affinity,
                          ro->current == ro->stable ? NULL : ro->stable->hash);
}

static bool role_changed(const rollout_context *ro, const sl_replica_set *set,
                         const json_t *manifest)
{
    return !sl_json_equal(sl_role_metadata_in(ro->pass, manifest, SL_ROLE_METADATA_ANNOTATION),
                          set->metadata);
}

bool sl_replica_set_needs_metadata(const rollout_context *ro, const sl_replica_set *set)
{
    return set->object && (role_changed(ro, set, set->object->json) ||
                           sl_annotation(set->object->json, ROLLOUT_STALE_METADATA_ANNOTATION));
}

/* The template changes first, so that no pod can be made with the old metadata after relabel.c has
 * been through those that exist. */
static void give_role(const rollout_context *ro, const sl_replica_set *set, json_t *manifest)
{
    sl_pass *pass = ro->pass;
    if (!role_changed(ro, set, manifest))
        return;
    json_t *annotations = sl_json_ensure(manifest, "metadata", "annotations");
    json_t *before = sl_role_metadata_in(pass, manifest, SL_ROLE_METADATA_ANNOTATION);
    sl_role_metadata_swap(sl_json_ensure(manifest, "spec", "template", "metadata"), before,
                          set->metadata,
                          set == ro->current ? sl_json_at(ro->spec.template, "metadata") : NULL);
    set_json(pass, annotations, SL_ROLE_METADATA_ANNOTATION, set->metadata);
    if (set->pods.requested) {
        json_t *stale = sl_role_metadata_in(pass, manifest, ROLLOUT_STALE_METADATA_ANNOTATION);
        set_json(pass, annotations, ROLLOUT_STALE_METADATA_ANNOTATION,
                 sl_keep(pass, sl_json_merge(stale ? stale : sl_pack(pass, "{}"), before)));
    }
}

/* The parts that may be written. Most passes leave the template alone, and then it is only lent. */
static json_t *working_copy(const rollout_context *ro, const sl_replica_set *set)
{
    const json_t *json = set->object->json;
    json_t *spec = sl_json_at(json, "spec");
    bool template_may_change = ro->spec.canary.anti_affinity || role_changed(ro, set, json);
    return sl_pack(ro->pass, "{s:{s:o*}, s:o*}", "metadata", "annotations",
                   json_copy(sl_json_at(json, "metadata", "annotations")), "spec",
                   template_may_change ? json_deep_copy(spec) : json_copy(spec));
}

static json_t *manifest_for(const rollout_context *ro, const sl_replica_set *set)
{
    sl_pass *pass = ro->pass;
    json_t *manifest = set->object ? working_copy(ro, set) : sl_replica_set_manifest(ro, set->hash);
    json_object_set_new(sl_json_ensure(manifest, "spec"), "replicas", json_integer(set->pods.next));
    if (set == ro->current)
        make_current(ro, manifest);
    if (!set->object || (!ro->goal.frozen && set->pods.next && !set->pods.retired))
        set_number(pass, sl_json_ensure(manifest, "metadata", "annotations"),
                   DESIRED_REPLICAS_ANNOTATION, ro->spec.replicas);
    give_role(ro, set, manifest);
    return manifest;
}

static void add_operation(json_t *operations, const char *path, json_t *value)
{
    bool gone = !value || json_is_null(value);
    json_array_append_new(operations, json_pack("{s:s, s:s, s:O*}", "op", gone ? "remove" : "add",
                                                "path", path, "value", gone ? NULL : value));
}

void rollout_annotation_operations(sl_pass *pass, json_t *operations, const json_t *object,
                                   json_t *wanted)
{
    const json_t *present = sl_json_at(object, "metadata", "annotations");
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

/* Pods that are unavailable may go even when too few are available. That reasoning holds only for
 * the status that was read, so such a write must not succeed against a later one. */
static bool relies_on_status(const rollout_context *ro, const sl_pod_group *pods)
{
    sl_bounds bounds = rollout_resize_bounds(ro);
    return pods->next < pods->requested && pods->available < pods->requested &&
           rollout_resize_serving(ro) < bounds.replicas - bounds.unavailable;
}

static void write_set(const rollout_context *ro, const sl_replica_set *set)
{
    sl_pass *pass = ro->pass;
    json_t *manifest = manifest_for(ro, set);
    if (!set->object) {
        sl_create(pass, pass->self->ref.cluster, &sl_kind_replica_set, manifest);
        return;
    }

    json_t *operations = sl_pack(pass, "[]");
    if (relies_on_status(ro, &set->pods))
        json_array_append_new(
            operations,
            json_pack("{s:s, s:s, s:O}", "op", "test", "path", "/metadata/resourceVersion", "value",
                      sl_json_at(set->object->json, "metadata", "resourceVersion")));
    for (const char *const *key = SL_STRINGS("replicas", "minReadySeconds", "template"); *key;
         key++) {
        json_t *wanted = sl_json_at(manifest, "spec", *key);
        const json_t *found = sl_json_at(set->object->json, "spec", *key);
        if (found != wanted && !sl_json_equal(found, wanted))
            add_operation(operations, sl_sprintf(pass, "/spec/%s", *key), wanted);
    }
    rollout_annotation_operations(pass, operations, set->object->json,
                                  sl_json_at(manifest, "metadata", "annotations"));
    if (json_array_size(operations))
        sl_patch_spec(pass, set->object, operations);
}

static bool is_in_use(const rollout_context *ro, const sl_replica_set *set)
{
    if (!set->object)
        return !set->lost && !ro->status.abort;
    return set == ro->current || set->pods.requested || sl_replica_set_needs_metadata(ro, set);
}

/* Any first part of these writes is within the bounds too. The stable ReplicaSet goes first and a
 * new one last, so that one which the server refuses holds back no other. */
void sl_replica_sets_write(const rollout_context *ro)
{
    if (!ro->stable->lost)
        write_set(ro, ro->stable);
    SL_EACH (set, ro->sets)
        if (set != ro->stable && is_in_use(ro, set))
            write_set(ro, set);
}
