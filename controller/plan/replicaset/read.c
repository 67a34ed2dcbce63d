#include "plan/replicaset/read.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/text.h"

int64_t sl_annotation_number(const json_t *object, const char *key)
{
    return sl_clamp(strtoll(sl_or(sl_annotation(object, key), ""), NULL, 10), 0, INT64_MAX / 2);
}

static int64_t count_at(const json_t *object, const char *part, const char *key)
{
    return sl_clamp(sl_json_int(object, part, key), 0, INT32_MAX);
}

static sl_replica_set replica_set_from(const sl_object *object)
{
    const json_t *json = object->json;
    return (sl_replica_set){
        .object = object,
        .name = object->ref.name,
        .hash = sl_label(json, SL_HASH_LABEL),
        .revision = sl_annotation_number(json, SL_REVISION_ANNOTATION),
        .requested = count_at(json, "spec", "replicas"),
        .existing = count_at(json, "status", "replicas"),
        .ready = count_at(json, "status", "readyReplicas"),
        .available = count_at(json, "status", "availableReplicas"),
    };
}

static int64_t first_revision(const sl_replica_set *set)
{
    int64_t first = sl_annotation_number(set->object->json, SL_REVISION_HISTORY_ANNOTATION);
    return first ? first : set->revision;
}

/* Creation times are whole seconds, so the first revision settles a tie. */
static int oldest_first(const void *left, const void *right)
{
    const sl_replica_set *a = left, *b = right;
    int64_t a_ms = sl_created_ms(a->object->json), b_ms = sl_created_ms(b->object->json);
    if (a_ms != b_ms)
        return a_ms < b_ms ? -1 : 1;
    if (first_revision(a) != first_revision(b))
        return first_revision(a) < first_revision(b) ? -1 : 1;
    return strcmp(a->name, b->name);
}

sl_replica_sets sl_replica_sets_read(sl_pass *pass)
{
    return sl_replica_sets_of(pass, pass->self);
}

sl_replica_sets sl_replica_sets_of(sl_pass *pass, const sl_object *owner)
{
    sl_objects owned = sl_owned(pass, owner, &sl_kind_replica_set);
    sl_replica_sets sets = {0};
    SL_EACH (object, owned)
        if (sl_label(object->json, SL_HASH_LABEL) && !sl_being_deleted(object->json))
            *SL_PUSH(pass->arena, sets) = replica_set_from(object);
    if (sets.count > 1)
        qsort(sets.items, sets.count, sizeof *sets.items, oldest_first);
    for (size_t i = 0; i < sets.count; i++)
        sets.items[i].position = i;
    return sets;
}

sl_replica_set *sl_replica_sets_add(sl_pass *pass, sl_replica_sets *sets, const char *hash)
{
    sl_replica_set *set = SL_PUSH(pass->arena, *sets);
    *set = (sl_replica_set){
        .name = sl_replica_set_ref(pass, hash).name, .hash = hash, .position = sets->count - 1};
    return set;
}

sl_replica_set *sl_replica_set_by_hash(sl_replica_sets sets, const char *hash)
{
    SL_EACH (set, sets)
        if (hash && sl_equal(set->hash, hash))
            return set;
    return NULL;
}

sl_replica_set *sl_replica_set_by_revision(sl_replica_sets sets, int64_t revision)
{
    SL_EACH (set, sets)
        if (set->revision == revision)
            return set;
    SL_AUTO_ARENA arena = {0};
    const char *number = sl_arena_format(&arena, "%" PRId64, revision);
    SL_EACH (set, sets) {
        const char *earlier = sl_annotation(set->object->json, SL_REVISION_HISTORY_ANNOTATION);
        if (sl_contains(sl_split(&arena, earlier, ','), number))
            return set;
    }
    return NULL;
}

sl_ref sl_replica_set_ref(sl_pass *pass, const char *hash)
{
    return sl_ref_in_namespace(pass, &sl_kind_replica_set,
                               sl_sprintf(pass, "%s-%s", pass->self->ref.name, hash));
}
