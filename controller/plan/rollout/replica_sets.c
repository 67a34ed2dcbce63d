#include "plan/rollout/replica_sets.h"

#include <stdio.h>

#include "api/meta.h"
#include "plan/replicaset/hash.h"
#include "plan/replicaset/template.h"
#include "plan/replicaset/write.h"
#include "plan/rollout/workload.h"

/* Rules out most ReplicaSets without a request, by fields that the server never fills in. */
static bool could_run(const rollout_observed *seen, const json_t *bare)
{
    const json_t *wanted = sl_json_at(seen->spec.template, "spec", "containers");
    const json_t *found = sl_json_at(bare, "spec", "containers");
    SL_JSON_EACH (container, wanted)
        if (!sl_equal(
                sl_json_str(container, "image"),
                sl_json_str(sl_json_find(found, "name", sl_json_str(container, "name")), "image")))
            return false;

    const char *key;
    json_t *value;
    json_object_foreach (sl_json_at(seen->spec.template, "metadata", "annotations"), key, value)
        if (!sl_json_equal(value, sl_json_at(bare, "metadata", "annotations", key)))
            return false;
    return true;
}

/* The template as the server would store it, which is the only form that can be compared with a
 * ReplicaSet's: it has defaults, and quantities in one spelling. */
static int stored_form(const rollout_observed *seen, json_t **ret, sl_error *err)
{
    sl_pass *pass = seen->pass;
    json_t *probe = sl_replica_set_new(pass, seen->spec.template, seen->spec.selector, "dry-run");
    sl_request request = {SL_CREATE,
                          sl_ref_in_namespace(pass, &sl_kind_replica_set, sl_name(probe)),
                          .body = probe, .dry_run = true};
    const sl_reply *reply = sl_lookup_cluster(pass, request, 0);
    if (reply && (reply->code == -EINVAL || reply->code == -EACCES))
        return sl_error_set(err, reply->code, "spec.template: %s", reply->error);
    if (!reply || reply->code < 0)
        return sl_error_set(err, -EINPROGRESS, "spec.template: the API server has yet to check it");
    *ret = sl_template_bare(pass, reply->body, NULL);
    return 0;
}

/* Whether Argo's controller had seen this very spec, and chosen this ReplicaSet for it. */
static bool was_chosen_by_argo(const rollout_observed *seen, const sl_replica_set *set)
{
    return sl_equal(set->hash, seen->stored.current_hash) &&
           !sl_annotation(set->object->json, ROLLOUT_TEMPLATE_DIGEST_ANNOTATION) &&
           rollout_status_is_current(&seen->stored, seen->pass->self->json,
                                     rollout_workload_of(seen));
}

/* Of two ReplicaSets that run the template, the one in use is preferred. */
static bool preferable(const rollout_observed *seen, const sl_replica_set *set,
                       const sl_replica_set *best)
{
    return !best || sl_equal(set->hash, seen->stored.current_hash) ||
           (sl_equal(set->hash, seen->stored.stable_hash) &&
            !sl_equal(best->hash, seen->stored.current_hash));
}

static sl_replica_set *find_by_digest(const rollout_observed *seen)
{
    sl_replica_set *best = NULL;
    SL_EACH (set, seen->sets)
        if (sl_equal(sl_annotation(set->object->json, ROLLOUT_TEMPLATE_DIGEST_ANNOTATION),
                     seen->template_digest.hex) &&
            preferable(seen, set, best))
            best = set;
    return best;
}

static int find_by_content(const rollout_observed *seen, sl_replica_set **ret, sl_error *err)
{
    sl_replica_set *best = NULL, *chosen = NULL;
    json_t *wanted = NULL;
    SL_EACH (set, seen->sets) {
        const json_t *bare = sl_template_bare(seen->pass, set->object->json,
                                              sl_json_at(seen->spec.template, "metadata"));
        if (!could_run(seen, bare))
            continue;
        int r = wanted ? 0 : stored_form(seen, &wanted, err);
        if (r < 0)
            return r;
        if (sl_json_equal(bare, wanted) && preferable(seen, set, best))
            best = set;
        if (was_chosen_by_argo(seen, set))
            chosen = set;
    }
    *ret = best ? best : chosen;
    return 0;
}

static sl_replica_set *add_new(rollout_observed *seen)
{
    sl_pass *pass = seen->pass;
    const char *hash = sl_template_hash(pass, seen->spec.template, seen->collisions);
    while (sl_get(pass, sl_replica_set_ref(pass, hash)))
        hash = sl_template_hash(pass, seen->spec.template, ++seen->collisions);
    return sl_replica_sets_add(pass, &seen->sets, hash);
}

/* A ReplicaSet that is new, or is used again, becomes the newest revision. */
static void make_newest(sl_replica_sets sets, sl_replica_set *current)
{
    SL_EACH (set, sets)
        if (set != current)
            current->revision = SL_MAX(current->revision, set->revision + 1);
    current->revision = SL_MAX(current->revision, 1);
}

/* With no release under way, the loss of the stable ReplicaSet leaves nothing to protect, and the
 * template starts afresh. Otherwise it keeps its place, which the canary must not inherit. */
static const sl_replica_set *find_stable(rollout_observed *seen)
{
    const rollout_status *stored = &seen->stored;
    const sl_replica_set *found = sl_replica_set_by_hash(seen->sets, stored->stable_hash);
    if (found || !stored->stable_hash || (rollout_status_promoted(stored) && !stored->abort))
        return found;
    return sl_replica_sets_add(seen->pass, &seen->sets, stored->stable_hash);
}

int rollout_replica_sets_observe(rollout_observed *seen, sl_error *err)
{
    seen->sets = sl_replica_sets_read(seen->pass);
    if (!seen->sets.count && sl_replica_sets_adopt(seen->pass, seen->spec.selector))
        return sl_error_set(err, -EINPROGRESS, "its ReplicaSets are being adopted");

    seen->template_digest = sl_json_digest(seen->spec.template);
    if (seen->rollback.digest)
        snprintf(seen->template_digest.hex, sizeof seen->template_digest.hex, "%s",
                 seen->rollback.digest);
    sl_replica_set *current = find_by_digest(seen);
    int r = current ? 0 : find_by_content(seen, &current, err);
    if (r < 0)
        return r;
    if (!current)
        current = add_new(seen);
    make_newest(seen->sets, current);

    size_t position = current->position;
    seen->stable = find_stable(seen);
    seen->current = &seen->sets.items[position];
    return 0;
}

bool rollout_replica_sets_observe_stored(rollout_observed *seen)
{
    const rollout_status *stored = &seen->stored;
    if (!stored->current_hash || rollout_status_promoted(stored))
        return false;
    seen->collisions = stored->collisions;
    seen->sets = sl_replica_sets_read(seen->pass);
    sl_replica_set *current = sl_replica_set_by_hash(seen->sets, stored->current_hash);
    if (!current) {
        current = sl_replica_sets_add(seen->pass, &seen->sets, stored->current_hash);
        make_newest(seen->sets, current);
    }
    seen->current = current;
    seen->stable = sl_replica_set_by_hash(seen->sets, stored->stable_hash);
    return seen->stable;
}
