#include "plan/rollout/replica_sets.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "api/meta.h"
#include "plan/replicaset/hash.h"
#include "plan/replicaset/template.h"
#include "plan/rollout/workload.h"

static int64_t leading_number(const char *text)
{
    return strtoll(sl_or(text, ""), NULL, 10);
}

static sl_replica_set replica_set_from(const sl_object *object)
{
    const json_t *json = object->json, *status = sl_json_at(json, "status");
    const char *revision = sl_annotation(json, SL_REVISION_ANNOTATION);
    int64_t requested = sl_json_int(json, "spec", "replicas");
    return (sl_replica_set){
        .object = object,
        .name = object->ref.name,
        .hash = sl_label(json, SL_HASH_LABEL),
        .revision = leading_number(revision),
        .created_ms = sl_created_ms(json),
        .first_revision = leading_number(
            sl_or(sl_annotation(json, ROLLOUT_REVISION_HISTORY_ANNOTATION), revision)),
        .ready = sl_json_int(status, "readyReplicas"),
        .pods = {requested, sl_json_int(status, "replicas"),
                 sl_json_int(status, "availableReplicas"), .next = requested},
    };
}

static int compare_ages(const void *left, const void *right)
{
    const sl_replica_set *a = left, *b = right;
    if (a->created_ms != b->created_ms)
        return a->created_ms < b->created_ms ? -1 : 1;
    if (a->first_revision != b->first_revision)
        return a->first_revision < b->first_revision ? -1 : 1;
    return strcmp(a->name, b->name);
}

sl_replica_sets sl_replica_sets_read(sl_pass *pass)
{
    sl_objects owned = sl_owned(pass, pass->self, &sl_kind_replica_set);
    sl_replica_sets sets = {0};
    SL_EACH (object, owned)
        if (sl_label(object->json, SL_HASH_LABEL) && !sl_being_deleted(object->json))
            *SL_PUSH(pass->arena, sets) = replica_set_from(object);
    if (sets.count > 1)
        qsort(sets.items, sets.count, sizeof *sets.items, compare_ages);
    return sets;
}

sl_replica_set *sl_replica_set_by_hash(sl_replica_sets sets, const char *hash)
{
    SL_EACH (set, sets)
        if (hash && sl_equal(set->hash, hash))
            return set;
    return NULL;
}

static const char *name_for(sl_pass *pass, const char *hash)
{
    return sl_sprintf(pass, "%s-%s", pass->self->ref.name, hash);
}

json_t *sl_replica_set_manifest(const rollout_context *ro, const char *hash)
{
    sl_pass *pass = ro->pass;
    json_t *template = sl_keep(pass, json_deep_copy(ro->spec.template));
    json_t *selector = sl_keep(pass, json_deep_copy(ro->spec.selector));
    json_t *labels = sl_json_ensure(template, "metadata", "labels");
    sl_json_set_str(labels, SL_HASH_LABEL, hash);
    sl_json_set_str(sl_json_ensure(selector, "matchLabels"), SL_HASH_LABEL, hash);
    json_t *manifest = sl_pack(
        pass, "{s:s, s:s, s:{s:s, s:s, s:o}, s:{s:i, s:O, s:O}}", "apiVersion",
        sl_kind_replica_set.api_version, "kind", sl_kind_replica_set.name, "metadata", "name",
        name_for(pass, hash), "namespace", pass->self->ref.namespace, "labels",
        json_deep_copy(labels), "spec", "replicas", 0, "selector", selector, "template", template);
    sl_set_controller(manifest, pass->self->json);
    return manifest;
}

/* A Rollout that was deleted with --cascade=orphan and made again takes its pods back. */
static bool adopt_orphans(const rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    sl_objects all = sl_list_unparsed(pass, sl_ref_in_namespace(pass, &sl_kind_replica_set, NULL));
    const char *prefix = name_for(pass, "");
    bool any = false;
    SL_EACH (object, all) {
        const char *hash = sl_skip_prefix(object->ref.name, prefix);
        const json_t *json = hash ? sl_parsed(pass, object) : NULL;
        if (!json || sl_controller_of(json) || sl_being_deleted(json) ||
            !sl_equal(sl_label(json, SL_HASH_LABEL), hash) ||
            !sl_selector_matches(ro->spec.selector, sl_json_at(json, "metadata", "labels")))
            continue;
        json_t *patch = sl_pack(pass, "{}");
        sl_set_controller(patch, pass->self->json);
        sl_patch(pass, object, patch);
        any = true;
    }
    return any;
}

/* Rules out most ReplicaSets without asking the server, by what it never fills in. */
static bool could_run(const rollout_context *ro, const json_t *bare)
{
    const json_t *wanted = sl_json_at(ro->spec.template, "spec", "containers");
    const json_t *found = sl_json_at(bare, "spec", "containers");
    SL_JSON_EACH (container, wanted)
        if (!sl_equal(
                sl_json_str(container, "image"),
                sl_json_str(sl_json_find(found, "name", sl_json_str(container, "name")), "image")))
            return false;

    const char *key;
    json_t *value;
    json_object_foreach (sl_json_at(ro->spec.template, "metadata", "annotations"), key, value)
        if (!sl_json_equal(value, sl_json_at(bare, "metadata", "annotations", key)))
            return false;
    return true;
}

/* The template as the server would store it, which is the only form that can be compared with a
 * ReplicaSet's: it has defaults, and quantities in one spelling. */
static int stored_form(const rollout_context *ro, json_t **ret, sl_error *err)
{
    sl_pass *pass = ro->pass;
    json_t *probe = sl_replica_set_manifest(ro, "dry-run");
    sl_request request = {SL_CREATE,
                          sl_ref_in_namespace(pass, &sl_kind_replica_set, sl_name(probe)),
                          .body = probe, .dry_run = true};
    const sl_reply *reply = sl_lookup_cluster(pass, request, 0);
    if (reply && (reply->code == -EINVAL || reply->code == -EACCES))
        return sl_error_set(err, reply->code, "spec.template: %s", reply->error);
    if (!reply || reply->code < 0)
        return -EINPROGRESS;
    *ret = sl_template_bare(pass, reply->body, NULL);
    return 0;
}

/* Whether the controller before us had seen this very spec, and found it in this ReplicaSet. */
static bool vouched_for(const rollout_context *ro, const sl_replica_set *set)
{
    return sl_equal(set->hash, ro->was.current_hash) &&
           !sl_annotation(set->object->json, ROLLOUT_TEMPLATE_DIGEST_ANNOTATION) &&
           rollout_status_is_current(&ro->was, ro->pass->self->json, rollout_workload_of(ro));
}

/* Of two that run the template, the one that is in use. */
static bool preferable(const rollout_context *ro, const sl_replica_set *set,
                       const sl_replica_set *best)
{
    return !best || sl_equal(set->hash, ro->was.current_hash) ||
           (sl_equal(set->hash, ro->was.stable_hash) &&
            !sl_equal(best->hash, ro->was.current_hash));
}

static sl_replica_set *find_by_digest(const rollout_context *ro)
{
    sl_replica_set *best = NULL;
    SL_EACH (set, ro->sets)
        if (sl_equal(sl_annotation(set->object->json, ROLLOUT_TEMPLATE_DIGEST_ANNOTATION),
                     ro->template_digest.hex) &&
            preferable(ro, set, best))
            best = set;
    return best;
}

static int find_by_content(const rollout_context *ro, sl_replica_set **ret, sl_error *err)
{
    sl_replica_set *best = NULL, *vouched = NULL;
    json_t *wanted = NULL;
    SL_EACH (set, ro->sets) {
        const json_t *bare = sl_template_bare(ro->pass, set->object->json,
                                              sl_json_at(ro->spec.template, "metadata"));
        if (!could_run(ro, bare))
            continue;
        int r = wanted ? 0 : stored_form(ro, &wanted, err);
        if (r < 0)
            return r;
        if (sl_json_equal(bare, wanted) && preferable(ro, set, best))
            best = set;
        if (vouched_for(ro, set))
            vouched = set;
    }
    *ret = best ? best : vouched;
    return 0;
}

static sl_replica_set *add_new(rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    const char *hash = sl_template_hash(pass, ro->spec.template, ro->status.collisions);
    while (sl_get(pass, sl_ref_in_namespace(pass, &sl_kind_replica_set, name_for(pass, hash))))
        hash = sl_template_hash(pass, ro->spec.template, ++ro->status.collisions);
    sl_replica_set *set = SL_PUSH(pass->arena, ro->sets);
    *set = (sl_replica_set){.name = name_for(pass, hash), .hash = hash};
    return set;
}

/* With no release under way, the loss of the stable ReplicaSet leaves nothing to protect, and the
 * template starts afresh. Otherwise the canary must not inherit its place. */
static void note_loss(rollout_context *ro)
{
    const char *hash = ro->was.stable_hash;
    if (ro->stable || !hash || (rollout_status_promoted(&ro->was) && !ro->was.abort))
        return;
    ptrdiff_t current = ro->current - ro->sets.items;
    ro->stable = SL_PUSH(ro->pass->arena, ro->sets);
    *ro->stable = (sl_replica_set){.name = name_for(ro->pass, hash), .hash = hash, .lost = true};
    ro->current = &ro->sets.items[current];
}

int sl_replica_sets_observe(rollout_context *ro, sl_error *err)
{
    ro->sets = sl_replica_sets_read(ro->pass);
    if (!ro->sets.count && adopt_orphans(ro))
        return -EINPROGRESS;

    ro->template_digest = sl_json_digest(ro->spec.template);
    sl_replica_set *found = find_by_digest(ro);
    int r = found ? 0 : find_by_content(ro, &found, err);
    if (r < 0)
        return r;
    ro->current = found ? found : add_new(ro);
    ro->stable = sl_replica_set_by_hash(ro->sets, ro->was.stable_hash);
    note_loss(ro);

    /* A ReplicaSet that is used again becomes the newest revision. */
    int64_t newest = 0;
    SL_EACH (set, ro->sets)
        if (set != ro->current)
            newest = SL_MAX(newest, set->revision);
    ro->current->revision = SL_MAX(ro->current->revision, newest + 1);
    return 0;
}
